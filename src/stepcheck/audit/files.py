"""Audits files, folders and standard input."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from stepcheck.audit.fold import Fold
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError, NotATranscriptError
from stepcheck.readers.registry import format_of, formats
from stepcheck.readers.source import open_source
from stepcheck.verdicts import Report, Transcript, Unreadable

STDIN = "-"
_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})


class _Job(Struct, frozen=True):
    path: str
    folder: str | None = None
    """The folder that it was found in, unless it was named outright."""


def audit_paths(paths: Iterable[str], rules: Rules) -> Report:
    report = Report()
    paths = list(dict.fromkeys(paths))
    barren = {path for path in paths if path != STDIN and Path(path).is_dir()}
    for job in _jobs(paths, barren, report):
        outcome = _attempt(job, rules)
        if outcome is None:
            report.skipped += 1
            continue
        barren.discard(job.folder or "")
        if isinstance(outcome, Unreadable):
            report.errors.append(outcome)
        else:
            report.transcripts += outcome
    for folder in sorted(barren):
        help = "give a folder of transcripts; `stepcheck audit` alone finds this project's"
        report.errors.append(Unreadable(folder, "the folder holds no transcript", help))
    return report


def audit_file(path: str, rules: Rules) -> list[Transcript]:
    transcripts = []
    with open_source(None if path == STDIN else Path(path)) as source:
        known = format_of(source)
        for recording in known.read(source):
            fold = Fold(path, known.name, rules)
            fold.feed(recording.events)
            transcripts.append(fold.finish())
    return transcripts


def _attempt(job: _Job, rules: Rules) -> list[Transcript] | Unreadable | None:
    try:
        return audit_file(job.path, rules)
    except InputError as error:
        if job.folder is not None and isinstance(error, NotATranscriptError):
            return None
        return Unreadable(job.path, error.message, error.help)


def _jobs(paths: list[str], folders: set[str], report: Report) -> list[_Job]:
    jobs: dict[str, _Job] = {}
    for path in paths:
        if path in folders:
            jobs |= {file: _Job(file, path) for file in _files_in(path, report) if file not in jobs}
        else:
            jobs[path] = _Job(path)
    return list(jobs.values())


def _files_in(folder: str, report: Report) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        message = f"cannot be listed: {(error.strerror or '').lower()}"
        report.errors.append(Unreadable(error.filename, message, "check its permissions"))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(set(folders) - _NEVER_ENTERED)
        for path in (Path(parent, name) for name in sorted(names)):
            if not path.is_file():  # a pipe would never end
                report.skipped += 1
            elif not any(known.is_part(path) for known in formats()):
                yield str(path)
