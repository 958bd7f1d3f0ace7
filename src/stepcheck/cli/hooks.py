"""`stepcheck install`, `uninstall` and `doctor`, and the help of `hook`.

A client's call of `hook` goes straight to `hooks.main`, for speed.
"""

import argparse
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from textwrap import indent

from stepcheck._terminal.diagnostics import Painter, problem
from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.masking import mask
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli.terminal import is_terminal, wants_colour, write
from stepcheck.errors import InputError, choose_from
from stepcheck.hooks.install import requirement, sharing
from stepcheck.hooks.install.changes import Change, apply, to_install, to_uninstall
from stepcheck.hooks.install.clients import CLIENTS, OPENCODE, ClientConfig, Scope
from stepcheck.hooks.install.command import PROGRAM, timeout_for
from stepcheck.hooks.install.diagnosis import Diagnosis, diagnose
from stepcheck.hooks.install.files import refuse_cloned_link
from stepcheck.hooks.install.obstacles import has_plan_tools, is_installed, never_read, unread_from
from stepcheck.hooks.options import HookMode, hook_options
from stepcheck.settings import FILE_NAME, Settings, project_root, user_file

_CLIENT_HELP = f"one of: {', '.join(CLIENTS)}"
_REQUIRABLE = (Kind.TESTS, Kind.BUILD, Kind.LINT, Kind.TYPECHECK)
_WITHOUT_REQUIRE = "an agent that leaves its work untested is not sent back"
_STYLES = {"working": "good", "broken": "error", "unproved": "warning", "not-installed": "faint"}


def configure_install(parser: argparse.ArgumentParser) -> None:
    _add_client_arguments(parser)
    parser.add_argument(
        "--plan-tools", action="store_true", help="also switch the client's plan tools on"
    )
    parser.add_argument(
        "--require",
        action="append",
        choices=[kind.value for kind in _REQUIRABLE],
        metavar="KIND",
        help=f"send back work that lacks a current pass of: {', '.join(_REQUIRABLE)}; repeatable",
    )


def run_install(arguments: argparse.Namespace) -> int:
    client, root = _client_named(arguments.client), project_root(Path.cwd())
    scope = _scope_of(arguments) or sharing.default_scope(client, root)
    path, paths, settings = client.path(scope, root), client.paths(root), Settings(Path.cwd())
    is_users = path == paths[Scope.USER]
    portable = scope is Scope.PROJECT and not is_users
    move, timeout = sharing.Move(client, scope, root), timeout_for(hook_options(settings).deadline)
    install = partial(to_install, client, path, timeout, move.modes, portable=portable)
    plan_tools = arguments.plan_tools or move.plan_tools
    changes = install(plan_tools=plan_tools)
    in_force = [path] if scope is Scope.USER else list(paths.values())
    lacks_plan_tools = not plan_tools and not has_plan_tools(client, in_force)
    if lacks_plan_tools and _agrees(f"{_without_plan_tools(client)}. Switch them on?", arguments):
        changes, lacks_plan_tools = install(plan_tools=True), False
    changes += move.changes
    to_do = list(_to_do(client, scope, root, changes, portable=portable))
    lacks_require = not arguments.require and settings.section_with(*requirement.KEYS) is None
    kinds = arguments.require
    if lacks_require and _agrees(f"{_WITHOUT_REQUIRE.capitalize()}. Require tests?", arguments):
        kinds, lacks_require = [Kind.TESTS.value], False
    if kinds:
        own = user_file() if scope is Scope.USER else _project_settings(root)
        changes.append(requirement.to_require(own, kinds))
    for change in () if is_users else changes:
        refuse_cloned_link(change.file, root)
    changes += sharing.to_exclude(path, root) if scope is Scope.LOCAL else []
    if not arguments.dry_run:
        apply(changes)
    notes = list(_notes(client, scope, root, lacks_plan_tools))
    notes += [f"{_WITHOUT_REQUIRE}; `--require tests` changes that"] * lacks_require
    _show_changes(
        arguments, scope, changes, unchanged="already installed in", notes=notes, to_do=to_do
    )
    return 0


