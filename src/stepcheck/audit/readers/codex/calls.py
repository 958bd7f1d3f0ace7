"""Pairs Codex's calls with their results, and brings in the calls of its subagents."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck.audit.events import Action, Call, Event, Gap, Place, Reply, Status
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, orphan, subagent_work
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.codex.places import rollout_of
from stepcheck.audit.readers.codex.processes import Processes
from stepcheck.audit.readers.codex.scripts import ScriptRun, is_same
from stepcheck.audit.readers.codex.tools import Result
from stepcheck.audit.readers.fields import Json, joined, mapping, text
from stepcheck.audit.readers.jsonl import LineReader, arguments_of
from stepcheck.audit.readers.masked_ids import MaskedCalls, real_id
from stepcheck.audit.readers.subagent_file import SubagentFile, place_in_parent

_KEPT = 2_000
_KEPT_CELLS = 20


class _Pending(Struct):
    at: Place
    name: str
    given: Json
    action: Action
    reported: Result | None = None


class Calls:
    """Pairs calls with their results, and with Codex's own reports of the same work."""

    def __init__(self, *, script_plans: bool) -> None:
        self.cwd = ""
        self.known: dict[str, str] = {}
        """The tool of each recent call."""
        self._script_plans = script_plans
        self._processes = Processes()
        self._masked = MaskedCalls()
        self._open: dict[str, _Pending] = {}
        self._cells: dict[str, ScriptRun] = {}  # by the call that started each
        self._batch: str | None = None

    def ask(self, payload: Json, at: Place) -> Iterator[Event]:
        call = text(payload, "call_id", "id") or f"line {at.line}"
        name = text(payload, "name") or text(payload, "type").removesuffix("_call")
        if name in ("function", "custom_tool"):  # the type of a call that lacks its name
            name = ""
        if (namespace := text(payload, "namespace")).startswith("mcp__"):
            name = f"{namespace.rstrip('_')}__{name.lstrip('_')}"
        if "call_id" in payload:  # or else no result follows
            call = self._masked.asked(call)
        keep(self.known, call, name, _KEPT)
        if name == "exec" and (script := text(payload, "input")):
            cell = ScriptRun(at, call, script, self.cwd, self._processes, plans=self._script_plans)
            keep(self._cells, call, cell, _KEPT_CELLS)
            return
        sent = payload.get("arguments") or payload.get("input") or payload.get("action")
        given = arguments_of(sent)
        action = self._processes.action_of(name, given, self.cwd)
        if name in ("web_search", "image_generation") and "call_id" not in payload:
            failed = payload.get("status") == "failed"  # it ran on the server, and has no result
            yield Call(at, call, action)
            yield Reply(at, call, Status.FAILED if failed else Status.OK)
            return
        self._batch = self._batch or call
        keep(self._open, call, _Pending(at, name, given, action), _KEPT)
        yield Call(at, call, action, self._batch)

    def tool_of(self, result: Json) -> str | None:
        """The tool that a result comes from."""
        return self.known.get(self._masked.in_line(text(result, "call_id")))

    def take_result(self, payload: Json, at: Place) -> Iterator[Event]:
        call, output = self._masked.answered(text(payload, "call_id", "id")), payload.get("output")
        self._batch = None
        if asked := self._open.pop(call, None):
            cell = str(asked.given.get("cell_id")) if asked.name == "wait" else None
            for origin in [key for key, one in self._cells.items() if one.id == cell]:
                yield from self._cell_output(origin, output, at)
            yield from self._answer(call, asked, tools.output_text(output), at)
        elif call in self._cells:
            yield from self._cell_output(call, output, at)
        elif call not in self.known:
            yield from orphan(at, call, tools.output_text(output))

    def report(self, kind: str, item: Json, at: Place) -> Iterator[Event]:
        """It repeats a direct call, ends a command that went on, or shows what a script did."""
        call, result = text(item, "call_id", "id"), tools.item_result(kind, item)
        if item.get("source") in ("user_shell", "unified_exec_interaction"):
            return  # told by a message, or by the result of the poll
        if call and not real_id(call):
            action = tools.item_action(kind, item, self.cwd)
            alike = (key for key, asked in self._open.items() if is_same(asked.action, action))
            call = next(alike, f"line {at.line}")
        if call in self._open:
            self._open[call].reported = result
        elif origin := self._processes.started_by(text(item, "process_id")):
            yield from self._processes.news(at, origin, result)
        elif call not in self.known and self._is_told_only_here(call):
            if not self._processes.has_ended(text(item, "process_id")):
                yield from self._inner(call, tools.item_action(kind, item, self.cwd), result, at)

    def close_scripts(self, at: Place) -> Iterator[Event]:
        """The turn is over, so what they have not shown by now stays unknown."""
        cells, self._cells, self._batch = self._cells, {}, None
        self._masked.give_up()
        for cell in cells.values():
            yield from cell.close(at)

    def _is_told_only_here(self, call: str) -> bool:
        """It is a script's work, or the file holds no commands or patches but these reports."""
        if self._cells or call.startswith("exec-"):
            return True
        return not any(name in tools.SHELLS or name == tools.PATCH for name in self.known.values())

    def _answer(self, call: str, asked: _Pending, output: str, at: Place) -> Iterator[Event]:
        result = tools.result_of(output, asked.action)
        if asked.reported and _tells_more(asked.reported, result):
            result = asked.reported
        yield from self._processes.take_result(at, call, asked.name, asked.given, result)
        # Only an accepted call reaches the hook that can replace its result.
        accepted = output.startswith("Plan updated") or result.status is Status.UNSEEN
        if asked.name == tools.PLAN and accepted:
            yield from filter(None, [tools.plan_change(asked.at, asked.given)])

    def _cell_output(self, call: str, output: object, at: Place) -> Iterator[Event]:
        cell = self._cells[call]
        content = mapping(output).get("content", output)
        parts = content if isinstance(content, list) else [content]
        yield from cell.output(at, [joined([part]) for part in parts])
        if not cell.id:
            del self._cells[call]

    def _inner(self, call: str, action: Action, result: Result, at: Place) -> Iterator[Event]:
        for cell in reversed(self._cells.values()):
            if (events := cell.reported(at, action, result)) is not None:
                yield from events
                return
        for cell in list(self._cells.values())[-1:]:
            yield from cell.computed(action)
        yield Call(at, call, action)
        yield result.reply(at, call)


