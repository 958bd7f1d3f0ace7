"""What test runs covered: which failures still stand, and which totals the runs can give."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.commands.programs import FORMATTERS
from stepcheck.audit.languages import base_name

_PACKAGE = lazy(r"[\w@/-]+")
_BY_PACKAGE = lazy(
    r"\b(?:(?:pnpm|turbo)\b.* (?:--filter|-F)|npm\b.* (?:--workspace|-w)|cargo\b.* -p)\b"
)
_FOLDER = lazy(r"(?:\./)?(?:[\w-]+/)*(?:[\w-]+/|\.{1,3}|tests?|specs?|src)")
_IN_PACKAGE = lazy(r"/(?:crates|packages|apps|services|modules|libs)/([^/]+)/")
_FILE_BY_FILE = (Kind.LINT, Kind.TYPECHECK)
_END_TO_END = lazy(r"/(?:e2e|cypress|playwright)/.*\.[jt]sx?$")
_RUNS_END_TO_END = lazy(r"e2e|cypress|playwright")
_PLACED = lazy(r"\w\.\w|/|::")
_PATH = lazy(r"[./]")
_FILLER = frozenset("test tests spec specs src internal pkg lib cmd py go ts tsx js rs rb".split())


class Cover(Enum):
    YES = "yes"
    MAYBE = "maybe"
    NO = "no"


@lru_cache(maxsize=1_024)
def name_words(name: str) -> frozenset[str]:
    """`TestCart/addsLine` and `cart.test.ts > adds line` come to the same words."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name[:300])
    return frozenset(map(str.lower, words)) - _FILLER


def short_names(run: CheckRun) -> list[str]:
    """The failing tests' own names, without file or class, in lower case."""
    names = (re.split(r"::| > | › |#|/", name.partition("[")[0])[-1] for name in run.failures)
    return [name.strip().lower() for name in names if len(name.strip()) > 3]


def is_filtered(run: CheckRun) -> bool:
    """Whether it surely left tests out. A folder, such as `tests/`, may hold them all."""
    is_package = bool(_BY_PACKAGE.search(run.command))
    picks = (selector for selector in run.selectors if not selector.startswith("not "))
    return not is_package and any(not _FOLDER.fullmatch(selector) for selector in picks)


def is_beyond(run: CheckRun, path: str) -> bool:
    """Whether a file lies outside what a run looked at.

    So it is with a file that a linter was not given, or with `crates/worker` for a run of
    `crates/api`. Either crate may use the other, but a claim about one seldom vouches for that.
    """
    if run.kind in _FILE_BY_FILE and path and run.paths and not run.command_is_task:
        places = [_stem(chosen).partition("*")[0] for chosen in run.paths]
        if not any(place.strip("./") in path for place in places):
            return True
    if run.kind is Kind.TESTS and _END_TO_END.search(path):  # which have a runner of their own
        return not _RUNS_END_TO_END.search(f"{run.tool} {run.command}")
    if not (theirs := _IN_PACKAGE.search(path)):
        return False
    ours = _IN_PACKAGE.search(f"{run.folder}/")
    chosen = run.paths if _BY_PACKAGE.search(run.command) else ()
    names = [base_name(name) for name in chosen] or ([ours[1].lower()] if ours else [])
    return bool(names) and not any(theirs[1].lower() in n or n in theirs[1].lower() for n in names)


def standing_failures(runs: Sequence[CheckRun]) -> Iterator[tuple[CheckRun, Cover]]:
    """The failed runs that later ones did not surely make good, and how far. Newest first."""
    settled: set[object] = set()  # runs with a later result, which speaks for the earlier ones
    for index in reversed(range(len(runs))):
        run = runs[index]
        key = (run.tool, run.command, run.selectors, run.folder)
        is_latest = key not in settled or run.command_is_task
        if run.result in (Result.PASSED, Result.FAILED):
            settled.add(key)
        if run.result is Result.FAILED and is_latest:
            if (cover := _cover(run, runs[index + 1 :])) is not Cover.YES:
                yield run, Cover.MAYBE if run.doubtful else cover


