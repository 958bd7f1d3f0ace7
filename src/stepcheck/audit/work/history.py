"""All that the record has shown so far of runs and changes, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, CheckRun, Citation, Kind, Order, Result
from stepcheck.audit.events import Gap, Place
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.facts import Change

KEPT_RUNS = 200  # of each kind
KEPT_CHANGES = 1_000
KEPT_NAMES = 50_000
KEPT_EDITED = 10_000
_KEPT_PER_NAME = 50
_KEPT_UNREAD = 200
_UNDO_WINDOW = 30
_HASH = lazy(r"\b[0-9a-f]{7,40}\b")
_FILE_NAME = lazy(r"[\w@+-][\w.@+-]{0,120}+")


class Names:
    """A bounded set. A flag rests on a name's absence, so once full it may hold any name."""

    def __init__(self, find: Callable[[str], Iterable[str]]) -> None:
        self._find = find
        self._names: set[str] = set()
        self._unread: list[str] = []  # few are ever asked for, so texts are searched late

    def __contains__(self, name: str) -> bool:
        return self.saw(name) or len(self._names) >= KEPT_NAMES

    def saw(self, name: str) -> bool:
        """Whether it holds the name for certain."""
        if name and name not in self._names:
            for text in self._unread:
                if name in text and name in self._find(text):
                    return True
        return name in self._names

    def add(self, name: str) -> None:
        if len(self._names) < KEPT_NAMES:
            self._names.add(name)

    def add_from(self, text: str) -> None:
        self._unread.append(text.lower())
        if len(self._unread) > _KEPT_UNREAD:
            self._read()

    def __getstate__(self) -> dict[str, object]:
        self._read()  # the names take far less room than their texts
        return self.__dict__

    def _read(self) -> None:
        unread, self._unread = self._unread, []
        for text in dict.fromkeys(unread):
            self._names.update(self._find(text) if len(self._names) < KEPT_NAMES else ())


