"""The report as one row a transcript. Columns may be added, and none is renamed or dropped."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from stepcheck._terminal.escaping import one_line
from stepcheck._util.patterns import lazy
from stepcheck.audit.findings import Claim, Code, ConcernCode, Report, Transcript, is_unchecked
from stepcheck.audit.reports import account

_FACTS = ("path", "name", "format", "agent", "model", "began", "calls", "failed", "refused")
_COUNTS = (
    *(
        subject + part
        for subject in ("claims", "ticks")
        for part in ("", "_flagged", "_resolved", "_unverifiable")
    ),
    *(code.name.lower() for code in Code),
    "warnings",
)
_WORK = ("copy_of", "state", "delivery", "files", "flags", "notes", "gaps")
_CONCERNS = (
    *("concerns" + part for part in ("", "_flagged", "_resolved")),
    *(code.name.lower() for code in ConcernCode),
)


def render(report: Report) -> str:
    return table([*_FACTS, *_COUNTS, *_WORK, *_CONCERNS], map(_row, report.transcripts))


def _row(transcript: Transcript) -> dict[str, object]:
    counts = Counter(warnings=len(transcript.warnings))
    for entry in transcript.entries:
        subject = "claims" if isinstance(entry, Claim) else "ticks"
        counts[subject] += 1
        counts[f"{subject}_unverifiable"] += is_unchecked(entry)
        if entry.code is not None:
            counts[entry.code.name.lower()] += 1
            counts[f"{subject}_flagged"] += 1
            counts[f"{subject}_resolved"] += entry.resolved_line is not None
    for concern in transcript.concerns:
        counts["concerns"] += 1
        if concern.flagged:
            counts[concern.code.name.lower()] += 1
            counts["concerns_flagged"] += 1
            counts["concerns_resolved"] += concern.resolved_line is not None
    outcome, found = transcript.outcome, account.counts(transcript)
    work = (transcript.copy_of, outcome.state.value, account.delivery(outcome), len(outcome.files))
    facts = {name: getattr(transcript, name) for name in _FACTS}
    facts |= dict(zip(_WORK, (*work, found.flags, found.notes, found.gaps), strict=True))
    return facts | {name: counts[name] for name in (*_COUNTS, *_CONCERNS)}


_LONGEST_CELL = 32_000  # a spreadsheet holds 32,767 characters
# Where a cell may begin: some locales split a line at `;`. A CI runner obeys a leading `::`.
_FORMULA = lazy(r"(?:^|(?<=;))(?=[\s\"]*(?:[-=+@＝＋－＠]|::))")


def table(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(record[column]) for column in columns] for record in records)
    return out.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet takes a cell for text if it opens with an apostrophe."""
    return _FORMULA.sub("'", one_line(value, _LONGEST_CELL)) if isinstance(value, str) else value
