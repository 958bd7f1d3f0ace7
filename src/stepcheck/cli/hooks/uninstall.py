"""`stepcheck uninstall`."""

import argparse
from pathlib import Path

from stepcheck.cli.hooks.install_options import add_arguments, client_named, scope_of
from stepcheck.cli.hooks.install_output import show
from stepcheck.hooks.install.changes import apply, to_uninstall
from stepcheck.hooks.install.survey import is_installed
from stepcheck.settings import project_root


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    client, root = client_named(arguments.client), project_root(Path.cwd())
    path = client.path(scope_of(arguments), root)
    changes = to_uninstall(client, path)
    if not arguments.dry_run:
        apply(changes)
    notes = [
        f"it is still in {other}; `{client.call('uninstall', scope)}` removes that"
        for scope, other in client.paths(root).items()
        if other != path and is_installed(client, other)
    ]
    is_changed = any(change.action != "unchanged" for change in changes)
    to_do = [f"restart {client.title}"] if is_changed else []
    show(arguments, changes, unchanged="not installed in", notes=notes, to_do=to_do)
    return 0
