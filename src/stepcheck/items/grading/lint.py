"""The cheap checks on a model's candidate, made before a grader is called."""

from stepcheck.items.grading.criteria import Criterion
from stepcheck.items.grading.model import Grade, Request, Submission
from stepcheck.items.grading.rules.facts import url_notes
from stepcheck.items.grading.rules.references import unsourced
from stepcheck.items.grading.rules.text import quoted
from stepcheck.items.grading.rules.verb import opens_with_verb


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
