"""The seven kinds of step, and the retries and handlers that any of them may carry."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field

from stepcheck.flows.ir.assertions import Assertion, Assertions
from stepcheck.flows.ir.expr import Expr, ExprMap
from stepcheck.flows.ir.names import (
    NON_EMPTY,
    UNIQUE,
    ActionName,
    Count,
    Feature,
    FlowId,
    Hash,
    Name,
    Node,
    Prompt,
    ProviderName,
    Schema,
    StepId,
)

# The order of the values in these two is the order in which they are hashed.
ExecutionMode = Literal["nativeSemantic", "webSemantic", "coordinateFallback"]
ErrorClass = Literal[
    "capability_drift",
    "bind_arguments_invalid",
    "action_failed_retryable",
    "action_failed_final",
    "action_timed_out",
    "action_cancelled",
    "target_stale",
    "transport_lost",
    "session_degraded",
]
Hook = Literal["onFail", "onUnknown", "onError", "onResumeDrift"]
Verb = Literal["tap", "set_value", "clear", "wait_for", "find", "observe", "screenshot", "invoke"]
_Wait = Annotated[int, Meta(ge=0)] | Annotated[float, Meta(ge=0)]
_ErrorClasses = Annotated[tuple[ErrorClass, ...], NON_EMPTY, UNIQUE]
_Decision = Annotated[str, Meta(min_length=1, max_length=256)]


class FlowRef(Node, frozen=True, kw_only=True):
    flow_id: FlowId
    ir_hash: Hash


class Backoff(Node, frozen=True, kw_only=True):
    initial: _Wait
    factor: Annotated[int, Meta(ge=1)] | Annotated[float, Meta(ge=1)]
    max: _Wait


class Retry(Node, frozen=True, kw_only=True):
    max_attempts: Count
    retry_on: _ErrorClasses
    backoff_ms: _Wait | Backoff


class _Kinded(Node, frozen=True, kw_only=True, tag_field="kind"):
    pass


class TryAgain(_Kinded, frozen=True, kw_only=True, tag="retry"):
    policy: Retry


class Continue(_Kinded, frozen=True, kw_only=True, tag="continue"):
    pass


class Abort(_Kinded, frozen=True, kw_only=True, tag="abort"):
    pass


class Escalate(_Kinded, frozen=True, kw_only=True, tag="escalate"):
    human: HumanStep


class Repair(_Kinded, frozen=True, kw_only=True, tag="repair"):
    flow_ref: FlowRef


class Handler(Node, frozen=True, kw_only=True):
    hook: Hook
    action: TryAgain | Continue | Abort | Escalate | Repair
    max_triggers: Count
    error_classes: _ErrorClasses | UnsetType = UNSET


Handlers = Annotated[tuple[Handler, ...], NON_EMPTY]


class StepBase(_Kinded, frozen=True, kw_only=True):
    step_id: StepId
    effect_hash: Hash
    judge_hash: Hash
    checkpoint: bool
    preflight: Assertions | UnsetType = UNSET
    retry: Retry | UnsetType = UNSET
    timeout_ms: Count | UnsetType = UNSET
    handlers: Handlers | UnsetType = UNSET


class Attempt(Node, frozen=True, kw_only=True):
    provider: ProviderName | UnsetType = UNSET
    channel: Literal["dom", "uiTree", "coordinate", "api"]
    action_name: ActionName
    args: ExprMap
    accept_execution_modes: Annotated[tuple[ExecutionMode, ...], NON_EMPTY, UNIQUE]
    protection: Literal["standard"]
    requires_feature: Feature | UnsetType = UNSET


class Binding(Node, frozen=True, kw_only=True):
    """The act-chain: every way in which the step may act, in order."""

    attempts: Annotated[tuple[Attempt, ...], NON_EMPTY]


class ActionStep(StepBase, frozen=True, kw_only=True, tag="action"):
    effect: Literal["mutating", "readonly"]
    idempotent: bool
    binding: Binding
    assertions: tuple[Assertion, ...]
    outputs: ExprMap | UnsetType = UNSET
    output_schema: Schema | UnsetType = UNSET
    verb: Verb | UnsetType = UNSET
    done_if: Assertions | UnsetType = UNSET


class FromStep(Node, frozen=True, kw_only=True):
    from_step: StepId
    which: Literal["before", "after"]


class AssertStep(StepBase, frozen=True, kw_only=True, tag="assert"):
    observe: Literal["fresh"] | FromStep
    assertions: Assertions


class CallStep(StepBase, frozen=True, kw_only=True, tag="call"):
    flow_ref: FlowRef
    inputs: ExprMap


class HumanStep(StepBase, frozen=True, kw_only=True, tag="human"):
    mode: Literal["confirm", "judge", "provideInput", "repairWorld"]
    prompt: Prompt
    presents: tuple[Expr, ...]
    decisions: Annotated[tuple[_Decision, ...], NON_EMPTY] | UnsetType = UNSET
    output_schema: Schema | UnsetType = UNSET
    timeout_ms: Count
    on_timeout: Literal["unknown"]


class IfStep(StepBase, frozen=True, kw_only=True, tag="if"):
    cond: Expr
    then: Steps
    otherwise: Steps | UnsetType = field(default=UNSET, name="else")


class ForeachStep(StepBase, frozen=True, kw_only=True, tag="foreach"):
    items: Expr
    item_name: Name = field(name="as")
    body: Steps
    parallel: Annotated[int, Meta(ge=2)] | UnsetType = UNSET


class LetStep(StepBase, frozen=True, kw_only=True, tag="let"):
    bindings: Annotated[ExprMap, NON_EMPTY]


Step = ActionStep | AssertStep | CallStep | HumanStep | IfStep | ForeachStep | LetStep
Steps = Annotated[tuple[Step, ...], NON_EMPTY]
