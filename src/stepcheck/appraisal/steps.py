"""Follows plans and checklists through a record, and has each tick appraised and judged."""

from collections import deque
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.appraisal import intent as wording
from stepcheck.appraisal.boxes import Checklists, may_hold_boxes
from stepcheck.appraisal.judgement import Judgement, Moment, Tick, judge
from stepcheck.appraisal.work import Finding, Outcome, Work, appraise, next_run
from stepcheck.record.actions import Bookkeeping
from stepcheck.record.events import (
    Actor,
    Call,
    Place,
    PlanChange,
    Prompt,
    Reply,
    Say,
    Status,
    StepChange,
    StepStatus,
)
from stepcheck.runs.facts import Activity, Deed, Run
from stepcheck.runs.history import History, base_name
from stepcheck.runs.model import Kind, Result
from stepcheck.verdicts import UNMEASURABLE, Source, Step

_KEPT_MOMENTS = 300
_KEPT_TEXT = 2_000
_KEPT_FLAGS = 100
_OUTCOMES = {Status.REFUSED: Outcome.REFUSED, Status.SKIPPED: Outcome.FAILED}


class _Mark(Struct, frozen=True):
    work: Work
    moments: int
    ticks: int


class _Item(Struct):
    text: str
    status: StepStatus
    turn: _Mark
    """The start of the turn in which it was listed."""
    listed: _Mark
    started: _Mark | None = None


class _Flag(Struct, frozen=True):
    key: str
    step: Step
    judgement: Judgement


