"""Follows plans and checklists through a record, and has each tick appraised and judged."""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from stepcheck._language import remarks
from stepcheck._language.orders import order_of
from stepcheck._util.bounded import keep
from stepcheck.audit.commands.model import CheckRun, Order
from stepcheck.audit.events import (
    Actor,
    AgentMessage,
    Bookkeeping,
    Call,
    Place,
    PlanChange,
    Prompt,
    Reply,
    Status,
    StepStatus,
)
from stepcheck.audit.findings import UNMEASURABLE, Reason, Step, TickSource
from stepcheck.audit.ticks.checklists import Checklists, may_hold_boxes
from stepcheck.audit.ticks.escalation import escalation_candidate
from stepcheck.audit.ticks.flags import Flags
from stepcheck.audit.ticks.plan import Baseline, Item, Plan
from stepcheck.audit.ticks.spans import Finding, Span, appraise
from stepcheck.audit.ticks.tick import Judgement, Tick
from stepcheck.audit.ticks.timeline import Position, Timeline, hidden_error
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import History

_KEPT_TEXT = 2_000
_KEPT_CALLS = 1_000
_MOST_NEIGHBOURS = 30  # of the other steps that a tick is compared with


class _List(Struct):
    """Where a checklist's work may lie."""

    seen: Position
    last_ticked: Position
    flagged: frozenset[str] = frozenset()
    baseline: Baseline = field(default_factory=Baseline)


class OpenSteps(Struct, frozen=True):
    """What is not ticked in a plan or a checklist."""

    path: str | None
    """None for a plan tool's."""
    at: Place
    """Where the agent last wrote to it."""
    texts: list[str]
    may_be_done: bool
    """Work followed that, so perhaps only the ticks are missing."""


