"""Keeps the flags that stand, and notes where the record later makes one good."""

from collections import deque

from msgspec import Struct

from stepcheck._language import remarks
from stepcheck._language.english import keywords
from stepcheck._language.orders import Order
from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.events import AgentMessage, Place
from stepcheck.audit.findings import Step
from stepcheck.audit.languages import base_name
from stepcheck.audit.ticks.tick import Judgement, affinity, names_any
from stepcheck.audit.work.facts import FinishedCall

_KEPT_FLAGS = 1_000


class _Flag(Struct, eq=False):
    key: str
    step: Step
    order: Order
    setback: FinishedCall | None
    awaited: set[Kind]
    """The runs that have yet to pass."""


class Flags:
    def __init__(self) -> None:
        self._standing: deque[_Flag] = deque(maxlen=_KEPT_FLAGS)

    def add(self, key: str, step: Step, order: Order, judgement: Judgement) -> None:
        setback = judgement.setback
        awaited = (setback and setback.red) or set(map(Kind, order.checks))
        self._standing.append(_Flag(key, step, order, setback, awaited))

    def reopen(self, key: str, at: Place) -> None:
        for flag in [flag for flag in self._standing if flag.key == key]:
            self._resolve(flag, at)

    def ran(self, runs: tuple[CheckRun, ...]) -> None:
        if passed := {run.kind for run in runs if run.result is Result.PASSED}:
            for flag in [flag for flag in self._standing if not passed.isdisjoint(flag.awaited)]:
                self._resolve(flag, runs[0].at)

    def finished(self, call: FinishedCall) -> None:
        if not self._standing:
            return
        self.ran(call.runs)
        if call.ok and not (call.on_checklist or call.hidden_error):
            for flag in [flag for flag in self._standing if _catches_up(call, flag)]:
                self._resolve(flag, call.at)

    def message(self, message: AgentMessage) -> None:
        if not self._standing:
            return
        for text in remarks.troubles(message.text, frozenset(), self._names_a_flag):
            for flag in self._named_by(text):
                self._resolve(flag, message.at)

    def _names_a_flag(self, sentence: str) -> bool:
        return bool(self._named_by(sentence))

    def _named_by(self, sentence: str) -> list[_Flag]:
        said = keywords(sentence)
        near = (flag for flag in self._standing if not said.isdisjoint(flag.order.topics))
        return [f for f in near if len(f.order.topics & said) >= min(2, len(f.order.topics) - 1)]

    def _resolve(self, flag: _Flag, at: Place) -> None:
        flag.step.resolved_line = at.line
        self._standing.remove(flag)


def _catches_up(call: FinishedCall, flag: _Flag) -> bool:
    order = flag.order
    if call.only_looks:
        return order.looks and names_any(order, {base_name(call.viewed)})
    if flag.awaited:
        return False
    if flag.setback and call.repeats(flag.setback):
        return True
    if order.files:
        return names_any(order, call.file_names)
    return bool(call.edits) and affinity(call, order) > 1