class Steps:
    def __init__(self, history: History) -> None:
        self.entries: list[Step] = []
        self._history = history
        self._work = Work(run=next_run())
        self._moments: deque[Moment] = deque(maxlen=_KEPT_MOMENTS)
        self._moment_count = 0
        self._start = self._turn = self._before_batch = self._mark()
        self._plan: dict[str, _Item] = {}
        self._checklists = Checklists()
        self._box_marks: dict[str, tuple[_Mark, _Mark]] = {}  # first seen, and last ticked
        self._flags: deque[_Flag] = deque(maxlen=_KEPT_FLAGS)
        self._batch: str | None = None
        self._siblings: set[str] = set()  # the batch's calls that are work
        self._unanswered: dict[str, int] = {}  # each with the number of moments before it
        self._plan_changes: list[PlanChange] = []
        self._box_ticks: list[tuple[Place, str, str]] = []

    def call(self, call: Call) -> None:
        if call.actor is not Actor.AGENT:
            return
        if call.batch is None or call.batch != self._batch:
            self.close_batch()
            self._batch, self._before_batch = call.batch, self._mark()
        if not isinstance(call.action, Bookkeeping):
            self._siblings.add(call.id)
            self._unanswered[call.id] = self._moment_count

    def plan(self, change: PlanChange) -> None:
        self._plan_changes.append(change)

    def say(self, say: Say) -> None:
        if self._siblings.isdisjoint(self._unanswered):
            self.close_batch()
        self._remember(replace(say, text=say.text[:_KEPT_TEXT]))
        if self._flags:
            self._retract(say)

    def prompt(self, prompt: Prompt) -> None:
        self.close_batch()
        self._turn = self._mark()
        self._remember(replace(prompt, text=prompt.text[:_KEPT_TEXT]))

    def deed(self, deed: Deed, reply: Reply) -> None:
        undecided = deed.status in (Status.INTERRUPTED, Status.UNSEEN)
        if not undecided:
            self._unanswered.pop(reply.id, None)
        if deed.activity is Activity.BOOKKEEPING or self._keeps_a_checklist(deed, reply):
            self._siblings.discard(reply.id)
            return
        if deed.actor is Actor.HARNESS:
            self.runs(deed.runs)
            return
        self._remember(deed)
        if deed.actor is not Actor.USER:
            outcome = _OUTCOMES.get(deed.status, Outcome.of(error=deed.failed))
            tested = any(run.kind is Kind.TESTS and not run.doubtful for run in deed.runs)
            self._work = self._work.after(outcome, verify_like=tested)
        if self._flags:
            self._resolve(deed)

    def runs(self, runs: tuple[Run, ...]) -> None:
        """A passing run makes good the flags that waited for it."""
        passed = {run.kind for run in runs if run.result is Result.PASSED}
        for flag in list(self._flags) if passed else ():
            if passed.intersection(flag.judgement.checks):
                self._settle(flag, runs[0].at)

    def close_batch(self) -> None:
        """Ticks are judged only now, when all the calls beside them are known."""
        changes, self._plan_changes = self._plan_changes, []
        for change in changes:
            self._apply(change)
        ticks, self._box_ticks = self._box_ticks, []
        for at, path, text in ticks:
            self._tick_box(at, path, text)
        for path in {path for _, path, _ in ticks}:
            self._box_marks[path] = (self._box_marks.get(path, (self._start,))[0], self._mark())
        self._siblings = set()

    def _mark(self) -> _Mark:
        return _Mark(self._work, self._moment_count, len(self.entries))

    def _remember(self, moment: Moment) -> None:
        self._moments.append(moment)
        self._moment_count += 1

    def _between(self, start: int, end: int) -> list[Moment]:
        dropped = self._moment_count - len(self._moments)
        return list(islice(self._moments, max(start - dropped, 0), max(end - dropped, 0)))

    def _apply(self, change: PlanChange) -> None:
        if change.whole:
            listed = {step.key for step in change.steps}
            self._plan = {key: item for key, item in self._plan.items() if key in listed}
        ticked = [(step.key, news) for step in change.steps if (news := self._update(step, change))]
        waiting = [item.text for item in self._plan.values() if item.status is not StepStatus.DONE]
        for key, (item, born_done) in ticked:
            self._tick(key, item, change.at, "plan", born_done=born_done, waiting=waiting)
            item.started = None

    def _update(self, step: StepChange, change: PlanChange) -> tuple[_Item, bool] | None:
        """Enter one step's news. If it became done, return it and whether it was new."""
        item = self._plan.get(step.key)
        is_new = item is None
        if item is None:
            # A step first met by its id alone was listed before this record begins.
            listed = self._before_batch if step.text else self._start
            item = _Item(step.text or f"#{step.key}", StepStatus.PENDING, self._turn, listed)
            self._plan[step.key] = item
        item.text = step.text or item.text
        was, item.status = item.status, step.status or item.status
        if item.status is not StepStatus.DONE:
            self._reopen(step.key, change.at)
        if item.status is StepStatus.DROPPED:
            del self._plan[step.key]
        elif item.status is StepStatus.IN_PROGRESS and was is not item.status:
            item.started = self._before_batch
        elif item.status is StepStatus.DONE and was is not item.status:
            return item, is_new
        return None

    def _keeps_a_checklist(self, deed: Deed, reply: Reply) -> bool:
        """Follow the boxes that a call read or wrote. True if it did nothing else."""
        if deed.activity is Activity.LOOK and deed.status is Status.OK:
            path = deed.viewed
            if not may_hold_boxes(path) or not self._checklists.see(path, reply.output):
                return False
            self._box_marks.setdefault(path, (self._mark(), self._mark()))
            return True
        only_boxes = bool(deed.edits) and not any(not run.doubtful for run in deed.runs)
        for edit in deed.edits:
            changed = (
                self._checklists.apply(edit, reply.before) if may_hold_boxes(edit.path) else []
            )
            is_new_list = edit.path not in self._box_marks and self._checklists.knows(edit.path)
            if is_new_list and not changed:
                self._box_marks[edit.path] = (self._mark(), self._mark())
            only_boxes &= bool(changed)
            for box in changed:
                if not box.done:
                    self._reopen(f"{edit.path}:{box.text}", deed.began)
                elif deed.actor is Actor.AGENT:
                    self._box_ticks.append((deed.began, edit.path, box.text))
        if self._box_ticks and not only_boxes and deed.edits:
            # One script did the work and ticked the box, so its result is known.
            self._siblings.discard(reply.id)
        return only_boxes

    def _tick_box(self, at: Place, path: str, text: str) -> None:
        listed, last_tick = self._box_marks.get(path, (self._start, self._start))
        fresh_work = self._work.calls > last_tick.work.calls
        item = _Item(text, StepStatus.DONE, self._start, listed, last_tick if fresh_work else None)
        self._tick(f"{path}:{text}", item, at, "checkbox", born_done=False, waiting=())

    def _tick(
        self,
        key: str,
        item: _Item,
        at: Place,
        source: Source,
        *,
        born_done: bool,
        waiting: list[str] | tuple[()],
    ) -> None:
        mark = item.started or item.listed
        lost = sum(since >= mark.moments for since in self._unanswered.values())
        span = replace(self._work, in_flight=len(self._siblings) or lost).since(mark.work)
        finding = appraise(span) if span and span.decidable else None
        if item.started is None and finding is not Finding.NULL:
            finding = None
        tick = Tick(
            item.text,
            finding,
            span=self._between(mark.moments, self._moment_count),
            earlier=self._between(0 if born_done else item.turn.moments, mark.moments),
            rivals=len(self.entries) - item.turn.ticks,
            started=item.started is not None,
            born_done=born_done,
            waiting=waiting,
            siblings_pending=span is not None and not span.decidable,
        )
        judgement = judge(tick, self._history)
        evidence = judgement.evidence
        step = Step(item.text, at, source, finding or UNMEASURABLE, judgement.code, evidence)
        step.reason = judgement.reason
        self.entries.append(step)
        if judgement.code is not None:
            self._flags.append(_Flag(key, step, judgement))

    def _resolve(self, deed: Deed) -> None:
        self.runs(deed.runs)
        if deed.status is not Status.OK or deed.failed:
            return
        touched = {base_name(edit.path) for edit in deed.edits}
        for flag in list(self._flags):
            judgement = flag.judgement
            intent = wording.intent_of(flag.step.text)
            names = touched | {base_name(deed.viewed)} if intent.looks else touched
            retried = judgement.retry in (deed.target, *(edit.path for edit in deed.edits))
            retried &= bool(judgement.retry) and deed.activity is not Activity.LOOK
            caught_up = bool(touched) and len(intent.words & wording.words_in(deed.gist)) > 1
            if names.intersection(judgement.files) or retried or (caught_up and not intent.files):
                self._settle(flag, deed.at)

    def _retract(self, say: Say) -> None:
        for sentence in say.text[:_KEPT_TEXT].replace("\n", ". ").split(". "):
            if wording.RETRACTS.search(sentence):
                said = wording.words_in(sentence)
                for flag in list(self._flags):
                    words = wording.words_in(flag.step.text)
                    if len(words & said) >= max(min(2, len(words) - 1), 1):
                        self._settle(flag, say.at)

    def _reopen(self, key: str, at: Place) -> None:
        for flag in [flag for flag in self._flags if flag.key == key]:
            self._settle(flag, at)

    def _settle(self, flag: _Flag, at: Place) -> None:
        flag.step.resolved_line = at.line
        self._flags.remove(flag)
