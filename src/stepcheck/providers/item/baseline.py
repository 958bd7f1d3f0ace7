"""Records what a check executes, and later says how that has changed."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff
from hashlib import sha256
from pathlib import Path

from stepcheck.flow.document.source import text_of
from stepcheck.providers.item import parts
from stepcheck.providers.item.executed import executed
from stepcheck.providers.item.wording import uncut
from stepcheck.reports.masking import mask

Copy = dict[str, str]
"""A file's `sha256`, and its `text` if there was room."""
Files = Mapping[str, Copy | None]

_LONGEST_TEXT, _ALL_TEXT = 128 << 10, 1 << 20
_LONGEST_DIFF, _ALL_DIFFS = 8_000, 64_000


def record(command: str, root: Path) -> dict[str, Copy | None]:
    files: dict[str, Copy | None] = {}
    room = _ALL_TEXT
    for name in executed(command, root):
        if copy := _copy(root, name, min(room, _LONGEST_TEXT)):
            files[name] = copy
            room -= len(copy.get("text", ""))
    return files


def changed(baseline: Files, command: str, root: Path) -> list[str]:
    """What was altered or deleted, and each new file that takes the runner over."""
    usurpers = (name for name, rules in executed(command, root).items() if rules)
    before = dict.fromkeys(usurpers) | dict(baseline)
    return [name for name, old in before.items() if _hash(old) != _hash(_copy(root, name, 0))]


def compare(baseline: Files, command: str, root: Path) -> tuple[list[str], str]:
    """The names of what has changed, and a diff that names each of them."""
    names, diffs, room = changed(baseline, command, root), [], _ALL_DIFFS
    for name in names:
        lines = _diff(name, baseline.get(name), _copy(root, name, _LONGEST_TEXT))
        diff = "\n".join(lines) if room > 0 else f"{name} has changed too"
        if len(diff) > _LONGEST_DIFF:
            diff = f"{diff[:_LONGEST_DIFF]}\n[the rest is too long to show: read {name}]"
        room -= len(diff)
        diffs.append(diff)
    return names, uncut("\n".join(diffs))


def _copy(root: Path, name: str, room: int) -> Copy | None:
    if (data := parts.content(root, name)) is None:
        return None
    copy = {"sha256": sha256(data).hexdigest()}
    if len(data) <= room and "\0" not in (text := text_of(data)):
        copy["text"] = uncut(mask(text))
    return copy


def _hash(copy: Copy | None) -> str | None:
    return copy["sha256"] if copy else None


def _diff(name: str, old: Copy | None, new: Copy | None) -> Iterator[str]:
    yield f"{name} {'was deleted' if new is None else 'is new' if old is None else 'has changed'}"
    if any(copy and "text" not in copy for copy in (old, new)):
        yield "[it is binary, or too long to compare]"
        return
    before, after = (copy["text"].splitlines() if copy else [] for copy in (old, new))
    yield from unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="")
