"""Finds the transcripts in files and folders, and audits them in a stable order, on every core."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from stepcheck._util import sources
from stepcheck._util.inputs import STDIN
from stepcheck.audit.cache import Cache
from stepcheck.audit.copies import mark_copies
from stepcheck.audit.findings import Report, Skipped, Transcript, Unreadable
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError, NotATranscriptError, cause_of

# The readers and the fold are imported only when there is something to read.
if TYPE_CHECKING:
    from stepcheck.audit.bookmarks import Bookmark
    from stepcheck.audit.readers.transcript_file import SessionFilter
    from stepcheck.audit.sessions import Folding

_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})
_LINK = "a link to a folder is followed only if it is named"
_NO_FILE = "a broken link, a pipe or a device"


class Job(Struct, frozen=True):
    """A file to audit."""

    path: str
    folder: str | None = None
    """The folder that it was found in, unless it was named outright."""
    pieces: tuple[Path, ...] = ()


def jobs_of(paths: list[str], folders: set[str], report: Report) -> list[Job]:
    """Lists the files to audit, each once.

    `folders` are those of `paths` to search. What cannot be an input is told to `report`.
    """
    inputs: dict[str, Job] = {}
    for path in paths:
        for one in _found_in(path, report) if path in folders else [Job(path)]:
            key = os.path.abspath(one.path) if one.path != STDIN else STDIN  # noqa: PTH100
            if key not in inputs or one.folder is None:
                inputs[key] = one
    return list(inputs.values())


def _found_in(folder: str, report: Report) -> Iterator[Job]:
    def unreadable(error: OSError) -> None:
        message = f"cannot be listed: {cause_of(error)}"
        report.errors.append(Unreadable(error.filename, message, "check its permissions"))

    for parent, links, names in _walk(folder, unreadable):
        report.skipped += [Skipped(link, _LINK) for link in links]
        # Claude Code keeps a `.meta.json` beside each subagent's file.
        has_records = any(one.endswith(".json") and not one.endswith(".meta.json") for one in names)
        if pieces := _pieces_in(Path(parent)) if has_records else []:
            yield Job(parent, folder, tuple(pieces))
        for path in sorted({Path(parent, name) for name in names}.difference(pieces)):
            if _is_no_file(path):
                report.skipped.append(Skipped(str(path), _NO_FILE))
            else:
                yield Job(str(path), folder)


def _pieces_in(folder: Path) -> list[Path]:
    from stepcheck.audit.readers.registry import formats

    return next(filter(None, (known.pieces(folder) for known in formats())), [])


def _is_no_file(path: Path) -> bool:
    """A pipe would never end."""
    try:
        return not path.is_file()
    except OSError:  # reading it will name the cause
        return False


def _walk(
    top: str, unreadable: Callable[[OSError], None]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder, its links to folders and its files. Python 3.11's own walk is recursive."""
    waiting = [top]
    while waiting:
        for parent, folders, names in islice(os.walk(waiting.pop(), onerror=unreadable), 1):
            below = [str(Path(parent, name)) for name in sorted(set(folders) - _NEVER_ENTERED)]
            waiting += filterfalse(os.path.islink, reversed(below))
            yield parent, list(filter(os.path.islink, below)), names


_Watcher = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""

# Each process compiles its patterns anew, which costs as much as this many bytes of transcripts.
_BYTES_PER_PROCESS = 32 << 20
_BYTES_PER_FILE = 100_000  # what a file costs, however small
_PACKED = (".gz", ".zst")
_FileResult = list[Transcript] | Unreadable | Skipped


def audit_paths(
    paths: Iterable[str],
    rules: Rules,
    *,
    wanted: SessionFilter | None = None,
    processes: int | None = 1,
    watcher: _Watcher | None = None,
    cache: Cache | None = None,
) -> Report:
    """Audits files and folders. With `processes` None, as many are used as the work is worth."""
    report = Report()
    paths = list(dict.fromkeys(paths))
    barren = {path for path in paths if path != STDIN and os.path.isdir(path)}  # noqa: PTH112
    jobs = jobs_of(paths, barren, report)
    entries = [cache.load(_key(job, rules, wanted)) if cache else None for job in jobs]
    new = [job for job, entry in zip(jobs, entries, strict=True) if not entry]
    work = partial(_remembered, cache=cache) if cache else attempt
    fresh = _results(partial(work, rules=rules, wanted=wanted), new, processes or _worthwhile(new))
    for done, (entry, job) in enumerate(zip(entries, jobs, strict=True), 1):
        result: _FileResult = entry.value if entry else next(fresh)
        if isinstance(result, Skipped):
            report.skipped.append(result)
        elif isinstance(result, Unreadable):
            report.errors.append(result)
        else:
            report.transcripts += result
        if result and not isinstance(result, Skipped):
            barren.discard(job.folder or "")
        if watcher:
            watcher(done, len(jobs))
    fresh.close()
    mark_copies(report.transcripts)
    for folder in sorted(barren):
        help = "give a folder of transcripts; `stepcheck audit` alone finds this project's"
        report.errors.append(Unreadable(folder, "the folder holds no transcript", help))
    return report


def _key(job: Job, rules: Rules, wanted: SessionFilter | None) -> object:
    """All that a file's result depends on, but files. Only in a database are sessions chosen."""
    is_text = job.path.endswith((".jsonl", ".json", ".gz", ".zst"))
    place = os.path.abspath(job.path), job.path  # noqa: PTH100
    return place, job.folder is None, job.pieces, rules.key, bool(wanted) if is_text else wanted


def _remembered(job: Job, rules: Rules, wanted: SessionFilter | None, cache: Cache) -> _FileResult:
    """Audits a file from where the cache has got to, and stores the result and the new place."""
    from stepcheck.audit.bookmarks import Bookmark

    key = _key(job, rules, wanted)
    with sources.recording() as read:
        bookmark = Bookmark(cache, key, job.path)
        result = attempt(job, rules, wanted, bookmark=bookmark)
    # A file that is no transcript is told by its start, and may be huge.
    if not isinstance(result, Unreadable) and read.seal(hashing=not isinstance(result, Skipped)):
        cache.save(key, result, read)
        bookmark.save(read)
    return result


def attempt(
    job: Job,
    rules: Rules,
    wanted: SessionFilter | None,
    folding: Folding | None = None,
    bookmark: Bookmark | None = None,
) -> _FileResult:
    """Audits one file, or says why that cannot be done."""
    from stepcheck.audit.files import audit_file
    from stepcheck.audit.fold import Fold

    try:
        return audit_file(
            *(job.path, rules, job.pieces, wanted),
            whole_only=job.folder is not None,
            folding=folding or Fold,
            bookmark=bookmark,
        )
    except InputError as error:
        if job.folder is not None and isinstance(error, NotATranscriptError):
            return Skipped(job.path, error.message)
        return Unreadable(job.path, error.message, error.help)
    except Exception as error:  # one odd file must not cost the report on thousands
        message = f"could not be audited: {type(error).__name__}: {error}"
        return Unreadable(job.path, message, "this is a fault in stepcheck or a reader: report it")


def _results(
    attempt: Callable[[Job], _FileResult], jobs: list[Job], processes: int
) -> Generator[_FileResult, None, None]:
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


def _worthwhile(jobs: list[Job]) -> int:
    size = 0
    for job in jobs:
        with suppress(OSError, ValueError):
            path = Path(job.path)
            size += _BYTES_PER_FILE + path.stat().st_size * (6 if path.suffix in _PACKED else 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, size // _BYTES_PER_PROCESS), 1)
