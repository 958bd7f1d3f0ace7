"""One run of a code-mode script: its calls, matched with whatever shows how they went.

Newer rollouts report each command and patch as it ends. Older ones hold only what was printed.
"""

from collections.abc import Iterator

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Edit, Look, Other, Shell
from stepcheck.audit.events import STEM, Call, Event, Place, Reply, Status
from stepcheck.audit.readers.arguments import json_in
from stepcheck.audit.readers.codex import results, tools
from stepcheck.audit.readers.codex.processes import Processes
from stepcheck.audit.readers.codex.results import Result
from stepcheck.audit.readers.codex.scripts import Site, sites_in
from stepcheck.audit.readers.fields import Json, mapping

_HEADER = lazy(r"Script (\w+)(?: with cell ID (\S+))?.*\n?(?:Wall time.*\n)?(?:Output:\n?)?")
_ERROR = "Script error:\n"
_KEPT_PARTS = 200


class _Inner(Struct):
    site: Site
    id: str
    given: Json
    action: Action
    begun: bool = False
    ended: bool = False

    @property
    def is_command(self) -> bool:
        return self.site.name in tools.SHELLS

    @property
    def awaits_own_command(self) -> bool:
        """A poll whose process is computed is of a command in the same script."""
        is_poll = self.site.name == tools.POLL and not self.given.get("chars")
        return is_poll and self.given.get("session_id") is None


