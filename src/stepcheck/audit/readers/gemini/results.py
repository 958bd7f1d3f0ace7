"""What a tool's result says, under the client's wrapping."""

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Place, Reply, Status
from stepcheck.audit.readers.voices import without_our_notes

_REFUSED = lazy(
    r"User denied execution|User did not allow tool call|Tool execution (?:denied|blocked)|"
    r"permission was declined|denied by (?:permission rules|policy)|[Bb]locked by (?:\w+ )?hook|"
    r"requires user confirmation|is blocked by configuration|not in the list of allowed|"
    r"Tool blocked by plan mode|^Plan mode is active|is blocked by permission rules|"
    r'Permission denied by hook|User cancelled sandbox expansion|"type":"sandbox_expansion"'
)
_NEVER_RAN = lazy(
    r"params(?:/\S+)? must |Tool \"[^\n]{0,99}\" not found|Command rejected|"
    r"Command substitution|Command injection|Path not in workspace|Directory '|"
    r"Background shell commands must not"
)
_STOPPED = lazy(
    r"Command (?:was (automatically )?cancelled|(timed out) after)[^\n]*\n?",
)
_BACKGROUND = lazy(
    r"Command (?:moved to|is running in) background|Background (?:shell|command) started|"
    r"Foreground command [^\n]{0,300}promoted to background"
)
_CUT = lazy(r"Output too large\.|Tool output was too large|<tool_output_masked>|<persisted-output>")
_KEPT_IN = lazy(r"(?:full output see|saved to|[Oo]utput file): (\S+?)\.?(?:\s|$)")
_HEADER = lazy(r"(?:Command: (?s:.*?)\nDirectory: [^\n]*\n)?(?:Output|Stdout): ")
_CODE = lazy(r"-?\d{1,9}")
_WRAPPER = ("<untrusted_context>\n", "\n</untrusted_context>")
_LAST_FIELD = "\nProcess Group PGID: "


class Result(Struct, frozen=True):
    status: str
    """`success`, `error` or `cancelled`."""
    output: str
    error: str = ""


def reply_of(at: Place, call: str, result: Result, *, is_shell: bool) -> Reply:
    said = _unwrapped(result.output or result.error)
    if is_shell and (reply := _command_reply(at, call, result, said)):
        return reply
    if result.status not in ("error", "cancelled") and not result.error:
        return Reply(at, call, Status.OK, said, cut=bool(_CUT.match(said)))
    why = (result.error or said)[:500]
    if _REFUSED.search(why):
        return Reply(at, call, Status.REFUSED, said)
    if result.status == "cancelled" or why.startswith("[Operation Cancelled]"):
        return Reply(at, call, Status.INTERRUPTED, said)
    never_ran = is_shell and _NEVER_RAN.match(why)
    return Reply(at, call, Status.SKIPPED if never_ran else Status.FAILED, said)


def _unwrapped(output: str) -> str:
    if output.endswith("</hook_context>"):
        output = output.rpartition("<hook_context>")[0].rstrip()
    if output.startswith(_WRAPPER[0]):
        output = output.removeprefix(_WRAPPER[0]).partition(_WRAPPER[1])[0]
    return without_our_notes(output)


def _command_reply(at: Place, call: str, result: Result, said: str) -> Reply | None:
    """None unless the text has one of the shapes that a command which ran leaves behind."""
    if stopped := _STOPPED.match(said):
        killed = any(stopped.groups())
        status = Status.FAILED if killed else Status.INTERRUPTED
        return Reply(at, call, status, said[stopped.end() :], killed=killed)
    running, cut = _BACKGROUND.match(said), _CUT.match(said)
    named = _KEPT_IN.search(said[:1_000]) if running or cut else None
    file = named[1] if named else None
    if running:
        return Reply(at, call, Status.OK, running=True, output_file=file)
    header = _HEADER.match(said)
    output, fields = _split_trailer(said[header.end() :] if header else said)
    if not (header or fields) or result.status == "cancelled":
        return None
    printed = fields.get("Exit Code", "0")  # newer versions leave out a zero
    code = int(printed) if _CODE.fullmatch(printed) else None
    signalled = fields.get("Signal", "(none)") not in ("(none)", "0")
    failed = bool(code) or signalled or result.status == "error"
    return Reply(
        at,
        call,
        Status.FAILED if failed else Status.OK,
        output.removeprefix("(empty)"),
        (code or None) if failed else code,
        bool(cut),
        output_file=file,
        killed=signalled,
    )


def _split_trailer(body: str) -> tuple[str, dict[str, str]]:
    """The fields come last and in one order, so a command's own `Exit Code:` line is left be."""
    body, fields = body.rstrip("\r\n"), {}
    if (end := body.rfind(_LAST_FIELD)) >= 0:
        body, fields["PGID"] = body[:end], ""
    for name in ("Background PIDs", "Signal", "Exit Code"):
        rest, _, last = body.rpartition("\n")
        if last.startswith(f"{name}: "):
            body, fields[name] = rest, last.partition(": ")[2].strip()
    if body.endswith("\nError: (none)"):  # the older layout, in which every field is printed
        body = body.removesuffix("\nError: (none)").removesuffix("\nStderr: (empty)")
        body = body.replace("\nStderr: ", "\n", 1)
    return body, fields
