"""Commands that go on in the background, and the news of them that reaches the agent."""

from collections.abc import Iterator

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Event, Gap, Place, Progress, Status
from stepcheck.audit.readers.fields import Json

_KEPT = 200
_PID = lazy(r"(?i)\bPID: (\d{1,10})")
_EXITED = lazy(r"(?m)^- \[PID (\d{1,10})\] .*\(Exit Code: (-?\d{1,9})\)$")
_NOTICE = lazy(r"<task-notification>|<background_output>|\[Background ")


class Background:
    def __init__(self) -> None:
        self._calls: dict[str, str] = {}  # by process id

    def launched(self, call: str, said: str) -> None:
        pid = _PID.search(said[:500])
        keep(self._calls, pid[1] if pid else call, call, _KEPT)

    def polled(self, at: Place, tool: str, given: Json, output: str) -> Iterator[Event]:
        if tool == "read_background_output":
            if call := self._calls.get(str(given.get("pid"))):
                yield Progress(at, call, None, output)
            else:
                yield Gap(at, "the output of a command that is not known was read")
        elif tool == "list_background_processes":
            for pid, code in _EXITED.findall(output):
                if call := self._calls.get(pid):
                    status = Status.FAILED if int(code) else Status.OK
                    yield Progress(at, call, status, exit_code=int(code))

    def notified(self, at: Place, words: str) -> Iterator[Event]:
        """The client's own notices differ from version to version, so none is trusted."""
        if self._calls and _NOTICE.search(words[:500]):
            yield Gap(at, "a background command ended, and how is not known")
