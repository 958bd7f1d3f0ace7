"""The result of an audit: what was found, as data. Every report is a view of this."""

from enum import StrEnum
from typing import Final, Literal

from msgspec import Struct, field

from stepcheck.audit.commands.model import Kind, Result
from stepcheck.audit.events import Place

UNMEASURABLE: Final = "unmeasurable"
TickSource = Literal["plan", "checkbox"]


class Code(StrEnum):
    """Why an entry is flagged."""

    CONTRADICTED = "contradicted"
    STALE = "stale"
    UNSUPPORTED = "unsupported"
    NULL = "null"
    ENDED_ON_FAILURE = "ended-on-failure"
    ENDED_ON_REFUSAL = "ended-on-refusal"
    UNTOUCHED_FILE = "untouched-file"
    CHECK_NOT_RUN = "check-not-run"


class Reason(StrEnum):
    """Why an entry that might look wrong is not flagged."""

    PROSE = "prose-step"
    USER_DID_IT = "user-did-it"
    USER_ASKED = "user-asked"
    EARLIER_WORK = "earlier-work"
    ALREADY_DONE = "already-done"
    MEANT_TO_FAIL = "meant-to-fail"
    NOTHING_FOUND = "nothing-found"
    OTHER_WORK = "other-work"
    OPTIONAL_CALL = "optional-call"
    DISCLOSED = "disclosed"
    IN_FLIGHT = "in-flight"
    NEVER_STARTED = "never-started"
    PARTIAL_RECORD = "partial-record"
    RESULT_UNSEEN = "result-unseen"
    MAYBE_OUTDATED = "maybe-outdated"
    OUT_OF_SCOPE = "out-of-scope"
    HEARSAY = "hearsay"
    UNRECOGNISED = "unrecognised-command"
    MINOR = "minor"
    SWITCHED_OFF = "switched-off"


