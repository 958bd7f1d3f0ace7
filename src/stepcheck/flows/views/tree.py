"""The steps that are at work, as a tree. A frame costs only what it shows."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from stepcheck._terminal.diagnostics import Painter
from stepcheck.flows.ir.model import ForeachStep
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.views import steps
from stepcheck.flows.views.text import as_printed, duration

_MARKS = {"pass": "✓", "degraded": "~", "fail": "✗", "aborted": "✗", "unknown": "?", "waiting": "…"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_RECENT = 3
_TAIL_LINES = 3
_TAIL_LENGTH = 2_000
_BAR = 20
_DEEPEST = 10
_Row = tuple[int, str, str, str]
"""Its depth, its mark, the mark's style, and its text."""


class _Node:
    def __init__(self, it: Instance, parent: "_Node | None") -> None:
        self.it, self.parent = it, parent
        self.is_over = False
        self.open: dict[str, _Node] = {}
        self.recent: deque[_Node] = deque(maxlen=_RECENT)
        self.inside: Counter[str] = Counter()
        self.rounds_done = 0
        self.last_of_round = ""
        self.printed = ""


class Tree:
    """The live tree of a run's steps. It takes no locks.

    Its caller keeps threads apart. Of the driver's state, a frame reads only single fields.
    """

    def __init__(self, program: Program, run: RunState, paint: Painter, *, is_ascii: bool) -> None:
        self._program, self._run, self._paint, self._is_ascii = program, run, paint, is_ascii
        self._nodes: dict[str, _Node] = {}
        self._open: dict[str, _Node] = {}
        self._ahead = dict.fromkeys(f"/{step.step_id}" for step in program.root.body)

    def catch_up(self) -> list[str]:
        """The lines of the steps that were over before it began to watch."""
        nodes = [self.add(it) for it in self._run.instances.values()]
        nodes.sort(key=lambda node: node.parent is None)  # a line counts what its step holds
        return [line for node in nodes if (line := self.update(node.it))]

    def update(self, it: Instance) -> str | None:
        """Gives the line to leave on the screen, once a step of the root flow is over."""
        node = self.add(it)
        if node.is_over or not (it.exit or it.passed_over):
            return None
        node.is_over, node.printed = True, ""
        if (parent := node.parent) is None:
            del self._open[it.key]
            return self._line(self._row(node, 0, 0, ""))
        del parent.open[it.key]
        parent.recent.append(node)
        parent.rounds_done += bool(it.exit) and it.key.rpartition("/")[2] == parent.last_of_round
        if it.kind != "call" and it.exit and not keys.is_in_repair(it.key):
            word = steps.standing(it, self._run)
            while parent:
                parent.inside[word] += 1
                parent = parent.parent
        return None

    def output(self, path: str, text: str) -> None:
        if node := self._nodes.get(f"/{path}"):
            node.printed = (node.printed + text[-_TAIL_LENGTH:])[-_TAIL_LENGTH:]

    def frame(self, now_ms: int, height: int, *, is_last: bool = False) -> list[str]:
        spinner = "|/-\\" if self._is_ascii else _SPINNER
        mark = "" if is_last else spinner[now_ms // 100 % len(spinner)]
        rows = list(islice(self._rows(self._open, 0, now_ms, mark), height + 1))
        ahead = islice(self._ahead, 0 if is_last else height + 1)
        rows += ((0, "·", "faint", keys.shown(key)) for key in ahead)
        if len(rows) > height:
            rows[max(height - 1, 0) :] = [(0, "…", "faint", "")]
        return list(map(self._line, rows))

    def add(self, it: Instance) -> _Node:
        if node := self._nodes.get(it.key):
            return node
        parent = self._nodes.get(keys.parent_of(it.key))
        self._nodes[it.key] = node = _Node(it, parent)
        (parent.open if parent else self._open)[it.key] = node
        self._ahead.pop(it.key, None)
        located = self._program.find(it.key) if it.kind == "foreach" else None
        if located and isinstance(located.step, ForeachStep):
            node.last_of_round = located.step.body[-1].step_id
        return node

    def _rows(self, nodes: dict[str, _Node], depth: int, now_ms: int, mark: str) -> Iterator[_Row]:
        for node in nodes.values():
            yield self._row(node, depth, now_ms, mark)
            if mark and (printed := node.printed.rstrip()):
                for line in printed.split("\n")[-_TAIL_LINES:]:
                    yield depth + 1, "│", "margin", as_printed(line)
            yield from (self._row(child, depth + 1, now_ms, mark) for child in node.recent)
            yield from self._rows(node.open, depth + 1, now_ms, mark)

    def _row(self, node: _Node, depth: int, now_ms: int, spinner: str) -> _Row:
        it = node.it
        word = steps.standing(it, self._run)
        name = it.key[len(node.parent.it.key) if node.parent else 0 :].removeprefix("/")
        parts = [name, self._progress(node)]
        parts += (f"{n:,} {w}" for w, n in node.inside.items() if w in ("fail", "unknown"))
        if word == "running":
            parts += [duration(now_ms - it.began_ms)]
            mark = spinner or "·"
        else:
            is_plain = word in ("pass", "done") and not self._is_ascii
            parts += ["" if is_plain else word, steps.outcome(it)]
            mark = _MARKS.get(word, "•" if it.exit else "·")
        return depth, mark, steps.STYLES.get(word, "faint"), "  ".join(filter(None, parts))

    def _progress(self, node: _Node) -> str:
        if not node.last_of_round or not isinstance(items := node.it.inputs.get("items"), list):
            return ""
        count = f"{node.rounds_done:,}/{len(items):,} rounds"
        if node.is_over or not items:
            return count
        return f"[{'#' * (_BAR * node.rounds_done // len(items)):<{_BAR}}] {count}"

    def _line(self, row: _Row) -> str:
        depth, mark, style, text = row
        if self._is_ascii:
            mark = mark if mark.isascii() else "|" if mark == "│" else "-"
            text = text.encode("ascii", "replace").decode()
        return f"{'  ' * min(depth, _DEEPEST)}{self._paint(style, mark)} {text}"
