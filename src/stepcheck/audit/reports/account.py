"""How a finding is told, whatever the format: where it is, what led to it, and what to do."""

from msgspec import Struct

from stepcheck._terminal.escaping import one_line
from stepcheck.audit.events import Place
from stepcheck.audit.findings import Claim, Report, Step, Transcript
from stepcheck.audit.reports.wording import REASONS, advice, opinion_note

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


def blind_spots(transcript: Transcript) -> str:
    unseen = ", ".join(transcript.cannot_show)
    return f"a record in the {transcript.format} format cannot show {unseen}" if unseen else ""


def caveats(report: Report) -> list[str]:
    """Each format's blind spots once, lest "0 flagged" be taken for more than it is."""
    return list(dict.fromkeys(filter(None, map(blind_spots, report.transcripts))))
