"""Grading with no model."""

from collections.abc import Sequence
from typing import Literal

from stepcheck.items.graders.digests import input_sha256, text_sha256
from stepcheck.items.graders.results import Graded, Receipt
from stepcheck.items.grading import rules
from stepcheck.items.grading.model import Actor, Candidate, Grade, Source, Submission
from stepcheck.items.grading.prompts import NUMBERED_CRITERIA


class RulePipeline:
    uses_model = False

    def __init__(self, warnings: Sequence[str] = ()) -> None:
        self.warnings = warnings

    def grade(self, submission: Submission) -> Receipt:
        return rule_receipt("rules", submission, rules.grade(submission))

    def clarify(
        self, source: Source, own: Candidate, *, fixed_actor: Actor | None = None
    ) -> Graded:
        candidate = Candidate(own.next_action, own.done_condition, fixed_actor or own.actor)
        return Graded(candidate, self.grade(Submission(candidate, source)))


def rule_receipt(grader: Literal["rules", "lint"], submission: Submission, grade: Grade) -> Receipt:
    return Receipt(
        grader=grader,
        independence="rules",
        prompt_sha256=text_sha256(f"{NUMBERED_CRITERIA}\n{rules.VERSION}"),
        input_sha256=input_sha256(submission),
        grade=grade,
    )
