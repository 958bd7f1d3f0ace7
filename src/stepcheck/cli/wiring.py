"""What `install` and `uninstall` share: their arguments, and how they show a change."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.installing.changes import Change
from stepcheck.installing.clients import CLIENTS, Client, Scope
from stepcheck.reports.as_json import SCHEMA, dumps
from stepcheck.reports.masking import mask
from stepcheck.reports.safe import one_line, storable
from stepcheck.settings import project_root

CLIENT_HELP = f"one of: {', '.join(CLIENTS)}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=CLIENT_HELP)
    scopes = parser.add_mutually_exclusive_group()
    scopes.add_argument("--user", action="store_true", help="the user's settings, for all projects")
    scopes.add_argument("--local", action="store_true", help="Claude Code's settings.local.json")
    parser.add_argument("--dry-run", action="store_true", help="show the change and write nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def client_named(name: str) -> Client:
    if name not in CLIENTS:
        raise InputError(f"there is no client `{name}`", choose_from(name, list(CLIENTS)))
    return CLIENTS[name]


def scope_of(arguments: argparse.Namespace) -> Scope:
    return Scope.USER if arguments.user else Scope.LOCAL if arguments.local else Scope.PROJECT


def root() -> Path:
    return project_root(Path.cwd())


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
            "to_do": list(to_do),
        }
        write(sys.stdout, dumps(result), utf8=True)
        return
    lines = []
    for change in changes:
        if change.action != "unchanged":
            verb = f"would {change.action}" if arguments.dry_run else f"{change.action}d"
            lines += [f"{verb} {change.file.path}", *(_diff(change) if arguments.dry_run else ())]
    lines = lines or [f"{unchanged} {changes[0].file.path}"]
    lines += [*(f"note: {note}" for note in notes), *(f"to do: {step}" for step in to_do)]
    write(sys.stdout, "".join(f"{one_line(line.expandtabs(4))}\n" for line in lines))


def _as_data(change: Change) -> dict[str, str]:
    diff = "".join(f"{line}\n" for line in _diff(change))
    path = str(change.file.path)
    return {"path": storable(path), "action": change.action, "diff": storable(diff)}


def _diff(change: Change) -> list[str]:
    """The lines around ours may hold a key."""
    return [mask(line) for line in change.diff()]
