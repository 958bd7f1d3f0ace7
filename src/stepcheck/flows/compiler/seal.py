"""The last phase: fills in what follows from the rest of a flow, and finds later tampering."""

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.compiler.draft import Draft
from stepcheck.flows.diagnostics import Fault, Span
from stepcheck.flows.ir.envelope import Flow, FurtherProvider, SourceEntry, SourceSpan
from stepcheck.flows.ir.hashes import effect_hash, ir_hash, judge_hash, rehashed
from stepcheck.flows.ir.lock import lock_of
from stepcheck.flows.ir.offers import Contracts
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.ir.wire import from_json, to_json

_RECOMPILE = "compile the flow again from its YAML"


def seal(draft: Draft, contracts: Contracts) -> Flow | list[Fault]:
    """For a draft without errors. What comes out is what a reader of its JSON would get."""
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
    """The flow's own hash is blamed only if no step explains why it differs."""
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
