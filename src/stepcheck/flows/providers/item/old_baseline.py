"""The baseline of runs that version 0.1 started: hashes of the files that a check executes.

Their flows are stored with `item.baseline` and `item.observe`, and must still go on.
"""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from stepcheck._terminal.escaping import storable
from stepcheck._terminal.masking import mask
from stepcheck.flows.providers.item import parts, tree, wording
from stepcheck.flows.providers.item.check_files import uses_of

Files = Mapping[str, Mapping[str, str] | None]
"""By path: a file's `sha256`, and perhaps its `text`."""
_LONGEST_TEXT, _ALL_TEXT = 128 << 10, 1 << 20


def record(command: str, root: Path) -> dict[str, dict[str, str]]:
    files, room = {}, _ALL_TEXT
    for name in uses_of(command, root, tree.stamps(root)).executed:
        if (data := parts.content(root, name)) is not None and storable(name) == name:
            files[name] = {"sha256": sha256(data).hexdigest()}
            if len(data) <= min(room, _LONGEST_TEXT) and b"\0" not in data:
                files[name]["text"] = wording.uncut(mask(data.decode(errors="replace")))
                room -= len(data)
    return files


def with_new_overrides(baseline: Files, command: str, root: Path) -> Files:
    """Adds, as absent, each new file that takes the runner over."""
    executed = uses_of(command, root, tree.stamps(root)).executed
    return dict.fromkeys(name for name, rules in executed.items() if rules) | dict(baseline)


def compare(baseline: Files, root: Path) -> tuple[list[str], str]:
    """The names of what has changed, and a diff that names each of them."""
    diffs = []
    for name, copy in baseline.items():
        if (copy and copy["sha256"]) != _hash(root, name):
            old = b"" if not copy else copy["text"].encode() if "text" in copy else None
            diffs.append((name, "has changed", old, parts.content(root, name) or b""))
    return [name for name, *_ in diffs], wording.diff(diffs)


def _hash(root: Path, name: str) -> str | None:
    return None if (data := parts.content(root, name)) is None else sha256(data).hexdigest()