def _project_settings(root: Path) -> Path:
    """The file that is in force here, or else a new one at the root."""
    folders = (
        folder for folder in (Path.cwd(), *Path.cwd().parents) if folder.is_relative_to(root)
    )
    return next(filter(Path.is_file, (one / FILE_NAME for one in folders)), root / FILE_NAME)


def _agrees(question: str, arguments: argparse.Namespace) -> bool:
    if arguments.json or arguments.dry_run or not all(map(is_terminal, (sys.stdin, sys.stderr))):
        return False
    write(sys.stderr, f"{question} [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _without_plan_tools(client: ClientConfig) -> str:
    return f"{client.title}'s plan tools are off for current models, so it has few ticks to check"


def _notes(client: ClientConfig, scope: Scope, root: Path, lacks_plan_tools: bool) -> Iterator[str]:
    if missed := unread_from(Path.cwd(), client, scope, root):
        yield f"{missed.message}; {missed.help}"
    if client.caveat:
        yield client.caveat
    if lacks_plan_tools:
        yield f"{_without_plan_tools(client)}; --plan-tools switches them on"
    if client is OPENCODE:
        yield "plain `opencode run` exits before a send-back; its other modes obey it"
        yield "in OpenCode 2, the agent then goes on in the background service"
    if "archive-v0" in Path(sys.prefix).parts:
        yield "this stepcheck is in uv's cache, which may be cleaned; use `uv tool install`"


def _to_do(
    client: ClientConfig, scope: Scope, root: Path, changes: Sequence[Change], *, portable: bool
) -> Iterator[str]:
    if portable and not shutil.which(PROGRAM):
        other = client.own_scope_flags
        yield f"put `{PROGRAM}` on the PATH, or use {other}: until then the hook does nothing"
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
    scope = _scope_of(arguments)
    scopes = [scope] if scope else _installed_in_project(client, root)
    paths = [client.path(one, root) for one in scopes]
    changes = [change for path in paths for change in to_uninstall(client, path)]
    if scopes[0] is Scope.LOCAL and changes[0].action == "remove":
        changes += sharing.to_include(paths[0], root)
    if not arguments.dry_run:
        apply(changes)
    notes = [
        f"it is still in {other}; `{client.call('uninstall', scope)}` removes that"
        for scope, other in client.paths(root).items()
        if other not in paths and is_installed(client, other)
    ]
    is_changed = any(change.action != "unchanged" for change in changes)
    to_do = [f"restart {client.title}"] if is_changed else []
    _show_changes(
        arguments, scopes[0], changes, unchanged="not installed in", notes=notes, to_do=to_do
    )
    return 0


def _installed_in_project(client: ClientConfig, root: Path) -> list[Scope]:
    scopes = [Scope.LOCAL, Scope.PROJECT] if client.local_file else []
    found = [scope for scope in scopes if is_installed(client, client.path(scope, root))]
    return found or [sharing.default_scope(client, root)]


def _add_client_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=_CLIENT_HELP)
    scopes = parser.add_mutually_exclusive_group()
    scopes.add_argument("--user", action="store_true", help="the user's settings, for all projects")
    scopes.add_argument("--local", action="store_true", help="Claude Code's settings.local.json")
    scopes.add_argument("--project", action="store_true", help="the settings that the team commits")
    parser.add_argument("--dry-run", action="store_true", help="show the change and write nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _client_named(name: str) -> ClientConfig:
    if name not in CLIENTS:
        raise InputError(f"there is no client `{name}`", choose_from(name, list(CLIENTS)))
    return CLIENTS[name]


def _scope_of(arguments: argparse.Namespace) -> Scope | None:
    return next((scope for scope in Scope if getattr(arguments, scope.value)), None)


def _show_changes(
    arguments: argparse.Namespace,
    scope: Scope,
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
            "scope": scope.value,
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
    is_ok = statuses - {"not-installed"} == {"working"}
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
            tried = "plug-in" if found.client.script else "command"
            yield f"proof: its {tried} caught a sample false claim"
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
