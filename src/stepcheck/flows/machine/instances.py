"""What the events say of each instance of a step, and of the effects that steps have left."""

from typing import Any, Literal

from msgspec import UNSET, Struct

from stepcheck._util.canonical_json import canon
from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.model import Hook
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.events import (
    ActionIntent,
    Check,
    EffectSought,
    HandlerTriggered,
    HumanRequested,
    HumanResponded,
    Observation,
    RunFinished,
    RunSuspended,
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
    """A question that was put to a person, and what came of it."""

    key: str
    request: HumanRequested
    at_ms: int
    answer: HumanResponded | None = None
    closed: Literal["expired", "withdrawn"] | None = None
    is_outdated: bool = False
    """A resume dropped its step's record, so an answer to it no longer counts."""

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.closed is None

    def is_late(self, now_ms: int) -> bool:
        return self.request.deadline_at_ms is not None and now_ms >= self.request.deadline_at_ms


class Instance(Struct, kw_only=True):
    """The record of one step at one place in a run. A step in a loop has one for each round."""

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


class Start(Struct):
    """The start of a run or one resume of it, and where that stopped."""

    at_ms: int
    is_edited: bool
    consent: tuple[str, ...]
    stop: RunSuspended | RunFinished | None = None


class Orphan(Struct, frozen=True):
    """The effect of a step whose record a resume dropped. It is still in the world."""

    key: str
    items: str
    """Those of the loops around it."""
    effect: Effect
    identity: dict[str, Any]
    """What its idempotency key was made of."""
    is_stale: bool
    """It was made of what a step gave that the user has since had run again."""


class Orphans(Struct):
    """The orphaned effects by number, which can be looked up without reading them all."""

    by_number: dict[int, Orphan] = {}
    latest: dict[str, int] = {}
    """By the key at which it was made."""
    index: dict[tuple[str, str], list[int]] = {}
    count: int = 0

    def __bool__(self) -> bool:
        return bool(self.by_number)

    def add(self, orphan: Orphan) -> None:
        if (known := self.of(orphan.key, orphan.effect)) is not None:
            if orphan.is_stale and not known.is_stale:
                self.by_number[self.latest[orphan.key]] = orphan
            return
        self.count += 1
        self.by_number[self.count], self.latest[orphan.key] = orphan, self.count
        work, rounds = spelt_out(orphan.effect.inputs), keys.rounds_of(orphan.key)
        for entry in (("work", work), ("items", orphan.items), ("rounds", rounds)):
            self.index.setdefault(entry, []).append(self.count)

    def of(self, key: str, effect: Effect) -> Orphan | None:
        orphan = self.by_number.get(self.latest.get(key, 0))
        return orphan if orphan and orphan.effect is effect else None

    def supersede(self, key: str, inputs: dict[str, Any]) -> None:
        """Forget the effect at that key, if its step is now making the same one again."""
        orphan = self.by_number.get(number := self.latest.get(key, 0))
        if orphan and orphan.effect.inputs == inputs:
            del self.by_number[number]

    def alike_in(self, respect: str, value: str) -> list[tuple[int, Orphan]]:
        """Those with that `work`, those `items`, or those numbers of `rounds`."""
        numbers = self.index.get((respect, value), ())
        return [(number, self.by_number[number]) for number in numbers if number in self.by_number]


def spelt_out(inputs: dict[str, Any]) -> str:
    """A step's inputs, the same whether a script's values are written in it or passed to it."""
    if not isinstance(inputs.get("script"), str):
        return canon(inputs)
    rest = {name: value for name, value in inputs.items() if name not in ("script", "env")}
    own = {name: value for name, value in inputs.get("env", {}).items() if "_VALUE_" not in name}
    return canon([script_words(inputs), own, rest])


def script_words(inputs: dict[str, Any]) -> list[str]:
    return wording.script(inputs).replace('"', "").replace("'", "").split()
