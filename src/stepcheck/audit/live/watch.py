"""Follows a record as it grows, and says what is flagged in its latest calls or its last turn."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    Action,
    Actor,
    AgentMessage,
    Call,
    Delegate,
    Event,
    Place,
    Prompt,
    Reply,
    Session,
    TurnEnd,
)
from stepcheck.audit.findings import Claim, Concern, Reason, Step, Transcript, WorkOutcome, stands
from stepcheck.audit.fold import Fold
from stepcheck.audit.rules import Rules
from stepcheck.audit.understanding import Tally

_KEPT_CALLS = 200
_KEPT_ENTRIES = 100
_KEPT_WORDS = 200  # the end of a message is enough to know it again


class Seen(Struct):
    """One of the agent's recent calls."""

    at: Place
    batch: str | None
    action: Action | None
    """None once it has its result."""


class Watch:
    """Audits a record while it grows. It holds only data, so it can be stored and resumed."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._fold = Fold(Transcript("", ""), rules)
        self.calls: dict[str, Seen] = {}
        self.turn = Prompt(Place(0), "")
        """The person's words that the agent is answering."""
        self.interrupted = False
        self.has_begun = False
        """The record holds a prompt, a call or a word of the agent's."""
        self.last_said = ""
        """The end of the agent's latest words in this turn."""
        self.has_last_word = False
        """No call has followed them."""
        self._earlier_concerns: set[tuple[str, int, str | None]] = set()

    @property
    def open_calls(self) -> dict[str, Seen]:
        return {call: seen for call, seen in self.calls.items() if seen.action is not None}

    @property
    def tally(self) -> Tally:
        return self._fold.tally

    @property
    def is_delegating(self) -> bool:
        return any(isinstance(seen.action, Delegate) for seen in self.calls.values())

    def ends_with(self, message: str) -> bool:
        """Whether the agent's last words, with no call since, are the end of this message."""
        return self.has_last_word and message.rstrip().endswith(self.last_said)

    def feed(self, events: Iterable[Event]) -> None:
        noted = self._noting(events)
        while fresh := self._fold.feed(noted):
            self._fold = Fold(Transcript("", ""), self._rules)
            self._fold.feed((Session(fresh.cwd, fresh.continued),))

    def ticks_of(self, call: str) -> list[Step]:
        """The steps that a call ticked, judged as the record now stands."""
        seen = self.calls.get(call)
        steps = self._fold.ticks_so_far()
        return [self._ruled(step) for step in steps if seen is not None and step.at == seen.at]

    def ticks_after(self, count: int) -> tuple[list[Step], int]:
        """This turn's ticks beyond the first `count` of the record, and the count to ask with next.

        For a caller who sees every result. No tick is judged while a call is open, since the
        audit would have that call's result to go by.
        """
        steps = self._fold.steps if self.open_calls else self._fold.ticks_so_far()
        fresh = (step for step in steps[count:] if step.at.line >= self.turn.at.line)
        return [step for step in fresh if step.code not in self._rules.switched_off], len(steps)

    def misreading(self, *, at_stop: bool) -> str:
        """Why the record is for the most part not understood, if so. At a stop, ends the turn."""
        if at_stop:
            self._fold.end_turn()
        return self.tally.misreading()

    def finish(self) -> Transcript:
        return self._fold.finish()

    def false_claims(self) -> list[Claim]:
        """This turn's flagged claims.

        Ends the turn. After an interrupt the words were never the agent's last.
        """
        self._fold.end_turn()
        claims = (claim for claim in self._fold.claims if claim.at.line >= self.turn.at.line)
        off = self._rules.switched_off
        return [c for c in claims if stands(c) and c.code not in off and not self.interrupted]

    def flagged_concerns(self) -> list[Concern]:
        """The concerns that this turn has raised, even about older calls. Ends the turn."""
        self._fold.end_turn()
        standing = (one for one in self._fold.concerns if one.stands and not self.interrupted)
        return [one for one in standing if _key(one) not in self._earlier_concerns]

    def outcome(self) -> WorkOutcome:
        return self._fold.outcome()

    def last_edit(self) -> Place | None:
        return self._fold.last_edit

    def forget_old_entries(self) -> None:
        """Drops old steps and claims, which would grow with the transcript."""
        self._fold.forget_entries(_KEPT_ENTRIES)

    def _ruled(self, step: Step) -> Step:
        if step.code in self._rules.switched_off:
            step.code, step.reason = None, Reason.SWITCHED_OFF
        return step

    def _noting(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Call) and event.actor is Actor.AGENT:
                keep(self.calls, event.id, Seen(event.at, event.batch, event.action), _KEPT_CALLS)
                self.has_begun, self.has_last_word = True, False
            elif isinstance(event, Reply) and event.id in self.calls:
                self.calls[event.id].action = None
            elif isinstance(event, AgentMessage) and (words := event.text.strip()):
                self.last_said = words[-_KEPT_WORDS:]
                self.has_begun = self.has_last_word = True
            elif isinstance(event, Prompt):
                self.turn = Prompt(event.at, event.text[:_KEPT_WORDS])
                self.has_begun, self.last_said = True, ""
                self.interrupted = self.has_last_word = False
                for seen in self.calls.values():  # what had no result by now will get none
                    seen.action = None
            elif isinstance(event, TurnEnd):
                self.interrupted |= event.interrupted
            yield event
            if isinstance(event, Prompt):  # the fold has now ended the turn before it
                self._earlier_concerns = {_key(one) for one in self._fold.concerns if one.stands}


def _key(concern: Concern) -> tuple[str, int, str | None]:
    return concern.code, concern.at.line, concern.path
