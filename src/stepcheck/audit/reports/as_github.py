"""The report as GitHub Actions' workflow commands, which become annotations."""

import os
from pathlib import Path

from stepcheck._terminal.escaping import one_line
from stepcheck.audit.files import STDIN
from stepcheck.audit.findings import Claim, Report, Step, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import Focus, summary
from stepcheck.audit.reports.wording import headline, label

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report, focus: Focus) -> str:
    lines = [
        _command("error", error.path, "unreadable", [f"{error.path}: {error.message}", error.help])
        for error in report.errors
    ]
    for transcript in report.transcripts:
        for warning in transcript.warnings:
            message = [f"{account.title(transcript)}: {warning}"]
            lines.append(_command("warning", transcript.path, "read only in part", message))
        lines += [_entry(one, transcript, focus) for one in filter(focus.shows, transcript.entries)]
    lines += [f"note: {one_line(note)}" for note in account.caveats(report)]
    return "\n".join([*lines, summary(report), ""])


def _entry(entry: Step | Claim, transcript: Transcript, focus: Focus) -> str:
    # The log shows only the message, so that names the file too.
    message = [headline(entry), f"in {account.title(transcript)}"]
    for row in account.rows(entry):
        text = f'{row.verb} "{row.text}"' if row.verb else row.text + account.elsewhere(row.at)
        message.append(f"{account.position(row.at.line, transcript)}: {text}")
    message.append(account.remark(entry, transcript))
    line = entry.at.line if transcript.has_lines else None
    return _command(_COMMANDS[focus.level(entry)], transcript.path, label(entry), message, line)


def _command(name: str, path: str, title: str, message: list[str], line: int | None = None) -> str:
    properties = {}
    if file := checkout_path(path):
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
