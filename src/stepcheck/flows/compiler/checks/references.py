"""Resolves a reference to its type, or says why it cannot be read from where it stands."""

from collections.abc import Collection
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.shapes import suggest
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.expressions.types import fields_of, kinds_of, member
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.ir.model import (
    ActionStep,
    Continue,
    Escalate,
    ForeachStep,
    IfStep,
    LetStep,
    Step,
)

_Entry = TypeVar("_Entry")


class Declared(NamedTuple):
    """A param, a variable or a loop item."""

    pointer: str
    """Where it is declared."""
    type: Schema


class StepResult(NamedTuple):
    """What a step leaves for later ones."""

    pointer: str
    step: Step
    output: Schema | None
    """None if the step gives none."""
    in_doubt: bool = False
    """An error already reported may hide what the step gives, so anything may be read from it."""


class Names(Generic[_Entry]):
    """A table whose newest entries can be taken out again, at a cost of only their number."""

    def __init__(self) -> None:
        self.visible: dict[str, _Entry] = {}

    def mark(self) -> int:
        return len(self.visible)

    def take_since(self, mark: int) -> dict[str, _Entry]:
        taken = [self.visible.popitem() for _ in range(len(self.visible) - mark)]
        return dict(reversed(taken))


class Scope:
    """The names that are visible at one point of a flow."""

    def __init__(self, params: dict[str, Declared]) -> None:
        self.params = params
        self.steps: Names[StepResult] = Names()
        self.vars: Names[Declared] = Names()
        self.items: Names[Declared] = Names()


_ENV = ("runId", "deviceId", "platform")
_VERDICT: Schema = {"type": "string", "enum": ["pass", "fail", "unknown"]}
_NOUNS = {"params": "param", "vars": "variable", "iter": "loop item", "steps": "step"}
_HOW_TO_DECLARE = {
    "params": "declare it under `params`, as in `{0}: {{type: string}}`",
    "vars": "bind it in an earlier step, as in `let: {{{0}: ...}}`",
    "iter": "read it inside a `foreach` that has `as: {0}`",
    "steps": "give an earlier step `id: {0}`",
}
# A search for a likely name reads every name, so only the first few mistakes get one.
_MOST_SEARCHES = 25


