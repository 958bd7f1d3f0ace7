"""`stepcheck install`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepcheck.cli.hooks.install_options import add_arguments, client_named, scope_of
from stepcheck.cli.hooks.install_output import show
from stepcheck.cli.terminal import is_terminal, write
from stepcheck.hooks.install.changes import Change, apply, to_install
from stepcheck.hooks.install.clients import OPENCODE, Client, Scope
from stepcheck.hooks.install.command import timeout_for
from stepcheck.hooks.install.links import refuse_cloned_link
from stepcheck.hooks.install.survey import has_plan_tools
from stepcheck.hooks.install.unread import never_read, unread_from
from stepcheck.hooks.options import hook_options
from stepcheck.settings import Settings, project_root


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)
    parser.add_argument(
        "--plan-tools", action="store_true", help="also switch the client's plan tools on"
    )


def run(arguments: argparse.Namespace) -> int:
    client, scope = client_named(arguments.client), scope_of(arguments)
    root = project_root(Path.cwd())
    path, paths = client.path(scope, root), client.paths(root)
    timeout = timeout_for(hook_options(Settings(Path.cwd())).deadline)
    changes = to_install(client, path, timeout, plan_tools=arguments.plan_tools)
    in_force = [path] if scope is Scope.USER else list(paths.values())
    lacks_plan_tools = not arguments.plan_tools and not has_plan_tools(client, in_force)
    if lacks_plan_tools and _wants_plan_tools(client, arguments):
        changes, lacks_plan_tools = to_install(client, path, timeout, plan_tools=True), False
    if path != paths[Scope.USER]:
        for change in changes:
            refuse_cloned_link(change.file, root)
    if not arguments.dry_run:
        apply(changes)
    notes = list(_notes(client, scope, root, lacks_plan_tools))
    to_do = list(_to_do(client, scope, root, changes))
    show(arguments, changes, unchanged="already installed in", notes=notes, to_do=to_do)
    return 0


def _wants_plan_tools(client: Client, arguments: argparse.Namespace) -> bool:
    if arguments.json or arguments.dry_run or not all(map(is_terminal, (sys.stdin, sys.stderr))):
        return False
    write(sys.stderr, f"{_without_plan_tools(client)}. Switch them on? [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _without_plan_tools(client: Client) -> str:
    return f"{client.title}'s plan tools are off for current models, so it has few ticks to check"


def _notes(client: Client, scope: Scope, root: Path, lacks_plan_tools: bool) -> Iterator[str]:
    if scope is Scope.PROJECT:
        other = client.own_scope_flags
        yield f"the hook names a path on this machine, so do not commit it; or use {other}"
    if missed := unread_from(Path.cwd(), client, scope, root):
        yield f"{missed.message}; {missed.help}"
    if lacks_plan_tools:
        yield f"{_without_plan_tools(client)}; --plan-tools switches them on"
    if client is OPENCODE:
        yield "plain `opencode run` exits before a send-back; its other modes obey it"
    if "archive-v0" in Path(sys.prefix).parts:
        yield "this stepcheck is in uv's cache, which may be cleaned; use `uv tool install`"


def _to_do(client: Client, scope: Scope, root: Path, changes: Sequence[Change]) -> Iterator[str]:
    for fault in never_read(client, scope, changes[0].result, root):
        yield f"{fault.message}: {fault.help}"
    if any(change.action != "unchanged" for change in changes):
        yield f"restart {client.title}"
        yield from () if scope is Scope.USER else client.to_do_in_project
        yield from client.to_do
    yield f"check that it works with `stepcheck doctor {client.name}`"
