"""The report for a terminal: a table of sessions or one receipt, then a compiler's messages."""

from collections.abc import Iterator

from stepcheck._terminal.diagnostics import Painter, Place, diagnostic, problem
from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.tables import cells, fitted
from stepcheck._util.patterns import without_escapes
from stepcheck.audit.findings import Concern, Report, Transcript, WorkState, is_doubted
from stepcheck.audit.reports import account, overview, session_table
from stepcheck.audit.reports.account import Entry, Focus, summary
from stepcheck.audit.reports.wording import headline, label

_LONGEST = 160
_MOST_IN_RECEIPT = 6  # notes and gaps
_MOST_OF_EACH = 2
_MOST_SESSIONS = 8


def render(report: Report, focus: Focus, *, colour: bool = False, width: int = 80) -> str:
    paint, sessions = Painter(colour), account.worst_first(report)
    if len(sessions) == 1:
        lines = list(_whole(sessions[0], focus, paint, width))
    else:
        lines = list(_several(sessions, focus, paint, width)) if sessions else []
    lines += [f"{paint('note', 'note')}: {one_line(note)}" for note in account.caveats(report)]
    if focus.verbose:
        lines += skipped(report)
        copies = (one for one in report.transcripts if one.copy_of)
        lines += [one_line(f"left out {one.path}: a copy of {one.copy_of}") for one in copies]
    return "\n".join([*lines, paint("bold", summary(report)), ""])


def _whole(transcript: Transcript, focus: Focus, paint: Painter, width: int) -> Iterator[str]:
    """One session: its receipt, its flags, and then its notes and gaps."""
    yield _heading(transcript, paint)
    if transcript.asked:
        yield f"   asked      {fitted(one_line(overview.job(transcript)), width - 14)}"
    yield from (f"   {name:<11}{text}" for name, text in _receipt(transcript, focus, paint, width))
    yield ""
    brief: list[Entry] = []
    for entry in filter(focus.shows, account.entries(transcript)):
        if isinstance(entry, Concern) and not focus.verbose and not entry.stands:
            brief.append(entry)
        else:
            yield from (*_entry(entry, transcript, paint), "")
    asides = _asides(transcript, brief, paint)
    shown = asides if focus.verbose or focus.fails_gaps else asides[:_MOST_IN_RECEIPT]
    yield from (opening + text for opening, text in shown)
    if len(shown) < len(asides):
        yield f"and {len(asides) - len(shown)} more, which --verbose lists"
    if asides:
        yield ""


def _heading(transcript: Transcript, paint: Painter) -> str:
    facts = (transcript.agent, transcript.model, (transcript.began or "")[:10])
    line = one_line(f"== {account.title(transcript)}: {', '.join(filter(None, facts))}")
    return paint("bold", line.removesuffix(": "))


def _receipt(
    transcript: Transcript, focus: Focus, paint: Painter, width: int
) -> Iterator[tuple[str, str]]:
    outcome = transcript.outcome
    yield (
        "state",
        f"{paint(session_table.STYLES[outcome.state], outcome.state)}: {one_line(outcome.why)}",
    )
    paths, rest = overview.files(transcript, every=focus.verbose)
    for index, path in enumerate(filter(None, (*paths, rest))):
        # The dash keeps a file's name from opening a line, where a CI runner would obey it.
        yield "" if index else "files", f"- {one_line(path, _LONGEST)}"
    for check in outcome.checks:
        standing = f"{overview.standing(check, transcript)}: "
        room = width - 14 - len(standing)
        yield check.kind, standing + fitted(one_line(check.run.summary), max(room, 24))
    if delivery := account.delivery(outcome):
        yield "delivery", delivery


def _several(sessions: list[Transcript], focus: Focus, paint: Painter, width: int) -> Iterator[str]:
    yield from (*session_table.lines(sessions, paint, width), "")
    if focus.verbose:
        for one in sessions:
            yield from _whole(one, focus, paint, width)
        return
    for one in sessions:
        if shown := [entry for entry in account.entries(one) if _is_told_in_full(entry, focus)]:
            yield from (_as_in_the_table(one, paint, width), "")
        for entry in shown:
            yield from (*_entry(entry, one, paint), "")
    yield from _digest(sessions, focus, paint, width)


def _as_in_the_table(transcript: Transcript, paint: Painter, width: int) -> str:
    name = f"{overview.when(transcript)} {one_line(overview.job(transcript))}".removeprefix("- ")
    return paint("bold", fitted(f"== {name}", width))


