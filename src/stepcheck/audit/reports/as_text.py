"""The report for a terminal, laid out like a compiler's messages."""

from collections.abc import Iterator

from stepcheck._terminal.escaping import one_line
from stepcheck.audit.findings import Claim, Report, Step, Transcript, is_unchecked, stands
from stepcheck.audit.reports import account
from stepcheck.audit.reports.focus import Focus
from stepcheck.audit.reports.tally import summary
from stepcheck.audit.reports.wording import headline, label

_LONGEST = 160
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "1;34", "bold": "1"}
_STYLES |= {"good": "1;32", "faint": "2", "unknown": "1;35"}


class Painter:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._colour else text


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


def problem(level: str, message: str, help: str, *, colour: bool) -> str:
    paint = Painter(colour)
    advice = f"  {paint('margin', '=')} help: {one_line(help)}\n" if help else ""
    return f"{paint(level, level)}: {one_line(message)}\n{advice}"


def _entry(entry: Step | Claim, transcript: Transcript, paint: Painter) -> Iterator[str]:
    level = "warning" if stands(entry) else "note"
    rows = account.rows(entry)
    width = len(str(rows[-1].at.line))
    margin = " " * width
    title = paint("bold", f": {one_line(headline(entry), _LONGEST)}")
    style = "unknown" if is_unchecked(entry) else level
    yield paint(style, f"{level}[{label(entry)}]") + title
    yield f"{margin}{paint('margin', '-->')} {_location(entry.at.line, transcript)}"
    for row in rows:
        text = one_line(row.text, _LONGEST)
        shown = paint("bold", f'{row.verb} "{text}"') if row.verb else text
        number = paint("margin", f"{row.at.line:>{width}} |")
        yield f"{number} {shown}{one_line(account.elsewhere(row.at))}"
    if remark := account.remark(entry, transcript):
        yield f"{margin} {paint('margin', '=')} {one_line(remark)}"


def _location(line: int, transcript: Transcript) -> str:
    place = f":{line}" if transcript.has_lines else f", {account.position(line, transcript)}"
    name = f" ({one_line(transcript.name, _LONGEST)})" if transcript.name else ""
    return f"{one_line(transcript.path)}{place}{name}"
