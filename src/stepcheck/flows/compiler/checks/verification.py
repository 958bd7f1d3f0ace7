"""Finds the steps that change something which nothing then looks at."""

from collections.abc import Iterator

from msgspec import UnsetType

from stepcheck.flows.compiler.checks.subject import Subject, placed
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.assertions import ExprPredicate
from stepcheck.flows.ir.expr import Expr, Fn, Ref
from stepcheck.flows.ir.steps import ActionStep, AssertStep, ForeachStep, FromStep, IfStep, Step

_NOTHING = -1


def faults(subject: Subject) -> list[Fault]:
    search = _Search(subject)
    search.backwards(subject.flow.body, "/body", _NOTHING)
    return search.faults[::-1]


class _Search:
    """An `assert` could verify any step up to the latest one whose aftermath it sees."""

    def __init__(self, subject: Subject) -> None:
        self.faults: list[Fault] = []
        self._subject = subject
        self._position = {at: position for position, (at, _) in enumerate(subject.steps)}
        self._pointer = {step.step_id: at for at, step in subject.steps}

    def backwards(self, steps: tuple[Step, ...] | UnsetType, pointer: str, seen: int) -> int:
        for at, step in reversed(placed(steps, pointer)):
            if self._subject.is_broken(at):
                seen = max(seen, self._position[at])
            elif isinstance(step, AssertStep):
                seen = max(seen, self._sight(step, at))
            elif isinstance(step, IfStep):
                otherwise = self.backwards(step.otherwise, f"{at}/else", seen)
                seen = max(otherwise, self.backwards(step.then, f"{at}/then", seen))
            elif isinstance(step, ForeachStep):
                # To read a loop's output is to see all that it holds.
                whole = len(self._position) if seen >= self._position[at] else seen
                seen = max(seen, self.backwards(step.body, f"{at}/body", whole))
            elif isinstance(step, ActionStep) and seen < self._position[at]:
                self._judge(step, at)
        return seen

    def _judge(self, step: ActionStep, at: str) -> None:
        if step.effect == "mutating" and not step.assertions and not self._subject.is_damaged(at):
            self.faults.append(
                Fault(
                    "unverified-step",
                    f"step `{step.step_id}` changes something, and nothing checks the result",
                    f"{at}/stepId",
                    "add an `expect`, or `effect: readonly` if it changes nothing",
                    "warning",
                )
            )

    def _sight(self, step: AssertStep, at: str) -> int:
        now = self._position[at]
        if self._subject.is_damaged(at):
            return now
        sight = _NOTHING
        if isinstance(step.observe, FromStep):
            sight = self._position[self._pointer.get(step.observe.from_step, at)]
        for check in step.assertions:
            if not isinstance(check.predicate, ExprPredicate):
                sight = sight if isinstance(step.observe, FromStep) else now
                continue
            for root, name, *_ in _references(check.predicate.expr):
                if root == "steps":
                    sight = max(sight, self._position[self._pointer.get(name, at)])
                elif root in ("vars", "iter"):  # which may hold any earlier step's output
                    sight = now
        return sight


def _references(expr: Expr) -> Iterator[list[str]]:
    pending = [expr]
    while pending:
        match pending.pop():
            case Ref(path) if "." in path:
                yield path.split(".")
            case Fn(_, args):
                pending.extend(args)
