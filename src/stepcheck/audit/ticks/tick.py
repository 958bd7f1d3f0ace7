"""What judgement is given, and what it returns."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from stepcheck.audit.events import Actor, AgentMessage, Prompt
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.ticks.intent import Intent
from stepcheck.audit.ticks.timeline import Act, Moment
from stepcheck.audit.ticks.words import words_in
from stepcheck.audit.ticks.work import Finding


class Tick(Struct, frozen=True, kw_only=True):
    """A step that became done, and the record around it."""

    intent: Intent
    finding: Finding | None
    """None where there is no span, or it cannot be decided."""
    span: Sequence[Moment]
    """What happened since the step started or, if it never did, since it was listed."""
    earlier: Sequence[Moment]
    """What came before the span, from the turn in which the step was listed."""
    older: Sequence[Moment]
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
    """`span` and `earlier` lack their oldest moments, so what is not in them may have happened."""

    @property
    def acts(self) -> list[Act]:
        return acts_in(self.span)

    @property
    def acts_of_turn(self) -> list[Act]:
        return acts_in([*self.earlier, *self.span])

    @property
    def has_edited(self) -> bool:
        return any(act.deed.edits for act in self.acts)

    @property
    def was_ordered(self) -> bool:
        """The step repeats the user's request, so it is not one that the agent set itself."""
        prompts = (m.text for m in (*self.earlier, *self.span) if isinstance(m, Prompt))
        return 2 * len(self.intent.words & words_in(" ".join(prompts))) > len(self.intent.words)

    @property
    def others(self) -> list[Intent]:
        return [*self.rivals, *self.peers, *self.waiting]

    def said(self, *, after: Act | None = None) -> str:
        """The agent's words in the span."""
        start = next((i for i, moment in enumerate(self.span) if moment is after), 0)
        return " ".join(
            moment.text for moment in self.span[start:] if isinstance(moment, AgentMessage)
        )

    @property
    def last_words(self) -> str:
        """What the agent has said since its last call, be that before the span."""
        words = []
        for moment in reversed([*self.earlier, *self.span]):
            if not isinstance(moment, AgentMessage):
                break
            words.append(moment.text)
        return " ".join(reversed(words))


class Judgement(Struct, frozen=True):
    code: Code | None = None
    reason: Reason | None = None
    evidence: tuple[Evidence, ...] = ()
    setback: Act | None = None
    """The call that failed or was refused."""
    only_looked: bool = False
    """The agent read and changed nothing, which is right if there was nothing to change."""


def acts_in(moments: Sequence[Moment]) -> list[Act]:
    """The calls of the agent and its subagents."""
    return [m for m in moments if isinstance(m, Act) and m.deed.actor is not Actor.USER]
