"""The work tree as it was before an agent began.

It lies in the user's state folder, and not in the ledger, since a tree is large and holds
secrets. Of most files it has only a hash: a text is copied if git lacks it and a comparison may
need it, and then without the lines that hold secrets.
"""

import os
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from stepcheck._terminal.masking import mask
from stepcheck._util import git
from stepcheck._util.folders import state_folder
from stepcheck.flows.marks import MASK, to_bytes, to_text
from stepcheck.flows.providers.item import tree
from stepcheck.flows.providers.item.tree import Stamp

_LONGEST_COPY, _LONGEST_HASHED = 2 << 20, 64 << 20
_UNSEEN: Stamp = (-1, 0, 0)
"""No file has it, so the file's content is always compared."""
_COMPILED = (b"\x7fELF", b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe", b"!<arch>", b"\0asm", b"MZ\x90")
_MAGIC = 8
_SCHEMA = "CREATE TABLE copies (name BLOB PRIMARY KEY, data BLOB); CREATE TABLE head (data BLOB)"
_HIDDEN = re.compile(rb"\0([0-9a-f]{64})([^\n]*)")


class LostError(Exception):
    """The snapshot is not on this machine, or cannot be read."""


class _Entry(Struct, array_like=True):
    stamp: Stamp
    blob: str = ""
    """Git's id for its content."""
    digest: str = ""
    """Of a file that git lacks."""


class _Head(Struct):
    files: dict[bytes, _Entry] = {}
    oracle: list[bytes] = []
    touched: list[bytes] = []
    has_gap: bool = False


class Snapshot:
    """One stored record of a work tree's files. Close it after use."""

    def __init__(self, folder: Path, key: str, *, is_new: bool = False) -> None:
        self.folder, self.key = folder, key
        path = _path(key)
        try:
            if is_new:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
            self._store = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)
            if is_new:
                self._store.executescript(_SCHEMA)
            row = self._store.execute("SELECT data FROM head").fetchone()
            head = _Head() if is_new else msgspec.msgpack.decode(row[0], type=_Head)
        except (OSError, sqlite3.Error, TypeError, msgspec.DecodeError) as error:
            raise LostError(f"{path}: {error}") from None
        self.files = {os.fsdecode(name): entry for name, entry in head.files.items()}
        self.oracle = set(map(os.fsdecode, head.oracle))
        """What the check was found to execute."""
        self.touched = set(map(os.fsdecode, head.touched))
        """What differed when an agent last stopped."""
        self.has_gap = head.has_gap
        """An earlier agent's changes are not known."""

    @classmethod
    def take(
        cls,
        folder: Path,
        stamps: dict[str, Stamp],
        matters: Callable[[str], bool],
        is_compared: Callable[[str], bool],
    ) -> "Snapshot":
        """Of what git ignores, only what `matters` is hashed. Only what `is_compared` is copied."""
        self = cls(folder, os.urandom(16).hex(), is_new=True)
        blobs, ignored = tree.blobs(folder), tree.ignored(folder, stamps)
        for name, stamp in stamps.items():
            entry = self.files[name] = _Entry(stamp, blobs.get(name, ""))
            if entry.blob or (name in ignored and not matters(name)):
                continue
            entry.digest = _digest(folder / name, stamp)
            if is_compiled(data := read(folder / name)) or is_compared(name):
                self._keep(name, data)
        return self

    def inherit(self, earlier: "Snapshot", names: Iterable[str]) -> None:
        """Has these files as the earlier snapshot had them."""
        for name in names:
            self.files.pop(name, None)
            self._keep(name, earlier.content(name))
            if entry := earlier.files.get(name):
                self.files[name] = _Entry(_UNSEEN, digest=entry.digest)
            self.touched.add(name)
        self.has_gap = earlier.has_gap
        self.oracle |= {one for one in earlier.oracle if one.partition("#")[0] in self.touched}

    def content(self, name: str) -> bytes | None:
        """Nothing if the file was not there, or was not kept."""
        if (entry := self.files.get(name)) is None:
            return None
        if entry.blob:
            if entry.stamp[0] > _LONGEST_COPY:
                return None
            data = git.ask(self.folder, "cat-file", "blob", entry.blob).output
            return data if data or not entry.stamp[0] else None
        query = "SELECT data FROM copies WHERE name = ?"
        row = self._store.execute(query, (os.fsencode(name),)).fetchone()
        if row is None:
            return None
        present = read(self.folder / name) or b""
        return _with_secrets(zlib.decompress(row[0]), present, self.key)

    def changed(self, stamps: dict[str, Stamp]) -> list[str]:
        """The files that are new, gone or different. One that `stamps` lacks is looked for."""
        found = set(stamps.keys() - self.files.keys())
        moved = {
            name: stamps.get(name) or tree.stamp(self.folder / name)
            for name, entry in self.files.items()
            if stamps.get(name) != entry.stamp
        }
        blobs = tree.blobs(self.folder) if any(self.files[name].blob for name in moved) else {}
        for name, now in moved.items():
            entry, path = self.files[name], self.folder / name
            if now is None or now == entry.stamp:
                is_same = now is not None
            elif entry.blob and blobs.get(name) == entry.blob and now[1] != entry.stamp[1]:
                is_same = True
            elif entry.digest:
                is_same = entry.digest == _digest(path, now)
            else:
                is_same = (old := self.content(name)) is not None and old == read(path)
                is_same = is_same and not is_compiled(old)
            if not is_same:
                found.add(name)
        return sorted(found)

    def save(self) -> None:
        files = {os.fsencode(name): entry for name, entry in self.files.items()}
        head = _Head(files, [*map(os.fsencode, self.oracle)], [*map(os.fsencode, self.touched)])
        head.has_gap = self.has_gap
        with self._store:
            self._store.execute("DELETE FROM head")
            self._store.execute("INSERT INTO head VALUES (?)", (msgspec.msgpack.encode(head),))

    def close(self) -> None:
        self._store.close()

    def _keep(self, name: str, data: bytes | None) -> None:
        self._store.execute("DELETE FROM copies WHERE name = ?", (key := os.fsencode(name),))
        if data is not None and (is_compiled(data) or b"\0" not in data):
            data = data if is_compiled(data) else _without_secrets(data, self.key)
            self._store.execute("INSERT INTO copies VALUES (?, ?)", (key, zlib.compress(data, 1)))


