"""A chat session of VS Code, which may hold each answer twice.

The model's own rounds have the calls' arguments. The parts of the chat view have exit codes and
refusals, and are all that there is of an answer that was stopped or came from another agent.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, groupby
from pathlib import Path

from stepcheck.audit.events import Event, Gap, Place, Session, Status, TurnEnd, Unknown
from stepcheck.audit.readers.fields import Json, inside, iso_time, mappings, text
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.harness.calls import RawCall
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import arguments_of
from stepcheck.audit.readers.masked_ids import real_id
from stepcheck.audit.readers.transcript_file import TranscriptFile
from stepcheck.audit.readers.vscode import store
from stepcheck.audit.readers.vscode.tools import (
    EDITORS,
    UNSEEN,
    EditorCalls,
    path_of,
    plain_id,
    result_of,
    terminal_call,
)
from stepcheck.errors import InputError

Done = tuple[RawCall, Result]
Exchange = tuple[str, list[Done]]
"""The agent's words, and the calls that it made with them."""

_LANDED = Result("", status=Status.OK)
_CALL = "toolInvocationSerialized"
_WORK = (_CALL, "textEditGroup", "notebookEditGroup", "workspaceEdit", "externalEdit")


def exchanges(request: Json) -> Iterator[Exchange]:
    parts, metadata = mappings(request.get("response")), inside(request, "result", "metadata")
    edited = {path_of(p.get("uri")) for p in parts if p.get("kind") == "textEditGroup"} - {""}
    own = [p for p in parts if p.get("kind") == _CALL and not p.get("subAgentInvocationId")]
    rounds = mappings(metadata.get("toolCallRounds"))
    if rounds and sum(len(mappings(one.get("toolCalls"))) for one in rounds) >= len(own):
        return _of_rounds(rounds, inside(metadata, "toolCallResults"), own, edited)
    return _of_view(parts, edited)


def _of_rounds(
    rounds: list[Json], told: Json, parts: list[Json], edited: set[str]
) -> Iterator[Exchange]:
    # Older versions give the view ids of its own, so there a command is known by its text.
    shown: dict[str, deque[Json]] = defaultdict(deque)
    for part in parts:
        for key in filter(None, (text(part, "toolCallId"), text(terminal_call(part), "command"))):
            shown[key].append(part)
    for one in rounds:
        done = []
        for call in mappings(one.get("toolCalls")):
            key, given = real_id(text(call, "id")), arguments_of(call.get("arguments"))
            same = shown[plain_id(key)] or shown[key] or shown[text(given, "command")]
            part = same.popleft() if same else {}
            request = RawCall(plain_id(key), text(call, "name"), given | terminal_call(part))
            result = result_of(part, inside(told, key))
            if result == UNSEEN and text(given, "filePath").replace("\\", "/") in edited:
                result = _LANDED
            done.append((request, result))
        yield text(one, "response"), done


def _of_view(parts: list[Json], edited: set[str]) -> Iterator[Exchange]:
    for is_work, group in groupby(parts, lambda part: part.get("kind") in _WORK):
        if is_work:
            yield from (("", [done]) for part in group if (done := _shown_call(part, edited)))
        elif words := "".join(map(_shown_words, group)):
            yield words, []


def _shown_words(part: Json) -> str:
    if part.get("kind") == "inlineReference":
        target = inside(part, "inlineReference")
        path = path_of(target.get("uri") or target)
        return f"`{text(part, 'name') or text(target, 'name') or path.rpartition('/')[2]}`"
    words = "" if "kind" in part else text(part, "value")
    return "" if words.strip() == "```" else words  # the view puts a fence round each edit


def _shown_call(part: Json, edited: set[str]) -> Done | None:
    if part["kind"] != _CALL:  # a change that was made, of which the view keeps no old text
        return RawCall("", "edit", {"path": path_of(part.get("uri"))}), _LANDED
    name, data = text(part, "toolId"), inside(part, "toolSpecificData")
    files = [path_of(uri) for uri in inside(part, "invocationMessage", "uris").values()]
    is_edit = name in EDITORS or (part.get("presentation") == "hidden" and not data)
    if is_edit and edited and edited.issuperset(files):
        return None  # the change itself follows
    given = arguments_of(data.get("rawInput") or inside(part, "resultDetails").get("input")) or data
    if command := terminal_call(part):
        name, given = "bash", command
    elif files:
        given = {"path": files[0]} | given
    return RawCall(plain_id(text(part, "toolCallId")), name, given), result_of(part, {})


def _folder(session: Json, requests: list[Json]) -> str:
    bases = (part.get("baseUri") for one in requests for part in mappings(one.get("response")))
    return path_of(session.get("workingDirectory")) or next(filter(None, map(path_of, bases)), "")


def _is_readable(request: Json) -> bool:
    metadata = inside(request, "result", "metadata")
    parts, rounds = mappings(request.get("response")), mappings(metadata.get("toolCallRounds"))
    return (
        request.keys() >= {"message", "response"}
        and all("kind" in part or "value" in part for part in parts)
        and all("response" in one for one in rounds)
    )


def _events(session: Json, lost: list[Gap | Unknown], path: Path | None) -> Iterator[Event]:
    requests, calls, places = mappings(session.get("requests")), EditorCalls(), map(Place, count(1))
    calls.cwd = (store.folder_of(path) or _folder(session, requests)).rstrip("/")
    began = iso_time(session.get("creationDate") or (requests and requests[0].get("timestamp")))
    yield Session(calls.cwd or None, began=began, id=text(session, "sessionId") or None)
    yield from lost
    is_damaged = any(isinstance(one, Gap) for one in lost)
    for request in requests:
        at = next(places)
        if not _is_readable(request):
            has_work = not request.keys().isdisjoint(("message", "response"))
            yield Unknown(at, text(request, "kind", "type") or "request", has_work)
        yield Session(model=text(request, "modelId") or None)
        asked = text(request, "message") or text(inside(request, "message"), "text")
        yield from calls.take_user_message(at, "" if request.get("isSystemInitiated") else asked)
        for words, done in exchanges(request):
            at = next(places)
            if is_damaged:  # a change may be to any part of the session
                yield Gap(at, "a change to the session was lost")
            yield from calls.take_exchange(at, words, done)
        yield TurnEnd(at, interrupted=request.get("isCanceled") is True)


def read(source: TranscriptFile) -> Iterator[Recording]:
    found = list(store.sessions(source))
    if not found:
        help = "its format may have changed, so look for a newer stepcheck"
        raise InputError("a chat session of VS Code whose requests cannot be read", help)
    for rank, (session, lost) in enumerate(found, 1):
        name = text(session, "sessionId") or f"#{rank}"
        yield Recording(_events(session, lost, source.path), name if len(found) > 1 else None)
