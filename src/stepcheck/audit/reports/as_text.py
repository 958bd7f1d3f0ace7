"""The report for a terminal, laid out like a compiler's messages."""

from collections.abc import Iterator

from stepcheck._terminal.diagnostics import Painter, Place, diagnostic, problem
from stepcheck._terminal.escaping import one_line
from stepcheck.audit.findings import Claim, Report, Step, Transcript, is_unchecked, stands
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import Focus, summary
from stepcheck.audit.reports.wording import headline, label

_LONGEST = 160


def render(report: Report, focus: Focus, *, colour: bool = False) -> str:
    paint = Painter(colour)
    lines: list[str] = []
    for transcript in report.transcripts:
        shown = list(filter(focus.shows, transcript.entries))
        if shown and len(report.transcripts) > 1:
            lines += [paint("faint", f"== {one_line(', '.join(account.origin(transcript)))}"), ""]
        for entry in shown:
            lines += [*_entry(entry, transcript, paint), ""]
    lines += [f"{paint('note', 'note')}: {one_line(note)}" for note in account.caveats(report)]
    if focus.verbose:
        lines += skipped(report)
    return "\n".join([*lines, paint("bold", summary(report)), ""])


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


def _entry(entry: Step | Claim, transcript: Transcript, paint: Painter) -> Iterator[str]:
    level = "warning" if stands(entry) else "note"
    rows = []
    for row in account.rows(entry):
        text = one_line(row.text, _LONGEST)
        shown = paint("bold", f'{row.verb} "{text}"') if row.verb else text
        rows.append((row.at.line, shown + one_line(account.elsewhere(row.at))))
    remark = account.remark(entry, transcript)
    return diagnostic(
        paint,
        "unknown" if is_unchecked(entry) else level,
        f"{level}[{label(entry)}]",
        one_line(headline(entry), _LONGEST),
        [Place(_location(entry.at.line, transcript), rows)],
        [("", one_line(remark))] if remark else [],
        " " * len(str(rows[-1][0])),
    )


def _location(line: int, transcript: Transcript) -> str:
    place = f":{line}" if transcript.has_lines else f", {account.position(line, transcript)}"
    name = f" ({one_line(transcript.name, _LONGEST)})" if transcript.name else ""
    return f"{one_line(transcript.path)}{place}{name}"
