"""Cursor's agent transcripts, and the stream that its command line prints."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._util import sources
from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    STEM,
    Action,
    AgentMessage,
    Bookkeeping,
    Call,
    Delegate,
    Edit,
    Event,
    Gap,
    Look,
    Missing,
    Mode,
    Other,
    Place,
    PlanChange,
    Prompt,
    Publish,
    Reply,
    Session,
    Shell,
    Status,
    StepChange,
    TurnEnd,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT
from stepcheck.audit.readers.common_tools import step_status, unlisted_action
from stepcheck.audit.readers.fields import (
    Json,
    iso_time,
    joined,
    mapping,
    mappings,
    number,
    optional_text,
    text,
)
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.jsonl import LineReader, arguments_of, unknown
from stepcheck.audit.readers.masked_ids import real_id

_PLAN_TOOLS = frozenset({"todowrite", "updatetodos"})
_BOOKKEEPING = _PLAN_TOOLS | set(
    "readtodos switchmode updatecurrentstep communicateupdate sendfinalsummary getmcptools".split()
)


def _plain(name: str) -> str:
    return name.removesuffix("ToolCall").replace("_", "").lower()


def is_plan_tool(name: str) -> bool:
    return _plain(name) in _PLAN_TOOLS


def action_of(name: str, arguments: object, cwd: str) -> Action:
    """What a call asks for. A transcript names a tool `StrReplace`, a stream `editToolCall`."""
    given = arguments_of(arguments)
    path = text(given, "path", "file_path", "target_file", "target_notebook")
    match _plain(name):
        case "shell" | "bash" | "runterminalcmd":
            folder = text(given, "working_directory", "workingDirectory", "cwd")
            return common_tools.shell(text(given, "command"), cwd, folder)
        case "read" | "readfile" | "ls" | "listdir":
            return Look(path or text(given, "target_directory"))
        case "grep" | "rg" | "glob" | "semanticsearch" | "semsearch" | "codebasesearch":
            query = text(given, "pattern", "glob_pattern", "globPattern", "query")
            return common_tools.search(
                path or text(given, "target_directory", "targetDirectory"), query
            )
        case "strreplace" | "searchreplace" | "multistrreplace" | "edit" | "editfile":
            return common_tools.replacements(path, given, "old_string", "new_string")
        case "write":
            return common_tools.write(path, optional_text(given, "contents", "content", "fileText"))
        case "delete" | "deletefile":
            return common_tools.change(path, Mode.DELETE)
        case "editnotebook":
            return common_tools.script(path)
        case "applypatch":
            return common_tools.patch(text(given, "patch", "input"))
        case "task" | "subagent":
            return common_tools.delegate(given)
        case "readlints":  # the editor's diagnostics, which agents cite as a lint or a type check
            return Other(name, opaque=True)
        case "truncated" | "setupvmenvironment":
            return Other(name, opaque=True)
        case "prmanagement" if "createPr" in given:
            return Publish(("pr",), text(mapping(given["createPr"]), "body"))
        case "mcp" | "callmcptool":
            inner = mapping(given.get("arguments") or given.get("args"))
            return unlisted_action(text(given, "toolName", "name") or name, inner, cwd)
        case plain if plain in _BOOKKEEPING:
            return Bookkeeping()
    return unlisted_action(name.removesuffix("ToolCall"), given, cwd)


def plan_change(at: Place, given: Json) -> PlanChange:
    """With `merge`, the steps are patches to those of the same ids."""
    steps = []
    for todo in mappings(given.get("todos")):
        words = text(todo, "content")
        status = step_status(text(todo, "status").removeprefix("TODO_STATUS_"))
        if key := str(todo.get("id") or words):
            steps.append(StepChange(key, words or None, status))
    return PlanChange(at, tuple(steps), whole=bool(steps) and given.get("merge") is not True)


def users_turn(at: Place, message: str) -> tuple[Event, ...]:
    """A person's words are in `<user_query>`. Other tags hold what the harness adds."""
    _, tag, rest = message.partition("<user_query>")
    words = (rest.partition("</user_query>")[0] if tag else message).strip()
    if words.startswith(STEM):
        return (TurnEnd(at),)
    return () if not tag and words.startswith("<") else (Prompt(at, words),)


_ENDINGS = {
    "success": Status.OK,
    **dict.fromkeys(("rejected", "permissionDenied"), Status.REFUSED),
    **dict.fromkeys(("readPermissionDenied", "writePermissionDenied"), Status.REFUSED),
    **dict.fromkeys(("failure", "error", "timeout", "fileNotFound", "notFile"), Status.FAILED),
    "spawnError": Status.SKIPPED,
}


