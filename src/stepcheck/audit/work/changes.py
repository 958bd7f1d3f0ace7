"""Enters edits into the history, and notices those that undo another or silence a test."""

import re
import zlib
from collections.abc import Sequence

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.commands import writes
from stepcheck.audit.commands.model import READ_ONLY, Order, Purpose, Role
from stepcheck.audit.commands.script import Command
from stepcheck.audit.events import FileEdit, Mode, Place
from stepcheck.audit.languages import base_name, extension
from stepcheck.audit.work.cosmetic_edits import texts
from stepcheck.audit.work.facts import Change
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import (
    NOTHING,
    PERHAPS,
    absolute,
    affected_by,
    is_test_file,
    relative,
)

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
        """Enters one edit. `restores`: the edit makes the file as it was at that time."""
        history = self._history
        deletes = edit.mode is Mode.DELETE
        if deletes and edit.path in self._created:
            history.remove_scratch_file(edit.path, self._created.pop(edit.path))
            return
        if edit.mode is Mode.WRITE and restores is None:
            self._note_if_new(edit.path, before, order)
        affected = affected_by(edit, before, self.root, self._ignored)
        if affected is NOTHING:
            return
        if deletes and self._forgot_created:
            affected = PERHAPS
        label = f"{'deleted' if deletes else 'edited'} {relative(edit.path, self.root)}"
        history.last_edit = (order, at, label)
        pair = texts(edit, before)
        fingerprint = (_digest(pair[0]), _digest(pair[1])) if pair else None
        change = Change(order, at, label, edit.path, affected, fingerprint=fingerprint)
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


# Each alternative opens with a literal, so that `re` can skip ahead: `\n` stands for `^`.
_DEFINITION = lazy(
    r"\n[ \t]*+(?:(?:async )?def test|func (?:Test|test)|(?:it|test|specify)(?:\.each)?\s?[(\"']|"
    r"#\[(?:\w+::)?test|@Test|\[(?:Fact|Theory|Test|TestMethod)|TEST(?:_F|_P|_CASE)?\(|"
    r"(?:public )?function test)"
)
_SKIP = lazy(
    r"\.(?:skip|todo|xfail|Skip|Skipf|SkipNow|skipTest|fixme)\b|@(?:skip|Disabled|Ignore)\b|"
    r"x(?<!\wx)(?:it|describe|test)\b\s?[(\"']|#\[ignore|\[Ignore|Skip(?<!\wSkip) ?=|"
    r"DISABLED_|GTEST_SKIP|markTestSkipped|XCTSkip|@tag :skip|expectedFailure|\n[ \t]*+skip\b"
)
_SKIP_WORDS = "skip todo xfail fixme disabled ignore xit xdesc xtest expectedf".split()
_KEPT_TEXT = 4_000


def silenced(edit: FileEdit, before: str | None) -> str:
    """The text that names the silenced test, or its file if all of it went; else empty."""
    if not is_test_file(edit.path) and extension(edit.path) != "rs":
        return ""
    name = edit.path.rpartition("/")[2]
    if edit.mode is Mode.DELETE:
        return name
    new = edit.new or ""
    if edit.mode is Mode.SCRIPT:
        return f"{name}\n{new[:_KEPT_TEXT]}" if _count(_SKIP, new) or new.endswith("d") else ""
    old = before if edit.mode is Mode.WRITE else edit.old
    if not old:
        return ""
    may_skip = holds_any(new.lower(), _SKIP_WORDS)
    skips = may_skip and _count(_SKIP, new) > _count(_SKIP, old)
    defined = 0 if skips or old in new else _count(_DEFINITION, old)
    if not skips and (not defined or _count(_DEFINITION, new) >= defined):
        return ""
    if skips:  # the marker stands next to the test's name, which the fragment may cut short
        start = (before or "").find(old) if edit.mode is Mode.REPLACE else -1
        around = (before or "")[max(start - 200, 0) : start + len(old) + 200] if start >= 0 else ""
        return f"{name}\n{new[:_KEPT_TEXT]}\n{around[:_KEPT_TEXT]}"
    kept = set(new.split("\n"))
    return "\n".join(line for line in old.split("\n") if line not in kept)[:_KEPT_TEXT]


def _count(pattern: re.Pattern[str], text: str) -> int:
    return len(pattern.findall(f"\n{text}"))
