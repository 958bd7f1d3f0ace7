"""Shows what `install` or `uninstall` has changed, or would change."""

import argparse
import sys
from collections.abc import Sequence

from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.masking import mask
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli.hooks.install_options import scope_of
from stepcheck.cli.terminal import write
from stepcheck.hooks.install.changes import Change


def show(
    arguments: argparse.Namespace,
    changes: Sequence[Change],
    *,
    unchanged: str,
    notes: Sequence[str] = (),
    to_do: Sequence[str] = (),
) -> None:
    if arguments.json:
        result = {
            "schema": SCHEMA,
            "client": arguments.client,
            "scope": scope_of(arguments).value,
            "dry_run": arguments.dry_run,
            "files": [_as_data(change) for change in changes],
            "notes": list(map(storable, notes)),
            "to_do": list(map(storable, to_do)),
        }
        write(sys.stdout, dumps(result), utf8=True)
        return
    lines = []
    for change in changes:
        if change.action != "unchanged":
            verb = f"would {change.action}" if arguments.dry_run else f"{change.action}d"
            lines += [f"{verb} {_place(change)}", *(_diff(change) if arguments.dry_run else ())]
    lines = lines or [f"{unchanged} {changes[0].file.path}"]
    lines += [*(f"note: {note}" for note in notes), *(f"to do: {step}" for step in to_do)]
    write(sys.stdout, "".join(f"{one_line(line.expandtabs(4))}\n" for line in lines))


def _place(change: Change) -> str:
    path, target = change.file.path, change.file.target
    return str(path) if path == target else f"{path} (which is {target})"


def _as_data(change: Change) -> dict[str, str]:
    diff = "".join(f"{line}\n" for line in _diff(change))
    path = str(change.file.path)
    return {"path": storable(path), "action": change.action, "diff": storable(diff)}


def _diff(change: Change) -> list[str]:
    """The lines around ours may hold a key."""
    return [mask(line) for line in change.diff()]