def _reply_of(at: Place, call: str, action: Action, result: Json) -> Reply:
    """Reads a result in the stream: an object whose one key says how the call ended."""
    ending = next((key for key in _ENDINGS if key in result), "")
    status, body = _ENDINGS.get(ending, Status.UNSEEN), mapping(result.get(ending))
    words = text(body, "content", "reason", "modelVisibleError", "errorMessage", "error", "message")
    if not isinstance(action, Shell) or ending not in ("success", "failure"):
        is_new = text(body, "diffString").startswith("--- /dev/null")
        before = "" if is_new else optional_text(body, "beforeFullFileContent")
        return Reply(at, call, status, words, before=before, killed=ending == "timeout")
    streams, ends = _joined(body, "stdout", "stderr"), _joined(body, "outputHead", "outputTail")
    output = ends or text(body, "interleavedOutput", "output") or streams
    if body.get("aborted") is True:
        return Reply(at, call, Status.INTERRUPTED, output)
    if result.get("isBackground") is True and status is Status.OK:
        return Reply(at, call, Status.UNSEEN, output)  # the stream never says how it ended
    code = number(body.get("exitCode")) or (0 if status is Status.OK else None)
    file = text(mapping(body.get("outputLocation")), "filePath") or None
    status = Status.FAILED if code else status
    return Reply(at, call, status, output, code, cut=bool(file or ends), output_file=file)


def _joined(body: Json, *keys: str) -> str:
    return "\n".join(filter(None, (text(body, key) for key in keys)))


NOT_IN_TRANSCRIPTS = frozenset({Missing.RESULTS, Missing.EXIT_CODES, Missing.REFUSALS})
_HIDDEN_THOUGHT = "[REDACTED]"
_SILENT_BLOCKS = ("thinking", "reasoning", "redacted_thinking", "image", "tool_result")


class _Row(msgspec.Struct, gc=False):
    type: Any = None
    role: Any = None
    status: Any = None
    message: Any = None


class TranscriptReader(LineReader[_Row]):
    """Reads an agent transcript: messages and calls, with no ids and no results."""

    decoder = msgspec.json.Decoder(_Row)

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = 0
        self._has_spoken = False

    def read_row(self, row: _Row, at: Place) -> Iterator[Event]:
        content = mapping(row.message).get("content")
        if row.type == "turn_ended":
            self._has_spoken = False
            yield TurnEnd(at, interrupted=row.status in ("aborted", "cancelled"))
        elif row.role not in ("user", "assistant"):
            if row.role not in ("system", "tool"):
                yield unknown(at, row.type or row.role, self.raw)
        elif not isinstance(content, list | str):
            yield self.damage(at, "a message of an unexpected shape")
        elif row.role == "user":
            self._has_spoken = False
            yield from users_turn(at, joined(content))
        else:
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            yield from self._assistant(mappings(blocks), at)

    def _assistant(self, blocks: list[Json], at: Place) -> Iterator[Event]:
        # An agent speaks twice in a turn only after a call, so this version does not log them.
        has_calls = self._calls or any(block.get("type") == "tool_use" for block in blocks)
        if self._has_spoken and not has_calls:
            yield Gap(at, "this transcript leaves out the calls")
        self._has_spoken = True
        for block in blocks:
            kind = block.get("type")
            if kind == "tool_use":
                yield from self._call(text(block, "name"), block.get("input"), at)
            elif kind == "text":
                if words := text(block, "text").strip().removesuffix(_HIDDEN_THOUGHT).strip():
                    yield AgentMessage(at, words)
            elif kind not in _SILENT_BLOCKS:
                yield unknown(at, kind, block)

    def _call(self, name: str, given: object, at: Place) -> Iterator[Event]:
        self._calls += 1
        action = action_of(name, given, "")
        yield Call(at, f"call {self._calls}", action, f"line {at.line}")
        if isinstance(action, Delegate):
            yield Gap(at, MISSING_SUBAGENT)
        elif is_plan_tool(name):
            yield plan_change(at, mapping(given))


_KEPT = 1_000
_MOST_PIECES = 50_000
_PASSED_OVER = ("thinking", "system", "connection", "retry", "interaction_query")


