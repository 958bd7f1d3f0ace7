"""Enters edits into the history, and notices those that only put something back."""

import zlib
from collections.abc import Sequence

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.actions import FileEdit, Mode
from stepcheck.audit.commands import writes
from stepcheck.audit.commands.roles import READ_ONLY, Purpose, Role
from stepcheck.audit.commands.script import Command
from stepcheck.audit.events import Place
from stepcheck.audit.work.cosmetic_edits import texts
from stepcheck.audit.work.facts import Change, Order
from stepcheck.audit.work.history import History, base_name
from stepcheck.audit.work.invalidation import NOTHING, PERHAPS, absolute, reach_of, relative
from stepcheck.audit.work.silencing import silenced

_KEPT_CREATED = 5_000
_KEPT_BACKUPS = 100


class Changes:
    def __init__(self, history: History, ignored_paths: Sequence[str]) -> None:
        self.root = ""
        self._history, self._ignored = history, ignored_paths
        self._created: dict[str, Order] = {}
        self._forgot_created = False
        self._backups: dict[str, tuple[str, Order]] = {}  # a copy's path: of what, and from when
        self._staged_at: Order = (0, 0)

    def edit(
        self,
        edit: FileEdit,
        before: str | None,
        order: Order,
        at: Place,
        restores: Order | None = None,
    ) -> None:
        """`restores`: the edit makes the file as it was at that time."""
        history = self._history
        deletes = edit.mode is Mode.DELETE
        if deletes and edit.path in self._created:
            history.remove_scratch_file(edit.path, self._created.pop(edit.path))
            return
        if edit.mode is Mode.WRITE and restores is None:
            self._note_if_new(edit.path, before, order)
        reach = reach_of(edit, before, self.root, self._ignored)
        if reach is NOTHING:
            return
        if deletes and self._forgot_created:
            reach = PERHAPS
        label = f"{'deleted' if deletes else 'edited'} {relative(edit.path, self.root)}"
        history.last_edit = (order, at, label)
        pair = texts(edit, before)
        fingerprint = (_digest(pair[0]), _digest(pair[1])) if pair else None
        change = Change(order, at, label, edit.path, reach, fingerprint=fingerprint)
        history.add_change(replace(change, silenced=silenced(edit, before)), restores)

    def command(
        self, command: Command, role: Role, order: Order, cwd: str, at: Place, *, landed: bool
    ) -> list[FileEdit]:
        """Enter what one shell command changed. The edits that landed are returned."""
        history = self._history
        edits = [
            replace(edit, path=absolute(edit.path, cwd))
            for edit in writes.file_edits(command, role)
            # A checker's redirected output is a log, whatever it is called.
            if not edit.path.startswith("/dev/") and role.purpose is not Purpose.CHECK
        ]
        restored = self._restored(command, role, order, cwd, edits) if landed else {}
        for edit in edits:
            history.note_edit(edit.path, at, landed=landed)
            if landed:
                self.edit(edit, None, order, at, restored.get(edit.path))
        unnamed = Change(order, at, f"{role.tool} changed files", None, PERHAPS)
        if role.tool == "git stash":
            self._stash(command, unnamed)
        elif role.tool in ("git add", "git commit"):
            self._staged_at = order
        elif not edits and writes.changes_unnamed_files(command, role):
            history.add_change(unnamed)
        if role.purpose is Purpose.FORMAT and landed:
            history.reformat()
        if role.purpose not in READ_ONLY and role.tool != "git add":
            given = f"{' '.join(command.argv)} {command.stdin or ''}"
            history.handled.add_from(given[:20_000])
        return edits if landed else []

    def _restored(
        self, command: Command, role: Role, order: Order, cwd: str, edits: list[FileEdit]
    ) -> dict[str, Order]:
        """The files that come back from git or from a copy, and the time that they go back to."""
        if role.tool in writes.RESTORERS:
            return dict.fromkeys((edit.path for edit in edits), self._staged_at)
        restored = {}
        for copy in writes.copies(command, role):
            source, target = (absolute(path, cwd) for path in copy)
            original, made = self._backups.get(source, ("", order))
            if original == target:
                restored[target] = made
            else:  # just before this command, which may itself remove the original
                keep(self._backups, target, (source, (order[0], order[1] - 1)), _KEPT_BACKUPS)
        return restored

    def _stash(self, command: Command, change: Change) -> None:
        if not {"pop", "apply"}.isdisjoint(command.argv):
            if not self._history.unstash():
                self._history.add_change(change)
        elif {"list", "show", "drop", "clear"}.isdisjoint(command.argv):
            self._history.stash(change)

    def _note_if_new(self, path: str, before: str | None, order: Order) -> None:
        is_new = before == "" or (before is None and not self._history.handled.saw(base_name(path)))
        if is_new and path not in self._created:
            self._forgot_created |= len(self._created) == _KEPT_CREATED
            keep(self._created, path, order, _KEPT_CREATED)


def _digest(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))
