"""All that the record has shown so far of runs and changes, in bounded memory."""

from bisect import bisect, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, CheckRun, Citation, Kind, Order, Result
from stepcheck.audit.events import Gap, Place
from stepcheck.audit.findings import Evidence
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.coverage import Cover, is_beyond, standing_failures
from stepcheck.audit.work.facts import Change
from stepcheck.audit.work.git import Git
from stepcheck.audit.work.worktree import ABSENT, WorkTree

KEPT_RUNS = 200  # of each kind, besides older ones that still decide something
KEPT_NAMES = 50_000
KEPT_EDITED = 10_000
_KEPT_PER_NAME = 50
_KEPT_UNREAD = 200
_MOST_PASSES = 10
EDITOR_HOOK = "a hook"
"""The command of a run that a client's hook printed."""
_HASH = lazy(r"\b[0-9a-f]{7,40}\b")
_FILE_NAME = lazy(r"[\w@+-][\w.@+-]{0,120}+")


class Names:
    """A bounded set. A flag rests on a name's absence, so once full it may hold any name."""

    def __init__(self, find: Callable[[str], Iterable[str]]) -> None:
        self._find = find
        self._names: set[str] = set()
        self._unread: list[str] = []  # few are ever asked for, so texts are searched late
        self.is_partial = False
        """Some of its names were in text that was not read."""

    def __contains__(self, name: str) -> bool:
        return self.is_partial or self.saw(name) or len(self._names) >= KEPT_NAMES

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
        if len(self._names) < KEPT_NAMES:  # no name holds a blank, and most words come often
            self._names.update(self._find(" ".join(set(" ".join(unread).split()))))


