"""`stepcheck install`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from stepcheck.cli import wiring
from stepcheck.cli.terminal import is_terminal, write
from stepcheck.hooks.options import hook_options
from stepcheck.installing.changes import apply, to_install
from stepcheck.installing.clients import OPENCODE, Client, Scope
from stepcheck.installing.command import timeout_for
from stepcheck.installing.survey import has_plan_tools
from stepcheck.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    wiring.add_arguments(parser)
    parser.add_argument(
        "--plan-tools", action="store_true", help="also switch the client's plan tools on"
    )


def run(arguments: argparse.Namespace) -> int:
    client, scope = wiring.client_named(arguments.client), wiring.scope_of(arguments)
    path = client.path(scope, wiring.root())
    timeout = timeout_for(hook_options(Settings(Path.cwd())).deadline)
    changes = to_install(client, path, timeout, plan_tools=arguments.plan_tools)
    in_force = [path] if scope is Scope.USER else list(client.paths(wiring.root()).values())
    lacks_plan_tools = not arguments.plan_tools and not has_plan_tools(client, in_force)
    if lacks_plan_tools and _wants_plan_tools(client, arguments):
        changes, lacks_plan_tools = to_install(client, path, timeout, plan_tools=True), False
    if not arguments.dry_run:
        apply(changes)
    to_do = [
        f"restart {client.title}",
        *(() if scope is Scope.USER else client.to_do_in_project),
        *client.to_do,
        f"check the wiring with `stepcheck doctor {client.name}`",
    ]
    notes = list(_notes(client, scope, lacks_plan_tools))
    wiring.show(arguments, changes, unchanged="already installed in", notes=notes, to_do=to_do)
    return 0


def _wants_plan_tools(client: Client, arguments: argparse.Namespace) -> bool:
    if arguments.json or arguments.dry_run or not all(map(is_terminal, (sys.stdin, sys.stderr))):
        return False
    write(sys.stderr, f"{_without_plan_tools(client)}. Switch them on? [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _without_plan_tools(client: Client) -> str:
    return f"{client.title}'s plan tools are off for current models, so it has few ticks to check"


def _notes(client: Client, scope: Scope, lacks_plan_tools: bool) -> Iterator[str]:
    if scope is Scope.PROJECT:
        other = "--local or --user" if client.local_file else "--user"
        yield f"the hook names a path on this machine, so do not commit it; or use {other}"
    if lacks_plan_tools:
        yield f"{_without_plan_tools(client)}; --plan-tools switches them on"
    if client is OPENCODE:
        yield "plain `opencode run` exits before a send-back; the TUI and `opencode serve` obey it"
    if "archive-v0" in Path(sys.prefix).parts:
        yield "this stepcheck is in uv's cache, which may be cleaned; use `uv tool install`"