class _StreamReader(LineReader[Json]):
    """Reads `cursor-agent -p --output-format stream-json`, which has the results too."""

    decoder = msgspec.json.Decoder(dict[str, Any])
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._cwd = ""
        self._session: str | None = None
        self._is_dated = False
        self._open: dict[str, Call] = {}
        self._edit: Call | None = None  # held back, since only its result tells what it changed
        self._deltas: list[str] = []
        self._wholes: list[str] = []
        self._said_at = Place(0)

    def finish(self) -> Iterator[Event]:
        if self._edit:
            yield self._edit
        # With `--stream-partial-output` a message comes twice: in deltas, then whole.
        if words := "".join(self._deltas or self._wholes).strip():
            yield AgentMessage(self._said_at, words)
        self._edit, self._deltas, self._wholes = None, [], []

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        kind, subtype = row.get("type"), row.get("subtype")
        if not self._is_dated and (began := iso_time(row.get("timestamp_ms"))):
            self._is_dated = True
            yield Session(began=began)
        if kind == "assistant":
            yield from self._hear(row, at)
        elif kind == "tool_call":
            yield from self._tool_call(row, at)
        elif kind == "user":
            yield from self.finish()
            yield from users_turn(at, joined(mapping(row.get("message")).get("content")))
        elif kind == "result":  # its text is all of the turn's messages, run together
            yield from self.finish()
            yield TurnEnd(at)
        elif kind == "system" and subtype == "init":
            yield from self.finish()
            yield self._start(row)
        elif kind not in _PASSED_OVER:
            yield unknown(at, kind, self.raw)

    def _start(self, row: Json) -> Session:
        earlier, self._session = self._session, text(row, "session_id")
        fresh = earlier not in (None, self._session)
        self._cwd, self._is_dated = text(row, "cwd"), self._is_dated and not fresh
        model = text(row, "model") or None
        return Session(self._cwd or None, fresh=fresh, model=model, id=self._session)

    def _hear(self, row: Json, at: Place) -> Iterator[Event]:
        is_delta = "timestamp_ms" in row and "model_call_id" not in row
        pieces = self._deltas if is_delta else self._wholes
        pieces.append(joined(mapping(row.get("message")).get("content")))
        self._said_at = at
        if len(pieces) == _MOST_PIECES:
            yield from self.finish()

    def _tool_call(self, row: Json, at: Place) -> Iterator[Event]:
        name, given, result = _unwrapped(mapping(row.get("tool_call")))
        key = real_id(text(row, "call_id").partition("\n")[0])  # the model's own id may follow
        key = key or f"{name} {text(given, 'command', 'path')[:200]}"
        if key not in self._open:
            yield from self.finish()
            action = action_of(name, given, self._cwd)
            call = Call(at, key, action, real_id(text(row, "model_call_id")) or None)
            keep(self._open, key, call, _KEPT)
            if isinstance(action, Edit):
                self._edit = call
            else:
                yield call
        if row.get("subtype") == "completed":
            yield from self._complete(self._open.pop(key), name, given, result, at)

    def _complete(
        self, call: Call, name: str, given: Json, result: Json, at: Place
    ) -> Iterator[Event]:
        success = mapping(result.get("success"))
        if self._edit and self._edit.id == call.id:
            self._edit, after = None, optional_text(success, "afterFullFileContent")
            path = call.action.edits[0].path if isinstance(call.action, Edit) else ""
            yield call if after is None else replace(call, action=common_tools.write(path, after))
        reply = _reply_of(at, call.id, call.action, result)
        if isinstance(call.action, Delegate) and reply.status is not Status.REFUSED:
            yield Gap(at, MISSING_SUBAGENT)
        yield reply
        if is_plan_tool(name) and reply.status is Status.OK:
            yield plan_change(call.at, given or success)


def _unwrapped(tool_call: Json) -> tuple[str, Json, Json]:
    """The tool's name, which is a key among others, its arguments and its result."""
    name = next((key for key in tool_call if key.endswith("ToolCall")), "")
    body = mapping(tool_call.get(name or "function"))
    given = arguments_of(body.get("args") or body.get("arguments"))
    return text(body, "name") or name, given, mapping(body.get("result"))


_DEEPEST = 8


def _discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("CURSOR_DATA_DIR") or Path.home() / ".cursor").expanduser()
    for folder in (home / "projects").glob("*/agent-transcripts"):
        if project is None or _is_within(_slug(folder.parent.name), project):
            paths = (*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl"))
            yield from (p for p in paths if p.parent.name != "subagents" and has_messages(p))


def _is_subagent_file(path: Path) -> bool:
    """Nothing ties it to a call of its parent's, where it stands as a gap."""
    session = path.parent.parent
    return path.parent.name == "subagents" and sources.is_file(session / f"{session.name}.jsonl")


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _is_within(slug: str, folder: Path, depth: int = 0) -> bool:
    """`app-v2` and `app/v2` get one slug, and the files name no folder, so the disk decides."""
    own = _slug(str(folder))
    if slug == own:
        return True
    if depth == _DEEPEST or (own and not slug.startswith(f"{own}-")):
        return False
    try:
        children = [child for child in folder.iterdir() if _slug(child.name) and child.is_dir()]
    except OSError:
        return False
    return any(_is_within(slug, child, depth + 1) for child in children)


def has_messages(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return b'"role"' in file.read(4_096)
    except OSError:
        return False


def _recognises(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") == "turn_ended":  # the editor may write nothing else
        return "status" in record and record.keys() <= {"type", "status", "error"}
    is_message = record.get("role") in ("user", "assistant") and "type" not in record
    return is_message and isinstance(mapping(record.get("message")).get("content"), list | str)


def _recognises_stream(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") == "tool_call":
        return any(key.endswith("ToolCall") for key in mapping(record.get("tool_call")))
    # Claude Code's opening is the same, but lists its tools.
    is_opening = (record.get("type"), record.get("subtype")) == ("system", "init")
    return is_opening and "apiKeySource" in record and "tools" not in record


FORMATS = (
    Format(
        name="cursor",
        title="Cursor agent transcripts",
        recognises=_recognises,
        line_reader=TranscriptReader,
        missing=NOT_IN_TRANSCRIPTS,
        discover=_discover,
        found_in="~/.cursor/projects (CURSOR_DATA_DIR)",
        is_part=_is_subagent_file,
    ),
    Format(
        name="cursor-stream",
        title="Cursor's stream-json output",
        agent="cursor",
        recognises=_recognises_stream,
        line_reader=_StreamReader,
    ),
)
