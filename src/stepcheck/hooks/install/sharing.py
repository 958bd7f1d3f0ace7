"""Keeps this machine's paths out of what a team commits, and a project to one hook."""

from contextlib import suppress
from pathlib import Path

from stepcheck._util import git
from stepcheck.errors import InputError
from stepcheck.hooks.install import files, receipts
from stepcheck.hooks.install.changes import Change, to_uninstall
from stepcheck.hooks.install.clients import ClientConfig, Scope
from stepcheck.hooks.install.hook_settings import Entry, HookSettings
from stepcheck.hooks.install.receipts import Receipt

_EXCLUSION = "# stepcheck's hook names a path on this machine\n/{}\n"


def default_scope(client: ClientConfig, root: Path) -> Scope:
    """The client's local file, unless it has none, or the team already shares the hook."""
    is_shared = client.local_file and _is_portable(_entries(client, Scope.PROJECT, root))
    return Scope.LOCAL if client.local_file and not is_shared else Scope.PROJECT


class Move:
    """Takes the hook out of the project's other file, so that it does not run twice."""

    def __init__(self, client: ClientConfig, scope: Scope, root: Path) -> None:
        self.changes: list[Change] = []
        self.modes: dict[str, str | None] = {}
        """By event, the `--mode` that the hook had there."""
        self.plan_tools = False
        """Install had switched them on there."""
        other = Scope.LOCAL if scope is Scope.PROJECT else Scope.PROJECT
        if scope is Scope.USER or not client.local_file:
            return
        entries = _entries(client, other, root)
        if entries and not (other is Scope.PROJECT and _is_portable(entries)):
            self.changes = to_uninstall(client, client.path(other, root))
            self.modes = {entry.event: entry.command.mode for entry in entries}
            self.plan_tools = receipts.load(self.changes[0].file.target).switched


def to_exclude(path: Path, root: Path) -> list[Change]:
    """Has git ignore a local file, in this clone alone."""
    if git.ask(root, "check-ignore", "--quiet", "--no-index", str(path)).status != 1:
        return []
    if (file := _exclusions(root)) is None:
        return []
    text = file.text or ""
    text += "\n" if text and not text.endswith("\n") else ""
    lines = _EXCLUSION.format(path.relative_to(root).as_posix())
    return [] if lines in text else [Change(file, text + lines, Receipt())]


def to_include(path: Path, root: Path) -> list[Change]:
    """Undoes `to_exclude`."""
    lines, file = _EXCLUSION.format(path.relative_to(root).as_posix()), _exclusions(root)
    if file is None or file.text is None or lines not in file.text:
        return []
    return [Change(file, file.text.replace(lines, ""), Receipt())]


def _exclusions(root: Path) -> files.File | None:
    name = git.ask(root, "rev-parse", "--git-path", "info/exclude").text
    return files.read(root / name) if name else None


def _entries(client: ClientConfig, scope: Scope, root: Path) -> list[Entry]:
    if path := client.paths(root).get(scope):
        with suppress(InputError):  # its client cannot read it either
            return list(HookSettings(client, files.read(path), Receipt()).entries())
    return []


def _is_portable(entries: list[Entry]) -> bool:
    return bool(entries) and all(entry.command.portable for entry in entries)