class Cell:
    def __init__(
        self, at: Place, call: str, script: str, cwd: str, processes: Processes, *, plans: bool
    ) -> None:
        self.id = ""
        """Set while it goes on after its call has returned."""
        self._at, self._call, self._processes, self._plans = at, call, processes, plans
        self._catches = "catch" in script or "allSettled" in script
        self._names_codes = "exit_code" in script
        self._printed: list[str] = []
        self._inner: list[_Inner] = []
        for index, site in enumerate(sites_in(script)):
            given = {"input": site.given} if isinstance(site.given, str) else mapping(site.given)
            action = processes.action_of(site.name, given, cwd)
            if not site.name:
                action = Other("a script", opaque=True)
            self._inner.append(_Inner(site, f"{call}/{index}", given, action))

    def reported(self, at: Place, action: Action, result: Result) -> list[Event] | None:
        """The events for a report of finished work, or None if it is not of this script."""
        waiting = (one for one in self._inner if not one.ended)
        inner = next((one for one in waiting if _is_same(one.action, action)), None)
        if inner is None:
            return None
        events = list(self._reach(inner))
        if result.status is not Status.SKIPPED:  # the script's error will tell why
            events += self._end(inner, at, result)
        return events

    def computed(self, action: Action) -> Iterator[Event]:
        """A report of work that the script's text does not spell out is about to be entered."""
        if not isinstance(action, Shell | Edit):
            return
        names = tools.SHELLS if isinstance(action, Shell) else {tools.PATCH}
        for inner in self._inner:
            if inner.site.name in names and isinstance(inner.action, Other) and not inner.begun:
                yield from self._reach(inner)
                inner.begun = inner.ended = True
                return

    def output(self, at: Place, parts: list[str]) -> Iterator[Event]:
        first = parts[0] if parts else ""
        header = _HEADER.match(first)
        state, self.id = (header[1], header[2] or "") if header else ("", "")
        *parts, last = [first[header.end() :] if header else first, *parts[1:]]
        last, _, error = last.partition(_ERROR) if state == "failed" else (last, "", "")
        shown = [part for part in (*parts, last) if part and not part.startswith(STEM)]
        self._printed = (self._printed + shown)[-_KEPT_PARTS:]
        if self.id:
            work = (one for one in self._inner if not one.ended and one.site.name != tools.PLAN)
            if (current := next(work, None)) and current.site.certain:
                yield from self._reach(current)
                yield from self._begin(current)
        elif self._never_ran(error) or not self._inner:
            yield Call(self._at, self._call, Other("a script"))
            yield Reply(at, self._call, Status.FAILED if error else Status.OK, error)
        else:
            yield from self.close(at, completed=state == "completed", error=error)

    def close(self, at: Place, *, completed: bool = False, error: str = "") -> Iterator[Event]:
        """Enter each call that nothing has reported."""
        shown = self._shown_results()
        trouble = results.trouble_in(error)
        culprit = self._culprit(error) if trouble else None
        reached = completed or culprit is not None
        commands = [one for one in self._inner if one.is_command]
        all_reported = bool(commands) and all(one.ended for one in commands)
        for inner in self._inner:
            if inner is culprit and trouble:
                yield from self._end(inner, at, trouble)
                reached = False
            elif inner.ended or (all_reported and inner.awaits_own_command):
                continue
            elif culprit and not (reached or inner.begun or inner.site.group == culprit.site.group):
                continue  # the script never got there
            elif inner.site.name == tools.PLAN:
                yield from self._plan(inner, at) if reached else ()
            else:
                result = shown.get(inner.id) or self._implied(inner, reached=reached)
                yield from self._end(inner, at, result)

    def _never_ran(self, error: str) -> bool:
        """`JSON.parse` throws the same kind of error as a script that does not compile."""
        has_begun = bool(self._printed) or any(one.begun for one in self._inner)
        return error.startswith("SyntaxError") and "JSON" not in error and not has_begun

    def _implied(self, inner: _Inner, *, reached: bool) -> Result:
        """A tool that fails throws, except for a command or a service."""
        throws = isinstance(inner.action, Edit | Look | Bookkeeping) and not self._catches
        if throws and reached and inner.site.certain:
            return Result(Status.OK)
        if isinstance(inner.action, Edit) and not inner.begun:  # it may never have been applied
            inner.action = Other(tools.PATCH, opaque=True)
        return Result(Status.UNSEEN)

    def _shown_results(self) -> dict[str, Result]:
        """What was printed, where it can be told to which command each part belongs."""
        askers = [one for one in self._inner if one.is_command or one.site.name == tools.POLL]
        parts = [part for part in self._printed if part != "{}"]  # as other tools return
        chunks = [results.of_chunk(c) for c in map(json_in, parts) if self._is_chunk(c)]
        if len(askers) == 1 and (len(chunks) != 1 or not askers[0].site.certain):
            whole = "\n".join([chunk.output for chunk in chunks] or parts)
            is_alone = all(one in askers or _is_silent(one.action) for one in self._inner)
            return {askers[0].id: results.printed(whole, None)} if is_alone else {}
        shown = chunks or [results.printed(part, None) for part in parts]
        if len(shown) != len(askers) or not all(one.site.certain for one in askers):
            return {}
        return {one.id: result for one, result in zip(askers, shown, strict=True)}

    def _is_chunk(self, body: Json) -> bool:
        return "wall_time_seconds" in body or (self._names_codes and "exit_code" in body)

    def _culprit(self, error: str) -> _Inner | None:
        """The call that threw this error, if only one can have."""
        is_patch = error.startswith((tools.PATCH, "patch "))
        suspects = [
            one
            for one in self._inner
            if not one.ended and (one.site.name == tools.PATCH if is_patch else one.is_command)
        ]
        if len(suspects) > 1:
            suspects = [one for one in suspects if _is_named(one.action, error)]
        return suspects[0] if len(suspects) == 1 else None

    def _reach(self, target: _Inner) -> Iterator[Event]:
        """The script has come this far, so what stands before has begun."""
        for inner in self._inner:
            if inner is target:
                return
            if inner.site.name == tools.PLAN:
                yield from self._plan(inner, self._at)
            elif inner.site.certain and isinstance(inner.action, Shell):
                yield from self._begin(inner)
            elif inner.site.certain and not inner.ended and isinstance(inner.action, Edit):
                yield from self._end(inner, self._at, self._implied(inner, reached=True))

    def _plan(self, inner: _Inner, at: Place) -> Iterator[Event]:
        if self._plans and inner.site.certain and not inner.ended:
            yield from self._end(inner, at, Result(Status.OK))
            if change := tools.plan_change(self._at, inner.given):
                yield change

    def _begin(self, inner: _Inner) -> Iterator[Event]:
        if not inner.begun:
            inner.begun = True
            yield Call(self._at, inner.id, inner.action, f"{self._call} {inner.site.group}")

    def _end(self, inner: _Inner, at: Place, result: Result) -> Iterator[Event]:
        yield from self._begin(inner)
        inner.ended = True
        yield from self._processes.answer(at, inner.id, inner.site.name, inner.given, result)


def _is_silent(action: Action) -> bool:
    return isinstance(action, Edit | Bookkeeping)


def _is_same(asked: Action, reported: Action) -> bool:
    match asked, reported:
        case Shell(command), Shell(other):
            return command.strip() == other.strip()
        case Edit(), Edit():
            return _file_names(asked) == _file_names(reported)
        case Other(name), Other(other):
            return name == other
    return asked == reported


def _is_named(action: Action, error: str) -> bool:
    if isinstance(action, Edit):
        return any(name in error for name in _file_names(action))
    return isinstance(action, Shell) and action.command in error


def _file_names(edit: Edit) -> set[str]:
    return {one.path.replace("\\", "/").rpartition("/")[2] for one in edit.edits}