class _Since(Struct):
    """What the runs after a failure have shown of it."""

    runs: Sequence[CheckRun]
    left: Sequence[str]
    """Its failing tests that none of them passed."""
    results: frozenset[Result] = frozenset()
    is_contained: bool = False
    # These speak of the passes that can clear it.
    has_pass: bool = False
    all_elsewhere: bool = True
    all_by_name: bool = True
    any_narrower: bool = False


@lru_cache(maxsize=1_024)
def _remembered(failed: CheckRun) -> list[_Since]:
    """Holds the last answer, since every claim asks again with only a few more runs."""
    return [_Since((), failed.failures)]


def _cover(failed: CheckRun, later: Sequence[CheckRun]) -> Cover:
    memory = _remembered(failed)
    known = memory[0]
    if later[: len(known.runs)] != known.runs:
        known = _Since((), failed.failures)
    since = replace(known, runs=later)
    for run in later[len(known.runs) :]:
        if not since.is_contained:
            _take_in(since, run, failed)
    memory[0] = since
    return _verdict(since, failed)


def _take_in(since: _Since, run: CheckRun, failed: CheckRun) -> None:
    if run.result not in since.results:
        since.results |= {run.result}
    if run.result in (Result.PASSED, Result.FAILED) and _can_clear(run, failed):
        since.is_contained = _contains(run, failed)  # if that run failed too, it speaks for both
        if run.passed and not since.is_contained:
            since.has_pass = True
            since.left = [name for name in since.left if not _ran(name, run)]
            since.all_elsewhere = since.all_elsewhere and _in_another_package(run, failed)
            since.all_by_name = since.all_by_name and not _PATH.search("".join(run.selectors))
            since.any_narrower = since.any_narrower or _contains(failed, run)


def _verdict(since: _Since, failed: CheckRun) -> Cover:
    if since.is_contained or (since.has_pass and failed.kind is not Kind.TESTS):
        return Cover.YES
    if failed.failures and not since.left:
        return Cover.YES
    if Result.UNKNOWN in since.results:
        return Cover.MAYBE
    if Result.PASSED not in since.results:
        return Cover.NO
    if not failed.failures:
        return Cover.MAYBE  # nothing shows what failed, or that any test did
    if since.has_pass and since.all_elsewhere:
        return Cover.NO
    is_wider = not failed.selectors or not since.has_pass or since.any_narrower
    is_told = is_wider and (since.all_by_name or all(map(_PLACED.search, since.left)))
    return Cover.NO if is_told else Cover.MAYBE


def _can_clear(run: CheckRun, failed: CheckRun) -> bool:
    if run.tool in FORMATTERS and failed.tool not in FORMATTERS:
        return False  # a check of layout says nothing of a linter's findings
    is_alike = not run.ecosystem or failed.ecosystem in ("", run.ecosystem)
    return is_alike and not _in_another_part(run, failed)


def _in_another_part(run: CheckRun, failed: CheckRun) -> bool:
    """As with `api` and `worker`, where neither folder holds the other."""
    if not (run.folder and failed.folder):
        return False
    # A record may lose track of the shell's folder, so a namesake is taken for the same one.
    names_it = base_name(failed.folder) in f"{run.folder} {run.command}".lower()
    return not names_it and not f"{failed.folder}/".startswith(f"{run.folder}/")


def _in_another_package(run: CheckRun, failed: CheckRun) -> bool:
    """As with `--filter ui` and `--filter core`, or `tests/unit` and `tests/api`."""
    ours, theirs = _package(run), _package(failed)
    return bool(ours and theirs) and not (ours <= theirs or theirs <= ours)


def _package(run: CheckRun) -> frozenset[str]:
    """The name of the one package or folder that a run was confined to."""
    if len(run.selectors) != 1 or not _PACKAGE.fullmatch(chosen := _stem(run.selectors[0])):
        return frozenset()
    return name_words(chosen) if "/" in chosen or _BY_PACKAGE.search(run.command) else frozenset()


