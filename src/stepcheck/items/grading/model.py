"""The five criteria, what is graded by them, and what comes of grading.

These types are stored in receipts, so they only gain fields. The grader's prompt and the manual
are held to the text of the criteria.
"""

from typing import Literal

from msgspec import Struct

Criterion = Literal[
    "concrete-verb",
    "startable-first-step",
    "observable-done",
    "no-invented-facts",
    "one-missing-item",
]
CRITERIA: dict[Criterion, str] = {
    "concrete-verb": (
        "The next action opens with an order to do one definite thing. A topic, a wish or a vague "
        "verb such as look into, handle or improve does not count."
    ),
    "startable-first-step": (
        "Its actor could begin in the next 15 minutes, without first waiting for a person, for "
        "access, for a decision or for missing material."
    ),
    "observable-done": (
        "Someone else could tell that it is finished from a file, a message, a command's result or "
        "a state of things. A feeling, an aim or the action said over again does not count."
    ),
    "no-invented-facts": (
        "Each path, id, name, number, tool and fact that it leans on comes from the source."
    ),
    "one-missing-item": (
        "If something is lacking, the operator is asked a single question about that single thing, "
        "with no list, no advice and no recital of these criteria."
    ),
}


Actor = Literal["operator", "coding-agent", "external-party"]
GapType = Literal[
    "missing-decision", "missing-external-input", "missing-definition", "missing-success-criteria"
]
Part = Literal["next_action", "done_condition", "fact"]
"""What the answer to a question supplies."""


class Exchange(Struct, frozen=True):
    """An earlier question, with the operator's answer."""

    question: str
    """It gives the answer its sense. It may be a model's words, so it vouches for nothing."""
    answer: str


class TaskSource(Struct, frozen=True, kw_only=True):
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
    """A next action and a done-condition, put forward to be graded."""

    next_action: str
    done_condition: str
    actor: Actor = "operator"


class Submission(Struct, frozen=True):
    """All that a grader sees. The generator's confidence and justification have no place in it."""

    candidate: Candidate
    source: TaskSource


class Request(Struct, frozen=True):
    """The one question that a failed grade asks the operator."""

    text: str
    gap_type: GapType
    part: Part = "fact"


class Grade(Struct, frozen=True, kw_only=True):
    """Which criteria a candidate fails, and why."""

    reason: str
    failed_criteria: tuple[Criterion, ...] = ()
    request: Request | None = None
    """There is one exactly when a criterion failed."""
    notes: tuple[str, ...] = ()
    """Worth knowing, but no ground for a fail."""

    @property
    def passes(self) -> bool:
        return not self.failed_criteria


class Receipt(Struct, frozen=True, kw_only=True):
    """A grade, with the record of who gave it and on what input."""

    schema: int = 1
    grader: Literal["rules", "lint", "model"]
    route: str | None = None
    """The model's URL, with no key or password."""
    profile: str | None = None
    model: str | None = None
    independence: Literal["rules", "prompt", "model"]
    """What kept the grader apart from whoever wrote the candidate."""
    prompt_sha256: str
    """Of the grader's instructions; for the rules and the lint, of the criteria and the version."""
    input_sha256: str
    grade: Grade


class Proposal(Struct, frozen=True, kw_only=True):
    """The generator's account of itself. It is kept, and never shown to a grader."""

    model: str
    confidence: Literal["high", "medium", "low"] = "low"
    justification: str = "unspecified"


class Graded(Struct, frozen=True):
    """The candidate is adopted if it passes. Otherwise the grade's request is asked."""

    candidate: Candidate
    receipt: Receipt
    proposal: Proposal | None = None
    """None if the candidate is the operator's own words."""


class Asked(Struct, frozen=True):
    """The generator had a question, and so there was nothing to grade."""

    request: Request
    model: str
    extras: dict[str, list[str]] = {}
    """Any of `criteria`, `draft_ask` and `decomposition`. They are shown, and never acted on."""


class Skipped(Struct, frozen=True):
    """A model was unreachable or unusable. The item stays exactly as it was."""

    reason: str
    help: str = ""
