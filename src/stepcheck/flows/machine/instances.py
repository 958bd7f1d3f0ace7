"""What the events say of one instance of a step."""

from typing import Any, Literal

from msgspec import UNSET, Struct

from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.steps import Hook
from stepcheck.flows.machine.events import (
    ActionIntent,
    Check,
    EffectSought,
    HandlerTriggered,
    HumanRequested,
    HumanResponded,
    Observation,
    StepExited,
    Verdict,
)


class Effect(Struct, frozen=True):
    """What a dispatch has, or may have, left in the world. It outlives edits of the flow."""

    kind: Literal["made", "failed", "doubt"]
    effect_hash: str
    inputs: dict[str, Any]
    idempotent: bool
    action: str
    gone: bool = True
    output: Any = UNSET
    """Set if the action succeeded."""
    orphan: int | None = None
    """Set if it was another step's."""


class Try(Struct):
    """One dispatch."""

    intent: ActionIntent
    effect_before: Effect | None
    outcome: Outcome | None = None
    ended_ms: int = 0
    counts: bool = True
    """One that was lost, or set aside by a person, uses up no retry."""
    sought: EffectSought | None = None


class Asked(Struct):
    key: str
    request: HumanRequested
    at_ms: int
    answer: HumanResponded | None = None
    closed: Literal["expired", "withdrawn"] | None = None

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.closed is None

    def is_late(self, now_ms: int) -> bool:
        return self.request.deadline_at_ms is not None and now_ms >= self.request.deadline_at_ms


class Instance(Struct, kw_only=True):
    key: str
    kind: str
    order: int
    """Grows with each step that is entered."""
    began_ms: int
    ended_ms: int | None = None
    passed_over: Literal["skipped", "blocked"] | None = None
    effect_hash: str = ""
    checks_hash: str = ""
    inputs: dict[str, Any] = {}
    input_error: str = ""
    is_rearranged: bool = False
    """It holds records that are older than it is, and its rounds may have run in another order."""
    has_inherited: bool = False

    preflight: tuple[Check, ...] = ()
    before: Observation = {}
    is_cleared: bool = False
    is_waived: bool = False
    is_approved: bool = False

    attempt: int = 1
    """One more each time that a handler sends it round again."""
    tries: list[Try] = []
    """Those of this attempt."""
    earlier_tries: list[Try] = []
    adoption: EffectSought | None = None
    output: Any = UNSET
    is_projected: bool = False
    unverified: int = 0
    after: Observation = {}
    is_late: bool = False
    verdict: Verdict | None = None

    triggers: dict[Hook, int] = {}
    handling: HandlerTriggered | None = None
    retries: int = 0
    """Made by the handler that is at work."""
    question: Asked | None = None
    exit: StepExited | None = None

    @property
    def last_try(self) -> Try | None:
        return next((one for one in reversed(self.tries) if one.counts), None)

    @property
    def halts(self) -> bool:
        return self.exit is not None and self.exit.state != "judged"

    @property
    def is_being_repaired(self) -> bool:
        """A repair that has begun is seen through, even if what it is for already looks well."""
        handling = self.handling
        return handling is not None and handling.disposition == "repair" and not self.retries

    @property
    def has_acted(self) -> bool:
        """Its action is over, and it is for the checks to say how it went."""
        outcome = last.outcome if (last := self.last_try) else None
        has_ended = outcome is not None and outcome.status in ("succeeded", "timedOut")
        return has_ended or self.adoption is not None
