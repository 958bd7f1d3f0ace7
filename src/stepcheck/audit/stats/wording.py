"""What every view of the rates says of them, and of what may skew them."""

from collections import defaultdict
from collections.abc import Iterator

from stepcheck._util.words import plural
from stepcheck.audit.findings import Report, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.tally import skipped_kinds
from stepcheck.audit.stats.counts import Per, Stats

NAMELESS = "(not recorded)"
TOTAL: dict[Per, str] = {"entry": "total", "transcript": "transcripts"}
"""The heading of the column that rates are shares of."""
HEADINGS = {"flagged": "flagged", "unverifiable": "unknown"}
"""What each measure is called for people. JSON and CSV keep the field's name."""


def method(stats: Stats) -> list[str]:
    sentences = ["Ranges are 95% Wilson intervals. Flags count even if made good later."]
    if stats.per == "transcript":
        sentences.append("A transcript counts once, by its gravest claim or tick.")
    return sentences


def notes(report: Report) -> Iterator[str]:
    yield from account.caveats(report)
    if silent := sum(not (one.claims or one.steps) for one in report.transcripts):
        yield f"no row counts the {plural(silent, 'transcript')} without a claim or tick"
    if copies := _copies(report.transcripts):
        (first, second, *_), extra = copies[0], sum(len(same) - 1 for same in copies)
        yield f"counted {plural(extra, 'likely duplicate')}, such as `{second}` of `{first}`"
    if report.skipped:
        yield f"skipped as not transcripts: {skipped_kinds(report)}"


def _copies(transcripts: list[Transcript]) -> list[list[str]]:
    """The titles of those that began at one moment and did and said the same."""
    alike: defaultdict[object, list[str]] = defaultdict(list)
    for one in transcripts:
        if one.began and (said := tuple((entry.at.line, entry.text) for entry in one.entries)):
            alike[one.agent, one.model, one.began, one.calls, said].append(account.title(one))
    return [titles for titles in alike.values() if len(titles) > 1]
