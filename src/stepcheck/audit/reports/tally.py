"""A report in one line: its summary, its verdict, and what it skipped."""

from collections import Counter
from pathlib import PurePath

from stepcheck._util.words import plural
from stepcheck.audit.findings import Claim, Reason, Report, is_unchecked, stands

_MOST_ENDINGS = 12


def summary(report: Report) -> str:
    entries = [entry for transcript in report.transcripts for entry in transcript.entries]
    claims = sum(isinstance(entry, Claim) for entry in entries)
    flagged = sum(map(stands, entries))
    parts = [f"{flagged} flagged", f"{sum(map(is_unchecked, entries))} unknown"]
    if resolved := sum(entry.resolved_line is not None for entry in entries):
        parts.append(f"{resolved} more made good later")
    if switched_off := sum(entry.reason is Reason.SWITCHED_OFF for entry in entries):
        parts.append(f"{switched_off} switched off")
    files = []
    if damaged := len({one.path for one in report.transcripts if one.warnings}):
        files.append(f"{plural(damaged, 'file')} read only in part")
    if report.errors:
        files.append(f"{plural(len(report.errors), 'file')} unreadable")
    if report.skipped:
        files.append(f"{plural(len(report.skipped), 'other file')} skipped")
    if not report.transcripts:
        return "; ".join(["nothing was audited", *files])
    subject = f"{plural(claims, 'claim')} and {plural(len(entries) - claims, 'tick')}"
    where = plural(len(report.transcripts), "transcript")
    return "; ".join([f"{subject} in {where}: {', '.join(parts)}", *files])


def skipped_kinds(report: Report) -> str:
    """Counts by ending, in which a stray archive or an unknown format stands out."""
    endings = Counter(PurePath(one.path).suffix.lower() for one in report.skipped)
    named = [(ending, n) for ending, n in endings.most_common() if ending][:_MOST_ENDINGS]
    kinds = [f"{n} {ending}" for ending, n in named]
    if rest := len(report.skipped) - sum(n for _, n in named):
        kinds.append(plural(rest, "other"))
    return ", ".join(kinds)


def verdict(report: Report) -> str:
    """A heading, which never calls unread input clean."""
    flags = (entry for one in report.transcripts for entry in one.entries if stands(entry))
    if counts := Counter("claim" if isinstance(flag, Claim) else "tick" for flag in flags):
        flagged = " and ".join(plural(count, noun) for noun, count in sorted(counts.items()))
        return f"{flagged} that the record does not back"
    if not report.transcripts:
        return "nothing was audited"
    is_partial = report.errors or any(one.warnings for one in report.transcripts)
    return "nothing flagged in what could be read" if is_partial else "nothing flagged"
