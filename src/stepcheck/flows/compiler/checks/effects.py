"""Checks the steps that change something: none is repeated blindly, or left unverified."""

from collections.abc import Iterator
from functools import cache

from msgspec import UnsetType

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks.subject import Subject, handlers_of, placed
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.base import Expr, Fn, Ref
from stepcheck.flows.ir.model import (
    ActionStep,
    AssertStep,
    CallStep,
    ExprPredicate,
    ForeachStep,
    FromStep,
    Handler,
    IfStep,
    Step,
    TryAgain,
)
from stepcheck.flows.ir.walk import steps_of

_WHY = "a try that failed may still have had its effect"
_MOST_RELATED = 3


def recovery_faults(subject: Subject) -> Iterator[Fault]:
    """Finds retries and handlers that could send again what may already have acted."""
    risky = list(_risky(subject))
    for at, step, what in risky:
        yield from _own_retries(step, at, what)
    for at, handler in handlers_of(subject.flow, ""):
        if _acts_again(handler):
            yield from _shared_retry(subject, handler, at, risky)
    for at, step in subject.steps:
        yield from _useless_retries(step, at)
    hooks = {handler.hook for handler in subject.flow.handlers or ()}
    if "onUnknown" not in hooks and not subject.is_damaged("/handlers"):
        yield Fault(
            "unhandled-unknown",
            "the flow goes on after a step whose verdict is unknown",
            "/flowId",
            "give the flow an `onUnknown` handler; `continue` says that this is meant",
            "warning",
        )


def _is_blind(step: Step) -> bool:
    if not isinstance(step, ActionStep):
        return False
    return step.effect == "mutating" and not step.idempotent and not step.done_if


def _acts_again(handler: Handler) -> bool:
    # After drift a retry only probes again.
    return isinstance(handler.action, TryAgain) and handler.hook != "onResumeDrift"


def _risky(subject: Subject) -> Iterator[tuple[str, Step, str]]:
    """Each step that cannot safely be repeated, with the id of the action that makes it so."""

    @cache
    def inside(name: str) -> str | None:
        callee = subject.draft.callees.get(name)
        for _, step in steps_of(callee) if callee else ():
            if _is_blind(step):
                return f"`{step.step_id}` in flow `{name}`"
            if isinstance(step, CallStep) and (action := inside(step.flow_ref.flow_id)):
                return action
        return None

    for at, step in subject.steps:
        if _is_blind(step):
            keys = ("effect", "idempotent", "doneIf")
            if not any(subject.is_damaged(f"{at}/{key}") for key in keys):
                yield at, step, f"`{step.step_id}`"
        elif isinstance(step, CallStep) and (action := inside(step.flow_ref.flow_id)):
            yield at, step, action


def _own_retries(step: Step, at: str, action: str) -> Iterator[Fault]:
    places = [f"{p}/action" for p, handler in handlers_of(step, at) if _acts_again(handler)]
    if isinstance(step, ActionStep) and step.retry and step.retry.max_attempts > 1:
        places.insert(0, f"{at}/retry")
    if places:  # one change mends them all
        yield Fault(
            "blind-retry",
            f"retrying could repeat the effect of step {action}",
            places[0],
            "give that step a `done_if` that looks for the effect, "
            "or `idempotent: true` if twice does no harm",
            notes=(_WHY,),
        )


def _shared_retry(
    subject: Subject, handler: Handler, at: str, risky: list[tuple[str, Step, str]]
) -> Iterator[Fault]:
    reached = [
        (pointer, step)
        for pointer, step, _ in risky
        if not any(_hides(own, handler) for own in step.handlers or ())
        and not subject.is_damaged(f"{pointer}/handlers")
    ]
    if reached:
        names = listed([step.step_id for _, step in reached])
        yield Fault(
            "blind-retry",
            "retrying every step could repeat an effect",
            f"{at}/action",
            f"move the retry to the steps that can bear it, or give {names} "
            "a `done_if`, `idempotent: true` or a handler",
            notes=("the flow's handler serves each step that has none of its own", _WHY),
            related=tuple(
                (f"{pointer}/stepId", "this step changes something")
                for pointer, _ in reached[:_MOST_RELATED]
            ),
        )


def _hides(own: Handler, shared: Handler) -> bool:
    if own.hook != shared.hook:
        return False
    if not own.error_classes:
        return True
    return bool(shared.error_classes) and set(shared.error_classes or ()) <= set(own.error_classes)


def _useless_retries(step: Step, at: str) -> Iterator[Fault]:
    if not step.retry:
        return
    if not isinstance(step, ActionStep):
        message = "only an action is retried by `retry`"
        help = "use a handler instead, as in `on_fail: {retry: 2}`"
        yield Fault("useless-retry", message, f"{at}/retry", help)
    elif not _is_blind(step):
        for pointer, error in placed(step.retry.retry_on, f"{at}/retry/retryOn"):
            if error not in ("action_failed_retryable", "target_stale", "action_timed_out"):
                help = "remove it, or handle it with `on_error`"
                if error == "action_failed_final":
                    help = "remove it, or give the step a `fallback`"
                message = f"`retry` never repeats a step after `{error}`"
                yield Fault("useless-retry", message, pointer, help, "warning")


_NOTHING = -1


def verification_faults(subject: Subject) -> list[Fault]:
    """Finds the steps that change something which nothing then looks at."""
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
