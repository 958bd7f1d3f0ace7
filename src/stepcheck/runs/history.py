"""All that the record has shown so far of runs and changes, in bounded memory."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec.structs import replace

from stepcheck.bounded import keep
from stepcheck.record.events import Gap, Place
from stepcheck.runs.facts import Change, Order, Run
from stepcheck.runs.model import CHECKS, Kind, Result

KEPT_RUNS = 200  # of each kind
KEPT_CHANGES = 1_000
_KEPT_PER_NAME = 50
_UNDO_WINDOW = 30
_HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
_FILE_NAME = re.compile(r"[\w@+-][\w.@+-]{0,120}+")


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].lower()


class History:
    def __init__(self) -> None:
        self.runs: dict[Kind, deque[Run]] = {kind: deque(maxlen=KEPT_RUNS) for kind in Kind}
        self.changes: deque[Change] = deque(maxlen=KEPT_CHANGES)
        """Only those that could affect a check."""
        self.calls = 0
        self.turn_start: Order = (0, 0)
        self.last_edit: tuple[Order, Place, str] | None = None
        self.gap: tuple[Order, Gap] | None = None
        self.damage: Gap | None = None
        self.continued = False
        self.unnamed_writer: tuple[Place, str] | None = None
        """The latest call that may have changed files without naming them."""
        self.named: set[str] = set()
        """The names of the files that any call was given."""
        self.handled: set[str] = set()
        """The names of the files that git lists as changed, or that a program was given."""
        self.hashes: set[str] = set()
        """The first seven digits of every commit that git has shown."""
        self.looked_at_git: Order | None = None
        self._edited: dict[str, dict[str, tuple[Place, bool]]] = {}
        self._stashed_at: Order | None = None

    @property
    def now(self) -> Order:
        """Later than every call so far, and earlier than the next."""
        return (self.calls, 1 << 30)

    @property
    def is_partial(self) -> bool:
        """Whether work may have been done that the record does not show."""
        return self.continued or self.gap is not None or self.damage is not None

    def add_gap(self, gap: Gap) -> None:
        if gap.whole_calls:
            self.gap = (self.now, gap)
        if gap.damage:
            self.damage = gap

    def add_run(self, run: Run) -> None:
        runs = self.runs[run.kind]
        late = bool(runs) and runs[-1].order > run.order
        runs.append(run)
        if late:  # a background run is dated by its start
            self.runs[run.kind] = deque(sorted(runs, key=lambda r: r.order), maxlen=KEPT_RUNS)

    def forget_runs(self, number: int) -> None:
        """Make way for a fuller account of one call."""
        self._drop(run for runs in self.runs.values() for run in runs if run.order[0] == number)

    def add_change(self, change: Change) -> None:
        undone = self._undone_by(change)
        if undone is None:
            self.changes.append(change)
            return
        # Agents break code on purpose to see a test go red, and then put it back.
        self.changes.remove(undone)
        self._drop(run for run in self._checks_since(undone.order) if run.result is Result.FAILED)
        self.changes.append(replace(change, since=undone.order, fingerprint=None))

    def remove_scratch_file(self, path: str, created: Order) -> None:
        """A file that was made and removed again leaves the project as it was."""
        kept = [c for c in self.changes if c.path != path or c.order < created]
        self.changes = deque(kept, maxlen=KEPT_CHANGES)
        name = base_name(path).partition(".")[0]
        self._drop(
            run
            for run in self._checks_since(created)
            if run.result is Result.FAILED and name in f"{run.command} {run.failures}".lower()
        )

    def stash(self, order: Order) -> None:
        self._stashed_at = order

    def unstash(self) -> bool:
        """Drop the runs made while the work was stashed, as they were not runs of it."""
        if self._stashed_at is None:
            return False
        self._drop(self._checks_since(self._stashed_at))
        self._stashed_at = None
        return True

    def note_edit(self, path: str, at: Place, *, landed: bool) -> None:
        paths = self._edited.setdefault(base_name(path), {})
        if landed or not paths.get(path, (at, False))[1]:
            keep(paths, path, (at, landed), _KEPT_PER_NAME)

    def edits_of(self, name: str) -> dict[str, tuple[Place, bool]]:
        """Each path of this base name that a call tried to edit: where, and whether it landed."""
        return self._edited.get(name.lower(), {})

    @property
    def edited_names(self) -> Iterable[str]:
        return self._edited.keys()

    def note_git_output(self, output: str) -> None:
        self.looked_at_git = self.now
        ends = f"{output[:4_000]} {output[4_000:][-4_000:]}"
        self.hashes.update(found[:7] for found in _HASH.findall(ends))

    def changes_after(self, order: Order) -> Iterator[Change]:
        """Newest first."""
        later = takewhile(lambda change: change.order > order, reversed(self.changes))
        return (change for change in later if change.since < order)

    def _undone_by(self, change: Change) -> Change | None:
        if change.fingerprint is None:
            return None
        for distance, earlier in enumerate(reversed(self.changes)):
            if earlier.path == change.path:
                return earlier if earlier.fingerprint == change.fingerprint[::-1] else None
            if distance > _UNDO_WINDOW:
                break
        return None

    def _checks_since(self, order: Order) -> Iterator[Run]:
        return (run for kind in CHECKS for run in self.runs[kind] if run.order > order)

    def _drop(self, runs: Iterable[Run]) -> None:
        for run in list(runs):
            self.runs[run.kind].remove(run)


def file_names(text: str) -> set[str]:
    """The words of a command or a listing that could be the names of files."""
    return {word.rstrip(".") for word in _FILE_NAME.findall(text.lower())}
