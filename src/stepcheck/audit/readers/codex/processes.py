"""Commands that outlive their call. Their output and their exit arrive in later results."""

from collections.abc import Iterator

from stepcheck._util.bounded import keep
from stepcheck.audit.events import Action, Event, Other, Place, Reply, Status
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.codex.tools import Result
from stepcheck.audit.readers.fields import Json

_KEPT_PROCESSES = 500


class Processes:
    """Credits the result of each poll to the call that started the process."""

    def __init__(self) -> None:
        self._calls: dict[str, str] = {}  # by process
        self._running: dict[str, None] = {}

    def action_of(self, name: str, given: Json, cwd: str) -> Action:
        if name == tools.POLL and str(given.get("session_id")) not in self._calls:
            return Other("a command whose start is not shown", opaque=True)
        return tools.action_of(name, given, cwd)

    def take_result(
        self, at: Place, call: str, name: str, given: Json, result: Result
    ) -> Iterator[Event]:
        origin = self._calls.get(str(given.get("session_id"))) if name == tools.POLL else None
        if origin and (result.process or result.exit_code is not None):
            yield from self.news(at, origin, result)
            yield Reply(at, call, Status.OK, result.output)  # a failure is the command's
            return
        if origin and result.status is Status.UNSEEN:  # a script kept the exit code to itself
            yield from self.news(at, origin, result)
        elif result.process:
            keep(self._calls, result.process, call, _KEPT_PROCESSES)
            keep(self._running, call, None, _KEPT_PROCESSES)
        yield result.reply(at, call)

    def started_by(self, process: str) -> str | None:
        call = self._calls.get(process)
        return call if call in self._running else None

    def has_ended(self, process: str) -> bool:
        return process in self._calls and self.started_by(process) is None

    def news(self, at: Place, call: str, result: Result) -> Iterator[Event]:
        if call in self._running:
            if result.exit_code is not None:
                del self._running[call]
            yield result.progress(at, call)
