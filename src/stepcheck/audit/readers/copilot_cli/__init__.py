"""GitHub Copilot CLI's event logs."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from stepcheck.audit.readers.beside import first_records
from stepcheck.audit.readers.copilot_cli.reader import Reader, cwd_in
from stepcheck.audit.readers.fields import mapping, text
from stepcheck.audit.readers.format import Format

_MARKS = {
    "session.start": "sessionId",
    "assistant.message": "messageId",
    "tool.execution_start": "toolCallId",
}


def _recognises(value: Any) -> bool:
    record = mapping(value)
    mark = _MARKS.get(text(record, "type"))
    return mark is not None and mark in mapping(record.get("data"))


def _discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").expanduser()
    store = home / "session-state"
    for path in chain(store.glob("*/events.jsonl"), store.glob("*.jsonl")):
        cwd = _cwd_of(path)
        if cwd is not None and (project is None or Path(cwd).is_relative_to(project)):
            yield path


def _cwd_of(path: Path) -> str | None:
    """None for a file that is no session."""
    records = list(first_records(path, 5))
    folders = (cwd_in(mapping(record.get("data"))) for record in records)
    return next(filter(None, folders), "") if any(map(_recognises, records)) else None


FORMATS = (
    Format(
        name="copilot-cli",
        title="GitHub Copilot CLI sessions",
        recognises=_recognises,
        line_reader=Reader,
        discover=_discover,
        found_in="~/.copilot/session-state (COPILOT_HOME)",
    ),
)
