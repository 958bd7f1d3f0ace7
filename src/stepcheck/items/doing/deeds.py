"""What a run of `do` has recorded, read by the names of its actions."""

import re
from typing import Any, NamedTuple

from stepcheck.flows import marks
from stepcheck.flows.machine.state import RunState
from stepcheck.ledger.stored import Attachment

CHECKS = ("item.judge", "item.observe")
"""The actions that look at an agent's work. Runs of version 0.1 have the second."""


class Deed(NamedTuple):
    action: str
    inputs: dict[str, Any]
    output: dict[str, Any] | None
    """Nothing unless it succeeded."""
    evidence: tuple[Attachment, ...]
    fault: str
    """Why it did not succeed."""


def deeds(run: RunState) -> list[Deed]:
    """In the order in which their steps began, and as people see them: with `***` for a secret.

    A snapshot or a file whose name is masked is not found, and so counts as changed.
    """
    found = []
    for it in run.instances.values():
        if last := it.last_try:
            outcome = last.outcome
            output = outcome.output if outcome and outcome.status == "succeeded" else None
            evidence = outcome.evidence if outcome else ()
            fault = outcome.message if outcome and output is None else ""
            inputs, output, fault = marks.shown([it.inputs, output, fault])
            found.append(Deed(last.intent.action_name, inputs, output, evidence, fault))
    return found


def has_run(deed: Deed, check: str | None) -> bool:
    """Whether its command is this check, but for the secrets that the run does not keep."""
    pieces = map(re.escape, deed.inputs.get("command", "").split(marks.MASK))
    return check is not None and re.fullmatch(".+".join(pieces), check) is not None
