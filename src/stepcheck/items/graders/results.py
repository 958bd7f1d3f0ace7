"""What comes of grading or clarifying. Receipts are stored, so they only gain fields."""

from typing import Literal

from msgspec import Struct

from stepcheck.items.grading.model import Candidate, Grade, Request


class Receipt(Struct, frozen=True, kw_only=True):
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
