"""Drives the phases over a flow and those that it calls: parse, lower, check, bind, seal."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum, auto
from functools import partial

from msgspec import Struct, structs

from stepcheck.errors import cause_of
from stepcheck.flows.compiler.checks import bind, check
from stepcheck.flows.compiler.document.hints import with_lookalike
from stepcheck.flows.compiler.document.parser import parse
from stepcheck.flows.compiler.draft import Draft, seal, stale_hashes, stale_lock
from stepcheck.flows.compiler.lowering import lower
from stepcheck.flows.diagnostics import Diagnostic, Fault, Span
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.offers import Contracts
from stepcheck.flows.ir.text import IrText, is_ir
from stepcheck.flows.ir.wire import from_json

DEEPEST_CALLS = 8
"""Flows in one chain of calls, the first included."""


class Rigour(IntEnum):
    """How much of a flow is checked."""

    SHAPE = auto()
    """Keys and types alone. YAML gives no flow, as it is not sealed."""
    HASHABLE = auto()
    """What it takes to hash a flow: the shape of IR, and everything for YAML."""
    FULL = auto()


class Compiled(Struct, frozen=True):
    """What compiling one file gives."""

    flow: Flow | None
    """None if there is an error, here or in a callee."""
    callees: Mapping[str, Flow]
    """By id, at any depth. An IR file only pins its callees, so it has none."""
    diagnostics: tuple[Diagnostic, ...]
    sources: Mapping[str, str]
    """The text of each file that was read, by the name that spans give it."""


class _Unit(Struct, frozen=True):
    """One file, compiled."""

    flow: Flow | None
    height: int = 1
    """Flows in its longest chain of calls."""


def compile_flow(
    path: str,
    read: Callable[[str], bytes],
    contracts: Contracts,
    *,
    rigour: Rigour = Rigour.FULL,
    identify: Callable[[str], str] = posixpath.normpath,
) -> Compiled:
    """Compiles a YAML flow with all that it calls, or loads and checks an IR file.

    Paths have forward slashes. `read` raises `OSError`, which for `path` itself is left to the
    caller. `identify` gives the same answer for all the names of one file.
    """
    data = read(path)
    if is_ir(data):
        file = IrText(path, data)
        flow, diagnostics = _load(file, contracts, rigour)
        return _result(flow, {}, diagnostics, {path: file.text})
    build = _Build(read, identify, contracts, rigour)
    flow = build.unit(path, data).flow
    return _result(flow, build.callees(flow), build.diagnostics, build.sources)


def has_errors(found: Iterable[Diagnostic | Fault]) -> bool:
    return any(one.severity == "error" for one in found)


def _result(
    flow: Flow | None, callees: dict[str, Flow], found: list[Diagnostic], sources: dict[str, str]
) -> Compiled:
    order = {file: index for index, file in enumerate(sources)}
    # An anchor's content is compiled once for each alias, with the same faults each time.
    ordered = sorted(dict.fromkeys(found), key=lambda one: (order[one.span.file], one.span))
    lines = {file: sources[file].split("\n") for file in {one.span.file for one in ordered}}
    noted = tuple(with_lookalike(one, lines[one.span.file]) for one in ordered)
    return Compiled(None if has_errors(found) else flow, callees, noted, sources)


def _load(
    file: IrText, contracts: Contracts, rigour: Rigour
) -> tuple[Flow | None, list[Diagnostic]]:
    value = file.parse()
    if isinstance(value, Diagnostic):
        return None, [value]
    flow = from_json(value)
    if not isinstance(flow, Flow):
        return None, file.locate(flow)
    if rigour < Rigour.FULL:
        return flow, []
    draft = Draft(flow, spans={}, callees={})
    unbound = bind(draft, contracts)
    stale = stale_hashes(flow) or ([] if has_errors(unbound) else stale_lock(flow, contracts))
    return flow, file.locate([*stale, *check(draft, contracts), *unbound])


class _Build:
    def __init__(
        self,
        read: Callable[[str], bytes],
        identify: Callable[[str], str],
        contracts: Contracts,
        rigour: Rigour,
    ) -> None:
        self._read, self._identify = read, identify
        self._contracts, self._rigour = contracts, rigour
        self.diagnostics: list[Diagnostic] = []
        self.sources: dict[str, str] = {}
        self._units: dict[str, _Unit] = {}
        self._open: dict[str, str] = {}
        """The chain of files being compiled: each one's identity, and its name."""
        self._ids: dict[str, tuple[Flow, Span]] = {}

    def callees(self, root: Flow | None) -> dict[str, Flow]:
        return {name: flow for name, (flow, _) in self._ids.items() if flow is not root}

    def unit(self, path: str, data: bytes) -> _Unit:
        parsed = parse(path, data)
        self.sources[path] = parsed.text
        self.diagnostics += parsed.diagnostics
        if parsed.root is None:
            return _Unit(None)
        called: list[_Unit] = []
        self._open[self._identify(path)] = path
        draft, found = lower(parsed, partial(self._callee, path, called), self._contracts)
        self._open.popitem()
        # A callee is always sealed, since its caller's shape holds its hash.
        if draft and (self._open or self._rigour > Rigour.SHAPE):
            # A retried call repeats what its callee calls too.
            deep = structs.replace(draft, callees={**self.callees(None), **draft.callees})
            faults = [*check(deep, self._contracts), *bind(draft, self._contracts)]
            found = [*found, *map(draft.locate, faults)]
            is_sound = not has_errors([*parsed.diagnostics, *found])
        else:
            is_sound = False
        self.diagnostics += found
        is_whole = is_sound and all(unit.flow for unit in called)
        height = 1 + max((unit.height for unit in called), default=0)
        return _Unit(self._sealed(draft) if draft and is_whole else None, height)

    def _sealed(self, draft: Draft) -> Flow | None:
        flow = seal(draft, self._contracts)
        if not isinstance(flow, Flow):
            self.diagnostics += map(draft.locate, flow)
            return None
        here = draft.span_of("/flowId")
        first, there = self._ids.setdefault(flow.flow_id, (flow, here))
        if first.ir_hash == flow.ir_hash:
            return flow
        message = f"two different flows are named `{flow.flow_id}`"
        advice, other = "give one of them another name in `flow`", (there, "the other one")
        self.diagnostics.append(
            Diagnostic("flow-id-clash", message, here, advice, related=(other,))
        )
        return None

    def _callee(self, caller: str, called: list[_Unit], written: str, at: Span) -> Flow | None:
        # Windows users write backslashes.
        path = posixpath.join(posixpath.dirname(caller), written.replace("\\", "/"))
        found = self._find(posixpath.normpath(path), at)
        if isinstance(found, Diagnostic):
            self.diagnostics.append(found)
            found = _Unit(None)
        called.append(found)
        return found.flow

    def _find(self, path: str, at: Span) -> _Unit | Diagnostic:
        if "\0" in path:
            return _missing(path, "no file can have that name", at)
        identity = self._identify(path)
        if identity in self._open:
            chain = [*list(self._open.values())[list(self._open).index(identity) :], path]
            advice = "remove this call: a flow cannot repeat by calling itself, but `foreach` can"
            message = f"`{path}` calls itself"
            return Diagnostic("call-cycle", message, at, advice, notes=(_chain(chain),))
        unit = self._units.get(identity)
        if len(self._open) + (unit.height if unit and unit.flow else 1) > DEEPEST_CALLS:
            message = f"calls are nested more than {DEEPEST_CALLS} flows deep"
            advice, note = "move a callee's steps into its caller", [*self._open.values(), path]
            return Diagnostic("call-too-deep", message, at, advice, notes=(_chain(note),))
        if unit is None:
            try:
                data = self._read(path)
            except OSError as error:
                return _missing(path, cause_of(error), at)
            if is_ir(data):
                message = f"`{path}` is compiled IR, which cannot be called"
                return Diagnostic("missing-callee", message, at, "call its YAML source")
            unit = self._units[identity] = self.unit(path, data)
        return unit


def _missing(path: str, cause: str, at: Span) -> Diagnostic:
    advice = "give the path of a flow, starting from the folder of the file that calls it"
    return Diagnostic("missing-callee", f"cannot read `{path}`: {cause}", at, advice)


def _chain(paths: list[str]) -> str:
    return f"the chain of calls is {' -> '.join(paths)}"
