"""Grades with no model, and computes the hashes that every receipt holds."""

import hashlib
import json
from collections.abc import Sequence
from typing import Literal

import msgspec

from stepcheck.items.grading import rules
from stepcheck.items.grading.model import (
    Actor,
    Candidate,
    Grade,
    Graded,
    Receipt,
    Submission,
    TaskSource,
)
from stepcheck.items.grading.prompts import NUMBERED_CRITERIA


def text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def input_sha256(submission: Submission) -> str:
    """Hashes a submission as compact ASCII JSON with sorted keys, where absent is null."""
    fields = msgspec.to_builtins(submission)
    return text_sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")))


class RulePipeline:
    """Grades the operator's own words by the rules."""

    uses_model = False

    def __init__(self, warnings: Sequence[str] = ()) -> None:
        self.warnings = warnings

    def grade(self, submission: Submission) -> Receipt:
        return rule_receipt("rules", submission, rules.grade(submission))

    def clarify(
        self, source: TaskSource, own: Candidate, *, fixed_actor: Actor | None = None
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
