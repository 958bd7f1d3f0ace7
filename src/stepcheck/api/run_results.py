"""A run as a program gets it. Each field is the field of that name in `stepcheck run --json`."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import msgspec

from stepcheck.api.results import as_dict
from stepcheck.audit.reports.as_json import SCHEMA
from stepcheck.flows.runner import summary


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


def published_run(snapshot: summary.Snapshot) -> Run:
    found = summary.as_data(snapshot)
    return msgspec.convert(msgspec.to_builtins(found | {"id": found["run"]}), Run)
