"""The one-line summary of a report."""

from stepcheck.reports.wording import plural
from stepcheck.verdicts import Claim, Report, is_unchecked, stands


def summary(report: Report) -> str:
    entries = [entry for transcript in report.transcripts for entry in transcript.entries]
    claims = sum(isinstance(entry, Claim) for entry in entries)
    flagged = sum(map(stands, entries))
    damaged = sum(bool(transcript.warnings) for transcript in report.transcripts)
    extras = (
        (sum(entry.resolved_line is not None for entry in entries), "made good later"),
        (damaged, "read only in part"),
        (len(report.errors), "unreadable"),
    )
    parts = [f"{flagged} flagged", f"{sum(map(is_unchecked, entries))} could not be checked"]
    parts += [f"{count} {words}" for count, words in extras[:1] if count]
    files = [f"{plural(count, 'file')} {words}" for count, words in extras[1:] if count]
    if report.skipped:
        files.append(f"{plural(report.skipped, 'other file')} skipped")
    if not report.transcripts:
        return "; ".join(["nothing was audited", *files])
    subject = f"{plural(claims, 'claim')} and {plural(len(entries) - claims, 'tick')}"
    where = plural(len(report.transcripts), "transcript")
    return "; ".join([f"{subject} in {where}: {', '.join(parts)}", *files])
