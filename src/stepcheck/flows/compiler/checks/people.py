"""What may be asked of a person."""

from collections.abc import Iterator

from stepcheck.flows.compiler.checks.outputs import ANSWERS
from stepcheck.flows.compiler.checks.subject import Subject, placed
from stepcheck.flows.compiler.checks.wording import below, suggest
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.steps import HumanStep

_MODES = {"judge": "judge", "repairWorld": "repair"}
_PASSWORDS = ("password", "passwd", "passphrase")


def faults(subject: Subject) -> Iterator[Fault]:
    for at, step in subject.steps:
        if isinstance(step, HumanStep) and not subject.is_broken(f"{at}/mode"):
            if not subject.is_damaged(f"{at}/decisions"):
                yield from _decisions(step, f"{at}/decisions")
            if step.mode == "provideInput":
                yield from _passwords(step, f"{at}/outputSchema")


def _decisions(step: HumanStep, pointer: str) -> Iterator[Fault]:
    decisions = step.decisions or ()
    if step.mode == "confirm":
        if len(decisions) != 2 or decisions[0] == decisions[1]:
            message = "a confirmation needs exactly two different `decisions`"
            help = "list the answer that passes, then the one that fails, as in `[ship, hold]`"
            yield Fault("wrong-decisions", message, pointer, help)
    elif step.mode == "provideInput":
        if decisions:
            message = "a step that asks for `input` has no `decisions`"
            yield Fault("wrong-decisions", message, pointer, "use an `enum` in `input` instead")
    else:
        for at, decision in placed(decisions, pointer):
            if decision not in ANSWERS[step.mode]:
                message = f"`{decision}` is not an answer in mode `{_MODES[step.mode]}`"
                yield Fault("wrong-decisions", message, at, suggest(decision, ANSWERS[step.mode]))


def _passwords(step: HumanStep, pointer: str) -> Iterator[Fault]:
    pending: list[tuple[str, str, object]] = [(pointer, "", step.output_schema)]
    while pending:
        at, name, part = pending.pop()
        if isinstance(part, list):
            pending.extend((f"{at}/{index}", "", item) for index, item in enumerate(part))
        elif isinstance(part, dict):
            is_text = part.get("type", "string") == "string" and "enum" not in part
            named = at.endswith(f"/properties/{name}") and name.lower().endswith(_PASSWORDS)
            if part.get("format") == "password" or (named and is_text):
                yield Fault(
                    "password-input",
                    "this asks a person for a password, and answers are kept in the run's log",
                    at,
                    "read it from the environment with `${{ secrets.NAME }}` where it is used",
                )
            else:
                pending.extend((below(at, [key]), key, inner) for key, inner in part.items())
