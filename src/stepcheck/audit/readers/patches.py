"""Reads the edits in an `apply_patch` envelope, which several clients share."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Edit, FileEdit, Mode

_FILE = lazy(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_MOVE = "*** Move to: "


def patch_edit(patch: str) -> Edit:
    parts = _FILE.split(patch.replace("\r\n", "\n"))
    edits: list[FileEdit] = []
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path, lines = name.strip(), body.strip("\n").split("\n")
        if verb == "Delete":
            edits.append(FileEdit(path, Mode.DELETE))
        elif verb == "Add":
            edits.append(FileEdit(path, Mode.WRITE, new=_side(lines, "+")))
        elif lines[0].startswith(_MOVE):
            edits.append(FileEdit(path, Mode.DELETE))
            edits.append(FileEdit(lines[0].removeprefix(_MOVE).strip(), Mode.WRITE))
        else:
            edits += hunk_edits(path, body)
    return Edit(tuple(edits))


def hunk_edits(path: str, diff: str) -> list[FileEdit]:
    """One replacement for each hunk of a diff."""
    hunks = [hunk.split("\n") for hunk in re.split(r"(?m)^@@.*$", diff)]
    edits = [
        FileEdit(path, Mode.REPLACE, _side(lines, " -"), _side(lines, " +"))
        for lines in hunks
        if any(line.startswith(("+", "-")) and line[:4] not in ("+++ ", "--- ") for line in lines)
    ]
    return edits or [FileEdit(path, Mode.SCRIPT)]


def _side(lines: list[str], marks: str) -> str:
    return "\n".join(line[1:] for line in lines if line and line[0] in marks)
