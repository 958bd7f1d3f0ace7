"""The IR's objects: assertions, handlers, the seven kinds of step, and a whole flow."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from stepcheck.flows.ir.base import (
    NON_EMPTY,
    UNIQUE,
    ActionName,
    AssertId,
    Count,
    Expr,
    ExprMap,
    Feature,
    FlowId,
    Hash,
    Name,
    Node,
    Pointer,
    Prompt,
    ProviderName,
    Schema,
    StepId,
    Text,
)

VerifyChannel = Literal["dom", "uiTree", "vision", "api"]
_Long = Annotated[str, Meta(min_length=1, max_length=65_536)]
_Identifier = Annotated[str, Meta(min_length=1, max_length=4_096)]
_Length = Annotated[int, Meta(ge=0)] | Annotated[float, Meta(ge=0)]


class TextMatch(Node, frozen=True, kw_only=True):
    value: _Long
    mode: Literal["exact", "contains"]
    case_sensitive: bool


class SelectorContext(Node, frozen=True, kw_only=True):
    context_kind: Literal["native", "web"]
    context_id: _Identifier | UnsetType = UNSET


class Selector(Node, frozen=True, kw_only=True):
    role: Annotated[str, Meta(min_length=1, max_length=256)] | UnsetType = UNSET
    identifier: _Identifier | UnsetType = UNSET
    name: _Long | UnsetType = UNSET
    css: _Long | UnsetType = UNSET
    value: Annotated[str, Meta(max_length=65_536)] | UnsetType = UNSET
    text: TextMatch | UnsetType = UNSET
    context: SelectorContext | UnsetType = UNSET


class Region(Node, frozen=True, kw_only=True):
    x: int | float
    y: int | float
    width: _Length
    height: _Length


class _Predicate(Node, frozen=True, kw_only=True, tag_field="type"):
    pass


class ExprPredicate(_Predicate, frozen=True, kw_only=True, tag="expr"):
    expr: Expr


class ElementState(_Predicate, frozen=True, kw_only=True, tag="elementState"):
    selector: Selector
    state: Literal["present", "visible", "enabled", "absent"]


class ElementText(_Predicate, frozen=True, kw_only=True, tag="elementText"):
    selector: Selector
    match: TextMatch


class Visual(_Predicate, frozen=True, kw_only=True, tag="visual"):
    prompt: Prompt
    region: Region | UnsetType = UNSET


class Probe(_Predicate, frozen=True, kw_only=True, tag="probe"):
    """A read-only action whose `output.holds` decides."""

    provider: ProviderName | UnsetType = UNSET
    action_name: ActionName
    args: ExprMap


Predicate = ExprPredicate | ElementState | ElementText | Visual | Probe


class Poll(Node, frozen=True, kw_only=True):
    timeout_ms: Count
    interval_ms: Count


class Assertion(Node, frozen=True, kw_only=True):
    assert_id: AssertId
    predicate: Predicate
    verify_via: Annotated[tuple[VerifyChannel, ...], UNIQUE]
    on_missing_input: Literal["unknown"]
    vision_prompt: Prompt | UnsetType = UNSET
    poll: Poll | UnsetType = UNSET


Assertions = Annotated[tuple[Assertion, ...], Meta(min_length=1)]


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
    after: Name | UnsetType = UNSET

    @property
    def is_in_order(self) -> bool:
        """Each round begins when the one before it has ended."""
        return not (self.parallel or self.after)


class LetStep(StepBase, frozen=True, kw_only=True, tag="let"):
    bindings: Annotated[ExprMap, NON_EMPTY]


Step = ActionStep | AssertStep | CallStep | HumanStep | IfStep | ForeachStep | LetStep
Steps = Annotated[tuple[Step, ...], NON_EMPTY]


class MainProvider(Node, frozen=True, kw_only=True):
    name: ProviderName
    version: Text


class FurtherProvider(Node, frozen=True, kw_only=True):
    version: Text


class Param(Node, frozen=True, kw_only=True):
    name: Name
    schema: Schema
    required: bool
    default: Any = UNSET


class Output(Node, frozen=True, kw_only=True):
    name: Name
    schema: Schema
    source: Expr = field(name="from")


class SourceSpan(Node, frozen=True, kw_only=True):
    start_line: Count
    start_col: Count
    end_line: Count
    end_col: Count


class Origin(Node, frozen=True, kw_only=True):
    macro: Name
    file: Text
    span: SourceSpan


class SourceEntry(Node, frozen=True, kw_only=True):
    ir_path: Pointer
    file: Text
    span: SourceSpan
    origin: Annotated[tuple[Origin, ...], NON_EMPTY] | UnsetType = UNSET


class Flow(Node, frozen=True, kw_only=True):
    ir_version: Literal[1]
    flow_id: FlowId
    ir_hash: Hash
    lockfile_digest: Hash
    provider: MainProvider
    providers: dict[ProviderName, FurtherProvider] | UnsetType = UNSET
    required_features: Annotated[tuple[Feature, ...], UNIQUE]
    params: tuple[Param, ...]
    outputs: tuple[Output, ...]
    body: Steps
    handlers: Handlers | UnsetType = UNSET
    verdict_policy: Literal["standard", "strict"]
    subflows: dict[FlowId, FlowRef]
    source_map: tuple[SourceEntry, ...]
