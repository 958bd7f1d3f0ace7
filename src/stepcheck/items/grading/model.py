"""What is graded, and what a grade says. These are stored in receipts, so they only gain fields."""

from typing import Literal

from msgspec import Struct

from stepcheck.items.grading.criteria import Criterion

Actor = Literal["operator", "coding-agent", "external-party"]
GapType = Literal[
    "missing-decision", "missing-external-input", "missing-definition", "missing-success-criteria"
]
Part = Literal["next_action", "done_condition", "fact"]
"""What the answer to a question supplies."""


class Exchange(Struct, frozen=True):
    question: str
    """It gives the answer its sense. It may be a model's words, so it vouches for nothing."""
    answer: str


class Source(Struct, frozen=True, kw_only=True):
    """What the operator typed. No model's text is ever adopted into it."""

    title: str = ""
    raw_input: str = ""
    current_next_action: str | None = None
    current_done_condition: str | None = None
    expected_artifact: str | None = None
    check: str | None = None
    exchanges: tuple[Exchange, ...] = ()

    def facts(self) -> list[str]:
        typed = (self.title, self.raw_input, self.current_next_action, self.current_done_condition)
        answers = (exchange.answer for exchange in self.exchanges)
        return [text for text in (*typed, self.expected_artifact, self.check, *answers) if text]


class Candidate(Struct, frozen=True):
    next_action: str
    done_condition: str
    actor: Actor = "operator"


class Submission(Struct, frozen=True):
    """All that a grader sees. The generator's confidence and justification have no place in it."""

    candidate: Candidate
    source: Source


class Request(Struct, frozen=True):
    """The one question."""

    text: str
    gap_type: GapType
    part: Part = "fact"


class Grade(Struct, frozen=True, kw_only=True):
    reason: str
    failed_criteria: tuple[Criterion, ...] = ()
    request: Request | None = None
    """There is one exactly when a criterion failed."""
    notes: tuple[str, ...] = ()
    """Worth knowing, but no ground for a fail."""

    @property
    def passes(self) -> bool:
        return not self.failed_criteria
