"""A flow on its way through the compiler, and sealing, the phase that finishes it."""

from collections.abc import Mapping

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck.flows.diagnostics import Diagnostic, Fault, Span
from stepcheck.flows.ir.hashes import effect_hash, ir_hash, judge_hash, lock_of, rehashed
from stepcheck.flows.ir.model import Flow, FurtherProvider, SourceEntry, SourceSpan
from stepcheck.flows.ir.offers import Contracts
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.ir.wire import from_json, to_json


class Draft(Struct, frozen=True):
    """A flow between lowering and sealing: its IR so far, and where each part was written."""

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


_RECOMPILE = "compile the flow again from its YAML"


def seal(draft: Draft, contracts: Contracts) -> Flow | list[Fault]:
    """Fills in a flow's hashes, lock and source map.

    For a draft without errors. What comes out is what a reader of its JSON would get.
    """
    flow = draft.flow
    lock = lock_of(flow, contracts)
    main = flow.provider
    if main.name in contracts:
        main = replace(main, version=contracts[main.name].version)
    further = {
        name: FurtherProvider(version=entry["version"])
        for name, entry in lock["providers"].items()
        if name != main.name
    }
    filled = replace(
        flow,
        provider=main,
        providers=further or UNSET,
        lockfile_digest=lock["digest"],
        source_map=tuple(
            _source(pointer, draft.spans[pointer])
            for pointer, _ in steps_of(flow)
            if pointer in draft.spans
        ),
    )
    valid = from_json(to_json(filled))
    return rehashed(valid) if isinstance(valid, Flow) else valid


def stale_hashes(flow: Flow) -> list[Fault]:
    """Finds the stored hashes that no longer match their content.

    The flow's own hash is blamed only if no step explains why it differs.
    """
    faults = [
        _stale(f"{pointer}/{key}", f"the `{key}` of step `{step.step_id}`", actual)
        for pointer, step in steps_of(flow)
        for key, stored, actual in (
            ("effectHash", step.effect_hash, effect_hash(step)),
            ("judgeHash", step.judge_hash, judge_hash(step)),
        )
        if stored != actual
    ]
    if not faults and (actual := ir_hash(flow)) != flow.ir_hash:
        faults.append(_stale("/irHash", "the flow's `irHash`", actual))
    return faults


def stale_lock(flow: Flow, contracts: Contracts) -> list[Fault]:
    if lock_of(flow, contracts)["digest"] == flow.lockfile_digest:
        return []
    message = "the providers do not offer what this flow was compiled against"
    return [Fault("lock-mismatch", message, "/lockfileDigest", _RECOMPILE)]


def _stale(pointer: str, what: str, actual: str) -> Fault:
    message, note = f"{what} does not match its content", f"the content hashes to {actual}"
    return Fault("hash-mismatch", message, pointer, _RECOMPILE, notes=(note,))


def _source(pointer: str, span: Span) -> SourceEntry:
    place = SourceSpan(
        start_line=span.line, start_col=span.column, end_line=span.end_line, end_col=span.end_column
    )
    # A file's name may hold bytes that are not UTF-8.
    file = span.file.encode("utf-8", "backslashreplace").decode()
    return SourceEntry(ir_path=pointer, file=file, span=place)