class History:
    """The session's runs and changes so far, which claims and ticks are judged by."""

    forgotten: frozenset[Kind] = frozenset()
    """The kinds of which more runs were made than are kept."""
    lost_failures: frozenset[Kind] = frozenset()
    """The kinds of which more failures stood than are kept."""

    def __init__(self) -> None:
        self.runs: dict[Kind, list[CheckRun]] = {kind: [] for kind in Kind}
        self.tree = WorkTree()
        self.last_file_change: Order | None = None
        self._changed: dict[str, None] = {}
        self.checkouts: list[Order] = []
        """When the latest changes of branch came."""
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
        self.git = Git()
        self.hashes = Names(_hashes)
        """The first seven digits of every commit that git has shown."""
        self.looked_at_git: Order | None = None
        self._edited: dict[str, dict[str, tuple[Place, bool | None]]] = {}
        self._unrecognised: tuple[Order, Evidence] | None = None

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
        insort(runs, run, key=lambda one: one.order)  # a background run is dated by its start
        if len(runs) >= 2 * KEPT_RUNS:
            self._forget_oldest(run.kind)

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

    def note_unrecognised(self, order: Order, at: Place, citation: Citation) -> None:
        self._unrecognised = order, Evidence(at, *citation)

    def unrecognised_since(self, order: Order) -> Evidence | None:
        """The latest successful command that could have been anything, if it came after that."""
        return (
            self._unrecognised[1] if self._unrecognised and self._unrecognised[0] > order else None
        )

    def note_edit(self, path: str, at: Place, *, landed: bool | None) -> None:
        """`landed` is None where the record does not show the result."""
        paths = self._edited.setdefault(base_name(path), {})
        if len(self._edited) > KEPT_EDITED:  # of the oldest, only the name is kept
            oldest = next(iter(self._edited))
            del self._edited[oldest]
            self.handled.add(oldest)
        if landed or paths.get(path, (at, False))[1] is False:
            keep(paths, path, (at, landed), _KEPT_PER_NAME)

    def note_file_change(self, path: str, order: Order) -> None:
        keep(self._changed, path, None, KEPT_EDITED)
        self.last_file_change = order

    def changed_files(self) -> list[str]:
        """Every file that is not as it was at the start, whether or not a check reads it."""
        return sorted(path for path in self._changed if not self.tree.is_as_at_first(path))

    def edits_of(self, name: str) -> dict[str, tuple[Place, bool | None]]:
        """Each path of this base name that a call tried to edit: where, and whether it landed."""
        return self._edited.get(name.lower(), {})

    @property
    def edited_names(self) -> Iterable[str]:
        return self._edited.keys()

    def note_git_output(self, output: str) -> None:
        self.looked_at_git = self.now
        self.hashes.add_from(f"{output[:4_000]} {output[4_000:][-4_000:]}")

    def changes_after(self, order: Order) -> list[Change]:
        """The changes that stand, of files that are not as they were then. Newest first."""
        return [change for change in self.tree.changes_after(order) if change.affected.possible]

    def outdating(self, run: CheckRun, *, certain: bool = True) -> list[Change]:
        """The changes that outdate a run for certain, or that might. Newest first."""
        return [
            one for one in self.changes_after(run.order) if _outdates(one, run, certain=certain)
        ]

    def is_current(self, run: CheckRun, *, certain: bool = True) -> bool:
        """Whether nothing outdates it. The first change that does ends the search."""
        changes = self.tree.unsorted_after(run.order)
        return not any(
            one.affected.possible and _outdates(one, run, certain=certain) for one in changes
        )

    def best_pass(self, runs: Sequence[CheckRun]) -> CheckRun | None:
        """Among those runs, the latest pass of the code as it now is, or else the latest of all."""
        passes = list(islice((run for run in reversed(runs) if run.passed), _MOST_PASSES))
        current = filter(self.is_current, passes)
        return next(current, passes[0] if passes else None)

    def failures(
        self, runs: Sequence[CheckRun], since: Order = (0, -1)
    ) -> Iterator[tuple[CheckRun, Cover]]:
        """The failures among those runs that stand, and how far later runs covered each."""
        later = range(bisect(runs, since, key=lambda one: one.order), len(runs))
        first = next((n for n in later if runs[n].result is Result.FAILED), len(runs))
        since_then = runs[first:]
        undone = self.tree.undone_after(sorted({run.order for run in since_then}))
        return standing_failures(
            [r for r in since_then if not self._is_of_other_code(r, undone.get(r.order), runs)]
        )

    def _is_of_other_code(
        self, run: CheckRun, undone: list[Change] | None, runs: Sequence[CheckRun]
    ) -> bool:
        """Whether it ran on a state that was then taken back, as a baseline does."""
        if run.command == EDITOR_HOOK and not run.passed and not self.is_current(run):
            return True  # such a hook runs after every edit, and speaks only of faults
        if undone:
            undone = [one for one in undone if run.kind in one.affected.possible]
        if not undone:
            return False
        if any(self.tree.state(change.path) != ABSENT for change in undone):
            return True
        # A scratch file that came and went explains only a failure that names it.
        named = f"{run.command} {run.failures}".lower()
        if any(base_name(change.path).partition(".")[0] in named for change in undone):
            return True
        earlier = None if run.passed else self.best_pass([r for r in runs if r.order < run.order])
        return earlier is not None and self.is_current(earlier)

    def _forget_oldest(self, kind: Kind) -> None:
        """Lets the older half of the runs go, but for those that can still decide a claim."""
        runs = self.runs[kind]
        old, self.forgotten = runs[:-KEPT_RUNS], self.forgotten | {kind}
        standing = {
            id(run): run if cover is Cover.NO else replace(run, doubtful=True)
            for run, cover in standing_failures(runs if kind in CHECKS else [])
        }
        passes = {(run.tool, run.ecosystem, run.is_whole): id(run) for run in runs if run.passed}
        kept = [
            standing.get(id(r), r) for r in old if id(r) in standing or id(r) in passes.values()
        ]
        if len(kept) > KEPT_RUNS // 2:
            self.lost_failures |= {kind}
        self.runs[kind] = kept[-KEPT_RUNS // 2 :] + runs[-KEPT_RUNS:]

    def _drop(self, runs: Iterable[CheckRun]) -> None:
        for run in list(runs):
            self.runs[run.kind].remove(run)


def _outdates(change: Change, run: CheckRun, *, certain: bool) -> bool:
    affected = change.affected
    return (
        run.kind in (affected.certain if certain else affected.possible)
        and (not affected.ecosystem or run.ecosystem in ("", affected.ecosystem))
        and not is_beyond(run, change.path)
    )


def file_names(text: str) -> set[str]:
    """The words of a command or a listing that could be the names of files."""
    return {word.rstrip(".") for word in _FILE_NAME.findall(text.lower())}


def _hashes(text: str) -> set[str]:
    return {found[:7] for found in _HASH.findall(text)}
