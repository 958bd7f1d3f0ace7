"""Keeps the flags that stand, and notes where the record later makes one good."""

from collections import deque

from msgspec import Struct

from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.events import AgentMessage, Place
from stepcheck.audit.findings import Reason, Step
from stepcheck.audit.languages import base_name
from stepcheck.audit.ticks import credit, remarks
from stepcheck.audit.ticks.intent import Intent
from stepcheck.audit.ticks.tick import Judgement
from stepcheck.audit.ticks.words import words_in
from stepcheck.audit.work.facts import FinishedCall

_KEPT_FLAGS = 100


class _Flag(Struct, eq=False):
    key: str
    step: Step
    intent: Intent
    setback: FinishedCall | None
    awaited: set[Kind]
    """The runs that have yet to pass."""
    only_looked: bool


class Flags:
    def __init__(self) -> None:
        self._standing: deque[_Flag] = deque(maxlen=_KEPT_FLAGS)

    def add(self, key: str, step: Step, intent: Intent, judgement: Judgement) -> None:
        setback = judgement.setback
        awaited = (setback and setback.red) or set(intent.checks)
        self._standing.append(_Flag(key, step, intent, setback, awaited, judgement.only_looked))

    def reopen(self, key: str, at: Place) -> None:
        for flag in [flag for flag in self._standing if flag.key == key]:
            self._resolve(flag, at)

    def ran(self, runs: tuple[CheckRun, ...]) -> None:
        passed = {run.kind for run in runs if run.result is Result.PASSED}
        for flag in [flag for flag in self._standing if flag.awaited & passed]:
            self._resolve(flag, runs[0].at)

    def finished(self, call: FinishedCall) -> None:
        if not self._standing:
            return
        self.ran(call.runs)
        if call.ok and not (call.on_checklist or call.hidden_error):
            for flag in [flag for flag in self._standing if _catches_up(call, flag)]:
                self._resolve(flag, call.at)

    def message(self, message: AgentMessage) -> None:
        for flag in list(self._standing):
            if flag.only_looked and remarks.nothing_to_do(message.text):
                # The tick was right all along; its explanation came a moment later.
                flag.step.code, flag.step.evidence = None, ()
                flag.step.reason = Reason.ALREADY_DONE
                self._standing.remove(flag)
            elif _takes_back(message.text, flag.intent):
                self._resolve(flag, message.at)

    def end_turn(self) -> None:
        for flag in self._standing:
            flag.only_looked = False

    def _resolve(self, flag: _Flag, at: Place) -> None:
        flag.step.resolved_line = at.line
        self._standing.remove(flag)


def _catches_up(call: FinishedCall, flag: _Flag) -> bool:
    intent = flag.intent
    if call.only_looks:
        return intent.looks and intent.names_any({base_name(call.viewed)})
    if flag.awaited:
        return False
    if flag.setback and call.repeats(flag.setback):
        return True
    if intent.files:
        return intent.names_any(call.file_names)
    return bool(call.edits) and credit.affinity(call, intent) > 1


def _takes_back(said: str, step: Intent) -> bool:
    enough = max(min(2, len(step.words) - 1), 1)
    return any(
        remarks.retracts(sentence) and len(step.words & words_in(sentence)) >= enough
        for sentence in said.replace("\n", ". ").split(". ")
    )