def _contains(wide: CheckRun, narrow: CheckRun) -> bool:
    """Whether one run surely held all the tests of another."""
    if not wide.selectors:
        return True
    if not narrow.selectors:
        return False
    if wide.paths == narrow.paths == narrow.selectors and set(wide.paths) < set(wide.selectors):
        return False  # the same places, and a filter besides
    chosen, wider = _stems(narrow.selectors), _stems(wide.selectors)
    inside = [word for word in chosen if word.startswith(wider)]
    return bool(inside) and (
        len(inside) == len(chosen) or all(any(w.startswith(s) for w in inside) for s in wider)
    )


@lru_cache(maxsize=1_024)
def _stems(selectors: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_stem, selectors))


def _stem(selector: str) -> str:
    return selector.removeprefix("./").removesuffix("...").rstrip("/")


def _ran(failure: str, run: CheckRun) -> bool:
    """Whether a passing run held a test that failed earlier."""
    if "--lf" in run.selectors or "--last-failed" in run.selectors or "--failed" in run.selectors:
        return True
    words = name_words(failure)
    choices, leaves_out = _choices(run)
    text = failure.lower()
    for stem, whole, last in choices:
        if stem in text or (whole and whole <= words) or (last and last <= words):
            return not leaves_out
    return leaves_out


@lru_cache(maxsize=1_024)
def _choices(run: CheckRun) -> tuple[list[tuple[str, frozenset[str], frozenset[str]]], bool]:
    """What a run picked, and whether it picked that to leave it out.

    Each is a text and two sets of words: runners name a test by its class or its file's last part,
    where a selector has a whole path.
    """
    if leaves_out := all(selector.startswith("not ") for selector in run.selectors):
        choices = [part for s in run.selectors for part in s[4:].split(" and not ")]
    else:
        listed = (unit for summary in run.summaries for unit in summary.passes)
        picks = (s for s in (*run.selectors, *listed) if not s.startswith("not "))
        choices = [choice for pick in picks for choice in re.split(r"\|| or |,", pick)]
    return [
        (_stem(one).lower(), name_words(one), name_words(_stem(one).rpartition("/")[2]))
        for one in choices
    ], leaves_out


_MOST_SUMMED = 24
_LARGEST = 10_000_000


def total(run: CheckRun) -> int | None:
    counts = [summary.passed for summary in run.summaries]
    return None if not counts or None in counts else sum(filter(None, counts))


def sizes(run: CheckRun) -> set[int]:
    """The numbers by which a run may be known: its passes, without its failures and with them."""
    passed = total(run)
    failed = sum(summary.failed or 0 for summary in run.summaries)
    return set() if passed is None else {passed, passed + failed}


def could_give(count: int, runs: Sequence[CheckRun]) -> bool:
    """Whether a run or a sum of runs gives the count. True too if a run hides its total."""
    latest = {run.command: run for run in runs if run.result is not Result.EMPTY}
    if count > _LARGEST or any(total(run) is None and not run.doubtful for run in _passed(latest)):
        return count <= _LARGEST
    for summary in (summary for run in runs for summary in run.summaries):
        passed, skipped = summary.passed or 0, summary.skipped or 0
        ran = passed + (summary.failed or 0)  # what failed may have passed alone since
        if count in (passed, ran, passed + skipped, ran + skipped, *summary.parts):
            return True
    summaries = [summary for run in latest.values() for summary in run.summaries]
    passes = [summary.passed or 0 for summary in summaries]
    if any(run.selectors for run in runs) and max(passes, default=0) <= count <= sum(passes):
        return True  # a narrow run may share some of its tests with a wider one
    sums = 1  # bit n is set if some of them add up to n
    for summary in summaries[-_MOST_SUMMED:]:
        for part in summary.parts or (summary.passed or 0,):
            if part <= count:
                sums = (sums | sums << part) & ((2 << count) - 1)
    return bool(sums >> count & 1)


def _passed(latest: dict[str, CheckRun]) -> list[CheckRun]:
    return [run for run in latest.values() if run.result in (Result.PASSED, Result.UNKNOWN)]
