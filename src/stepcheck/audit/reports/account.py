"""What every format tells: which entries are listed, the rows of each, and the summary."""

from collections import Counter
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from stepcheck._terminal.escaping import one_line
from stepcheck._util.words import plural
from stepcheck.audit.events import Place
from stepcheck.audit.findings import (
    Claim,
    Code,
    Reason,
    Report,
    Step,
    Transcript,
    is_note,
    is_unchecked,
    stands,
)
from stepcheck.audit.reports.wording import REASONS, UNFLAGGED, advice, label, opinion_note

ANY, NEVER = "any", "never"
FAIL_ON = (ANY, NEVER, "claims", "ticks", "steps", *Code, *UNFLAGGED, *Reason)
Level = Literal["error", "warning", "note"]


class Focus(Struct, frozen=True):
    """Which entries fail an audit, and which a report lists."""

    fail_on: frozenset[str] = frozenset({ANY})
    verbose: bool = False

    def fails(self, entry: Step | Claim) -> bool:
        return not self.fail_on.isdisjoint(_names(entry))

    def shows(self, entry: Step | Claim) -> bool:
        return self.verbose or stands(entry) or self.fails(entry) or is_note(entry)

    def level(self, entry: Step | Claim) -> Level:
        return "error" if self.fails(entry) else "warning" if stands(entry) else "note"


def _names(entry: Step | Claim) -> set[str]:
    """The words of `FAIL_ON` that choose this entry."""
    if stands(entry):
        return {
            ANY,
            *(["claims"] if isinstance(entry, Claim) else ["ticks", "steps"]),
            label(entry),
        }
    # A code chooses only a flag that stands, not an excused step with the same finding.
    names = {label(entry)} & UNFLAGGED.keys()
    if entry.reason:
        names.add(entry.reason)
    return names | {"unknown"} if is_unchecked(entry) else names


_LONGEST_ASKED = 60


class Row(Struct, frozen=True):
    at: Place
    text: str
    verb: str = ""
    """On the entry's own row: "said" or "ticked"."""


def rows(entry: Step | Claim) -> list[Row]:
    """The evidence and the entry itself, in the order of the record."""
    cited = [Row(evidence.at, evidence.summary) for evidence in entry.evidence]
    return sorted([*cited, Row(entry.at, entry.text, verb(entry))], key=lambda row: row.at.line)


def verb(entry: Step | Claim) -> str:
    return "said" if isinstance(entry, Claim) else "ticked"


def remark(entry: Step | Claim, transcript: Transcript) -> str:
    """The closing line, if there is one. It may quote a command."""
    if entry.resolved_line is not None:
        return f"note: made good on {position(entry.resolved_line, transcript)}"
    if entry.code is not None:
        return f"help: {advice(entry)}"
    if isinstance(entry, Step) and entry.opinion:
        return f"second opinion: {opinion_note(entry.opinion)}"
    return f"not flagged ({entry.reason}): {REASONS[entry.reason]}" if entry.reason else ""


def unit(transcript: Transcript) -> str:
    return "line" if transcript.has_lines else "entry"


def position(line: int, transcript: Transcript) -> str:
    return f"{unit(transcript)} {line}"


def elsewhere(at: Place) -> str:
    return f" ({at.file}:{at.file_line})" if at.file else ""


def title(transcript: Transcript) -> str:
    return f"{transcript.path} ({transcript.name})" if transcript.name else transcript.path


def origin(transcript: Transcript) -> list[str]:
    """Who made it, when and for what, since a client's file name tells none of that."""
    asked = one_line(transcript.asked, _LONGEST_ASKED)
    facts = (
        transcript.agent,
        transcript.model,
        (transcript.began or "")[:10],
        asked and f'"{asked}"',
    )
    return [fact for fact in facts if fact]


def format_limits(transcript: Transcript) -> str:
    unseen = ", ".join(transcript.cannot_show)
    return f"a record in the {transcript.format} format cannot show {unseen}" if unseen else ""


def caveats(report: Report) -> list[str]:
    """What each format cannot show, once, lest "0 flagged" be taken for more than it is."""
    return list(dict.fromkeys(filter(None, map(format_limits, report.transcripts))))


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