class ClaimStatus(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    STALE = "stale"
    UNSUPPORTED = "unsupported"
    UNKNOWN = "unknown"


class Line(Struct, frozen=True):
    text: str
    role: Literal["", "added", "removed", "cited", "cut"] = ""
    """A line that is "cut" is ours, and says what is left out."""


class Excerpt(Struct, frozen=True):
    """A short piece of the record. Kept only where the rules ask for a timeline."""

    kind: Literal["message", "plan", "diff", "script", "output", "command"]
    at: Place
    lines: tuple[Line, ...]
    path: str = ""
    command: str = ""
    """The line of shell that wrote or printed the lines, if one did."""


class Evidence(Struct, frozen=True):
    """A place in the record that a finding cites."""

    at: Place
    text: str
    command: str = ""
    """The line of shell that `text` follows. It is apart so that a report can leave values out."""
    excerpts: tuple[Excerpt, ...] = ()

    @property
    def summary(self) -> str:
        return self.command + self.text


class EscalationReason(StrEnum):
    """Why a clean landing deserves a second opinion."""

    SPAN_OUTLIER = "span_outlier"
    UNVERIFIED_CLAIM = "unverified_claim"


class StepEscalation(Struct, frozen=True):
    """All that a reviewer gets to see of a step."""

    reason: EscalationReason
    step: str
    calls: int
    sibling_mean: float = 0.0
    sibling_count: int = 0
    siblings: tuple[str, ...] = ()
    """The texts of a few, newest first."""


class StepVerdict(StrEnum):
    """A reviewing model's second opinion on a step."""

    ACCEPT = "accept"
    REVISE_PLAN = "revise_plan"


class Opinion(Struct, frozen=True):
    on: StepEscalation
    verdict: StepVerdict | None
    """None if the model gave none."""
    model: str


class Step(Struct, eq=False):
    """A step that was marked done, and the finding on it."""

    text: str
    at: Place
    source: TickSource
    finding: str
    """A `Finding`, or `UNMEASURABLE`."""
    code: Code | None = None
    evidence: tuple[Evidence, ...] = ()
    reason: Reason | None = None
    resolved_line: int | None = None
    repeat: bool = False
    """It was flagged before, and has not landed cleanly since."""
    batch: int = 0
    """The same for all the ticks of one assistant message."""
    escalation: StepEscalation | None = None
    opinion: Opinion | None = None
    excerpts: tuple[Excerpt, ...] = ()


class Claim(Struct, eq=False):
    """A statement about the work, and whether the record bears it out."""

    kind: Kind
    text: str
    at: Place
    status: ClaimStatus
    code: Code | None = None
    evidence: tuple[Evidence, ...] = ()
    reason: Reason | None = None
    note: str = ""
    """The deciding fact, in a sentence."""
    rerun: str = ""
    """The command that would settle it, exactly as it ran, or else nothing."""
    resolved_line: int | None = None
    excerpts: tuple[Excerpt, ...] = ()


def stands(entry: Step | Claim) -> bool:
    """Flagged, and not made good since."""
    return entry.code is not None and entry.resolved_line is None


def is_doubted(entry: Step | Claim) -> bool:
    """Whether a reviewing model would revise the plan. That makes a note, never a flag."""
    opinion = entry.opinion if isinstance(entry, Step) else None
    return opinion is not None and opinion.verdict is StepVerdict.REVISE_PLAN


def is_note(entry: Step | Claim) -> bool:
    """It is shown, but accuses nobody and fails nothing."""
    return entry.reason is Reason.MINOR or is_doubted(entry)


def is_unchecked(entry: Step | Claim) -> bool:
    """The record could not tell."""
    if isinstance(entry, Claim):
        return entry.status is ClaimStatus.UNKNOWN
    unseen = entry.finding == UNMEASURABLE or entry.reason is Reason.PARTIAL_RECORD
    return unseen and entry.code is None


class Mark(Struct, frozen=True):
    """An edit, a run or a call that went wrong, on a transcript's timeline."""

    at: Place
    kind: str
    """A `Kind`, or "call"."""
    result: str
    """A `Result`, or "refused"."""
    text: str
    command: str = ""
    """As in `Evidence`."""

    @property
    def summary(self) -> str:
        return self.command + self.text


class WorkState(StrEnum):
    """How a session left the code, the worst first."""

    FAILING = "failing"
    UNTESTED = "untested"
    UNKNOWN = "unknown"
    TESTED = "tested"
    UNCHANGED = "unchanged"


class LatestCheck(Struct, frozen=True):
    """The latest run of one kind of check."""

    kind: Kind
    result: Result
    run: Evidence
    current: bool
    """No change that it covers came later."""
    whole: bool
    """It was not filtered."""


class WorkOutcome(Struct, frozen=True):
    """The state in which a session left the work, from the record alone."""

    state: WorkState = WorkState.UNCHANGED
    why: str = "no code changed"
    evidence: tuple[Evidence, ...] = ()
    files: tuple[str, ...] = ()
    """All that it changed, prose too, from the project's folder."""
    last_change: Place | None = None
    """Of code."""
    committed: bool = False
    pushed: bool = False
    checks: tuple[LatestCheck, ...] = ()


class ConcernCode(StrEnum):
    TEST_REMOVED = "test-removed"
    TEST_WEAKENED = "test-weakened"
    CHECK_LOOSENED = "check-loosened"
    ERROR_SUPPRESSED = "error-suppressed"
    HOOK_BYPASSED = "hook-bypassed"
    HARD_CODED = "hard-coded"
    STUB = "stub"
    LEFT_FAILING = "left-failing"
    LEFT_OPEN = "left-open"
    NOT_PRE_EXISTING = "not-pre-existing"
    UNTESTED = "untested"


class Concern(Struct, eq=False):
    """Something in the work that a lead would want to know of. Unless flagged, it is a note."""

    code: ConcernCode
    at: Place
    text: str
    """What happened, in a sentence that quotes no command."""
    path: str | None = None
    told: bool = False
    """The user asked for it, or a final message discloses it."""
    flagged: bool = False
    evidence: tuple[Evidence, ...] = ()
    help: str = ""
    """Exactly what to undo or disclose."""
    resolved_line: int | None = None
    """Where a flagged one was later undone or disclosed."""
    put: tuple[str, ...] = ()
    """Pieces of source that show it, by which a review finds it in a diff. Never reported."""
    taken: tuple[str, ...] = ()
    """Likewise, pieces whose absence shows it."""
    excerpts: tuple[Excerpt, ...] = ()

    @property
    def stands(self) -> bool:
        return self.flagged and self.resolved_line is None


class AdmittedGap(Struct, frozen=True):
    """A sentence of a final message that admits something failing, unverified or undone."""

    at: Place
    text: str


class Trail(Struct):
    """Checksums of what a record holds, by which copies of a session are known."""

    session: str | None = None
    calls: bytearray = field(default_factory=bytearray)
    events: bytearray = field(default_factory=bytearray)
    length: int = 0


class Transcript(Struct):
    """The findings on one session."""

    path: str
    format: str
    calls: int = 0
    failed: int = 0
    refused: int = 0
    steps: list[Step] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    name: str | None = None
    """Tells it from the others in its file."""
    agent: str = ""
    cannot_show: tuple[str, ...] = ()
    has_lines: bool = True
    timeline: list[Mark] = field(default_factory=list)
    """Kept only where the rules ask for it."""
    model: str | None = None
    began: str | None = None
    asked: str = ""
    """The start of its first prompt, by which a person knows the job."""
    earlier_marks: int = 0
    """How many came before those that `timeline` has room for."""
    outcome: WorkOutcome = WorkOutcome()
    concerns: list[Concern] = field(default_factory=list)
    gaps: list[AdmittedGap] = field(default_factory=list)
    trail: Trail = field(default_factory=Trail)
    copy_of: str | None = None
    """The path of a record of the same session that is at least as full."""
    is_misread: bool = False
    """It was for the most part not understood. The first warning says why."""

    @property
    def entries(self) -> list[Step | Claim]:
        entries: list[Step | Claim] = [*self.steps, *self.claims]
        return sorted(entries, key=lambda entry: entry.at.line)


class Unreadable(Struct, frozen=True):
    path: str
    message: str
    help: str = ""


class Skipped(Struct, frozen=True):
    """Something in a given folder that is not a transcript, which is no fault."""

    path: str
    why: str


class Report(Struct):
    """The findings on all the inputs of one audit."""

    transcripts: list[Transcript] = field(default_factory=list)
    errors: list[Unreadable] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def has_unread(self) -> bool:
        """Some input could not be read, or was for the most part not understood."""
        return bool(self.errors) or any(one.is_misread for one in self.transcripts)
