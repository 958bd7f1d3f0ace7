"""Compares a record's edits with the lines of a diff.

They are matched by their text, since a rebase or a squash changes every hash and date.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from stepcheck.audit.concerns.revisions import Revision, revised
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.review.model import Changeset, FileDiff, Line
from stepcheck.audit.work.changes import whole_lines

_LAYOUT = str.maketrans("", "", " \t\r\n,;'\"`(){}\\")
_REDACTED = "REDACTED"  # what Entire writes over anything that looks like a secret
_SECRET = r"[\w+/=.:@~-]+"
_SHORTEST_PIECE = 6
_WEIGHT_OF_A_FILE = 20
_MOST_COMPARED = 200_000_000  # lines times characters, for lines that a formatter broke anew

LineKey = tuple[bool, str]
"""Whether a line was added, and its text without layout."""
_WHOLE_FILE: LineKey = (True, "")


def squeezed(text: str) -> str:
    """The text without what a formatter may change."""
    return text.translate(_LAYOUT)


class Target:
    """A changed file, ready to be compared with edits."""

    def __init__(self, file: FileDiff) -> None:
        self.file = file

    @cached_property
    def lines(self) -> dict[LineKey, int]:
        """What must be accounted for, each with how strongly it points to its author."""
        file = self.file
        if file.status == "deleted":
            return {_WHOLE_FILE: _WEIGHT_OF_A_FILE}
        added, removed = _texts(file.added), _texts(file.removed)
        older = set(map(squeezed, file.before.split("\n")))
        lines = {(True, x): 1 if x in older else len(x) for x in _not_within(added, removed)}
        for text in _not_within(removed, added):
            lines[False, text] = 1 if text in self.now else len(text)
        if not lines:  # it only moved, its layout changed, or it is not text
            lines = {(True, text): 1 for text in added} or {_WHOLE_FILE: _WEIGHT_OF_A_FILE}
        return lines

    @cached_property
    def now(self) -> set[str]:
        return set(map(squeezed, self.file.after.split("\n")))


def _texts(lines: Iterable[Line]) -> list[str]:
    return list(filter(None, (squeezed(line.text) for line in lines)))


def _not_within(lines: list[str], others: list[str]) -> list[str]:
    """The lines that are neither among the others, nor those others broken at new places."""
    known = set(others)
    return [] if "".join(others) == "".join(lines) else [x for x in lines if x not in known]


class Targets:
    """Finds the changed file that a path in a record means, wherever the checkout was."""

    def __init__(self, changeset: Changeset, trees: Collection[str]) -> None:
        """`trees` are the repository's work trees on this machine."""
        self.changeset, self._trees = changeset, trees
        self._names = {tree.rpartition("/")[2] for tree in trees}
        self.files = {file.path: Target(file) for file in changeset.files}
        self._by_path = {one.file.old_path: one for one in self.files.values()} | self.files
        self.ranks = {commit.hash[:7]: rank for rank, commit in enumerate(changeset.commits)}
        # A squashed commit lists the subjects of those that it was made of.
        lines = (line for commit in changeset.commits for line in _subjects(commit.message))
        self.subjects = {line[:60] for line in lines if line}

    def find(self, path: str, root: str) -> Target | None:
        """`root` is the folder in which the session began."""
        parts = path.split("/")
        for depth in range(len(parts)):
            target = self._by_path.get("/".join(parts[depth:]))
            if target and self._may_be_a_checkout("/".join(parts[:depth]), root):
                return target
        return None

    def _may_be_a_checkout(self, top: str, root: str) -> bool:
        if top in self._trees or "worktree" in top or f"{root}/".startswith(f"{top}/"):
            return True
        if top.startswith(f"{root}/") if root else not top.startswith("/"):
            return top.rpartition("/")[2] in self._names
        # Of another machine's folders, nothing more is known.
        return not any(f"{root}/".startswith(f"{tree}/") for tree in self._trees)


def _subjects(message: str) -> Iterator[str]:
    first, *body = message.split("\n")
    yield first.strip()
    yield from (line[2:].strip() for line in body if line.startswith("* "))


class Match(NamedTuple):
    """What one edit has to do with the diff."""

    explains: frozenset[LineKey] = frozenset()
    agrees: bool = False
    """The file under review is as the edit left it, in the lines that it touched."""
    is_blind: bool = False
    """The record does not show what it wrote."""


