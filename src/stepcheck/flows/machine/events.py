"""The events of a run. They are a stored format, so they only ever gain fields and kinds."""

from typing import Any, Literal

from msgspec import UNSET, field

from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.ir.model import ErrorClass, Hook
from stepcheck.ledger.model import Attachment, Stored

Status = Literal["pass", "fail", "unknown"]
Supervision = Literal["mutating", "all"]
Purpose = Literal["step", "escalation", "drift", "doubt", "supervision"]
Mode = Literal["confirm", "judge", "provideInput", "repairWorld", "choose"]


class Check(Stored, frozen=True):
    """One assertion, evaluated."""

    id: str
    result: Status
    expected: str
    observed: str = ""
    degraded: bool = False
    evidence: tuple[Attachment, ...] = ()


class Verdict(Stored, frozen=True):
    """Whether a step passed, failed or is unknown, with the checks that say so."""

    status: Status
    summary: str = ""
    checks: tuple[Check, ...] = ()
    degraded: bool = False
    error: ErrorClass | None = None
    """Set if it is the action itself that failed."""
    actor: str | None = None
    """Set if a person overruled the step's own verdict."""


class Sighting(Stored, frozen=True):
    """What a probe gave."""

    outcome: Outcome
    late: bool = False
    """It looked when the step was judged again, and not when the step ran."""


Observation = dict[str, Sighting]
"""By a digest of the probe's action and arguments."""


class Alignment(Stored, frozen=True):
    """What a resume does with one step."""

    path: str
    fate: Literal["kept", "continued", "rejudged", "again", "new", "orphaned"]
    why: str


class _Event(Stored, frozen=True, tag_field="type", tag=lambda name: name[0].lower() + name[1:]):
    pass


class RunStarted(_Event, frozen=True):
    flow_id: str
    ir_hash: str
    lockfile_digest: str
    program: Attachment
    params_snapshot: dict[str, Any]
    folder: str
    platform: str
    supervise_policy: Supervision | None = None
    item: str | None = None
    """The item that closes if the run passes."""
    driver: str | None = None
    """The process that drives it, where the ledger is shared."""
    cluster: bool = False
    """It is for workers to drive."""
    nonce: str = ""
    """Random, so that no other run has its idempotency keys, or its references to secrets."""
    first_id: str | None = None
    """The id that it began under, if an import has renumbered it. Its steps still see that one."""
    is_backlog: bool = False
    """`do --all` started it, so each of its rounds may close an item."""


class RunResumed(_Event, frozen=True):
    ir_hash: str
    program: Attachment
    supervise_policy: Supervision | None = None
    consent: tuple[str, ...] = ()
    driver: str | None = None
    start: str | None = None
    """The step that `--from` names."""


class RunAligned(_Event, frozen=True):
    """The dropped steps count as not yet run. What they did to the world is still remembered."""

    dropped: tuple[str, ...]
    alignment_report: tuple[Alignment, ...] = ()
    failed: tuple[str, ...] = ()
    """Those of them that run again unchanged, and so get no new allowance of handlers."""
    stale: tuple[str, ...] = ()
    """Those after a step that the user has had run again. `done_if` would find the old effect."""


class RunSuspended(_Event, frozen=True):
    reason: Literal["question", "drift", "supervision", "transport", "consent", "interrupted"]
    message: str = ""


class RunFinished(_Event, frozen=True):
    status: Literal["passed", "failed", "unknown", "cancelled"]
    outputs: dict[str, Any] = field(default_factory=dict)
    message: str = ""


class CancelRequested(_Event, frozen=True):
    actor: str


class StepEntered(_Event, frozen=True):
    kind: str
    effect_hash: str
    checks_hash: str
    """The step's `judgeHash`, as it would be without `preflight`."""
    resolved_inputs: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    """Why the inputs could not be worked out."""
    rearranged: bool = False
    """A resume entered this branch or loop early, to move older records into it."""


class StepMoved(_Event, frozen=True):
    """An edit renamed or moved a step. Its record goes to this key, with all that is in it."""

    source: str
    effect_hash: str


class StepPassedOver(_Event, frozen=True):
    kind: str
    state: Literal["skipped", "blocked"]


class PreflightProbed(_Event, frozen=True):
    checks: tuple[Check, ...]
    observation: Observation = field(default_factory=dict)


class StepCleared(_Event, frozen=True):
    """It may start: in spite of its preflight, or with its supervisor's leave."""

    of: Literal["drift", "supervision"]


class ActionIntent(_Event, frozen=True):
    call_id: str
    chain_index: int
    action_name: str
    effect: Literal["readonly", "idempotent", "mutating"]
    args_snapshot: dict[str, Any] | None = None
    """For a fallback. The first attempt's are the step's inputs."""


class ActionSettled(_Event, frozen=True):
    call_id: str
    outcome: Outcome
    archived_output: Attachment | None = None
    """In the ledger, a long output is kept as evidence and not in the outcome."""


class EffectInherited(_Event, frozen=True):
    """The effect of a step that an edit orphaned may be this step's, and is treated as such."""

    orphan: int


class EffectSought(_Event, frozen=True):
    """What was decided about an effect that an earlier dispatch may have had."""

    decision: Literal["adopt", "absent", "repeat"]
    by: Literal["doneIf", "person", "consent", "handler"]
    checks: tuple[Check, ...] = ()


class OutputRecorded(_Event, frozen=True):
    output: Any = UNSET
    unverified: int = 0
    """For a call, how many of the callee's actions have no verdict."""


class ObservationRecorded(_Event, frozen=True):
    observation: Observation


class VerdictRecorded(_Event, frozen=True):
    verdict: Verdict


class HandlerTriggered(_Event, frozen=True):
    hook: Hook
    trigger: int
    disposition: str
    handler_hash: str


class StepRetried(_Event, frozen=True):
    """The handler sends the step round again."""


class HandlerEnded(_Event, frozen=True):
    pass


class StepReopened(_Event, frozen=True):
    """A resume takes up a step that it does not run again."""

    to: Literal["rejudge", "observe", "handle", "descend"]
    effect_hash: str
    checks_hash: str


class StepExited(_Event, frozen=True):
    state: Literal["judged", "halted", "aborted"] = "judged"
    message: str = ""


class HumanRequested(_Event, frozen=True):
    request_id: str
    purpose: Purpose
    mode: Mode
    prompt: str
    presents: tuple[Any, ...] = ()
    """Values to show beside the prompt."""
    reason: str = ""
    """What led to the question, unless the flow asks it in any case."""
    decisions: tuple[str, ...] = ()
    output_schema: Schema | None = None
    deadline_at_ms: int | None = None


class HumanResponded(_Event, frozen=True):
    request_id: str
    response: Any
    actor: str


class HumanClosed(_Event, frozen=True):
    request_id: str
    why: Literal["expired", "withdrawn"]


RunEvent = RunStarted | RunResumed | RunAligned | RunSuspended | RunFinished | CancelRequested
StepEvent = (
    PreflightProbed
    | StepCleared
    | ActionIntent
    | ActionSettled
    | EffectInherited
    | EffectSought
    | OutputRecorded
    | ObservationRecorded
    | VerdictRecorded
    | HandlerTriggered
    | StepRetried
    | HandlerEnded
    | StepReopened
    | StepExited
    | HumanRequested
)
"""Those of a step that has been entered."""
Payload = (
    RunEvent | StepEntered | StepMoved | StepPassedOver | StepEvent | HumanResponded | HumanClosed
)
Draft = tuple[int, str, Payload]
"""An event that is not yet in the chain: its time, its instance key, and its payload."""
