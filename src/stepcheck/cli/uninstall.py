"""`stepcheck uninstall`."""

import argparse

from stepcheck.cli import wiring
from stepcheck.installing.changes import apply, to_uninstall
from stepcheck.installing.survey import is_installed


def configure(parser: argparse.ArgumentParser) -> None:
    wiring.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    client = wiring.client_named(arguments.client)
    path = client.path(wiring.scope_of(arguments), wiring.root())
    changes = to_uninstall(client, path)
    if not arguments.dry_run:
        apply(changes)
    notes = [
        f"it is still in {other}; `{client.call('uninstall', scope)}` removes that"
        for scope, other in client.paths(wiring.root()).items()
        if other != path and is_installed(client, other)
    ]
    is_changed = any(change.action != "unchanged" for change in changes)
    to_do = [f"restart {client.title}"] if is_changed else []
    wiring.show(arguments, changes, unchanged="not installed in", notes=notes, to_do=to_do)
    return 0
