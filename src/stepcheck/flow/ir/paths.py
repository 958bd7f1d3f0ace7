"""Run paths: where in a run something happened."""

from typing import Annotated, Literal, assert_never

from msgspec import UNSET, Meta, UnsetType

from stepcheck.flow.ir.names import AssertId, Count, FlowId, Hash, Node, StepId
from stepcheck.flow.ir.steps import Hook


class _Frame(Node, frozen=True, kw_only=True, tag_field="kind"):
    pass


class FlowFrame(_Frame, frozen=True, kw_only=True, tag="flow"):
    flow_id: FlowId
    ir_hash: Hash


class StepFrame(_Frame, frozen=True, kw_only=True, tag="step"):
    step_id: StepId


class CallFrame(_Frame, frozen=True, kw_only=True, tag="call"):
    """It stands in place of a call step's own frame. A repair is called by no step."""

    step_id: StepId | UnsetType = UNSET
    callee_flow_id: FlowId
    callee_ir_hash: Hash


class IterationFrame(_Frame, frozen=True, kw_only=True, tag="iteration"):
    index: Annotated[int, Meta(ge=0)]
    key: str | UnsetType = UNSET
    """Reserved."""


class HookFrame(_Frame, frozen=True, kw_only=True, tag="hook"):
    hook: Hook
    trigger: Count


class AttemptFrame(_Frame, frozen=True, kw_only=True, tag="attempt"):
    n: Count


class PhaseFrame(_Frame, frozen=True, kw_only=True, tag="phase"):
    phase: Literal["preflight", "act", "observe", "assert"]


class AssertionFrame(_Frame, frozen=True, kw_only=True, tag="assertion"):
    assert_id: AssertId


_WithinStep = AttemptFrame | PhaseFrame | AssertionFrame
Frame = FlowFrame | StepFrame | CallFrame | IterationFrame | HookFrame | _WithinStep
RunPath = tuple[Frame, ...]


def path_text(path: RunPath) -> str:
    return "".join(map(_text, path))


def instance_key(path: RunPath) -> str:
    """Names a step's instance by nothing that an edit of the flow would change."""
    end = len(path)
    while end and isinstance(path[end - 1], _WithinStep):
        end -= 1
    frames = (frame for frame in path[:end] if not isinstance(frame, FlowFrame))
    return "".join(_caller(f) if isinstance(f, CallFrame) else _text(f) for f in frames)


def _text(frame: Frame) -> str:
    match frame:
        case FlowFrame():
            return _pinned(frame.flow_id, frame.ir_hash)
        case StepFrame():
            return f"/{frame.step_id}"
        case CallFrame():
            return f"{_caller(frame)}/call→{_pinned(frame.callee_flow_id, frame.callee_ir_hash)}"
        case IterationFrame():
            return f"[{frame.index}]"
        case HookFrame():
            return f"/hook:{frame.hook}:{frame.trigger}"
        case AttemptFrame():
            return f"#{frame.n}"
        case PhaseFrame():
            return f":{frame.phase}"
        case AssertionFrame():
            return f"!{frame.assert_id}"
        case _:
            assert_never(frame)


def _caller(frame: CallFrame) -> str:
    return "" if frame.step_id is UNSET else f"/{frame.step_id}"


def _pinned(flow_id: str, ir_hash: str) -> str:
    return f"{flow_id}@{ir_hash.removeprefix('sha256:')[:8]}"
