"""Works out what a range, and the work that is not yet committed, did to each file."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stepcheck._util import git
from stepcheck.audit.review.model import FileDiff, FileStatus, Line
from stepcheck.audit.review.objects import Change, Entry, Objects, cause_in, entry
from stepcheck.errors import InputError, why_unreadable

LARGEST_TEXT = 1 << 20
_HEADING = re.compile(
    rb"\n(?:diff --git [ab]/(\d+) [ab]/(\d+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)"
)
_LINE_DIFF = ("diff", "--no-index", "--no-prefix", "--no-ext-diff", "--no-textconv", "--text")
_NO_SETTINGS = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}


class _Version(NamedTuple):
    path: str
    text: str | None
    """None for what is binary, very large, or no plain file."""


class _Hunk(NamedTuple):
    old_start: int
    old_length: int
    start: int
    length: int


_Pair = tuple[_Version | None, _Version | None]


def file_diffs(objects: Objects, base: str, head: str | None) -> tuple[FileDiff, ...]:
    """The changed files from `base` to `head`, or to the work tree if that is None."""
    changes = objects.changes(base or objects.empty_tree, head)
    uncommitted: Collection[str] = ()
    if head is None:
        changes, uncommitted = _with_work_tree(objects, changes)
    sides = (side for change in changes for side in change if side and side.is_file and side.id)
    stored = objects.read((side.id for side in sides), LARGEST_TEXT)

    def content(side: Entry | None) -> bytes | None:
        if side is None or not side.is_file:
            return None
        return stored.get(side.id) if side.id else _on_disk(objects.root / side.path)

    pairs: list[_Pair] = []
    for old, new in changes:
        before, after = content(old), content(new)
        is_undone = old and new and old[:2] == new[:2] and before is not None and before == after
        if (old or new) and not is_undone:
            pairs.append((_version(old, before), _version(new, after)))
    files = (_file_diff(*pair, hunks, uncommitted) for pair, hunks in _compared(pairs))
    return tuple(sorted(files, key=lambda file: file.path))


def text_of(content: bytes | None) -> str | None:
    """The text with plain line breaks, so that a change of those alone changes no line."""
    if content is None or b"\0" in content[:8000]:  # git's own test for a binary file
        return None
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def printable(path: str) -> str:
    """The path with each byte that is not UTF-8 spelled out, as in `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _with_work_tree(objects: Objects, staged: list[Change]) -> tuple[list[Change], set[str]]:
    """Lays the work tree over the changes up to the index. Also gives the uncommitted paths."""
    changes = {side.path: one for one in staged if (side := one.new or one.old)}
    uncommitted = set()
    for row in _status(objects):
        if row.startswith("?"):
            path = row[2:].removesuffix("/")  # with a slash, it is a repository of its own
            indexed, mode = None, "160000" if row.endswith("/") else "100644"
        elif row.startswith("u"):
            *facts, path = row.split(" ", 10)
            indexed, mode = None, facts[6]
        else:
            *facts, path = row.split(" ", 8)
            indexed, mode = entry(path, facts[4], facts[7]), facts[5]
        uncommitted.add(path)
        if not (row.startswith("1") and row[3] == "."):  # else the index has it as it is
            old = changes[path].old if path in changes else indexed
            changes[path] = Change(old, entry(path, mode, ""))
    return list(changes.values()), uncommitted


def _status(objects: Objects) -> list[str]:
    # To compare a file, git would pipe it through the filter that the settings name for it.
    names = os.fsdecode(objects.git("config", "--list", "--name-only", "-z")).split("\0")
    filters = {name.rpartition(".")[0] for name in names if name.startswith("filter.")}
    off = [
        f"--config-env={name}.{key}=STEPCHECK_NOTHING"
        for name in filters
        for key in ("clean", "smudge", "process", "required")
    ]
    options = ("-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
    rows = objects.git(
        *off, "status", "--porcelain=v2", *options, variables={"STEPCHECK_NOTHING": ""}
    )
    return [row for row in os.fsdecode(rows).split("\0") if row.startswith(("1", "u", "?"))]


def _on_disk(path: Path) -> bytes | None:
    try:
        facts = path.lstat()
        is_small_file = stat.S_ISREG(facts.st_mode) and facts.st_size <= LARGEST_TEXT
        return path.read_bytes() if is_small_file else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(
            f"{printable(str(path))}: {why_unreadable(error)}",
            "make it readable, or give a range of commits, as in `main..HEAD`",
        ) from None


def _version(side: Entry | None, content: bytes | None) -> _Version | None:
    return _Version(side.path, text_of(content)) if side else None


def _compared(pairs: list[_Pair]) -> Iterator[tuple[_Pair, list[_Hunk]]]:
    """Finds the changed lines, and pairs a deleted file with an untracked one that it became.

    Git compares numbered copies, outside the repository. There no attribute or setting can hide
    a line, no name needs quoting, and nothing large or binary gets into the output.
    """
    left = dict(enumerate(pairs))
    with TemporaryDirectory(prefix="stepcheck-") as scratch:
        for side, name in enumerate("ab"):
            Path(scratch, name).mkdir()
            for index, pair in left.items():
                if (version := pair[side]) and all(one.text is not None for one in pair if one):
                    text = "".join(f"{line}\n" for line in _lines(version.text or ""))
                    if text or all(pair):
                        Path(scratch, name, str(index)).write_bytes(text.encode())
        words = (*_LINE_DIFF, "--no-color", "-U0", "-M", "-l1000", "a", "b")
        answer = git.ask(Path(scratch), *words, variables=_NO_SETTINGS, timeout=None)
    if answer.status not in (0, 1) or (answer.status and not answer.output):
        raise InputError(f"git cannot compare the files: {cause_in(answer.complaint)}")
    found: list[tuple[_Pair, list[_Hunk]]] = []
    for old, new, *numbers in _HEADING.findall(b"\n" + answer.output):
        if old:
            found.append(((left.pop(int(old))[0], pairs[int(new)][1]), []))
            left.pop(int(new), None)
        else:
            found[-1][1].append(_Hunk(*(int(number or 1) for number in numbers)))
    yield from found
    yield from ((pair, []) for pair in left.values())


def _file_diff(
    old: _Version | None, new: _Version | None, hunks: list[_Hunk], uncommitted: Collection[str]
) -> FileDiff:
    paths = [side.path for side in (old, new) if side]
    status: FileStatus = "modified" if paths[0] == paths[-1] else "renamed"
    status = "added" if old is None else "deleted" if new is None else status
    is_text = all(side.text is not None for side in (old, new) if side)
    before, after = ((side.text or "") if side and is_text else "" for side in (old, new))
    was, now = _lines(before), _lines(after)
    added, removed = [], []
    for hunk in hunks:
        added += [Line(at, now[at - 1]) for at in range(hunk.start, hunk.start + hunk.length)]
        for step in range(hunk.old_length):
            # Where nothing was added, git gives the line before the gap.
            at = hunk.start + (min(step, hunk.length - 1) if hunk.length else 1)
            removed.append(Line(max(1, min(at, len(now))), was[hunk.old_start - 1 + step]))
    return FileDiff(
        path=printable(paths[-1]),
        status=status,
        old_path=printable(paths[0]),
        before=before,
        after=after,
        added=tuple(added),
        removed=tuple(removed),
        is_uncommitted=any(path in uncommitted for path in paths),
    )


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