class Replay:
    """Plays one session's edits of one changed file."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.text = target.file.before
        """The file as the edits so far would leave it."""
        self.is_exact = True
        """Each edit could be played."""
        self.is_on_base = True
        """They began with the file as the range has it at its start."""
        self.is_rewritten = False
        """One of them wrote the whole file."""
        self.put: list[str] = []

    def take(self, edit: FileEdit, before: str | None) -> Match:
        """`before` is the file as the record shows it, if it does."""
        file, lines = self.target.file, self.target.lines
        if edit.mode is Mode.DELETE:
            is_move = file.status == "renamed" and edit.path.endswith(file.old_path)
            agrees = file.status == "deleted" or is_move
            return Match(frozenset([_WHOLE_FILE] * (agrees and _WHOLE_FILE in lines)), agrees)
        if before is not None:
            before = before.replace("\r\n", "\n")
            self.is_on_base = before == file.before or (self.is_on_base and before == self.text)
            self.text, self.is_exact = before, True
        if (revision := self._played(edit, is_shown=before is not None)) is None:
            self.is_exact = False
            return Match(is_blind=True)
        self.put += map(squeezed, revision.put)
        put, taken = ({squeezed(x) for x in side} - {""} for side in (revision.put, revision.taken))
        keys = {(True, text) for text in put} | {(False, text) for text in taken}
        if not revision.is_whole or _REDACTED in revision.after:
            keys.update(self._lines_like(revision))
        if edit.mode is Mode.WRITE and revision.after.strip() == file.after.strip():
            keys.update(lines if file.status != "deleted" else ())
        now = self.target.now
        agrees = put <= now if put else not taken <= now
        return Match(frozenset(key for key in keys if key in lines), agrees)

    def _played(self, edit: FileEdit, *, is_shown: bool) -> Revision | None:
        old, new = edit.old or "", edit.new or ""
        if edit.mode is Mode.REPLACE and old and not edit.everywhere and old in self.text:
            if not is_shown and old in new and new in self.target.file.before:
                return Revision(edit.path, "", "", is_whole=True)  # made before the range
            # Only the lines around it are compared, or many edits of a long file would be slow.
            revision = Revision(edit.path, *whole_lines(edit, self.text, old, new), is_whole=True)
            self.text = self.text.replace(old, new, 1)
            return revision
        whole = revised(edit, self.text)
        if whole and whole.is_whole:
            self.text = whole.after
            if edit.mode is Mode.WRITE:
                self.is_exact = self.is_rewritten = True
            self.is_exact &= edit.mode is not Mode.SCRIPT  # its patterns are only approximated
            return whole
        self.is_exact = False
        return None if edit.mode is Mode.SCRIPT else whole

    def _lines_like(self, revision: Revision) -> Iterator[LineKey]:
        """The diff's lines for those that the record shows only in part: one for each."""
        for is_added, lines in ((True, revision.put), (False, revision.taken)):
            edges = () if revision.is_whole else (*lines[:1], *lines[-1:])
            for line in {*edges, *(line for line in lines[:500] if _REDACTED in line)}:
                pieces = squeezed(line).split(_REDACTED)
                is_telling = len("".join(pieces)) >= _SHORTEST_PIECE
                if is_telling and (is_added, pieces[0]) not in self.target.lines:
                    form = re.compile(_SECRET.join(map(re.escape, pieces[:4])))
                    alike = (k for k in self.target.lines if k[0] is is_added and form.search(k[1]))
                    yield from [key] if (key := next(alike, None)) else []

    def broken_anew(self, explained: set[LineKey]) -> set[LineKey]:
        """The added lines that are the session's own, but for where a formatter ended them."""
        joined, lines = "".join(self.put), self.target.lines
        edges, found = set(accumulate(map(len, self.put), initial=0)), set[LineKey]()
        if (len(lines) - len(explained)) * len(joined) > _MOST_COMPARED:
            return found
        keys = ((True, text) for text in _texts(self.target.file.added))
        for is_open, group in groupby(keys, lambda key: key in lines and key not in explained):
            run = list(group) if is_open else []
            text = "".join(text for _, text in run)
            if run and (start := joined.find(text)) in edges and start + len(text) in edges:
                found.update(run)
        return found

    def lost_lines(self) -> list[str]:
        """Lines that the session wrote and left in the file, and that are there no more."""
        if not self.is_exact or not (gone := set(self.put) - self.target.now):
            return []
        after = squeezed(self.target.file.after)
        left = ((line, squeezed(line)) for line in self.text.split("\n") if _REDACTED not in line)
        return [line for line, text in left if text in gone and text not in after]

    @property
    def is_comparable(self) -> bool:
        """Whether `text` is the whole file as the session left it."""
        return self.is_exact and _REDACTED not in self.text
