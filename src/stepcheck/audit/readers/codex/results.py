"""What the text of a result says, in each of the ways that Codex has written it."""

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Edit, Shell
from stepcheck.audit.events import STEM, Place, Progress, Reply, Status
from stepcheck.audit.readers.arguments import json_in
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text

_HEADER_OPENINGS = ("Exit code: ", "Chunk ID: ", "Wall time: ", "Command: ", "Process ")
_AS_JSON = lazy(r'\{\s*"(?:output|metadata|chunk_id|session_id)"')
_AFTER_COMMAND = lazy(r"\n(?:Chunk ID: \w+\n)?Wall time: ")
_EXIT = lazy(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,10})$")
_RUNNING = lazy(r"(?m)^Process running with session ID (\S+)")
_CUT = lazy(r"…\d+ (?:tokens|chars) truncated…|\[\.\.\. (?:omitted \d|output truncated)")
_CUT_NOTICE = lazy(r"(?:Warning: truncated output.*\n)?Total output lines: \d+\n+")
_INTERRUPTED = lazy(r"(?:Wall time: .*\n)?aborted(?: by user|$)")
_REFUSED = lazy(
    r"(?:exec command |patch )?rejected\b|(?:Command|Tool call) blocked by \w+ hook|"
    r"(?:tool call error: )?user (?:rejected|cancelled|denied)|approval policy is |"
    r"This action was rejected|(?:command )?failed in sandbox|sandbox denied|"
    r"`[^\n]{0,2000}` rejected: "
)
_NOT_STARTED = ("exec_command failed", "execution error", "unified exec failed")
_DENIALS = ("Rejected(", "SandboxDenied", "Sandbox(Denied")
_BAD_CALL = ("failed to parse function arguments", "unsupported call", "unsupported custom tool")
_ERROR = lazy(r"(?:apply_patch verification|\w+) failed\b|err(?:or)?: |tool call error|unable to ")
_TIMED_OUT = 124


class Result(Struct, frozen=True):
    status: Status
    output: str = ""
    exit_code: int | None = None
    process: str = ""
    """The id under which it is still running."""
    cut: bool = False

    def reply(self, at: Place, call: str) -> Reply:
        killed = self.exit_code == _TIMED_OUT and "command timed out" in self.output[:200]
        running = bool(self.process)
        return Reply(
            at, call, self.status, self.output, self.exit_code, self.cut, running, killed=killed
        )

    def progress(self, at: Place, call: str) -> Progress:
        return Progress(
            at, call, None if self.process else self.status, self.output, self.exit_code
        )


def printed(output: str, code: int | None, process: str = "") -> Result:
    """The result of a command. With neither a code nor a process, its outcome is not shown."""
    notice = _CUT_NOTICE.match(output)
    cut = bool(notice or (("truncated" in output or "omitted" in output) and _CUT.search(output)))
    output = output[notice.end() :] if notice else output
    if code is None:
        return Result(Status.OK if process else Status.UNSEEN, output, None, process, cut)
    return Result(Status.FAILED if code else Status.OK, output, code, cut=cut)


def of_chunk(chunk: Json) -> Result:
    """From the object that a command returns to a script."""
    code = number(chunk.get("exit_code"))
    return printed(text(chunk, "output"), code, str(chunk.get("session_id") or ""))


def output_text(output: object) -> str:
    return joined(output.get("content") if isinstance(output, dict) else output)


def result_of(output: str, action: Action) -> Result:
    if output.startswith(STEM):  # a hook replaced it
        return Result(Status.UNSEEN)
    if _AS_JSON.match(output):
        body = json_in(output)
        result = of_chunk(body | mapping(body.get("metadata")))
        if result.status is not Status.UNSEEN:
            return result
    if trouble := trouble_in(output):
        return trouble
    if output.startswith(_HEADER_OPENINGS) and (headed := _below_header(output)):
        return headed
    if isinstance(action, Edit) and output.startswith(("Success", "Done!")):
        return Result(Status.OK, output)
    return printed(output, None) if isinstance(action, Shell | Edit) else Result(Status.OK, output)


def trouble_in(output: str) -> Result | None:
    """If this is the client's own word that the call did not go through."""
    if _INTERRUPTED.match(output):
        return Result(Status.INTERRUPTED)
    if _REFUSED.match(output):
        return Result(Status.REFUSED, output)
    if output.startswith(_NOT_STARTED):
        if "Timeout" in output[:100]:
            return Result(Status.INTERRUPTED, output)
        denied = any(mark in output for mark in _DENIALS)
        return Result(Status.REFUSED if denied else Status.SKIPPED, output)
    if output.startswith(_BAD_CALL):
        return Result(Status.SKIPPED, output)
    return Result(Status.FAILED, output) if _ERROR.match(output) and output[0].isalpha() else None


def _below_header(output: str) -> Result | None:
    # The command is repeated first, and its lines may look like any of the header's.
    after = _AFTER_COMMAND.search(output) if output.startswith("Command: ") else None
    header, _, body = output[after.start() if after else 0 :].partition("\nOutput:")
    code, running = _EXIT.search(header), _RUNNING.search(header)
    if not code and not running:
        return None
    return printed(body[1:], int(code[1]) if code else None, running[1] if running else "")
