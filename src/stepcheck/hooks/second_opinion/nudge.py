"""The second opinion while the agent is at work."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stepcheck.audit.findings import Step, StepVerdict
from stepcheck.audit.live.remarks import quoted
from stepcheck.audit.ticks.escalation import templated_nudge
from stepcheck.errors import InputError
from stepcheck.hooks.second_opinion.budget import spend_on
from stepcheck.hooks.second_opinion.quarantine import PROFILE, ask
from stepcheck.llm import ModelError, require_route
from stepcheck.settings import Settings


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
        if spend_on(step, claim) and ask(route, candidate, until) is StepVerdict.REVISE_PLAN:
            return templated_nudge(replace(candidate, step=quoted(candidate.step)))
    except InputError as error:
        warn(f"no second opinion: {error.message}; {error.help}")
    except ModelError as error:
        warn(f"no second opinion: {error}")
    return None