def discard(key: str) -> None:
    with suppress(OSError, LostError):
        _path(key).unlink()


def read(path: Path) -> bytes | None:
    """Reads a file; None if it is absent or too long. Of compiled code, only the start."""
    if (stamp := tree.stamp(path)) is None:
        return None
    try:
        with path.open("rb") as file:
            if is_compiled(start := file.read(min(stamp[0], _MAGIC))):
                return start
            return start + file.read(stamp[0] - len(start)) if stamp[0] <= _LONGEST_COPY else None
    except OSError:
        return None


def is_compiled(data: bytes | None) -> bool:
    return data is not None and data.startswith(_COMPILED)


def _digest(path: Path, stamp: Stamp) -> str:
    if stamp[0] > _LONGEST_HASHED:
        return ""
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _path(key: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}", key):
        raise LostError(f"`{key}` is not the id of a snapshot")
    return state_folder() / "snapshots-1" / f"{key}.sqlite"


def _without_secrets(data: bytes, salt: str) -> bytes:
    """Replaces each line that holds a secret by its hash and masked text. `data` has no NUL."""
    text = to_text(data)
    if (masked := mask(text)) == text:
        return data
    harmless = set(masked.split("\n"))

    def stand_in(line: str) -> bytes:
        # A line of a private key is known as one only by the lines around it.
        shown = one if (one := mask(line)) != line and one in harmless else MASK
        return b"\0" + _line_hash(to_bytes(line), salt) + to_bytes(shown)

    lines = text.split("\n")
    return b"\n".join(to_bytes(line) if line in harmless else stand_in(line) for line in lines)


def _with_secrets(copy: bytes, present: bytes, salt: str) -> bytes:
    """Puts back the hidden lines that the present file still has.

    A line that the file no longer has stays masked, and so differs from what took its place.
    """
    if not _HIDDEN.search(copy):
        return copy
    lines = {_line_hash(line, salt): line for line in present.split(b"\n")}
    return _HIDDEN.sub(lambda it: lines.get(it[1], it[2]), copy)


def _line_hash(line: bytes, salt: str) -> bytes:
    return sha256(salt.encode() + line).hexdigest().encode()
