"""Chooses who grades and clarifies: the rules, or the models that the user has set."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

from stepcheck.items.grading.by_rules import RulePipeline
from stepcheck.items.grading.model import (
    Actor,
    Asked,
    Candidate,
    Graded,
    Receipt,
    Skipped,
    Submission,
    TaskSource,
)
from stepcheck.settings import Settings


class Pipeline(Protocol):
    """Grades and clarifies. It stores nothing: what comes of a result is up to the caller."""

    warnings: Sequence[str]
    uses_model: bool

    def grade(self, submission: Submission) -> Receipt | Skipped:
        """By the lint and then the grading model, or by the rules."""

    def clarify(
        self, source: TaskSource, own: Candidate, *, fixed_actor: Actor | None = None
    ) -> Graded | Asked | Skipped:
        """The rules grade `own`, the operator's words. A model writes a candidate of its own.

        `fixed_actor` is an actor that the operator named, which a model may not change.
        """


def pipeline(choice: Literal["rules", "model"] | None = None, *, start: Path) -> Pipeline:
    """Returns the chosen grader. With no choice, the models if any is set, and else the rules."""
    if choice == "rules":
        return RulePipeline()
    settings = Settings(start)
    if choice is None and not _speaks_of_models(settings):
        return RulePipeline()

    from stepcheck.items.grading.by_models import ModelPipeline
    from stepcheck.llm import Profile, find_route

    warnings: list[str] = []
    if choice is None and not any(find_route(settings, each, warnings.append) for each in Profile):
        return RulePipeline(list(dict.fromkeys(warnings)))
    return ModelPipeline(settings)


def _speaks_of_models(settings: Settings) -> bool:
    """Spares those who have no model the time that importing its client takes."""
    in_a_file = "models" in settings.user or "models" in settings.project
    return in_a_file or any(name.startswith("STEPCHECK_MODEL") for name in os.environ)
