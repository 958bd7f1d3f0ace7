"""A flow between lowering and sealing: its IR so far, and where each part was written."""

from collections.abc import Mapping

from msgspec import Struct

from stepcheck.flows.diagnostics import Diagnostic, Fault, Span
from stepcheck.flows.ir.envelope import Flow


class Draft(Struct, frozen=True):
    flow: Flow
    """Its hashes, lock digest and source map are stand-ins until it is sealed."""
    spans: Mapping[str, Span]
    """By JSON Pointer into the flow's JSON, down to single references. The root is always there."""
    callees: Mapping[str, Flow]
    """The sealed flows that it calls, by id. One that did not compile is absent."""
    broken: frozenset[str] = frozenset()
    """Pointers to stand-ins for parts that already have an error.

    A stand-in keeps what is known (a step's id, a binding's name), so that the rest can still be
    checked. Its value is of any type, and nothing more is reported at or below it.
    """
    keys: Mapping[str, Span] = {}
    """Where the names of bindings and inputs stand, by the pointers to their values."""

    def is_broken(self, pointer: str) -> bool:
        return any(above in self.broken for above in _outwards(pointer))

    def locate(self, fault: Fault) -> Diagnostic:
        span_of = self._key_of if fault.of_key else self.span_of
        return fault.placed(span_of(fault.pointer), self._key_of)

    def _key_of(self, pointer: str) -> Span:
        return self.keys.get(pointer) or self.span_of(pointer)

    def span_of(self, pointer: str) -> Span:
        return next(self.spans[above] for above in _outwards(pointer) if above in self.spans)


def _outwards(pointer: str) -> list[str]:
    parts = pointer.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
