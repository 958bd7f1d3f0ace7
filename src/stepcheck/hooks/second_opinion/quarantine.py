"""Puts one candidate before the model: a single message, with no tools, history or secrets."""

import logging

from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck.audit.findings import StepEscalation, StepVerdict
from stepcheck.audit.ticks.escalation import (
    VERDICT_SCHEMA,
    escalation_prompt,
    parse_step_verdict,
    reply_fields,
)
from stepcheck.llm import Message, Profile, Route, Shape, TruncatedError, UnusableError, complete

PROFILE = Profile.FAST  # an agent may be waiting
_TRIES = 2
MOST_TOKENS = 4_096
_SHAPE = Shape("step_verdict", VERDICT_SCHEMA)
_BE_BRIEF = "An earlier attempt ran out of tokens before it answered. Be brief."
_log = logging.getLogger("stepcheck")


def ask(route: Route, candidate: StepEscalation, until: float | None = None) -> StepVerdict:
    """Raises a `ModelError`. Only a reply that cannot be parsed is asked for again."""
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
        answer = complete(route, [message], most_tokens=MOST_TOKENS, shape=_SHAPE, until=until)
    except TruncatedError as error:
        return error.text, True
    return answer.text, False