def _is_told_in_full(entry: Entry, focus: Focus) -> bool:
    has_opinion = not isinstance(entry, Concern) and is_doubted(entry)
    return account.is_flag(entry) or focus.fails(entry) or has_opinion


def _digest(sessions: list[Transcript], focus: Focus, paint: Painter, width: int) -> Iterator[str]:
    """A few lines on each of the worst sessions: what fails, its notes and its gaps."""
    shown = left_out = 0
    for one in sessions:
        notes = [e for e in account.entries(one) if account.is_noted(e)]
        asides = _asides(one, [e for e in notes if not _is_told_in_full(e, focus)], paint)
        is_chosen = focus.fails_state(one) or (focus.fails_gaps and bool(one.gaps))
        if shown >= _MOST_SESSIONS and not is_chosen:
            left_out += len(asides)
            continue
        lines = asides if is_chosen else asides[:_MOST_OF_EACH]
        left_out += len(asides) - len(lines)
        if one.outcome.state is WorkState.FAILING or focus.fails_state(one):
            lines = [_state(one, paint), *lines]
        if lines:
            shown += 1
            yield _as_in_the_table(one, paint, width)
            yield paint("faint", f"--> {one_line(account.title(one))}")
            for opening, text in lines:
                yield opening + fitted(text, width - cells(without_escapes(opening)))
            yield ""
    if left_out:
        yield f"--verbose lists {left_out} more of the notes and gaps"


def _state(transcript: Transcript, paint: Painter) -> tuple[str, str]:
    outcome = transcript.outcome
    place = account.position(overview.state_line(transcript), transcript)
    text = outcome.evidence[-1].summary if outcome.evidence else outcome.why
    return f"{paint(session_table.STYLES[outcome.state], outcome.state)} {place}: ", one_line(text)


def _asides(transcript: Transcript, notes: list[Entry], paint: Painter) -> list[tuple[str, str]]:
    """A line for each note and gap, as its opening and its text. The weightiest come first."""
    found = [(f"note[{label(note)}]", note.at.line, headline(note)) for note in notes]
    gaps = [("gap", gap.at.line, f'"{gap.text}"') for gap in transcript.gaps]
    found += sorted(gaps, key=lambda gap: -gap[1])
    minor = {f"note[{label(note)}]" for note in notes if not isinstance(note, Concern)}
    found.sort(key=lambda one: one[0] in minor)
    return [
        (f"{paint('note', name)} {account.position(line, transcript)}: ", one_line(text))
        for name, line, text in found
    ]


def skipped(report: Report) -> list[str]:
    return [f"skipped {one_line(one.path)}: {one_line(one.why)}" for one in report.skipped]


def problems(report: Report, *, colour: bool = False) -> str:
    """What went wrong with the input, for standard error."""
    lines = [
        problem("warning", f"{account.title(transcript)}: {warning}", "", colour=colour)
        for transcript in report.transcripts
        for warning in transcript.warnings
    ]
    advised = set()  # a folder may hold hundreds of files with one fault
    for error in report.errors:
        help = "" if (error.message, error.help) in advised else error.help
        advised.add((error.message, error.help))
        lines.append(problem("error", f"{error.path}: {error.message}", help, colour=colour))
    return "".join(lines)


def _entry(entry: Entry, transcript: Transcript, paint: Painter) -> Iterator[str]:
    level = "warning" if account.is_flag(entry) else "note"
    rows = []
    for row in account.rows(entry):
        text = one_line(row.text, _LONGEST)
        shown = paint("bold", f'{row.verb} "{text}"') if row.verb else text
        rows.append((row.at.line, shown + one_line(account.elsewhere(row.at))))
    remark = account.remark(entry, transcript)
    return diagnostic(
        paint,
        "unknown" if account.is_unknown(entry) else level,
        f"{level}[{label(entry)}]",
        one_line(headline(entry), _LONGEST),
        [Place(_location(entry.at.line, transcript), rows)],
        [("", one_line(remark))] if remark else [],
        " " * len(str(rows[-1][0] if rows else entry.at.line)),
    )


def _location(line: int, transcript: Transcript) -> str:
    place = f":{line}" if transcript.has_lines else f", {account.position(line, transcript)}"
    name = f" ({one_line(transcript.name, _LONGEST)})" if transcript.name else ""
    return f"{one_line(transcript.path)}{place}{name}"
