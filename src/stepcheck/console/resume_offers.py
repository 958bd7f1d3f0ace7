"""The ways in which a run can be resumed: with the flow that it kept, or with its edited file."""

import os
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from stepcheck.errors import InputError
from stepcheck.flows.compiler.compiling import has_errors
from stepcheck.flows.files import compile_path
from stepcheck.flows.machine.consent import Need
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.views import diagnostics, report
from stepcheck.flows.views.text import by_step, step_names
from stepcheck.ledger.chain import content_hash
from stepcheck.ledger.model import Ledger, LedgerError

_MOST_BOXES_A_STEP = 20


class Offer(NamedTuple):
    """What one Resume button would do."""

    version: str = ""
    """Of the edited flow. The kept one has none."""
    fates: Sequence[tuple[str, str, str]] = ()
    boxes: Sequence[tuple[str, str, Need]] = ()
    """For each repeat that needs consent: what `--repeat` is to name, a label, and the cause."""
    missing_secrets: Sequence[str] = ()
    fault: str = ""
    """Why the edited flow cannot be used."""


def offer(ledger: Ledger, run_id: str, edited: Program | None, needs: Sequence[Need]) -> Offer:
    """Previews a resume. `needs` are those that a real one found, and outrank the preview's."""
    found = operations.preview(ledger, run_id, edited=edited)
    plan = found.plan
    return Offer(
        version_of(edited) if edited else "",
        list(report.fates(plan, found.program)) if plan and edited else (),
        list(_boxes(needs or (plan.needs if plan else ()))),
    )


def offer_of_file(ledger: Ledger, run_id: str, file: str, needs: Sequence[Need]) -> Offer:
    try:
        edited = compiled(file)
        return offer(ledger, run_id, edited, needs)._replace(missing_secrets=unset_secrets(edited))
    except LedgerError:
        raise
    except InputError as error:
        return Offer(fault=f"{error.message}\n{error.help}")


def compiled(file: str) -> Program:
    found = compile_path(file)
    if has_errors(found.diagnostics):
        errors = [one for one in found.diagnostics if one.severity == "error"]
        raise InputError(diagnostics.render(errors, found.sources).rstrip(), "")
    return programs.program_of(found, Path(file))


def version_of(program: Program) -> str:
    return content_hash(programs.encode(program))


def edits(kept: Program) -> str:
    """A diff from the kept flow to its files as they are now. Empty if they are the same."""
    return "\n".join(
        line
        for path, then, now in programs.changed_files(kept)
        for line in unified_diff(
            _lines(then), _lines(now), "the run's copy", path.name, n=2, lineterm=""
        )
    )


def unset_secrets(program: Program) -> list[str]:
    """Those that a resume from here would lack, since it gets the console's environment."""
    return sorted(name for name in programs.secret_names(program) if not os.environ.get(name))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _boxes(needs: Sequence[Need]) -> Iterator[tuple[str, str, Need]]:
    """Many rounds share one box."""
    by_path = {need.path: need for need in needs}
    for name, paths in by_step(by_path).items():
        if len(paths) <= _MOST_BOXES_A_STEP:
            yield from ((path, path, by_path[path]) for path in paths)
        else:
            yield name.rpartition("/")[2], step_names(paths), by_path[paths[0]]
