"""Runs, resumes and answers flows from a program. Nothing is printed, and nobody is asked.

Each field of a result is the field of that name in `stepcheck run --json`.
"""

import os
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from stepcheck._terminal.escaping import storable
from stepcheck._util.patterns import lazy
from stepcheck.api.results import as_dict
from stepcheck.audit.reports.as_json import SCHEMA
from stepcheck.errors import InputError
from stepcheck.flows.cluster import routing
from stepcheck.flows.compiler.compiling import has_errors
from stepcheck.flows.files import compile_path
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, summary
from stepcheck.flows.runner.programs import program_of
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import diagnostics
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger

_REWORDINGS = (
    (lazy(r"`stepcheck resume ([\w.-]+)`"), r'`resume_run("\1")`'),
    (lazy(r"`resume --flow FILE`"), "`resume_run(..., flow=FILE)`"),
    (lazy(r"as `resume` lists it"), "as the result's `consent` lists it"),
    (lazy(r"^add --param .*"), "give each of them a value in `params`"),
    (
        lazy(r"^write it (as JSON|in digits|as yes).*"),
        "give the value itself, as text is never parsed",
    ),
    (lazy(r"--(ledger|repeat)\b"), r"`\1`"),
)
__all__ = [
    "PlannedStep",
    "Question",
    "Repeat",
    "Run",
    "RunStep",
    "answer_question",
    "resume_run",
    "run_flow",
]


@dataclass(frozen=True, kw_only=True)
class RunStep:
    """One step, or one round's instance of it."""

    path: str
    kind: str
    verdict: str | None
    state: str
    degraded: bool
    summary: str


@dataclass(frozen=True, kw_only=True)
class Question:
    """An open question. It takes one of `choices`, or else a value that fits `input`."""

    id: str
    text: str
    run: str
    path: str
    purpose: str
    mode: str
    reason: str
    shown: tuple[Any, ...]
    choices: tuple[str, ...]
    input: Any
    deadline_ms: int | None


@dataclass(frozen=True, kw_only=True)
class Repeat:
    """An effect that a resume would repeat, and that nobody has allowed."""

    path: str
    cause: str
    why: str


@dataclass(frozen=True, kw_only=True)
class PlannedStep:
    """What a resume would do with a step."""

    path: str
    fate: str
    why: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run, as it stood when the call returned. Its `id` is `run` in JSON."""

    id: str
    flow: str
    status: str
    message: str
    params: dict[str, Any]
    outputs: dict[str, Any]
    counts: dict[str, int]
    steps: tuple[RunStep, ...]
    not_reached: tuple[str, ...]
    questions: tuple[Question, ...]
    consent: tuple[Repeat, ...]
    plan: tuple[PlannedStep, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `stepcheck run --json` prints."""
        found = deepcopy(as_dict(self))
        return {"schema": SCHEMA, "run": found.pop("id"), **found}


def _published_run(snapshot: summary.Snapshot) -> Run:
    found = summary.as_data(snapshot)
    return msgspec.convert(msgspec.to_builtins(found | {"id": found["run"]}), Run)


@contextmanager
def _help_for_python() -> Iterator[None]:
    """A command that Python has no call for, such as `stepcheck show`, stays as it is."""
    try:
        yield
    except InputError as error:
        for pattern, replacement in _REWORDINGS:
            error.help = pattern.sub(replacement, error.help)
        raise


@_help_for_python()
def run_flow(
    path: str | PathLike[str],
    params: Mapping[str, Any] | None = None,
    *,
    run_id: str | None = None,
    ledger: str | PathLike[str] | None = None,
    folder: str | PathLike[str] | None = None,
) -> Run:
    """Run a flow until it finishes or waits. Its steps work in `folder`, or the current one."""
    if not isinstance(params, Mapping | None):
        message = f"`params` is of type `{type(params).__name__}`"
        raise InputError(message, "give a dict of values by name")
    run_id = None if run_id is None else _name("run_id", run_id)
    program = _program("path", path)
    place = _folder(folder)
    operations.check_start(program, params or {}, run_id)  # before a ledger is made
    with _opened(ledger, create=True) as opened:
        snapshot = operations.start(opened, program, params or {}, folder=place, run_id=run_id)
    return _handed_back(snapshot)


@_help_for_python()
def resume_run(
    run_id: str,
    *,
    flow: str | PathLike[str] | None = None,
    repeat: Iterable[str] = (),
    from_step: str | None = None,
    ledger: str | PathLike[str] | None = None,
) -> Run:
    """Go on with a run. `flow` is its edited file, and `repeat` names steps that are to act again.

    `from_step` runs again, and so do all that follow it.
    """
    if isinstance(repeat, str) or not isinstance(repeat, Iterable):
        raise InputError("`repeat` is not a list", 'give steps\' paths or ids, as in ["deploy"]')
    run_id, names = _name("run_id", run_id), [_name("repeat", step) for step in repeat]
    start = None if from_step is None else _name("from_step", from_step)
    edited = None if flow is None else _program("flow", flow)
    with _opened(ledger, create=False) as opened:
        snapshot = routing.resume(opened, run_id, edited=edited, repeat=names, start=start)
        settle(opened, snapshot)
    return _handed_back(snapshot)


@_help_for_python()
def answer_question(
    question_id: str, value: Any, *, ledger: str | PathLike[str] | None = None
) -> Run:
    """Record an answer, which is taken as it is and not parsed. `resume_run` goes on."""
    question_id = _name("question_id", question_id)
    with _opened(ledger, create=False) as opened:
        return _published_run(operations.answer(opened, question_id, value, is_typed=False))


def _handed_back(snapshot: Snapshot) -> Run:
    """The driver held a signal back until the run was recorded. Now the caller gets it."""
    if snapshot.signal == signal.SIGINT:
        raise KeyboardInterrupt(f"run `{snapshot.state.run_id}` was interrupted")
    if snapshot.signal is not None:
        signal.raise_signal(snapshot.signal)
    return _published_run(snapshot)


def _program(argument: str, given: str | PathLike[str]) -> Program:
    path = _path(argument, given)
    compiled = compile_path(path)
    if has_errors(found := compiled.diagnostics):
        shown = diagnostics.render(found, compiled.sources).rstrip()
        first = next(one for one in found if one.severity == "error")
        message = f"{path} has {diagnostics.tally(found)}\n\n{shown}"
        raise InputError(message, f"`stepcheck explain {first.code}` says more")
    return program_of(compiled, Path(path))


def _opened(ledger: str | PathLike[str] | None, *, create: bool) -> closing[Ledger]:
    return closing(open_ledger(None if ledger is None else _path("ledger", ledger), create=create))


def _folder(given: str | PathLike[str] | None) -> Path:
    place = Path() if given is None else Path(_path("folder", given))
    if not os.path.isdir(place):  # noqa: PTH112  (Path's raises if it may not look)
        raise InputError(f"{place} is not a folder", "give `folder` one that exists")
    return place


def _path(argument: str, given: object) -> str:
    path = os.fsdecode(given) if isinstance(given, str | PathLike) else ""
    if not path or "\0" in path:
        raise InputError(f"`{argument}` is not a path", "give a `Path`, or a path as text")
    return path


def _name(argument: str, given: object) -> str:
    if not isinstance(given, str):
        raise InputError(
            f"`{argument}` holds a value of type `{type(given).__name__}`", "give text"
        )
    return storable(given)
