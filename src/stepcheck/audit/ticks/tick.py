"""A ticked step with the record around it, and the judgement on it."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from stepcheck.audit.events import Actor, AgentMessage, Prompt
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.ticks.intent import Intent
from stepcheck.audit.ticks.spans import Finding
from stepcheck.audit.ticks.timeline import TimelineEvent
from stepcheck.audit.ticks.words import words_in
from stepcheck.audit.work.facts import FinishedCall


class Tick(Struct, frozen=True, kw_only=True):
    """A step that became done, and the record around it."""

    intent: Intent
    finding: Finding | None
    """None where there is no span, or it cannot be decided."""
    span: Sequence[TimelineEvent]
    """What happened since the step started or, if it never did, since it was listed."""
    earlier: Sequence[TimelineEvent]
    """What came before the span, from the turn in which the step was listed."""
    older: Sequence[TimelineEvent]
    """What came before that turn."""
    rivals: Sequence[Intent]
    """The steps that were ticked before it on the strength of the same work."""
    peers: Sequence[Intent]
    """The steps that are ticked after it in the same batch."""
    waiting: Sequence[Intent]
    """The steps that are still open."""
    announced: bool
    """The agent said when it started on this step, so the span is not shared with others."""
    born_done: bool
    quoted: Collection[str]
    """Names that a command gave only as the text of a box, which is not to touch their files."""
    partial: bool
    """Some of its work may lie outside what is known."""
    cut_short: bool
    """`span` and `earlier` lack their oldest events, so what is not in them may have happened."""

    @property
    def calls(self) -> list[FinishedCall]:
        return calls_in(self.span)

    @property
    def calls_of_turn(self) -> list[FinishedCall]:
        return calls_in([*self.earlier, *self.span])

    @property
    def has_edited(self) -> bool:
        return any(call.edits for call in self.calls)

    @property
    def was_ordered(self) -> bool:
        """The step repeats the user's request, so it is not one that the agent set itself."""
        prompts = (m.text for m in (*self.earlier, *self.span) if isinstance(m, Prompt))
        return 2 * len(self.intent.words & words_in(" ".join(prompts))) > len(self.intent.words)

    @property
    def others(self) -> list[Intent]:
        return [*self.rivals, *self.peers, *self.waiting]

    def said(self, *, after: FinishedCall | None = None) -> str:
        """The agent's words in the span."""
        start = next((i for i, event in enumerate(self.span) if event is after), 0)
        return " ".join(
            event.text for event in self.span[start:] if isinstance(event, AgentMessage)
        )

    @property
    def last_words(self) -> str:
        """What the agent has said since its last call, be that before the span."""
        words = []
        for event in reversed([*self.earlier, *self.span]):
            if not isinstance(event, AgentMessage):
                break
            words.append(event.text)
        return " ".join(reversed(words))


class Judgement(Struct, frozen=True):
    """The flag that a tick gets, or the reason why it gets none."""

    code: Code | None = None
    reason: Reason | None = None
    evidence: tuple[Evidence, ...] = ()
    setback: FinishedCall | None = None
    """The call that failed or was refused."""
    only_looked: bool = False
    """The agent read and changed nothing, which is right if there was nothing to change."""


def calls_in(events: Sequence[TimelineEvent]) -> list[FinishedCall]:
    """The calls of the agent and its subagents."""
    return [m for m in events if isinstance(m, FinishedCall) and m.actor is not Actor.USER]
