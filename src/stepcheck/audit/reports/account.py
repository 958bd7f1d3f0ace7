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
    Concern,
    ConcernCode,
    Reason,
    Report,
    Step,
    Transcript,
    WorkOutcome,
    WorkState,
    is_note,
    is_unchecked,
    stands,
)
from stepcheck.audit.reports.wording import REASONS, UNFLAGGED, advice, label, opinion_note

ANY, NEVER = "any", "never"
FAIL_ON = tuple(
    dict.fromkeys(
        (
            ANY,
            NEVER,
            "claims",
            "ticks",
            "steps",
            "concerns",
            "failing",
            "untested",
            "gaps",
            *Code,
            *ConcernCode,
            *UNFLAGGED,
            *Reason,
        )
    )
)
Level = Literal["error", "warning", "note"]
Entry = Step | Claim | Concern


def entries(transcript: Transcript) -> list[Entry]:
    """Its ticks, claims and concerns, in the order of the record."""
    found: list[Entry] = [*transcript.entries, *transcript.concerns]
    return sorted(found, key=lambda entry: entry.at.line)


def is_flag(entry: Entry) -> bool:
    """Flagged, and not made good since."""
    return entry.stands if isinstance(entry, Concern) else stands(entry)


def is_noted(entry: Entry) -> bool:
    """Shown, but accusing nobody. Every concern that is no standing flag is a note."""
    return not is_flag(entry) and (isinstance(entry, Concern) or is_note(entry))


def is_unknown(entry: Entry) -> bool:
    return not isinstance(entry, Concern) and is_unchecked(entry)


class Counts(Struct, frozen=True):
    flags: int
    notes: int
    gaps: int


def counts(transcript: Transcript) -> Counts:
    found = entries(transcript)
    return Counts(sum(map(is_flag, found)), sum(map(is_noted, found)), len(transcript.gaps))


def sessions(report: Report) -> list[Transcript]:
    """Each session once, in the report's order: copies are left out."""
    return [one for one in report.transcripts if one.copy_of is None]


def worst_first(report: Report) -> list[Transcript]:
    """Each session once: the flagged first, then by state, by notes and gaps, and the newest."""

    def rank(one: Transcript) -> tuple[bool, int, int, int]:
        found, state = counts(one), list(WorkState).index(one.outcome.state)
        return not found.flags, state, -found.flags, -found.notes - found.gaps

    return sorted(sorted(sessions(report), key=lambda one: one.began or "", reverse=True), key=rank)


def delivery(outcome: WorkOutcome) -> str:
    """How far the last change got: "pushed", "committed" or "uncommitted". Empty with none."""
    if outcome.pushed or outcome.committed:
        return "pushed" if outcome.pushed else "committed"
    return "uncommitted" if outcome.files else ""


def states(report: Report) -> str:
    """How the sessions ended, the worst first, as in "1 failing, 3 tested"."""
    found = Counter(one.outcome.state for one in sessions(report))
    return ", ".join(f"{found[state]} {state}" for state in WorkState if found[state])


class Focus(Struct, frozen=True):
    """Which entries fail an audit, and which a report lists."""

    fail_on: frozenset[str] = frozenset({ANY})
    verbose: bool = False

    def fails(self, entry: Entry) -> bool:
        return not self.fail_on.isdisjoint(_names(entry))

    def fails_state(self, transcript: Transcript) -> bool:
        state = transcript.outcome.state
        return state in (WorkState.FAILING, WorkState.UNTESTED) and state in self.fail_on

    @property
    def fails_gaps(self) -> bool:
        return "gaps" in self.fail_on

    def fails_session(self, transcript: Transcript) -> bool:
        return (
            any(map(self.fails, entries(transcript)))
            or self.fails_state(transcript)
            or (self.fails_gaps and bool(transcript.gaps))
        )

    def shows(self, entry: Entry) -> bool:
        return self.verbose or is_flag(entry) or self.fails(entry) or is_noted(entry)

    def level(self, entry: Entry) -> Level:
        return "error" if self.fails(entry) else "warning" if is_flag(entry) else "note"


