"""Records the work tree before an agent begins, and later says what changed in it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from stepcheck.audit.languages import extension
from stepcheck.flows.providers.item import parts, runners, tree, wording
from stepcheck.flows.providers.item.check_files import uses_of
from stepcheck.flows.providers.item.oracle import Change, Judge, is_code
from stepcheck.flows.providers.item.snapshot import LostError, Snapshot, read


class Workspace(NamedTuple):
    """The folder that an agent works in, and the check that judges its work."""

    folder: Path
    command: str
    left_out: tuple[str, ...] = ()
    """The starts of paths that are stepcheck's own."""


class Findings(NamedTuple):
    """What an agent changed, and which of those files the check judges by."""

    files: list[str]
    """All that changed, less what git ignores."""
    oracle: list[str]
    diff: str
    """Of the oracle."""
    has_work: bool = True
    """Something changed that could fairly turn a check green."""


def record(workspace: Workspace, earlier: str = "", *, is_settled: bool = True) -> str:
    """Takes a snapshot of the work tree, and returns its key.

    What agents changed since the `earlier` snapshot stays a change. `is_settled` says that the
    tree was compared after the last agent, so that later changes are the operator's own.
    """
    folder, stamps = workspace.folder, tree.stamps(workspace.folder, workspace.left_out)
    uses = uses_of(workspace.command, folder, stamps)
    named = {parts.split(name)[0] for name in uses.executed} | uses.compared
    stamps |= {name: stamp for name in named if (stamp := tree.stamp(folder / name))}

    def matters(name: str) -> bool:
        return name in named or runners.is_test_material(name)

    texts = [*uses.scripts, *(parts.text(folder, name) for name in uses.executed)]
    mentioned = {word for text in texts for word in re.findall(r"[\w.-]+", text)}

    def is_compared(name: str) -> bool:
        """Whether its old text may be needed, to judge a change or to show it."""
        is_data = extension(name) and not name.rpartition("/")[2].startswith(".")
        is_used = name in uses.judged or (is_data and not mentioned.isdisjoint(name.split("/")))
        return bool(is_used) or matters(name) or is_code(name) or parts.is_shared(name)

    with closing(Snapshot.take(folder, stamps, matters, is_compared)) as snapshot:
        snapshot.oracle = set(uses.executed)
        if earlier:
            snapshot.has_gap = True
            with suppress(LostError), closing(Snapshot(folder, earlier)) as old:
                snapshot.inherit(old, old.touched if is_settled else old.changed(stamps))
        snapshot.save()
        return snapshot.key


class Comparison:
    """Compares the work tree with a snapshot.

    Make it before the check runs, since a check may put its own files back, and then `judge`.

    With `is_settled`, no agent has worked since the last comparison.
    """

    def __init__(
        self, workspace: Workspace, snapshot: Snapshot, *, is_settled: bool = False
    ) -> None:
        folder, stamps = workspace.folder, tree.stamps(workspace.folder, workspace.left_out)
        self._snapshot, self._uses = snapshot, uses_of(workspace.command, folder, stamps)
        names = snapshot.changed(stamps)
        if is_settled:
            names = [name for name in names if name in snapshot.touched]
        else:
            snapshot.touched = set(names)
            snapshot.save()
        self._ignored = tree.ignored(folder, names)
        self._new = {name: read(folder / name) for name in names if self._is_needed(name)}
        self._gone = {name for name in names if not tree.stamp(folder / name)}
        self._names = names
        guarded = () if is_settled else self._uses.expected | self._uses.run
        self._guarded = {name: stamps[name] for name in guarded if name in stamps}
        self._watch = tree.ReadWatch(folder, [name for name in names if name in snapshot.files])

    def judge(self, task: str) -> Findings:
        snapshot, was_read, written = self._snapshot, self._watch.read(), self._watch.written()
        # The work runs within the check, and could write its own expected output there.
        for name, stamp in self._guarded.items():
            if name not in self._names and tree.stamp(path := snapshot.folder / name) != stamp:
                self._new[name] = read(path)
                self._names += [name] * (self._new[name] != snapshot.content(name))
        old_texts = _OldTexts(snapshot, set(self._names))
        judge = Judge(task, self._uses, snapshot.oracle, old_texts, self._names)
        files, oracle, diffs, has_work = [], [], [], False
        for name in self._names:
            is_new, is_ignored = name not in snapshot.files, name in self._ignored
            change = Change(
                *(name, snapshot.content(name), self._new.get(name), is_new, name in self._gone),
                is_read=name in was_read,
                is_rewritten=name in written,
                is_ignored=is_ignored,
            )
            state = "is new" if is_new else "was deleted" if change.is_gone else "has changed"
            if why := judge.why_oracle(change):
                oracle.append(name)
                old, new = b"" if is_new else change.old, b"" if change.is_gone else change.new
                diffs.append((name, f"{state} ({why})", old, new))
            has_work = has_work or (not why and judge.is_work(change))
            if why or not is_ignored:
                files.append(name)
        if snapshot.has_gap:
            diffs.append(
                ("any file", "may have changed: the record of an earlier run is lost", b"", b"")
            )
        return Findings(
            [*map(wording.path, files)], [*map(wording.path, oracle)], wording.diff(diffs), has_work
        )

    def _is_needed(self, name: str) -> bool:
        """A build may leave thousands of new files, whose content decides nothing."""
        uses = self._uses
        is_named = name in uses.executed or name in uses.compared or parts.is_shared(name)
        return is_named or name in self._snapshot.files


class _OldTexts(Mapping[str, str]):
    def __init__(self, snapshot: Snapshot, changed: set[str]) -> None:
        self._snapshot, self._changed = snapshot, changed

    def __getitem__(self, name: str) -> str:
        if name not in self._snapshot.files:
            raise KeyError(name)
        is_changed = name in self._changed
        data = self._snapshot.content(name) if is_changed else read(self._snapshot.folder / name)
        return (data or b"").decode(errors="replace")

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot.files)

    def __len__(self) -> int:
        return len(self._snapshot.files)

    def __contains__(self, name: object) -> bool:
        return name in self._snapshot.files
