"""The grader that needs no model: one module a criterion, with their word tables in `tables`."""

from stepcheck.items.grading.criteria import CRITERIA, Criterion
from stepcheck.items.grading.model import Grade, Submission
from stepcheck.items.grading.rules import done, facts, question, startable, verb
from stepcheck.items.grading.rules.question import one_question
from stepcheck.items.grading.rules.text import Fault

__all__ = ["VERSION", "grade", "one_question"]

VERSION = "2"
"""Receipts name it. Raise it when a release changes any grade."""


def grade(submission: Submission) -> Grade:
    # In the order of asking: a finish means nothing until the action is settled.
    judged: dict[Criterion, Fault | None] = {
        "one-missing-item": question.fault(submission),
        "concrete-verb": verb.fault(submission),
        "startable-first-step": startable.fault(submission),
        "no-invented-facts": facts.fault(submission),
        "observable-done": done.fault(submission),
    }
    faults = [fault for fault in judged.values() if fault]
    notes = facts.url_notes(submission)
    if not faults:
        return Grade(reason="the rules found no fault in the action or its finish", notes=notes)
    return Grade(
        reason="; ".join(fault.reason for fault in faults),
        failed_criteria=tuple(criterion for criterion in CRITERIA if judged[criterion]),
        request=faults[0].request,
        notes=notes,
    )
