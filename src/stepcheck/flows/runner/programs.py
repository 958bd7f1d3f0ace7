"""Keeps a run's flow in the ledger, so that it can go on when the file has changed or gone."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepcheck._util.text import text_of
from stepcheck.errors import InputError
from stepcheck.flows.compiler.compiling import Compiled
from stepcheck.flows.diagnostics import Source
from stepcheck.flows.files import read_bounded
from stepcheck.flows.ir.base import Lit
from stepcheck.flows.ir.hashes import lock_of, uses_of
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.offers import Contracts
from stepcheck.flows.ir.text import loads
from stepcheck.flows.ir.wire import from_json, to_json
from stepcheck.flows.machine.program import Program
from stepcheck.flows.providers.dispatcher import can_perform
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import Attachment, Ledger, LedgerError

_FORMAT = 1


def program_of(compiled: Compiled, file: Path | None = None) -> Program:
    """Makes a program of a compilation without errors. `file` is where it was read from."""
    root = compiled.flow
    assert root is not None
    if missing := root.subflows.keys() - compiled.callees.keys():
        message = f"this IR calls flow `{min(missing)}`, but holds only its hash"
        raise InputError(message, "run the YAML that it was compiled from")
    # A link keeps its own name and place, since its callees are found from there.
    place = str(file.parent.resolve() / file.name) if file else ""
    return Program(root, compiled.callees, compiled.sources, place)


def encode(program: Program) -> bytes:
    stored = {"format": _FORMAT, "file": program.file, "sources": program.sources}
    stored["flows"] = [to_json(flow) for flow in program.flows]
    # Escaped to ASCII, since a file's name may hold bytes that are not UTF-8.
    return json.dumps(stored, separators=(",", ":")).encode()


def load(ledger: Ledger, stored: Attachment) -> Program:
    value = loads(fetch(ledger, stored.hash).decode())
    flows = list(map(from_json, value["flows"])) if value["format"] == _FORMAT else []
    sound = [flow for flow in flows if isinstance(flow, Flow)]
    if not sound or len(sound) < len(flows):
        raise LedgerError("a newer stepcheck stored this run's flow", "upgrade this one")
    callees = {flow.flow_id: flow for flow in sound[1:]}
    return Program(sound[0], callees, value["sources"], value["file"])


def changed_files(program: Program) -> Iterator[tuple[Path, str, str]]:
    """Each file that differs from the kept copy, with its text then and now.

    A file that is gone is no edit: the run does not need it.
    """
    if not (program.file and program.sources):
        return
    base = Path(next(iter(program.sources))).parent
    for name, kept in program.sources.items():
        try:
            path = Path(program.file).parent / os.path.relpath(name, base)
            if not path.is_file():
                continue
            with path.open("rb") as file:
                data = read_bounded(file)
        except (OSError, ValueError):
            continue
        if (text := Source(name, text_of(data)).text) != kept:
            yield path, kept, text


def check_providers(program: Program, contracts: Contracts, *, is_new_run: bool = False) -> None:
    """Nothing runs unless all that the flow uses is on offer, as it was when it was compiled."""
    for flow in program.flows:
        for name in sorted({use.provider or flow.provider.name for use in uses_of(flow)}):
            if not can_perform(name, is_new_run=is_new_run):
                message = f"flow `{flow.flow_id}` needs the provider `{name}`, which is not here"
                raise InputError(message, "install the package that has it beside stepcheck")
        if lock_of(flow, contracts)["digest"] != flow.lockfile_digest:
            message = f"the providers of flow `{flow.flow_id}` have changed since it was compiled"
            help = "install the earlier version, or compile it afresh with `resume --flow FILE`"
            raise InputError(f"{message} (capability_drift)", help)


def secret_names(program: Program) -> set[str]:
    return {secret["name"] for secret in _secrets(program)}


def _secrets(program: Program) -> Iterator[dict[str, Any]]:
    for flow in program.flows:
        for use in uses_of(flow):
            if isinstance(named := use.args.get("secrets"), Lit) and isinstance(named.lit, list):
                yield from (one for one in named.lit if isinstance(one, dict) and "name" in one)
