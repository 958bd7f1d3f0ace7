"""Grades by rules, with one module a criterion. `lint` is the part that precedes a model."""

from stepcheck.items.grading.model import CRITERIA, Criterion, Grade, Request, Submission
from stepcheck.items.grading.rules import done, facts, question, startable, verb
from stepcheck.items.grading.rules.english import Fault, quoted
from stepcheck.items.grading.rules.facts import url_notes
from stepcheck.items.grading.rules.question import one_question
from stepcheck.items.grading.rules.references import unsourced
from stepcheck.items.grading.rules.verb import opens_with_verb

__all__ = ["VERSION", "grade", "lint", "one_question"]

VERSION = "4"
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


def lint(submission: Submission) -> Grade | None:
    """A fail that gives every finding and asks one question, or None if the grader should judge."""
    candidate, source = submission.candidate, submission.source
    facts = "\n".join(source.facts())
    findings: dict[Criterion, str] = {}
    if not candidate.done_condition.strip():
        findings["observable-done"] = "missing-done-condition: there is no done-condition"
    if not opens_with_verb(candidate.next_action):
        findings["concrete-verb"] = "not-a-verb: the action does not open with a verb"
    invented = unsourced(candidate.next_action, facts) + unsourced(candidate.done_condition, facts)
    if invented:
        listed = ", ".join(map(quoted, dict.fromkeys(invented)))
        findings["no-invented-facts"] = f"unsourced-reference: the source does not mention {listed}"
    if not findings:
        return None
    return Grade(
        reason="; ".join(findings.values()),
        failed_criteria=tuple(findings),
        request=_request(quoted(source.title or source.raw_input), findings),
        notes=url_notes(submission),
    )


def _request(task: str, findings: dict[Criterion, str]) -> Request:
    """It quotes only the operator's words, so that no answer of "yes" can adopt an invention."""
    if "observable-done" in findings:
        question = f"What could someone else see or check once {task} is finished?"
        return Request(question, "missing-success-criteria", "done_condition")
    naming = ", naming the exact thing to act on" if "no-invented-facts" in findings else ""
    question = f"What is the first thing to do for {task}{naming}?"
    return Request(question, "missing-definition", "next_action")
