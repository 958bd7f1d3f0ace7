"""Holds a claimed number of passing tests against the runs' own totals."""

from collections.abc import Sequence

from stepcheck.audit.commands.model import Result
from stepcheck.audit.work.facts import CheckRun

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