class References:
    """Looks references up in a scope."""

    def __init__(self, subject: Subject, scope: Scope) -> None:
        self._subject, self._scope = subject, scope
        self._searches = 0
        self._values = {
            "params": scope.params,
            "vars": scope.vars.visible,
            "iter": scope.items.visible,
        }
        self._visible: dict[str, Collection[str]] = {**self._values, "steps": scope.steps.visible}

    def resolve(self, path: str, pointer: str, *, may_be_missing: bool) -> Schema | Fault:
        match path.split("."):
            case ["steps", name, "verdict"]:
                result = self.step(name, pointer)
                if isinstance(result, Fault):
                    return result
                return (not may_be_missing and self._no_verdict(result, pointer)) or _VERDICT
            case ["steps", name, "output", *fields]:
                result = self.step(name, pointer)
                return result if isinstance(result, Fault) else _output(result, fields, pointer)
            case ["env", name]:
                return {"type": "string"} if name in _ENV else _unknown_env(name, pointer)
            case ["params" | "vars" | "iter" as root, name, *fields]:
                visible = self._values[root]
                if name in visible:
                    return _follow(visible[name].type, f"{root}.{name}", fields, pointer)
                if root == "params" and self._subject.is_broken("/params"):
                    return True
                return self._absent(root, name, pointer)
        return True  # not a reference at all, which the parser and the wire format both refuse

    def step(self, name: str, pointer: str) -> StepResult | Fault:
        return self._scope.steps.visible.get(name) or self._absent("steps", name, pointer)

    def _absent(self, root: str, name: str, pointer: str) -> Fault:
        visible = self._visible[root]
        if declared := self._declared[root].get(name):
            return self._out_of_sight(root, name, declared, pointer)
        elsewhere = next((other for other in _NOUNS if name in self._visible[other]), None)
        self._searches += 1
        if elsewhere:
            help = f"did you mean `{elsewhere}.{name}{'.output' * (elsewhere == 'steps')}`?"
        elif self._searches <= _MOST_SEARCHES and (close := meant_name(name, visible)):
            help = f"did you mean `{close}`?"
        elif root == "iter" and visible:
            help = f"use {listed([f'iter.{item}' for item in visible], 'or')}"
        else:
            help = _HOW_TO_DECLARE[root].format(name)
        return Fault("unknown-name", f"there is no {_NOUNS[root]} `{name}`", pointer, help)

    def _out_of_sight(self, root: str, name: str, declared: str, pointer: str) -> Fault:
        thing = f"{_NOUNS[root]} `{name}`"
        owner = declared.removesuffix("/stepId")
        if root == "steps" and pointer.startswith(f"{owner}/"):
            return _own_result(self._steps[owner], pointer.removeprefix(owner), pointer)
        fork, theirs, ours = _fork(declared, pointer)
        loop = self._loop_around(declared, len(fork))
        if root == "iter":
            why, help = "exists only in its loop's `do`", "move this step into that `do`"
        elif "/handlers/" in declared:
            why, help = "belongs to a handler", "handlers give no data: ask in a step of its own"
        elif {theirs, ours} == {"then", "else"}:
            why = "is in the other branch, which does not run when this one does"
            help = "move it above the `if`"
        elif theirs != ours and fork.endswith("/bindings"):
            why, help = "is bound by this same step", "bind it in an earlier `let` step"
        elif _is_later(theirs, ours) or (fork in self._steps and ours != "handlers"):
            why, help = "comes later in the flow", "move it above this step"
        elif loop:
            why = f"exists only inside the loop `{loop.step_id}`"
            rounds = f"steps.{loop.step_id}.output"
            help = (
                f"read it from a round, as in `{rounds}[0].{name}`"
                if root == "steps"
                else f"bind it above the loop, or read the rounds' outputs from `{rounds}`"
            )
        else:
            why, help = "may not exist yet when this is read", "read only what earlier steps give"
        related = ((declared, "it is declared here"),)
        return Fault("not-visible", f"{thing} {why}", pointer, help, related=related)

    def _loop_around(self, pointer: str, start: int) -> ForeachStep | None:
        """The outermost loop that holds the place and begins at or after an offset in it."""
        ends = (end for end in range(start, len(pointer)) if pointer.startswith("/body/", end))
        around = (self._steps.get(pointer[:end]) for end in ends)
        return next((step for step in around if isinstance(step, ForeachStep)), None)

    def _no_verdict(self, result: StepResult, pointer: str) -> Fault | None:
        step, name = result.step, result.step.step_id
        if result.in_doubt or self._subject.is_damaged(f"{result.pointer}/assertions"):
            return None
        if isinstance(step, ActionStep) and not step.assertions:
            why, help = "it has no `expect`", f"give `{name}` an `expect`"
        elif isinstance(step, IfStep | ForeachStep | LetStep):
            why, help = "it checks nothing itself", "read the verdict of a step that has checks"
        else:
            return None
        # Where the flow goes on after a failure, this may be read only when there is a verdict.
        survives = any(
            handler.hook in ("onFail", "onError")
            and isinstance(handler.action, Continue | Escalate)
            for handler in (*(step.handlers or ()), *(self._subject.flow.handlers or ()))
        )
        return Fault(
            "no-verdict",
            f"step `{name}` has no verdict unless it fails, because {why}",
            pointer,
            f"{help}, or write `coalesce(steps.{name}.verdict, 'none')`",
            "warning" if survives else "error",
            related=((f"{result.pointer}/stepId", "the step is here"),),
        )

    @cached_property
    def _steps(self) -> dict[str, Step]:
        return dict(self._subject.steps)

    @cached_property
    def _declared(self) -> dict[str, dict[str, str]]:
        """Where each name is first declared, visible or not."""
        declared: dict[str, dict[str, str]] = {root: {} for root in _NOUNS}
        for pointer, step in self._subject.steps:
            declared["steps"].setdefault(step.step_id, f"{pointer}/stepId")
            if isinstance(step, ForeachStep):
                declared["iter"].setdefault(step.item_name, f"{pointer}/as")
            elif isinstance(step, LetStep):
                for name in step.bindings:
                    declared["vars"].setdefault(name, f"{pointer}/bindings/{name}")
        return declared


