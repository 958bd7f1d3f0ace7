"""The report for a terminal, laid out like a compiler's messages."""

from collections.abc import Iterator

from stepcheck.record.events import Place
from stepcheck.reports.safe import one_line
from stepcheck.reports.tally import summary
from stepcheck.reports.wording import REASONS, advice, headline, label
from stepcheck.verdicts import Claim, Report, Step, Transcript, stands

_LONGEST = 160
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "1;34", "bold": "1"}


class Painter:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._colour else text


def render(report: Report, *, colour: bool = False, verbose: bool = False) -> str:
    paint = Painter(colour)
    lines: list[str] = []
    for transcript in report.transcripts:
        for entry in transcript.entries:
            if verbose or stands(entry):
                lines += [*_entry(entry, transcript, paint), ""]
    if verbose:
        lines += [f"skipped {one_line(path)}" for path in report.skipped]
    return "\n".join([*lines, paint("bold", summary(report)), ""])


def problems(report: Report, *, colour: bool = False) -> str:
    """What went wrong with the input, for standard error."""
    lines = [
        problem("warning", f"{transcript.path}: {warning}", "", colour=colour)
        for transcript in report.transcripts
        for warning in transcript.warnings
    ]
    for error in report.errors:
        lines.append(problem("error", f"{error.path}: {error.message}", error.help, colour=colour))
    return "".join(lines)


def problem(level: str, message: str, help: str, *, colour: bool) -> str:
    paint = Painter(colour)
    advice = f"  {paint('margin', '=')} help: {one_line(help)}\n" if help else ""
    return f"{paint(level, level)}: {one_line(message)}\n{advice}"


def _entry(entry: Step | Claim, transcript: Transcript, paint: Painter) -> Iterator[str]:
    level = "warning" if stands(entry) else "note"
    opening = "said" if isinstance(entry, Claim) else "ticked"
    rows = [
        (evidence.at, one_line(evidence.summary, _LONGEST), False) for evidence in entry.evidence
    ]
    rows.append((entry.at, f'{opening} "{one_line(entry.text, _LONGEST)}"', True))
    rows.sort(key=lambda row: row[0].line)
    width = len(str(rows[-1][0].line))
    margin = " " * width
    title = paint("bold", f": {one_line(headline(entry), _LONGEST)}")
    yield paint(level, f"{level}[{label(entry)}]") + title
    yield f"{margin}{paint('margin', '-->')} {one_line(transcript.path)}:{entry.at.line}"
    for at, text, is_own in rows:
        shown = paint("bold", text) if is_own else text
        yield f"{paint('margin', f'{at.line:>{width}} |')} {shown}{_elsewhere(at)}"
    remark = f"{margin} {paint('margin', '=')}"
    if entry.resolved_line is not None:
        yield f"{remark} note: made good on line {entry.resolved_line}"
    elif entry.code is not None:
        yield f"{remark} help: {one_line(advice(entry))}"
    elif entry.reason is not None:
        yield f"{remark} not flagged ({entry.reason}): {REASONS[entry.reason]}"


def _elsewhere(at: Place) -> str:
    return f" ({one_line(at.file)}:{at.file_line})" if at.file else ""
