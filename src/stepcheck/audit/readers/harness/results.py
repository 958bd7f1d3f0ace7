"""The ways in which harnesses spell exit codes, errors and refusals in a tool's result."""

import msgspec
from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import STEM, Action, Edit, Place, Reply, Shell, Status
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text

_LONGEST_LITERAL = 200_000
_CODE = r"(?P<code>-?\d{1,9})"
_EXITED = r"(?:exit|return)[ _]?(?:code|status)|exited with (?:exit )?(?:code|status)"
_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status", "exit")
_OUTPUT_KEYS = ("output", "output_head", "output_tail", "stdout", "stderr", "error")
# A code counts only above or below the output: within it, it is some other program's.
_HEADER = lazy(
    r"(?i)\s*(?:Command: (?s:.{0,4000}?)\n(?=Chunk ID: |Wall time: ))?"
    r"(?:(?:Chunk ID|Wall time): [^\n]*\n)*"
    rf"(?:(?:Error: )?(?:Command |Process )?(?:failed with )?[\[(]?(?:{_EXITED})[\]:= ]*{_CODE}"
    r"[\]).:]*|Process running with session ID (?P<session>\d+))"
    r"(?:\s*\n|$)(?:(?:Wall time|Original token count|Total output lines): [^\n]*\n)*(?:Output:\n)?"
)
# Node's and Python's words for a failed command, which a harness passes on as they are.
_RAISED = lazy(
    rf"(?:\w*Error: )?Command (?:failed with exit code |'[^\n]{{0,2000}}' returned non-zero exit "
    rf"status ){_CODE}[.:]\s*"
)
_FOOTER = lazy(
    r"(?im)^[\[<(]?(?:(?:The )?(?:command|process|shellId: \S+) (?:\w+ with )?)?"
    rf"(?:{_EXITED})[\]:= ]*{_CODE}(?:\. CTRL[^\n]*)?[.\])>]*"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*|\n\[Output was [^\n]*)*\s*\Z"
)
_TAGGED_CODE = lazy(rf"\s*(?:<exception>(?s:.*?)</exception>\s*)?<returncode>{_CODE}</returncode>")
_TAGS = lazy(r"(?s)</?output(?:_head|_tail)?>\n?|<(warning|elided_chars)>.{0,2000}?</\1>")
_TERMINAL_NOTES = lazy(
    r"(?m)^\[(?:The command (?:completed|has no new|timed out)|Current working directory:|"
    r"Python interpreter:|Below is the output of the previous command)[^\n]*\n?"
)
_INJECTED = lazy(rf"(?ms)<(hook_context|system-reminder)>.*?(?:</\1>|\Z)|^{STEM}.*")
_CUT = lazy(r"(?i)[\[<(.] ?(?:\w+ ){0,3}(?:truncated|clipped)\b|<elided_chars>")
_TIMED_OUT = lazy(r"(?i)\bcommand\b[^\n]{0,300}\btimed out|^(?:Error: )?timed out")
_STILL_RUNNING = lazy(r"(?m)^\[The command (?:has no new output|timed out) after ")
_NEVER_RAN = lazy(r"is NOT executed\. The previous command|action was not executed")
_INTERRUPTED = lazy(
    r"\[Request interrupted|aborted by user|Tool execution aborted|"
    r"Tool call \S+ with id \S+ was c|\[Operation Cancelled\]"
)
_REFUSED = lazy(
    r"(?i)(?:Error: |\[Operation Cancelled\](?: Reason:)? )?"
    r"(?:(?:the )?user (?:has )?(?:rejected|denied|declined|did not allow|"
    r"doesn't want to|specified a rule)|"
    r"(?:the |this )?(?:action|commands?|exec command|patch|tool(?: call| use|"
    r" execution)?) (?:was |has been )?(?:rejected|denied|blocked|not approved)\b|"
    r"commands? not executed|(?:rejected|denied|blocked) by (?:the |a )?(?:user|policy|hook)|"
    r"permission (?:denied by|to use |was (?:denied|declined))|"
    r"Qwen Code requires permission [^\n]{0,200}was declined|"
    r"Tool \S+ is denied by permission rules)"
)
_ERROR = lazy(r"Error(?::| executing| invoking| running)|\[ERROR\] |<tool_use_error>")
_TOOL_ERROR = lazy(
    r"(?i)error\b|\[An error occurred|failed to |Ran into |No replacement was performed|"
    r"Invalid `|apply_patch verification failed|(?:file|string(?: to replace)?) not found|"
    r"cannot (?:write|edit) |(?-i:[A-Z]\w+Error)[:(]"
)


class Result(Struct, frozen=True):
    """A tool's result as it is recorded. `error` and `exit_code` are fields beside its text."""

    output: str
    error: bool = False
    exit_code: int | None = None
    status: Status | None = None
    """Where the record says it outright."""
    before: str | None = None
    cut: bool = False
    """The record says that a part of a command's output is missing."""


