"""The report as one row a transcript. Columns may be added, and none is renamed or dropped."""

from collections import Counter

from stepcheck.audit.findings import Claim, Code, Report, Transcript, is_unchecked
from stepcheck.audit.reports.spreadsheet import table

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


def render(report: Report) -> str:
    return table([*_FACTS, *_COUNTS], map(_row, report.transcripts))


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
    facts = {name: getattr(transcript, name) for name in _FACTS}
    return facts | {name: counts[name] for name in _COUNTS}
