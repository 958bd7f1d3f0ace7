"""SWE-agent's trajectories. Each step is a line for the shell, where its own tools are commands."""

import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Event, Gap, Missing, Place, Session, Status, Unknown
from stepcheck.audit.readers.common_tools import within
from stepcheck.audit.readers.fields import Json, inside, joined, mapping, mappings, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls, RawCall
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import arguments_of

_TOOL = lazy(
    r"(?:open|goto|scroll_up|scroll_down|filemap|find_file|search_dir|search_file|create|edit|"
    r"insert|str_replace_editor|submit)(?!\S)"
)
_LINE_EDIT = lazy(r"(?s)edit (\d{1,9}):(\d{1,9})[^\n]*\n(.*?)\n?end_of_edit")
_SHOWN_LINE = lazy(r"(?m)^(\d{1,9}):(.*)$")
_NOT_APPLIED = lazy(
    r"Your proposed edit has|Your edit was not|Your search and replace|No file open|"
    r"Usage: |File already exists|Parameter `|The path \S+ (?:does not|is not)"
)
_BLOCKED = lazy(r"Operation '.{0,2000}' is not supported by this environment")
_TIMED_OUT = lazy(r"(?s)The command '.{0,4000}?' was cancelled because|.*EXECUTION TIMED OUT")


def _request(line: str, cwd: str, file: str, window: dict[int, str]) -> tuple[str, Json]:
    """The call as a common tool would have been given it. `window` is what `file` last showed."""
    if lines := _LINE_EDIT.fullmatch(line):
        first, last = int(lines[1]), int(lines[2])
        if first not in window or last not in window:
            return "edit", {"path": file}
        old = "\n".join(words for number, words in window.items() if first <= number <= last)
        return "edit", {"path": file, "old": old or None, "new": lines[3]}
    try:
        words = shlex.split(line) if _TOOL.match(line) else []
    except ValueError:
        words = []
    match [] if "&&" in words else words:
        case ["submit", *_]:
            return "submit", {}
        case ["str_replace_editor", command, path, *rest]:
            options = {key[2:]: value for key, value in pairwise(rest) if key.startswith("--")}
            return "str_replace_editor", options | {"command": command, "path": within(cwd, path)}
        case ["create", path]:
            return "write", {"path": within(cwd, path), "content": ""}
        case ["edit", old, new, *rest]:
            return "edit", {
                "path": file,
                "old": old,
                "new": new,
                "replace_all": rest in (["True"], ["true"]),
            }
        case ["insert", new, *_]:
            return "edit", {"path": file, "new": new}
        case ["open" | "filemap", path, *_]:
            return "read", {"path": within(cwd, path)}
        case ["goto" | "scroll_up" | "scroll_down", *_]:
            return "read", {"path": file}
        case ["find_file" | "search_dir" | "search_file", query, *_]:
            return "grep", {"pattern": query}
    return "bash", {"command": line, "cwd": cwd}


def _result(name: str, shown: str) -> Result:
    if _BLOCKED.match(shown):
        return Result(shown, status=Status.REFUSED)
    if name == "submit":
        return Result("", status=Status.OK)
    if name != "bash":
        return Result(shown, error=bool(_NOT_APPLIED.match(shown.lstrip())))
    return Result(f"The command timed out\n{shown}" if _TIMED_OUT.match(shown) else shown)


def _events(run: Json, records: Records) -> Iterator[Event]:
    calls, window = Calls(), dict[int, str]()
    model = inside(arguments_of(run.get("replay_config")), "agent", "model")
    yield Session(model=text(model, "name") or None)
    asks = (
        m for m in mappings(run.get("history")) if m.get("role") == "user" and not m.get("is_demo")
    )
    yield from calls.take_user_message(Place(1), joined(next(asks, {}).get("content")))
    earlier: Json = {}
    for record in records:
        if isinstance(record, Gap):
            yield record
            continue
        at, step = record[0], mapping(record[1])
        if not isinstance(step.get("action"), str) or "thought" not in step:
            yield Unknown(at, text(step, "type") or "step", like_work="observation" in step)
        elif text(step, "thought") and not text(step, "action", "observation"):
            yield from calls.take_agent_message(at, text(step, "thought"))
        else:
            # The state is as the step left it. Older runs have it as a text, and from before.
            state = arguments_of(step.get("state"))
            found = state if isinstance(step.get("state"), str) else earlier or state
            cwd, earlier = text(found, "working_dir"), state
            file = text(found, "open_file").removeprefix("n/a")
            name, given = _request(step["action"].strip(), cwd, file, window)
            shown = text(step, "observation").replace("\r\n", "\n")
            result = _result(name, shown)
            if name != "grep" and not result.error:  # any command may have changed the file
                numbered = _SHOWN_LINE.findall(shown) if name != "bash" else []
                window = {int(number): words for number, words in numbered}
            yield Session(cwd or None)
            yield from calls.take_exchange(
                at, text(step, "thought"), [(RawCall("", name, given), result)]
            )


def _steps_of(value: Any) -> list[Any] | None:
    """Other programs log actions and observations, too."""
    run = mapping(value)
    for step in mappings(run.get("trajectory"))[:1]:
        if {"action", "observation"} <= step.keys() and ("thought" in step or "history" in run):
            return list(run["trajectory"])
    return None


FORMATS = (
    Format(
        name="swe-agent",
        title="SWE-agent trajectories",
        recognises=lambda value: bool(wholes_in(value, _steps_of)),
        read=lambda source: recordings(source, _steps_of, lambda *it: Recording(_events(*it))),
        missing=frozenset({Missing.EXIT_CODES, Missing.PLANS}),
        has_lines=False,
    ),
)