def _fork(one: str, other: str) -> tuple[str, str, str]:
    """The last place that two pointers share, and the key that each takes from there."""
    ones, others = one.split("/"), other.split("/")
    pairs = list(zip(ones, others, strict=False))
    at = next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs) - 1)
    if at and ones[at] == others[at] and ones[at - 1] == "bindings":  # a binding reads itself
        return "/".join(ones[:at]), ones[at], ""
    return "/".join(ones[:at]), ones[at], others[at]


def _is_later(theirs: str, ours: str) -> bool:
    return theirs.isdigit() and ours.isdigit() and int(theirs) > int(ours)


def _own_result(step: Step, within: str, pointer: str) -> Fault:
    name = step.step_id
    if within.startswith(("/then/", "/else/", "/body/")):
        message = f"step `{name}` holds this step, so it has not finished yet"
        help = f"read it in a step after `{name}`"
    else:
        message = f"step `{name}` cannot read its own result here"
        help = "read it in a later step"
        if isinstance(step, ActionStep):
            help += "; an action sees its own `output` only in `expect` and `outputs`"
    return Fault("not-visible", message, pointer, help)


def own_verdict(step: Step, pointer: str) -> Fault:
    return _own_result(step, "", pointer)


def _unknown_env(name: str, pointer: str) -> Fault:
    close = None if name.isupper() and name != "RUN_ID" else meant_name(name, _ENV)
    other = f"write `${name}` in a script, or `secrets.{name}` for a secret, or declare a param"
    return Fault(
        "unknown-name",
        f"there is no `env.{name}`",
        pointer,
        f"did you mean `env.{close}`?" if close else other,
        notes=(f"`env` holds {listed(_ENV)}; it is not the process's environment",),
    )


def _output(result: StepResult, fields: list[str], pointer: str) -> Schema | Fault:
    step, name = result.step, result.step.step_id
    related = ((f"{result.pointer}/stepId", "the step is here"),)
    if result.in_doubt:
        return True
    if result.output is None:
        if isinstance(step, LetStep):
            bound = next(iter(step.bindings.keys() & fields[:1] or step.bindings), "NAME")
            help = f"read what it binds, as in `vars.{bound}`"
        elif isinstance(step, IfStep):
            help = "read the output of a step in `then` or `else`"
        else:
            help = f"read `steps.{name}.verdict`"
        return Fault("no-output", f"step `{name}` has no output", pointer, help, related=related)
    if fields and result.output in (True, {}):
        key = "output_schema" if isinstance(step, ActionStep) else "input"
        message = f"nothing says that the output of `{name}` has a field `{fields[0]}`"
        help = f"describe the output in that step's `{key}`"
        return Fault("unknown-field", message, pointer, help, related=related)
    return _follow(result.output, f"steps.{name}.output", fields, pointer)


def _follow(schema: Schema, path: str, fields: list[str], pointer: str) -> Schema | Fault:
    for name in fields:
        inner = member(schema, name)
        if inner is None:
            kinds = kinds_of(schema)
            if "object" in kinds:
                message = f"`{path}` has no field `{name}`"
                help = suggest(name, fields_of(schema), "it has no fields: declare an output")
            else:
                message = f"`{path}` is {shapes.describe(schema)}, so it has no field `{name}`"
                help = f"read `{path}` itself"
                if name in ("length", "size", "count"):
                    help = f"write `len({path})`"
                elif "array" in kinds:
                    help = f"pick an item first, as in `{path}[0].{name}`"
            return Fault("unknown-field", message, pointer, help)
        schema, path = inner, f"{path}.{name}"
    return schema