class Steps:
    """Follows plans and checklists, and judges each step that is marked done."""

    def __init__(self, history: History) -> None:
        self.entries: list[Step] = []
        self._history = history
        self._timeline = Timeline()
        self._turn = self._before_batch = self._timeline.start
        self._plan = Plan(self._timeline.start)
        self._baseline = Baseline()
        self._checklists = Checklists()
        self._lists: dict[str, _List] = {}
        self._flags = Flags()
        self._credited: deque[tuple[Position, Step]] = deque(maxlen=_MOST_NEIGHBOURS)
        self._batch: str | None = None
        self._batches = 0
        self._siblings: set[str] = set()  # the batch's calls that are work
        self._unanswered: dict[str, int] = {}  # each with the number of events before it
        self._plan_changes: list[PlanChange] = []
        self._box_ticks: dict[str, list[tuple[Place, str]]] = {}
        self._written: dict[str | None, tuple[Place, Order]] = {}  # the lists of this turn

    def left_open(self) -> list[OpenSteps]:
        """Of the plan and the checklists that the agent wrote to in this turn."""
        edited = self._history.last_edit[0] if self._history.last_edit else (0, 0)
        found = []
        for path, (at, order) in self._written.items():
            texts = self._plan.waiting if path is None else self._checklists.waiting(path)
            is_last_step = path is None and len(texts) == 1 and self._history.now > order
            found.append(OpenSteps(path, at, texts, is_last_step or edited > order))
        return found

    def has_open_steps(self, name: str | None) -> bool:
        """In the checklist whose path ends so, or else in the plan."""
        if name is None:
            return bool(self._plan.waiting)
        return any(self._checklists.waiting(path) for path in self._lists if path.endswith(name))

    @property
    def warnings(self) -> list[str]:
        return list(self._checklists.warnings)

    def call(self, call: Call) -> None:
        if call.actor is not Actor.AGENT:
            return
        if call.batch is None or call.batch != self._batch:
            self.close_batch()
            self._batch, self._before_batch = call.batch, self._timeline.now
            self._batches += 1
        if not isinstance(call.action, Bookkeeping):
            self._siblings.add(call.id)
            keep(self._unanswered, call.id, self._timeline.now.events, _KEPT_CALLS)

    def plan(self, change: PlanChange) -> None:
        self._plan_changes.append(change)
        self._written[None] = (change.at, self._history.now)

    def message(self, message: AgentMessage) -> None:
        if self._siblings.isdisjoint(self._unanswered):
            self.close_batch()
        message = replace(message, text=message.text[:_KEPT_TEXT])
        self._timeline.add(message)
        self._flags.message(message)

    def prompt(self, prompt: Prompt) -> None:
        self.close_batch()
        self._turn, self._written = self._timeline.now, {}
        self._timeline.add(replace(prompt, text=prompt.text[:_KEPT_TEXT]))

    def finished(self, call: FinishedCall, reply: Reply) -> None:
        if call.status is not Status.UNSEEN:
            self._unanswered.pop(reply.id, None)
        if call.actor is Actor.HARNESS:
            self.runs(call.runs)
        elif call.activity is not Activity.BOOKKEEPING:
            self._add_work(call, reply)
        if call.status is Status.REFUSED and remarks.work_reported(reply.output[-500:]):
            # The reason that a person gives for a refusal is their word, like a prompt.
            self._timeline.add(Prompt(reply.at, reply.output[-500:]))

    def runs(self, runs: tuple[CheckRun, ...]) -> None:
        self._flags.ran(runs)

    def close_batch(self) -> None:
        self.judge_ticks()
        self._siblings = set()

    def judge_ticks(self) -> None:
        """Ticks wait until now, when all the calls beside them are known."""
        changes, self._plan_changes = self._plan_changes, []
        for change in changes:
            self._close_plan_change(change)
        ticks, self._box_ticks = self._box_ticks, {}
        for path, boxes in ticks.items():
            self._close_boxes(path, boxes)

    def _add_work(self, call: FinishedCall, reply: Reply) -> None:
        ticked_before = sum(map(len, self._box_ticks.values()))
        on_checklist = self._follow_boxes(call, reply)
        # A script that did the work and ticked the box is not in flight beside its own tick.
        if on_checklist or sum(map(len, self._box_ticks.values())) > ticked_before:
            self._siblings.discard(reply.id)
        complaint = (
            f"{reply.output[:1_000]}\n{reply.output[1_000:][-1_000:]}" if call.failed else ""
        )
        call = replace(
            call,
            complaint=complaint,
            on_checklist=on_checklist,
            hidden_error=hidden_error(call, reply.output),
            exit_code=reply.exit_code,
        )
        self._timeline.add(call)
        self._flags.finished(call)

    def _follow_boxes(self, call: FinishedCall, reply: Reply) -> bool:
        """Follow the boxes that a call read or wrote. True if it did nothing else."""
        if call.activity is Activity.LOOK and call.status is Status.OK:
            if not may_hold_boxes(call.viewed):
                return self._checklists.glimpse(call.gist, reply.output)
            self._checklists.see(call.viewed, reply.output)
            return self._note_list(call.viewed)
        if not call.edits:  # a tick that missed is no failure of the work
            return call.activity is Activity.EDIT and self._checklists.knows(call.target)
        only_boxes = all(run.doubtful for run in call.runs)
        for edit in call.edits:
            is_new = edit.path not in self._lists
            is_prose = may_hold_boxes(edit.path)
            changed = self._checklists.apply(edit, reply.before) if is_prose else []
            only_boxes &= bool(changed) or (is_new and self._note_list(edit.path))
            for box in changed:
                if not box.done:
                    self._flags.reopen(f"{edit.path}:{box.text}", call.began)
                elif call.actor is Actor.AGENT:
                    self._box_ticks.setdefault(edit.path, []).append((call.began, box.text))
                    keep(self._written, edit.path, (call.began, self._history.now), _KEPT_CALLS)
        return only_boxes

    def _note_list(self, path: str) -> bool:
        is_list = self._checklists.knows(path)
        if is_list and path not in self._lists:
            keep(self._lists, path, _List(self._timeline.now, self._timeline.now), _KEPT_CALLS)
        return is_list

    def _close_plan_change(self, change: PlanChange) -> None:
        for step in change.steps:
            if step.status not in (None, StepStatus.DONE):
                self._flags.reopen(step.key, change.at)
        ticked = self._plan.apply(change, self._turn, self._before_batch)
        self._baseline.keep_only(self._plan.listed)
        items = [(change.at, item) for item in ticked]
        self._judge_all(items, "plan", self._plan.waiting, self._baseline)

    def _close_boxes(self, path: str, boxes: list[tuple[Place, str]]) -> None:
        start, now = self._timeline.start, self._timeline.now
        marks = self._lists.setdefault(path, _List(start, start))
        # A box has no start of its own, so the work since the last tick is taken for its span.
        has_fresh_work = now.work["checkbox"].calls > marks.last_ticked.work["checkbox"].calls
        started = marks.last_ticked if has_fresh_work else None
        items = [
            (at, Item(f"{path}:{text}", text, start, marks.seen, started)) for at, text in boxes
        ]
        for _, item in items:
            item.was_flagged = item.text in marks.flagged
            item.is_measurable = self._checklists.is_whole(path)
        marks.baseline.keep_only(self._checklists.listed(path))
        self._judge_all(items, "checkbox", self._checklists.waiting(path), marks.baseline)
        marks.flagged -= {item.text for _, item in items}
        marks.flagged |= {item.text for _, item in items if item.was_flagged}
        marks.last_ticked = now

    def _judge_all(
        self,
        ticked: Sequence[tuple[Place, Item]],
        source: TickSource,
        waiting: Sequence[str],
        baseline: Baseline,
    ) -> None:
        completed = baseline.without({item.text for _, item in ticked})
        for index, (at, item) in enumerate(ticked, 1):
            peers = [peer.text for _, peer in ticked[index : index + _MOST_NEIGHBOURS]]
            step, span = self._judge(item, at, source, peers, waiting[:_MOST_NEIGHBOURS])
            if span and step.finding is Finding.LANDED and step.code is None:
                step.escalation = escalation_candidate(span, step.text, completed)
                baseline.add(step.text, span.calls)

    def _judge(
        self,
        item: Item,
        at: Place,
        source: TickSource,
        peers: Sequence[str],
        waiting: Sequence[str],
    ) -> tuple[Step, Span | None]:
        # Most hook calls judge no tick, and need not load the means.
        from stepcheck.audit.ticks.judgement import judge, judge_undecidable

        timeline = self._timeline
        mark = item.started or item.listed
        turn = timeline.start if item.born_done else item.turn
        lost = sum(since >= mark.events for since in self._unanswered.values())
        work = replace(timeline.now.work[source], in_flight=len(self._siblings) or lost)
        span = work.since(mark.work[source]) if item.is_measurable else None
        finding = appraise(span) if span and span.decidable else None
        if item.started is None and finding is not Finding.NULL:
            finding = None
        tick = Tick(
            order=order_of(item.text),
            finding=finding,
            span=timeline.between(mark, timeline.now, source),
            earlier=timeline.between(turn, mark, source),
            older=timeline.between(timeline.start, turn, source),
            rivals=[
                order_of(step.text)
                for when, step in self._credited
                if when.events > turn.events and step.source == source and step.text != item.text
            ],
            peers=[order_of(text) for text in peers],
            waiting=[order_of(text) for text in waiting],
            announced=source == "plan" and item.started is not None,
            born_done=item.born_done,
            quoted=self._checklists.quoted if source == "checkbox" else (),
            partial=self._history.is_partial,
            cut_short=timeline.has_forgotten(turn),
        )
        if not item.is_measurable:
            judgement = Judgement(reason=Reason.PARTIAL_RECORD)
        elif lost:
            judgement = Judgement(reason=Reason.IN_FLIGHT)
        else:
            judgement = (judge_undecidable if self._siblings else judge)(tick, self._history)
        step = Step(
            item.text, at, source, finding or UNMEASURABLE, judgement.code, batch=self._batches
        )
        step.evidence, step.reason = judgement.evidence, judgement.reason
        self.entries.append(step)
        step.repeat = item.was_flagged and judgement.code is not None
        if judgement.code is not None or finding is Finding.LANDED:
            item.was_flagged = judgement.code is not None
        if judgement.code is not None:
            self._flags.add(item.key, step, tick.order, judgement)
        elif judgement.reason not in (Reason.USER_DID_IT, Reason.USER_ASKED, Reason.ALREADY_DONE):
            self._credited.append((timeline.now, step))
        return step, span
