"""The second opinion after the fact: notes on an audit's steps."""

from collections import Counter
from collections.abc import Callable, Iterator

from stepcheck._util.words import plural
from stepcheck.audit.findings import Opinion, Report, Step, StepEscalation, StepVerdict, Transcript
from stepcheck.audit.reports import account
from stepcheck.hooks.second_opinion.budget import spend_on
from stepcheck.hooks.second_opinion.quarantine import ask
from stepcheck.llm import ModelError, Route, UnreachableError


def add_opinions(report: Report, route: Route, warn: Callable[[str], None]) -> str:
    """Sets `opinion` on the steps within the budget, and nothing else. Returns a summary."""
    verdicts: Counter[StepVerdict | None] = Counter()
    is_reachable = True  # once it is not, each further step would wait as long
    for transcript in report.transcripts:
        for step, candidate in _within_budget(transcript):
            verdict = None
            try:
                verdict = ask(route, candidate) if is_reachable else None
            except ModelError as error:
                is_reachable = not isinstance(error, UnreachableError)
                place = f"{account.title(transcript)}, {account.position(step.at.line, transcript)}"
                warn(f"no second opinion on {place}{'' if is_reachable else ' or after'}: {error}")
            step.opinion = Opinion(candidate, verdict, route.model)
            verdicts[verdict] += 1
    if not verdicts:
        return "no step called for a second opinion"
    return (
        f"second opinion on {plural(verdicts.total(), 'step')}: "
        f"{verdicts[StepVerdict.ACCEPT]} accepted, {verdicts[StepVerdict.REVISE_PLAN]} doubted, "
        f"{verdicts[None]} unanswered"
    )


def _within_budget(transcript: Transcript) -> Iterator[tuple[Step, StepEscalation]]:
    claimed: Counter[str] = Counter()

    def claim(key: str) -> bool:
        claimed[key] += 1
        return claimed[key] == 1

    for step in transcript.steps:
        if step.escalation and spend_on(step, claim):
            yield step, step.escalation