def content_text(content: object) -> str:
    """A result may be text, parts of text, or a tool's own object."""
    if isinstance(content, dict):
        return text(content, "text") or msgspec.json.encode(content, enc_hook=str).decode()
    return joined(content)


def without_injected(words: str) -> str:
    is_marked = STEM in words or "<hook_context>" in words or "<system-reminder>" in words
    return _INJECTED.sub("", words) if is_marked else words


def session_of(output: str) -> str:
    """The id under which a command goes on running. A lone terminal has none."""
    header = _HEADER.match(output)
    return (header and header["session"]) or ""


def reply_of(at: Place, call: str, action: Action, result: Result) -> Reply:
    output = without_injected(result.output)
    if result.status is not None:
        return Reply(at, call, result.status, output)
    fields = _fields(output) if isinstance(action, Shell | Edit) or len(output) < 1_000 else {}
    error = result.error or fields.get("success") is False or bool(text(fields, "error"))
    code = result.exit_code
    if isinstance(action, Shell | Edit):
        shown, body = _unwrapped(output, fields)
        code = shown if code is None else code
    else:
        body = output
    opening = (text(fields, "error") or output)[:400].lstrip()
    if code is None and _REFUSED.match(opening):
        return Reply(at, call, Status.REFUSED, body)
    if code is None and _INTERRUPTED.match(opening):
        return Reply(at, call, Status.INTERRUPTED, body)
    if isinstance(action, Shell):
        for echo in (f"{action.command}\n", f"{action.command}\r\n"):  # a terminal repeats it
            body = body.removeprefix(echo)
        return _shell_reply(Reply(at, call, Status.OK, body, code, result.cut), output, error=error)
    if error or code or _TOOL_ERROR.match(opening):
        return Reply(at, call, Status.FAILED, body)
    created = opening.startswith("File created successfully")
    return Reply(at, call, Status.OK, body, before="" if created else result.before)


def _shell_reply(plain: Reply, recorded: str, *, error: bool) -> Reply:
    at, call, output, code = plain.at, plain.id, plain.output, plain.exit_code
    cut = plain.cut or bool(_CUT.search(recorded)) or '"elided_chars"' in recorded
    if code in (None, -1):  # no process exits with -1
        edges = f"{recorded[:400]}\n{recorded[-900:]}"
        if _NEVER_RAN.search(edges):
            return Reply(at, call, Status.SKIPPED)
        if not _STILL_RUNNING.search(edges) and _TIMED_OUT.search(edges):
            return Reply(at, call, Status.FAILED, output, cut=cut, killed=True)
        if not error and (code or session_of(recorded) or _STILL_RUNNING.search(edges)):
            return Reply(at, call, Status.OK, output, cut=cut, running=True)
        code = 1 if error else None
    failed = bool(code) or (code is None and _ERROR.match(output))
    return Reply(at, call, Status.FAILED if failed else Status.OK, output, code, cut)


def _fields(output: str) -> Json:
    """A tool's own object: as JSON, or as Python prints a dict. It is parsed, never run."""
    opening = output[:100].lstrip()
    try:
        if opening.startswith("{'") and len(output) < _LONGEST_LITERAL:
            return python_dict(output.strip())
        return mapping(msgspec.json.decode(output)) if opening.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def python_dict(literal: str) -> Json:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in its strings
            return mapping(ast.literal_eval(literal))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return {}


def _unwrapped(output: str, fields: Json) -> tuple[int | None, str]:
    """The exit code if one is shown, and what the command itself printed."""
    if any(key in fields for key in (*_OUTPUT_KEYS, *_CODE_KEYS)):
        holders = (fields, mapping(fields.get("metadata")), mapping(fields.get("outcome")))
        codes = (number(holder.get(key)) for holder in holders for key in _CODE_KEYS)
        streams = filter(None, (text(fields, key) for key in _OUTPUT_KEYS))
        return next((code for code in codes if code is not None), None), "\n".join(streams)
    if tagged := _TAGGED_CODE.match(output):
        return int(tagged["code"]), _TAGS.sub("", output[tagged.end() :]).strip()
    footer = _FOOTER.search(output, max(0, len(output) - 400))
    # `exit status 1` on its own is how Go's tools end their output.
    if footer and not footer[0].startswith("exit status"):
        return int(footer["code"]), _TERMINAL_NOTES.sub("", output[: footer.start()]).rstrip()
    if header := _HEADER.match(output):
        return int(header["code"]) if header["code"] else None, output[header.end() :]
    if raised := _RAISED.match(output):
        return int(raised["code"]), output[raised.end() :]
    return None, _TERMINAL_NOTES.sub("", output)
