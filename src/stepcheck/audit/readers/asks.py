"""Builds the actions that every client's tools ask for, under one name or another.

A call whose command or file is not shown may have done anything, so it is opaque.
"""

import posixpath

from stepcheck.audit.actions import Action, Delegate, Edit, FileEdit, Look, Mode, Other, Shell
from stepcheck.audit.readers.fields import Json, mappings, number, optional_text, text
from stepcheck.audit.readers.patches import patch_edit


def shell(command: str, cwd: str, folder: str = "") -> Action:
    """`folder` is where the call asks to run, which may be relative to `cwd`."""
    if not command:
        return Other("a command that is not shown", opaque=True)
    return Shell(command, within(cwd, folder))


def within(cwd: str, path: str) -> str:
    if not path:
        return cwd
    path = path.replace("\\", "/")
    has_drive = path[1:3] == ":/"
    return path if has_drive else posixpath.join(cwd, path).removesuffix("/") or "/"


def search(path: str, pattern: str) -> Look:
    return Look(path, pattern or "*")


def edit(*edits: FileEdit) -> Action:
    if not edits or not all(one.path for one in edits):
        return Other("an edit that is not shown", opaque=True)
    return Edit(edits)


def change(path: str, mode: Mode, new: str | None = None) -> Action:
    return edit(FileEdit(path, mode, new=new))


def write(path: str, content: str | None) -> Action:
    return change(path, Mode.WRITE, content)


def script(path: str) -> Action:
    """A change that the record does not spell out."""
    return change(path, Mode.SCRIPT)


def patch(envelope: str) -> Action:
    return edit(*patch_edit(envelope).edits)


def replacements(path: str, given: Json, old_key: str, new_key: str) -> Action:
    """One replacement, or a list of them under `edits`."""
    parts = mappings(given.get("edits")) or [given]
    return edit(*(_replacement(path, part, old_key, new_key) for part in parts))


def _replacement(path: str, given: Json, old_key: str, new_key: str) -> FileEdit:
    old, new = optional_text(given, old_key), optional_text(given, new_key)
    if old is None:
        return FileEdit(path, Mode.SCRIPT)
    if not old:  # the way to create a file
        return FileEdit(path, Mode.WRITE, new=new)
    return FileEdit(path, Mode.REPLACE, old, new, is_everywhere(given))


def is_everywhere(given: Json) -> bool:
    """Whether a replacement is of every occurrence."""
    count = number(given.get("expected_replacements")) or 1
    flags = (given.get(key) is True for key in ("replace_all", "replaceAll", "allow_multiple"))
    return any(flags) or count > 1


def delegate(given: Json, *brief_keys: str) -> Delegate:
    return Delegate(f"{text(given, 'description')} {text(given, 'prompt', *brief_keys)}".strip())