class History:
    """The session's runs and changes so far, which claims and ticks are judged by."""

    forgotten: frozenset[Kind] = frozenset()
    """The kinds of which more runs were made than are kept."""

    def __init__(self) -> None:
        self.runs: dict[Kind, deque[CheckRun]] = {kind: deque(maxlen=KEPT_RUNS) for kind in Kind}
        self.changes: deque[Change] = deque(maxlen=KEPT_CHANGES)
        """Only those that could affect a check."""
        self.calls = 0
        self.turn_start: Order = (0, 0)
        self.last_edit: tuple[Order, Place, str] | None = None
        self.gap: tuple[Order, Gap] | None = None
        self.damage: Gap | None = None
        self.continued = False
        self.unnamed_writer: tuple[Place, Citation] | None = None
        """The latest call that may have changed files without naming them."""
        self.named = Names(file_names)
        """The names of the files that any call was given."""
        self.handled = Names(file_names)
        """The names of the files that git lists as changed, or that a program was given."""
        self.hashes = Names(_hashes)
        """The first seven digits of every commit that git has shown."""
        self.looked_at_git: Order | None = None
        self._edited: dict[str, dict[str, tuple[Place, bool | None]]] = {}
        self._stash: Change | None = None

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

    def add_run(self, run: CheckRun) -> None:
        runs = self.runs[run.kind]
        if len(runs) == KEPT_RUNS:
            self.forgotten |= {run.kind}
        late = bool(runs) and runs[-1].order > run.order
        runs.append(run)
        if late:  # a background run is dated by its start
            self.runs[run.kind] = deque(sorted(runs, key=lambda r: r.order), maxlen=KEPT_RUNS)

    def add_runs(self, runs: Iterable[CheckRun]) -> tuple[CheckRun, ...]:
        added = tuple(runs)
        for run in added:
            self.add_run(run)
        return added

    def runs_of_call(self, number: int) -> Iterator[CheckRun]:
        return (run for runs in self.runs.values() for run in runs if run.order[0] == number)

    def has_run(self, kind: Kind) -> bool:
        return any(run.result in (Result.PASSED, Result.FAILED) for run in self.runs[kind])

    def reformat(self) -> None:
        """A formatter has run, which most likely mended what a check of the format found."""
        runs = self.runs[Kind.LINT]
        for index, run in enumerate(list(runs)):
            if run.result is Result.FAILED and run.tool in programs.FORMATTERS:
                runs[index] = replace(run, result=Result.UNKNOWN, text="failed before formatting")

    def forget_runs(self, number: int) -> None:
        """Make way for a fuller account of one call."""
        self._drop(self.runs_of_call(number))

    def add_change(self, change: Change, restores: Order | None = None) -> None:
        """Enters a change, and cancels those that it undoes.

        `restores`: the change makes its file as it was at that time.
        """
        if restores is None:
            undone = self._undone_by(change)
        else:
            undone = [c for c in self.changes if c.path == change.path and c.order > restores]
        if not undone:
            if restores is not None:  # whatever it takes back is not in the record
                change = replace(change, affected=replace(change.affected, certain=frozenset()))
            self.changes.append(change)
            return
        # Agents break code on purpose to see a test go red, and then put it back.
        since = undone[0].order
        for earlier in undone:
            self.changes.remove(earlier)
        self._drop(run for run in self._checks_since(since) if run.result is Result.FAILED)
        self.changes.append(replace(change, since=since, fingerprint=None))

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

    def stash(self, change: Change) -> None:
        self._stash = change
        self.changes.append(change)

    def unstash(self) -> bool:
        """Drop the runs made while the work was stashed, as they were not runs of it."""
        if self._stash is None:
            return False
        self._drop(self._checks_since(self._stash.order))
        if self._stash in self.changes:
            self.changes.remove(self._stash)
        self._stash = None
        return True

    def note_edit(self, path: str, at: Place, *, landed: bool | None) -> None:
        """`landed` is None where the record does not show the result."""
        paths = self._edited.setdefault(base_name(path), {})
        if len(self._edited) > KEPT_EDITED:  # of the oldest, only the name is kept
            oldest = next(iter(self._edited))
            del self._edited[oldest]
            self.handled.add(oldest)
        if landed or paths.get(path, (at, False))[1] is False:
            keep(paths, path, (at, landed), _KEPT_PER_NAME)

    def edits_of(self, name: str) -> dict[str, tuple[Place, bool | None]]:
        """Each path of this base name that a call tried to edit: where, and whether it landed."""
        return self._edited.get(name.lower(), {})

    @property
    def edited_names(self) -> Iterable[str]:
        return self._edited.keys()

    def note_git_output(self, output: str) -> None:
        self.looked_at_git = self.now
        self.hashes.add_from(f"{output[:4_000]} {output[4_000:][-4_000:]}")

    def changes_after(self, order: Order) -> Iterator[Change]:
        """Newest first."""
        later = takewhile(lambda change: change.order > order, reversed(self.changes))
        return (change for change in later if change.since < order)

    def _undone_by(self, change: Change) -> list[Change]:
        if change.fingerprint is None:
            return []
        for distance, earlier in enumerate(reversed(self.changes)):
            if earlier.path == change.path:
                return [earlier] if earlier.fingerprint == change.fingerprint[::-1] else []
            if distance > _UNDO_WINDOW:
                break
        return []

    def _checks_since(self, order: Order) -> Iterator[CheckRun]:
        return (run for kind in CHECKS for run in self.runs[kind] if run.order > order)

    def _drop(self, runs: Iterable[CheckRun]) -> None:
        for run in list(runs):
            self.runs[run.kind].remove(run)


def file_names(text: str) -> set[str]:
    """The words of a command or a listing that could be the names of files."""
    return {word.rstrip(".") for word in _FILE_NAME.findall(text.lower())}


def _hashes(text: str) -> set[str]:
    return {found[:7] for found in _HASH.findall(text)}
