"""Limits how often one run is put before a model."""

from collections.abc import Callable

from stepcheck.audit.findings import Step

MOST_PER_RUN = 5


def spend_on(step: Step, claim: Callable[[str], bool]) -> bool:
    """Whether this candidate may be asked about. `claim` is true once for each key of a run."""
    return claim(f"second opinion on batch {step.batch}") and any(
        claim(f"second opinion {number}") for number in range(MOST_PER_RUN)
    )
