"""Asks a model to review a finished step that took unusually long, or promised a check.

The model gets a single message, with no tools, history or secrets. Only its verdict leaves this
module.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck._util.words import plural
from stepcheck.audit.findings import Opinion, Report, Step, StepEscalation, StepVerdict, Transcript
from stepcheck.audit.live.remarks import quoted
from stepcheck.audit.reports import account
from stepcheck.audit.ticks.escalation import (
    VERDICT_SCHEMA,
    escalation_prompt,
    parse_step_verdict,
    reply_fields,
    templated_nudge,
)
from stepcheck.errors import InputError
from stepcheck.llm import (
    Message,
    ModelError,
    Profile,
    Route,
    Shape,
    TruncatedError,
    UnreachableError,
    UnusableError,
    complete,
    require_route,
)
from stepcheck.settings import Settings

PROFILE = Profile.FAST  # an agent may be waiting
_TRIES = 2
_MAX_TOKENS = 4_096
_SHAPE = Shape("step_verdict", VERDICT_SCHEMA)
_BE_BRIEF = "An earlier attempt ran out of tokens before it answered. Be brief."
_log = logging.getLogger("stepcheck")


def _ask(route: Route, candidate: StepEscalation, until: float | None = None) -> StepVerdict:
    """Puts one step before the model, and returns its verdict.

    Raises a `ModelError`. Only a reply that cannot be parsed is asked for again.
    """
    siblings = tuple(map(mask, candidate.siblings))
    question = escalation_prompt(replace(candidate, step=mask(candidate.step), siblings=siblings))
    prompt = question
    for _ in range(_TRIES):
        reply, ran_out = _reply(route, prompt, until)
        try:
            verdict = parse_step_verdict(reply)
        except ValueError as error:
            is_mute = ran_out and not reply.strip()
            fault = "it ran out of tokens" if is_mute else str(error)
            hint = _BE_BRIEF if is_mute else f"An earlier reply could not be read: {error}."
            prompt = f"{question}\n\n{hint}"
            _log.debug("second opinion: unreadable: %s", fault)
        else:
            reasoning = route.quote(str(reply_fields(reply).get("reasoning", "")))
            _log.debug("second opinion: %s: %s", verdict, reasoning)
            return verdict
    raise UnusableError(f"{route.model} gave no verdict in {_TRIES} tries: {fault}")


def _reply(route: Route, prompt: str, until: float | None) -> tuple[str, bool]:
    """With whether the tokens ran out, which can happen after a whole verdict."""
    try:
        message = Message("user", prompt)
        answer = complete(route, [message], most_tokens=_MAX_TOKENS, shape=_SHAPE, until=until)
    except TruncatedError as error:
        return error.text, True
    return answer.text, False


_MAX_PER_RUN = 5


def _spend_on(step: Step, claim: Callable[[str], bool]) -> bool:
    """Whether this candidate may be asked about. `claim` is true once for each key of a run."""
    return claim(f"second opinion on batch {step.batch}") and any(
        claim(f"second opinion {number}") for number in range(_MAX_PER_RUN)
    )


def nudge_for(
    ticks: Sequence[Step],
    settings: Settings,
    *,
    claim: Callable[[str], bool],
    warn: Callable[[str], None],
    until: float,
) -> str | None:
    """The line for the agent, if any, on one batch's ticks. A failure only goes to `warn`."""
    step = next((step for step in ticks if step.escalation), None)
    if step is None or (candidate := step.escalation) is None:
        return None
    try:
        route = require_route(settings, PROFILE, warn)
        if _spend_on(step, claim) and _ask(route, candidate, until) is StepVerdict.REVISE_PLAN:
            return templated_nudge(replace(candidate, step=quoted(candidate.step)))
    except InputError as error:
        warn(f"no second opinion: {error.message}; {error.help}")
    except ModelError as error:
        warn(f"no second opinion: {error}")
    return None


def add_opinions(report: Report, route: Route, warn: Callable[[str], None]) -> str:
    """Sets `opinion` on the steps within the budget, and nothing else. Returns a summary."""
    verdicts: Counter[StepVerdict | None] = Counter()
    is_reachable = True  # once it is not, each further step would wait as long
    for transcript in report.transcripts:
        for step, candidate in _within_budget(transcript):
            verdict = None
            try:
                verdict = _ask(route, candidate) if is_reachable else None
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
        if step.escalation and _spend_on(step, claim):
            yield step, step.escalation
