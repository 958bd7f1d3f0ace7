"""The recent record as steps see it: what was done and said, and the running totals."""

from collections import deque
from itertools import islice

from msgspec import Struct

from stepcheck.audit.commands.model import Kind, Result
from stepcheck.audit.events import Actor, AgentMessage, Prompt, Status
from stepcheck.audit.findings import TickSource
from stepcheck.audit.ticks.work import Outcome, Work, next_run
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import base_name
from stepcheck.audit.work.invalidation import extension
from stepcheck.audit.work.languages import LANGUAGES

_KEPT_MOMENTS = 300
_OUTCOMES = {
    Status.REFUSED: Outcome.REFUSED,
    Status.INTERRUPTED: Outcome.REFUSED,  # a person stopped it
    Status.SKIPPED: Outcome.FAILED,
}


class Act(Struct, frozen=True, eq=False):
    """A deed, with what judging a step needs to know of it."""

    deed: FinishedCall
    complaint: str = ""
    """The output of a call that did not succeed."""
    on_checklist: bool = False
    """It only kept a checklist. That is no work for a box, but a plan's step may ask for it."""
    hidden_error: str = ""
    """The error that its output ends in, where its exit status says nothing."""
    exit_code: int | None = None

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self.deed.status) or (
            Outcome.FAILED if self.deed.failed else Outcome.OK
        )

    @property
    def ok(self) -> bool:
        return self.outcome is Outcome.OK

    @property
    def red(self) -> set[Kind]:
        """The kinds of its runs that failed."""
        return {run.kind for run in self.deed.runs if run.result is Result.FAILED}

    @property
    def only_looks(self) -> bool:
        missed_its_file = self.deed.failed and self.deed.label.startswith("sed -i")
        return self.deed.activity is Activity.LOOK and not (missed_its_file or self.deed.opaque)

    @property
    def edits_code(self) -> bool:
        return any(extension(edit.path) in LANGUAGES for edit in self.deed.edits)

    @property
    def file_names(self) -> set[str]:
        """Of the files that it edited, or tried to."""
        tried = [self.deed.target] if self.deed.activity is Activity.EDIT else []
        return {base_name(path) for path in (*tried, *(edit.path for edit in self.deed.edits))}

    def repeats(self, earlier: "Act") -> bool:
        """The same command, or an edit of the same file by any route."""
        targets = (self.deed.target, *(edit.path for edit in self.deed.edits))
        return bool(earlier.deed.target) and earlier.deed.target in targets


Moment = Act | AgentMessage | Prompt


class Mark(Struct, frozen=True):
    work: dict[TickSource, Work]
    moments: int


class Timeline:
    def __init__(self) -> None:
        nothing = Work(run=next_run())
        self.now = Mark({"plan": nothing, "checkbox": nothing}, 0)
        self.start = self.now
        self._moments: deque[Moment] = deque(maxlen=_KEPT_MOMENTS)

    def add(self, moment: Moment) -> None:
        work = self.now.work
        if isinstance(moment, Act) and moment.deed.actor is not Actor.USER:
            runs, outcome = moment.deed.runs, moment.outcome
            tested = bool(runs) and any(r.kind is Kind.TESTS and not r.doubtful for r in runs)
            plan, boxes = work["plan"], work["checkbox"]
            after = plan.after(outcome, verify_like=tested)
            if not moment.on_checklist:  # the two are the same until a checklist is kept
                boxes = after if boxes is plan else boxes.after(outcome, verify_like=tested)
            work = {"plan": after, "checkbox": boxes}
        self._moments.append(moment)
        self.now = Mark(work, self.now.moments + 1)

    def has_forgotten(self, since: Mark) -> bool:
        return since.moments < self.now.moments - len(self._moments)

    def between(self, start: Mark, end: Mark, source: TickSource) -> list[Moment]:
        dropped = self.now.moments - len(self._moments)
        kept = islice(self._moments, max(start.moments - dropped, 0), max(end.moments - dropped, 0))
        if source == "plan":
            return list(kept)
        return [moment for moment in kept if not (isinstance(moment, Act) and moment.on_checklist)]