def _tells_more(reported: Result, result: Result) -> bool:
    """The model is shown only a part of long output, and no mark of a service's error."""
    if result.status is Status.OK and result.exit_code is None:
        return reported.status is not Status.OK or reported.exit_code is not None
    return result.status is Status.UNSEEN or (result.cut and reported.exit_code is not None)


_NewReader = Callable[["Subagents"], LineReader[Json]]
_MOST_FOLLOWED = 100
_DEEPEST = 5


class Subagents:
    """Brings subagents' calls into their parent's record, from rollouts of their own."""

    def __init__(self, path: Path | None, ancestors: tuple[Path, ...] = ()) -> None:
        self.spawned = 0
        self._path, self._ancestors = path, ancestors
        self._followed: dict[str, SubagentFile] = {}
        self._sought: dict[str, None] = {}

    def expect(self, thread: str) -> None:
        if thread and thread not in self._followed and len(self._sought) < _MOST_FOLLOWED:
            self._sought[thread] = None

    def catch_up(self, new_reader: _NewReader, at: Place, until: str) -> Iterator[Event]:
        """What they had done by the time of one of the parent's rows."""
        for thread in list(self._sought):
            self._follow(thread, new_reader)
        for followed in self._followed.values():
            file = followed.file
            yield from subagent_work(followed.read(until), file.name, place_in_parent(at, file))

    def unseen(self, at: Place, *, is_report: bool) -> Iterator[Event]:
        """For a moment at which the parent may hear from them.

        A report proves that there is a subagent, even if a script or an earlier record spawned it.
        """
        if max(self.spawned, is_report) > len(self._followed):
            yield Gap(at, MISSING_SUBAGENT)

    def _follow(self, thread: str, new_reader: _NewReader) -> None:
        del self._sought[thread]
        file = rollout_of(thread, self._path) if self._path else None
        has_room = len(self._followed) < _MOST_FOLLOWED and len(self._ancestors) < _DEEPEST
        if self._path and file and file not in self._ancestors and has_room:
            own = Subagents(file, (*self._ancestors, self._path))
            self._followed[thread] = SubagentFile(file, new_reader(own))
