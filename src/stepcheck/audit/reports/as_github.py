"""The report as GitHub Actions' workflow commands, which become annotations."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import one_line
from stepcheck._util.inputs import STDIN
from stepcheck.audit.findings import Report, Transcript
from stepcheck.audit.reports import account, overview, session_table
from stepcheck.audit.reports.account import Entry, Focus, summary
from stepcheck.audit.reports.wording import headline, label

COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_LOG_WIDTH = 120
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report, focus: Focus) -> str:
    lines = [
        command("error", error.path, "unreadable", [f"{error.path}: {error.message}", error.help])
        for error in report.errors
    ]
    sessions = account.worst_first(report)
    for transcript in sessions:
        for warning in transcript.warnings:
            message = [f"{account.title(transcript)}: {warning}"]
            lines.append(command("warning", transcript.path, "read only in part", message))
        shown = filter(focus.shows, account.entries(transcript))
        lines += [*(_entry(one, transcript, focus) for one in shown), *_work(transcript, focus)]
    if sessions:
        lines += session_table.lines(sessions, Painter(colour=False), _LOG_WIDTH)
    lines += [f"note: {one_line(note)}" for note in account.caveats(report)]
    return "\n".join([*lines, summary(report), ""])


def _work(transcript: Transcript, focus: Focus) -> Iterator[str]:
    """One annotation for work that was left failing or untested, and one for all the gaps."""
    outcome, where = transcript.outcome, f"in {account.title(transcript)}"

    def annotation(title: str, fails: bool, message: list[str], line: int) -> str:
        place = line if transcript.has_lines else None
        return command("error" if fails else "notice", transcript.path, title, message, place)

    def cited(line: int, text: str) -> str:
        return f"{account.position(line, transcript)}: {text}"

    if overview.is_unfinished(transcript):
        message = [outcome.why, where, *(cited(e.at.line, e.summary) for e in outcome.evidence)]
        line = overview.state_line(transcript)
        yield annotation(outcome.state, focus.fails_state(transcript), message, line)
    if gaps := transcript.gaps:
        message = ["the agent admits", where, *(cited(g.at.line, f'"{g.text}"') for g in gaps)]
        yield annotation("gaps", focus.fails_gaps, message, gaps[-1].at.line)


def _entry(entry: Entry, transcript: Transcript, focus: Focus) -> str:
    # The log shows only the message, so that names the file too.
    message = [headline(entry), f"in {account.title(transcript)}"]
    for row in account.rows(entry):
        text = f'{row.verb} "{row.text}"' if row.verb else row.text + account.elsewhere(row.at)
        message.append(f"{account.position(row.at.line, transcript)}: {text}")
    message.append(account.remark(entry, transcript))
    line = entry.at.line if transcript.has_lines else None
    return command(COMMANDS[focus.level(entry)], transcript.path, label(entry), message, line)


def command(
    name: str, path: str | None, title: str, message: list[str], line: int | None = None
) -> str:
    """One annotation. With no path, it is on the job as a whole."""
    properties = {}
    if path is not None and (file := checkout_path(path)):
        properties = {"file": file.as_posix()} | ({"line": str(line)} if line else {})
    properties["title"] = f"stepcheck: {title}"
    listed = (f"{key}={one_line(text).translate(_IN_PROPERTY)}" for key, text in properties.items())
    text = "\n".join(map(one_line, filter(None, message)))
    return f"::{name} {','.join(listed)}::{text.translate(_IN_MESSAGE)}"


def checkout_path(path: str) -> Path | None:
    """Absolute only if it lies outside the current folder. Standard input has none."""
    if path == STDIN:
        return None
    whole, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 - links stay unresolved
    return whole.relative_to(here) if whole.is_relative_to(here) else whole
