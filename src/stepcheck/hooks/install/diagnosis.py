"""Finds out whether a client's hooks are installed, and whether they work."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stepcheck.audit.rules_file import rules_of
from stepcheck.errors import InputError
from stepcheck.hooks import DEFAULT_SECONDS, journal
from stepcheck.hooks.install import files
from stepcheck.hooks.install.clients import CLAUDE_CODE, ClientConfig, Scope
from stepcheck.hooks.install.command import (
    PROGRAM,
    Command,
    is_our_plugin,
    plugin_command,
    plugin_program,
    plugin_source,
    plugin_timeout,
    program_of,
)
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.hook_settings import Entry, HookSettings
from stepcheck.hooks.install.json_text import at
from stepcheck.hooks.install.obstacles import (
    data_in,
    has_plan_tools,
    never_read,
    obstacles,
    unread_from,
)
from stepcheck.hooks.install.proof import failure_of, javascript_runtime, plugin_failure
from stepcheck.hooks.install.receipts import Receipt
from stepcheck.hooks.options import HookMode, hook_options
from stepcheck.hooks.state import hooks_folder
from stepcheck.settings import Settings, project_root

_RECENT_SECONDS = 7 * 86_400
_MOST_FAULTS = 5


@dataclass
class Installation:
    """One settings file or plug-in that holds our hook."""

    scope: Scope
    path: Path
    mode: str | None = None
    """If its command sets one."""
    is_plugin: bool = False
    is_proved: bool = False


@dataclass
class Diagnosis:
    """What `doctor` found out about one client."""

    client: ClientConfig
    installations: list[Installation] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    warnings: list[InputError] = field(default_factory=list)
    mode: str | None = None
    last_run: float | None = None
    faults: list[journal.Fault] = field(default_factory=list)
    is_provable: bool = True
    """False if nothing on this machine can run its plug-in for a trial."""

    @property
    def status(self) -> str:
        if self.errors or not self.installations:
            return "broken" if self.errors else "not-installed"
        return "working" if self.is_provable else "unproved"


def diagnose(client: ClientConfig, folder: Path) -> Diagnosis:
    """Checks the hooks of a client as if it were started in that folder."""
    root = project_root(folder)
    mode, deadline, fault = _own_settings(folder)
    found, paths = Diagnosis(client), client.paths(root)
    for scope, path in paths.items():
        try:
            check = _check_plugin if client.script else _check_settings
            check(found, Installation(scope, path), files.read(path), root, deadline)
        except InputError as error:
            # Another program's broken file is our concern only if it may hold or hide our hook.
            (found.errors if _mentions_us(path) else found.warnings).append(error)
    if client is CLAUDE_CODE:
        _check_claude_plugin(found, root)
    found.errors = list({error.message: error for error in found.errors}.values())
    if found.installations and not has_plan_tools(client, list(paths.values())):
        help = f"run `{client.call('install', found.installations[0].scope)} --plan-tools`"
        found.warnings.append(InputError("plan tools are off for current models", help))
    missed = [unread_from(folder, client, place.scope, root) for place in found.installations]
    if all(missed):
        found.warnings += filter(None, missed)
    found.errors += [fault] if fault and found.installations else []
    # Of several installations, the one that says most.
    modes = {place.mode or mode for place in found.installations}
    found.mode = next((one.value for one in HookMode if one in modes), None)
    if found.mode == HookMode.OFF:
        help = "look in stepcheck.toml, at STEPCHECK_HOOK_MODE, and at the hook's command"
        found.warnings.append(InputError("the mode is `off`, so the hook says nothing", help))
    elif found.mode == HookMode.WARN and not client.shows_warnings:
        cause = f"the mode is `warn`, and {client.title} may not show you the hook's line"
        found.warnings.append(InputError(cause, "use `send-back`, or run `stepcheck audit`"))
    if found.installations and client.caveat:
        found.warnings.append(InputError(client.caveat, "after a chat, look at `last ran` here"))
    _read_journal(found)
    return found


def _own_settings(folder: Path) -> tuple[str | None, float, InputError | None]:
    """Settings that cannot be read silence every hook."""
    try:
        settings = Settings(folder)
        rules_of(settings)
        options = hook_options(settings)
    except InputError as error:
        return None, DEFAULT_SECONDS, error
    return options.mode.value, options.deadline, None


def _read_journal(found: Diagnosis) -> None:
    name = found.client.name
    since = time.time() - _RECENT_SECONDS
    try:
        if found.installations and not journal.is_writable():
            cause = f"{hooks_folder()} cannot be written, so the hook sends nothing back"
            found.errors.append(InputError(cause, "make it writable, or set XDG_STATE_HOME"))
        found.last_run = journal.last_run(name)
        recent = [f for f in journal.faults() if f.client == name and f.time > since]
        found.faults = recent[-_MOST_FAULTS:]
    except OSError as error:
        found.errors.append(InputError(f"the hook's state cannot be read: {error}"))


def _check_settings(
    found: Diagnosis, place: Installation, file: File, root: Path, deadline: float
) -> None:
    client = found.client
    settings = HookSettings(client, file, Receipt())
    if not (entries := list(settings.entries())):
        return
    found.installations.append(place)
    # The mode only matters at a stop.
    *_, stop = (entry for entry in entries if entry is entries[0] or _is_stop(entry))
    place.mode = stop.command.mode
    mend = f"run `{client.call('install', place.scope)}`"
    found.errors += [file.fault(cause, mend) for cause in _flaws(settings, client, deadline)]
    found.errors += never_read(client, place.scope, file, root)
    found.errors += obstacles(client, place.scope, root, entries)
    # A cloned repository's settings can name any program.
    if stop.line == stop.command.line and place.mode != HookMode.OFF:
        _prove(found, place, stop.command)


def _is_stop(entry: Entry) -> bool:
    return entry.event in ("Stop", "stop", "AfterAgent")


def _flaws(settings: HookSettings, client: ClientConfig, deadline: float) -> Iterator[str]:
    entries = list(settings.entries())
    covered = {entry.event for entry in entries if settings.covers(entry)}
    if missing := [event for event in client.events if event not in covered]:
        yield f"the hook is missing for {', '.join(missing)}"
    for entry in entries:
        if entry.line != entry.command.line:
            cause = f"`{entry.line}` is not this stepcheck's command, so it was not run"
            yield _gone(program_of(entry.line)) or cause
        if entry.timeout is not None and entry.timeout <= deadline:
            yield _too_short(entry.timeout, deadline)


def _check_plugin(
    found: Diagnosis, place: Installation, file: File, root: Path, deadline: float
) -> None:
    if not is_our_plugin(file):
        return
    found.installations.append(place)
    client = found.client
    command, timeout = plugin_command(client.name, file), plugin_timeout(file)
    mend = f"run `{client.call('install', place.scope)}`"
    source = file.text or ""
    if source.replace("\r\n", "\n") != plugin_source(client.script, command, timeout):
        cause = "is outdated or edited: it is not this stepcheck's plug-in, so it was not run"
        raise file.fault(_gone(plugin_program(file)) or cause, mend)
    if timeout <= deadline:
        found.errors.append(file.fault(_too_short(timeout, deadline), mend))
    found.errors += obstacles(client, place.scope, root, ())
    if runtime := javascript_runtime():
        failure = plugin_failure(client, files.encoded(file, source), runtime)
        _note_proof(found, place, command, failure)
    else:
        found.is_provable = False
        cause = f"{place.path} could not be tried, since neither `node` nor `bun` is on the PATH"
        found.warnings.append(InputError(cause, "install one of them, and run this again"))


def _check_claude_plugin(found: Diagnosis, root: Path) -> None:
    for scope, path in reversed(found.client.paths(root).items()):
        plugins = at(data_in(path), ("enabledPlugins",))
        for name, is_enabled in plugins.items() if isinstance(plugins, dict) else ():
            if name.startswith("stepcheck@"):
                if is_enabled:
                    found.installations.append(place := Installation(scope, path, is_plugin=True))
                    found.errors += obstacles(found.client, scope, root, ())
                    _prove(found, place, Command(CLAUDE_CODE.name, portable=True))
                return


def _prove(found: Diagnosis, place: Installation, command: Command) -> None:
    failure = failure_of(found.client.name, command.line, warns=place.mode == HookMode.WARN)
    _note_proof(found, place, command, failure)


def _note_proof(
    found: Diagnosis, place: Installation, command: Command, failure: str | None
) -> None:
    client = found.client
    if place.scope is Scope.PROJECT and not command.portable:
        cause = f"{place.path} names a path on this machine, and a team may commit it"
        found.warnings.append(InputError(cause, f"run `stepcheck install {client.name}`"))
    place.is_proved = failure is None
    if failure:
        help = f"put `{PROGRAM}` on the PATH" if command.portable else "install stepcheck again"
        found.errors.append(InputError(f"the hook missed a sample false claim: {failure}", help))


def _gone(program: str) -> str | None:
    is_gone = Path(program).is_absolute() and not shutil.which(program)
    return f"the hook does nothing, since {program} is gone" if is_gone else None


def _too_short(timeout: float, deadline: float) -> str:
    return f"the timeout of {timeout:g} s does not exceed the hook's deadline of {deadline:g} s"


def _mentions_us(path: Path) -> bool:
    try:
        return "stepcheck" in (files.read(path).text or "")
    except InputError:
        return False
