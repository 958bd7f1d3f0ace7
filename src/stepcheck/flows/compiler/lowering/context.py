"""What lowering gathers on its way through one file."""

from collections.abc import Callable
from typing import Literal

from stepcheck.flows.diagnostics import Diagnostic, Span
from stepcheck.flows.ir.base import NO_HASH, Expr, Lit
from stepcheck.flows.ir.model import Flow, FlowRef
from stepcheck.flows.ir.offers import Contracts

Callee = Callable[[str, Span], Flow | None]


class Context:
    """Collects diagnostics, spans and callees while one file is lowered.

    Throughout this package, `at` is the JSON Pointer that a result will have in the IR.
    """

    def __init__(self, callee: Callee, contracts: Contracts) -> None:
        self.contracts = contracts
        # As keys, because an alias or `on_fail` has the same nodes lowered twice.
        self.diagnostics: dict[Diagnostic, None] = {}
        self.spans: dict[str, Span] = {}
        self.keys: dict[str, Span] = {}
        self.broken: set[str] = set()
        self.callees: dict[str, Flow] = {}
        self.step_ids: set[str] = set()
        self.named: dict[str, str] = {}
        """How to refer to each param and `let` so far, by its name in lower case."""
        self.assigned: set[str] = set()
        """The shell variables that scripts have set so far."""
        self._callee = callee
        self._called: dict[tuple[str, Span], Flow | None] = {}

    def report(
        self,
        code: str,
        message: str,
        span: Span,
        help: str,
        *,
        severity: Literal["error", "warning"] = "error",
        related: tuple[tuple[Span, str], ...] = (),
    ) -> None:
        self.diagnostics[Diagnostic(code, message, span, help, severity, (), related)] = None

    def stand_in(self, at: str) -> Expr:
        self.broken.add(at)
        return Lit(None)

    def callee(self, path: str, span: Span) -> Flow | None:
        if (path, span) not in self._called:
            self._called[path, span] = self._callee(path, span)
        return self._called[path, span]

    def pin(self, flow: Flow | None, at: str) -> FlowRef:
        if flow is None:
            self.broken.add(at)
            return FlowRef(flow_id="_", ir_hash=NO_HASH)
        self.callees.setdefault(flow.flow_id, flow)
        return FlowRef(flow_id=flow.flow_id, ir_hash=flow.ir_hash)
