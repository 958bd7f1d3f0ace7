"""`stepcheck install`, `uninstall` and `doctor`, and the help of `hook`.

A client's call of `hook` goes straight to `hooks.main`, for speed.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from textwrap import indent

from stepcheck._terminal.diagnostics import Painter, problem
from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.masking import mask
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli.terminal import is_terminal, wants_colour, write
from stepcheck.errors import InputError, choose_from
from stepcheck.hooks.install.changes import Change, apply, to_install, to_uninstall
from stepcheck.hooks.install.clients import CLIENTS, OPENCODE, ClientConfig, Scope
from stepcheck.hooks.install.command import timeout_for
from stepcheck.hooks.install.diagnosis import Diagnosis, diagnose
from stepcheck.hooks.install.files import refuse_cloned_link
from stepcheck.hooks.install.obstacles import has_plan_tools, is_installed, never_read, unread_from
from stepcheck.hooks.options import HookMode, hook_options
from stepcheck.settings import Settings, project_root

_CLIENT_HELP = f"one of: {', '.join(CLIENTS)}"
_STYLES = {"working": "good", "broken": "error", "not-installed": "faint"}


def configure_install(parser: argparse.ArgumentParser) -> None:
    _add_client_arguments(parser)
    parser.add_argument(
        "--plan-tools", action="store_true", help="also switch the client's plan tools on"
    )


def run_install(arguments: argparse.Namespace) -> int:
    client, scope = _client_named(arguments.client), _scope_of(arguments)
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
    _show_changes(arguments, changes, unchanged="already installed in", notes=notes, to_do=to_do)
    return 0


def _wants_plan_tools(client: ClientConfig, arguments: argparse.Namespace) -> bool:
    if arguments.json or arguments.dry_run or not all(map(is_terminal, (sys.stdin, sys.stderr))):
        return False
    write(sys.stderr, f"{_without_plan_tools(client)}. Switch them on? [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _without_plan_tools(client: ClientConfig) -> str:
    return f"{client.title}'s plan tools are off for current models, so it has few ticks to check"


def _notes(client: ClientConfig, scope: Scope, root: Path, lacks_plan_tools: bool) -> Iterator[str]:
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


def _to_do(
    client: ClientConfig, scope: Scope, root: Path, changes: Sequence[Change]
) -> Iterator[str]:
    for fault in never_read(client, scope, changes[0].result, root):
        yield f"{fault.message}: {fault.help}"
    if any(change.action != "unchanged" for change in changes):
        yield f"restart {client.title}"
        yield from () if scope is Scope.USER else client.to_do_in_project
        yield from client.to_do
    yield f"check that it works with `stepcheck doctor {client.name}`"


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    _add_client_arguments(parser)


def run_uninstall(arguments: argparse.Namespace) -> int:
    client, root = _client_named(arguments.client), project_root(Path.cwd())
    path = client.path(_scope_of(arguments), root)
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
    _show_changes(arguments, changes, unchanged="not installed in", notes=notes, to_do=to_do)
    return 0


def _add_client_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=_CLIENT_HELP)
    scopes = parser.add_mutually_exclusive_group()
    scopes.add_argument("--user", action="store_true", help="the user's settings, for all projects")
    scopes.add_argument("--local", action="store_true", help="Claude Code's settings.local.json")
    parser.add_argument("--dry-run", action="store_true", help="show the change and write nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _client_named(name: str) -> ClientConfig:
    if name not in CLIENTS:
        raise InputError(f"there is no client `{name}`", choose_from(name, list(CLIENTS)))
    return CLIENTS[name]


def _scope_of(arguments: argparse.Namespace) -> Scope:
    return Scope.USER if arguments.user else Scope.LOCAL if arguments.local else Scope.PROJECT


def _show_changes(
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
            "scope": _scope_of(arguments).value,
            "dry_run": arguments.dry_run,
            "files": [_change_data(change) for change in changes],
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


def _change_data(change: Change) -> dict[str, str]:
    diff = "".join(f"{line}\n" for line in _diff(change))
    path = str(change.file.path)
    return {"path": storable(path), "action": change.action, "diff": storable(diff)}


def _diff(change: Change) -> list[str]:
    """The lines around ours may hold a key."""
    return [mask(line) for line in change.diff()]


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "client", metavar="CLIENT", nargs="?", help=f"{_CLIENT_HELP} (default: all)"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run_doctor(arguments: argparse.Namespace) -> int:
    clients = [_client_named(arguments.client)] if arguments.client else CLIENTS.values()
    found = [diagnose(client, Path.cwd()) for client in clients]
    statuses = {one.status for one in found}
    is_ok = "working" in statuses and "broken" not in statuses
    if arguments.json:
        result = {"schema": SCHEMA, "ok": is_ok, "clients": [_diagnosis_data(one) for one in found]}
        write(sys.stdout, dumps(result), utf8=True)
    else:
        colour = wants_colour(sys.stdout)
        write(sys.stdout, "".join(_diagnosis_text(one, colour) for one in found))
        if statuses == {"not-installed"}:
            write(sys.stdout, f"help: run `stepcheck install {arguments.client or 'CLIENT'}`\n")
    return 0 if is_ok else 1


def _diagnosis_text(found: Diagnosis, colour: bool) -> str:
    status = Painter(colour)(_STYLES[found.status], found.status.replace("-", " "))
    lines = [f"{one_line(line)}\n" for line in _facts(found)]
    for level, problems in (("error", found.errors), ("warning", found.warnings)):
        lines += [problem(level, one.message, one.help, colour=colour) for one in problems]
    return f"{found.client.name}: {status}\n{indent(''.join(lines), '  ')}"


def _facts(found: Diagnosis) -> Iterator[str]:
    for place in found.installations:
        yield f"installed: {place.path} ({place.scope}{', plug-in' if place.is_plugin else ''})"
        if place.is_proved:
            yield "proof: its command caught a sample false claim"
    if found.installations:
        yield f"mode: {found.mode or 'unknown'}"
        yield f"last ran: {_local(found.last_run) if found.last_run else 'never'}"
    for fault in found.faults:
        yield f"fault: {_local(fault.time)}: {mask(fault.message)}"


def _diagnosis_data(found: Diagnosis) -> dict[str, object]:
    return {
        "client": found.client.name,
        "status": found.status,
        "installed": [
            {
                "scope": place.scope.value,
                "path": storable(str(place.path)),
                "plugin": place.is_plugin,
                "proved": place.is_proved,
            }
            for place in found.installations
        ],
        "mode": found.mode,
        "last_run": _when(found.last_run),
        "faults": [
            {"time": _when(fault.time), "message": one_line(mask(fault.message))}
            for fault in found.faults
        ],
        "errors": _problems(found.errors),
        "warnings": _problems(found.warnings),
    }


def _problems(problems: Sequence[InputError]) -> list[dict[str, str]]:
    return [{"message": storable(one.message), "help": storable(one.help)} for one in problems]


def _local(time: float) -> str:
    return f"{datetime.fromtimestamp(time).astimezone():%Y-%m-%d %H:%M %Z}"


def _when(time: float | None) -> str | None:
    return None if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def configure_hook(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=_CLIENT_HELP)
    parser.add_argument(
        "--mode",
        choices=[mode.value for mode in HookMode],
        help="default: the setting, or send-back",
    )
    parser.epilog = (
        "The payload is on standard input. `stepcheck install CLIENT` sets this up. "
        "It always exits 0, and `stepcheck doctor` shows its faults."
    )
