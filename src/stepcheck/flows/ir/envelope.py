"""A whole flow."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, UnsetType, field

from stepcheck.flows.ir.expr import Expr
from stepcheck.flows.ir.names import (
    NON_EMPTY,
    UNIQUE,
    Count,
    Feature,
    FlowId,
    Hash,
    Name,
    Node,
    Pointer,
    ProviderName,
    Schema,
    Text,
)
from stepcheck.flows.ir.steps import FlowRef, Handlers, Steps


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