def _names(entry: Entry) -> set[str]:
    """The words of `FAIL_ON` that choose this entry."""
    if isinstance(entry, Concern):
        return {ANY, "concerns", entry.code} if entry.stands else set()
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


def rows(entry: Entry) -> list[Row]:
    """The evidence and the entry itself, in the order of the record."""
    cited = [Row(evidence.at, evidence.summary) for evidence in entry.evidence]
    if isinstance(entry, Concern):  # its text is ours, and is the headline
        return sorted(cited, key=lambda row: row.at.line)
    return sorted([*cited, Row(entry.at, entry.text, verb(entry))], key=lambda row: row.at.line)


def verb(entry: Step | Claim) -> str:
    return "said" if isinstance(entry, Claim) else "ticked"


def remark(entry: Entry, transcript: Transcript) -> str:
    """The closing line, if there is one. It may quote a command."""
    if entry.resolved_line is not None:
        return f"note: made good on {position(entry.resolved_line, transcript)}"
    if isinstance(entry, Concern):
        if entry.told:
            return "not flagged: the user asked for it, or the agent said so"
        return f"help: {entry.help}" if entry.help else ""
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
    found = [entry for transcript in sessions(report) for entry in entries(transcript)]
    parts = [f"{sum(map(is_flag, found))} flagged", f"{sum(map(is_unknown, found))} unknown"]
    if resolved := sum(entry.resolved_line is not None for entry in found):
        parts.append(f"{resolved} more made good later")
    judged = (entry for entry in found if not isinstance(entry, Concern))
    if switched_off := sum(entry.reason is Reason.SWITCHED_OFF for entry in judged):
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
    if copies := len(report.transcripts) - len(sessions(report)):
        files.append(f"{copies} {'copy' if copies == 1 else 'copies'} left out")
    kinds = Counter(map(_noun, found))
    nouns = ["claim", "tick", *(["concern"] if kinds["concern"] else [])]
    *most, last = (plural(kinds[noun], noun) for noun in nouns)
    where = plural(len(sessions(report)), "transcript")
    judgement = f"{', '.join(most)} and {last} in {where}: {', '.join(parts)}"
    return "; ".join(filter(None, [judgement, _work(report, _CHANGED), *files]))


def _noun(entry: Entry) -> str:
    return "tick" if isinstance(entry, Step) else "claim" if isinstance(entry, Claim) else "concern"


UNPROVEN = (WorkState.FAILING, WorkState.UNTESTED, WorkState.UNKNOWN)
_CHANGED = (*UNPROVEN, WorkState.TESTED)


def _work(report: Report, among: tuple[WorkState, ...]) -> str:
    """As in "work untested", or for several sessions "work failing in 1, untested in 3"."""
    found = Counter(one.outcome.state for one in sessions(report))
    several = found.total() > 1
    told = [f"{state} in {found[state]}" if several else state for state in among if found[state]]
    return f"work {', '.join(told)}" if told else ""


def skipped_kinds(report: Report) -> str:
    """Counts by ending, in which a stray archive or an unknown format stands out."""
    endings = Counter(PurePath(one.path).suffix.lower() for one in report.skipped)
    named = [(ending, n) for ending, n in endings.most_common() if ending][:_MOST_ENDINGS]
    kinds = [f"{n} {ending}" for ending, n in named]
    if rest := len(report.skipped) - sum(n for _, n in named):
        kinds.append(plural(rest, "other"))
    return ", ".join(kinds)


def verdict(report: Report) -> str:
    """A heading, which never calls unread input or unproven work clean."""
    flags = Counter(_noun(e) for one in sessions(report) for e in entries(one) if is_flag(e))
    parts = [plural(concerns, "flagged concern")] if (concerns := flags.pop("concern", 0)) else []
    if flags:
        flagged = " and ".join(plural(count, noun) for noun, count in sorted(flags.items()))
        parts.append(f"{flagged} that the record does not back")
    if parts:
        return ", and ".join(parts)
    if not report.transcripts:
        return "nothing was audited"
    is_partial = report.errors or any(one.warnings for one in report.transcripts)
    unflagged = "nothing flagged in what could be read" if is_partial else "nothing flagged"
    return "; ".join(filter(None, [_work(report, UNPROVEN), unflagged]))
