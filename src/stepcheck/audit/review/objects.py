"""Reads what git has stored, many objects to a process."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from stepcheck._util import git
from stepcheck.errors import InputError

_PIECE = 1 << 20
_RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
_RAW_ROW = re.compile(
    rb":(?P<old_mode>\d+) (?P<mode>\d+) (?P<old_id>\w+) (?P<id>\w+) "
    rb"(?:R\d*\0(?P<old_path>[^\0]+)|\w+)\0(?P<path>[^\0]+)\0"
    rb"|(?:\w+ )?(?P<heading>\w+)[\0\n]"
)


class Entry(NamedTuple):
    """A file, a link or a submodule, as a tree or the index lists it."""

    path: str
    mode: str
    id: str
    """Empty if only the work tree has this version."""

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    old: Entry | None
    new: Entry | None


class Stored(NamedTuple):
    id: str
    size: int


class Objects:
    """The object store of one repository."""

    def __init__(self, root: Path, hash_name: str) -> None:
        self.root = root
        self.empty_tree = hashlib.new(hash_name, b"tree 0\0", usedforsecurity=False).hexdigest()

    def git(
        self, *words: str, lines: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> bytes:
        """What a git command prints, given `lines` as its input. Raises if it fails."""
        answer = git.ask(self.root, *words, input=_input(lines), variables=variables, timeout=None)
        if answer.status != 0:
            raise self._fault(answer.complaint)
        return answer.output

    def find(self, names: Iterable[str]) -> dict[str, Stored]:
        """Those of the names, such as `main:src` or an id, that lead to an object."""
        wanted = list(dict.fromkeys(names))
        rows = self.git("cat-file", "--batch-check", lines=wanted).splitlines() if wanted else []
        found = zip(wanted, (os.fsdecode(row).split() for row in rows), strict=True)
        return {name: Stored(row[0], int(row[2])) for name, row in found if row[-1].isdigit()}

    def pieces(self, ids: Iterable[str]) -> Iterator[Iterator[bytes]]:
        """Streams the objects in order. Each must be read to its end before the next."""
        if wanted := list(ids):
            with git.stream(self.root, "cat-file", "--batch", input=_input(wanted)) as output:
                yield from (self._next_object(output, one) for one in wanted)

    def read(self, ids: Iterable[str], largest: int) -> dict[str, bytes]:
        """The content of each object, except those of more than `largest` bytes."""
        wanted = list(ids)
        found = self.find(wanted)
        if absent := [one for one in wanted if one not in found]:
            raise self._fault(f"object {absent[0]} is missing")
        small = [one for one in found if found[one].size <= largest]
        return dict(zip(small, map(b"".join, self.pieces(small)), strict=True))

    def changes(self, base: str, head: str | None) -> list[Change]:
        """From one commit or tree to another, or to the index, with renames."""
        command = ("diff-tree", base, head) if head else ("diff-index", "--cached", base)
        return _changes(self.git(*command, *_RAW_DIFF, "-M", "-l1000", "--")).get("", [])

    def changes_by_commit(self, commits: Iterable[str]) -> dict[str, list[Change]]:
        """What each commit changed. A merge is left out."""
        return _changes(self.git("diff-tree", "--stdin", "--root", *_RAW_DIFF, lines=commits))

    def files(self, trees: Iterable[str]) -> dict[str, dict[str, str]]:
        """For each tree's id, the id of each plain file below it, by its path."""
        pairs = [f"{self.empty_tree} {tree}" for tree in dict.fromkeys(trees)]
        listed = _changes(self.git("diff-tree", "--stdin", *_RAW_DIFF, lines=pairs))
        return {
            tree: {new.path: new.id for _, new in changes if new and new.is_file}
            for tree, changes in listed.items()
        }

    def absent(self, trees: Iterable[str]) -> set[str]:
        """The objects below the trees that a partial clone has left on its remote."""
        rows = self.git("rev-list", "--objects", "--missing=print", "--stdin", lines=trees)
        return {row[1:].decode() for row in rows.split(b"\n") if row.startswith(b"?")}

    def _next_object(self, output: IO[bytes], name: str) -> Iterator[bytes]:
        size = output.readline().rpartition(b" ")[2].strip()
        left = int(size) if size.isdigit() else -1
        while left > 0 and (piece := output.read(min(left, _PIECE))):
            left -= len(piece)
            yield piece
        if left or output.read(1) != b"\n":
            raise self._fault(f"object {name} cannot be read")

    def _fault(self, complaint: str) -> InputError:
        if re.search("promisor|lazy fetch", complaint):
            return InputError(
                "this is a partial clone, and it lacks files that the review needs",
                "run `git fetch --refetch --no-filter`, or check out without `filter`",
            )
        return InputError(
            f"git cannot read the repository: {cause_in(complaint)}",
            "run `git status` and `git fsck` to see what is damaged",
        )


def cause_in(complaint: str) -> str:
    """The line of git's complaint that names the cause."""
    found = re.search(r"^(?:fatal|error): (.*)", complaint, re.MULTILINE)
    return found[1] if found else complaint.strip().partition("\n")[0]


def entry(path: str, mode: str, id: str) -> Entry | None:
    """None for the mode of zeros by which git says that there is no such file."""
    return Entry(path, mode, id) if int(mode) else None


def _input(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _changes(raw: bytes) -> dict[str, list[Change]]:
    """Reads git's raw diff format, under the id that heads each part."""
    found: dict[str, list[Change]] = {}
    heading = ""
    for match in _RAW_ROW.finditer(raw):
        row = {name: os.fsdecode(value) for name, value in match.groupdict(b"").items()}
        if row["heading"]:
            heading = row["heading"]
            continue
        old = entry(row["old_path"] or row["path"], row["old_mode"], row["old_id"])
        new = entry(row["path"], row["mode"], row["id"])
        found.setdefault(heading, []).append(Change(old, new))
    return found
