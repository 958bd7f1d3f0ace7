"""Audits many files and folders, on every core if that pays, and in a stable order."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from stepcheck.audit.files import STDIN, audit_file
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError, NotATranscriptError
from stepcheck.readers.registry import formats
from stepcheck.readers.source import Wanted
from stepcheck.verdicts import Report, Skipped, Transcript, Unreadable

Watcher = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""

_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})
# Each process compiles its patterns anew, which costs as much as this many bytes of transcripts.
_BYTES_PER_PROCESS = 32 << 20
_BYTES_PER_FILE = 100_000  # what a file costs, however small
_PACKED = (".gz", ".zst")
_LINK = "a link to a folder is followed only if it is named"
_NO_FILE = "a broken link, a pipe or a device"


class _Job(Struct, frozen=True):
    path: str
    folder: str | None = None
    """The folder that it was found in, unless it was named outright."""
    pieces: tuple[Path, ...] = ()


_Outcome = list[Transcript] | Unreadable | Skipped


def audit_paths(
    paths: Iterable[str],
    rules: Rules,
    *,
    wanted: Wanted | None = None,
    processes: int | None = 1,
    watcher: Watcher | None = None,
) -> Report:
    """With `processes` None, as many are used as the work is worth."""
    report = Report()
    paths = list(dict.fromkeys(paths))
    barren = {path for path in paths if path != STDIN and os.path.isdir(path)}  # noqa: PTH112
    jobs = _jobs(paths, barren, report)
    outcomes = _outcomes(
        partial(_attempt, rules=rules, wanted=wanted), jobs, processes or _worthwhile(jobs)
    )
    for done, (outcome, job) in enumerate(zip(outcomes, jobs, strict=True), 1):
        if isinstance(outcome, Skipped):
            report.skipped.append(outcome)
        elif isinstance(outcome, Unreadable):
            report.errors.append(outcome)
        else:
            report.transcripts += outcome
        if outcome and not isinstance(outcome, Skipped):
            barren.discard(job.folder or "")
        if watcher:
            watcher(done, len(jobs))
    for folder in sorted(barren):
        help = "give a folder of transcripts; `stepcheck audit` alone finds this project's"
        report.errors.append(Unreadable(folder, "the folder holds no transcript", help))
    return report


def _attempt(job: _Job, rules: Rules, wanted: Wanted | None) -> _Outcome:
    try:
        return audit_file(job.path, rules, job.pieces, wanted, whole_only=job.folder is not None)
    except InputError as error:
        if job.folder is not None and isinstance(error, NotATranscriptError):
            return Skipped(job.path, error.message)
        return Unreadable(job.path, error.message, error.help)
    except Exception as error:  # one odd file must not cost the report on thousands
        message = f"could not be audited: {type(error).__name__}: {error}"
        return Unreadable(job.path, message, "this is a fault in stepcheck or a reader: report it")


def _outcomes(
    attempt: Callable[[_Job], _Outcome], jobs: list[_Job], processes: int
) -> Iterator[_Outcome]:
    # Standard input and a shell's `<(...)` belong to this process.
    if min(processes, len(jobs)) < 2 or not all(j.pieces or _is_plain(j.path) for j in jobs):
        yield from map(attempt, jobs)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    ignoring = (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(min(processes, len(jobs)), None, signal.signal, ignoring)
    try:
        yield from pool.map(attempt, jobs, chunksize=min(len(jobs) // (processes * 16) + 1, 32))
    except BrokenExecutor:
        raise InputError("a worker process was killed", "try again with --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _is_plain(path: str) -> bool:
    return path != STDIN and not path.startswith("/dev/")


def _worthwhile(jobs: list[_Job]) -> int:
    size = 0
    for job in jobs:
        with suppress(OSError, ValueError):
            path = Path(job.path)
            size += _BYTES_PER_FILE + path.stat().st_size * (6 if path.suffix in _PACKED else 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, size // _BYTES_PER_PROCESS), 1)


def _jobs(paths: list[str], folders: set[str], report: Report) -> list[_Job]:
    jobs: dict[str, _Job] = {}
    for path in paths:
        for job in _jobs_in(path, report) if path in folders else [_Job(path)]:
            key = os.path.normpath(job.path)
            if key not in jobs or job.folder is None:
                jobs[key] = job
    return list(jobs.values())


def _jobs_in(folder: str, report: Report) -> Iterator[_Job]:
    def unreadable(error: OSError) -> None:
        message = f"cannot be listed: {(error.strerror or '').lower()}"
        report.errors.append(Unreadable(error.filename, message, "check its permissions"))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(set(folders) - _NEVER_ENTERED)
        links = (Path(parent, name) for name in folders)
        report.skipped += [Skipped(str(link), _LINK) for link in links if link.is_symlink()]
        has_records = any(name.endswith(".json") for name in names)
        found = (known.pieces(Path(parent)) for known in (formats() if has_records else ()))
        pieces = next(filter(None, found), [])
        if pieces:
            yield _Job(parent, folder, tuple(pieces))
        for path in sorted({Path(parent, name) for name in names}.difference(pieces)):
            if not path.is_file():  # a pipe would never end
                report.skipped.append(Skipped(str(path), _NO_FILE))
            else:
                yield _Job(str(path), folder)
