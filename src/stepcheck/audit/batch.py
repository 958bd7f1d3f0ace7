"""Audits many files and folders, on every core if that pays, and in a stable order."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from stepcheck.audit.files import STDIN, audit_file
from stepcheck.audit.findings import Report, Skipped, Transcript, Unreadable
from stepcheck.audit.inputs import Input, inputs_of
from stepcheck.audit.readers.source import Wanted
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError, NotATranscriptError

Watcher = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""

# Each process compiles its patterns anew, which costs as much as this many bytes of transcripts.
_BYTES_PER_PROCESS = 32 << 20
_BYTES_PER_FILE = 100_000  # what a file costs, however small
_PACKED = (".gz", ".zst")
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
    jobs = inputs_of(paths, barren, report)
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


def _attempt(job: Input, rules: Rules, wanted: Wanted | None) -> _Outcome:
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
    attempt: Callable[[Input], _Outcome], jobs: list[Input], processes: int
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


def _worthwhile(jobs: list[Input]) -> int:
    size = 0
    for job in jobs:
        with suppress(OSError, ValueError):
            path = Path(job.path)
            size += _BYTES_PER_FILE + path.stat().st_size * (6 if path.suffix in _PACKED else 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, size // _BYTES_PER_PROCESS), 1)
