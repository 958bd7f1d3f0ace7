"""Finds the transcripts in files and folders, and audits them in a stable order, on every core."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util import sources
from stepcheck._util.inputs import STDIN
from stepcheck.audit.cache import Cache, packed, unpacked
from stepcheck.audit.copies import mark_copies
from stepcheck.audit.findings import Report, Skipped, Transcript, Unreadable
from stepcheck.audit.reports.masked import masked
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
    masking: bool = False,
) -> Report:
    """Audits files and folders. With `processes` None, as many are used as the work is worth.

    With `masking`, the report is as `masked` would give it, and that work is cached too.
    """
    report = Report()
    paths = list(dict.fromkeys(paths))
    barren = {path for path in paths if path != STDIN and os.path.isdir(path)}  # noqa: PTH112
    jobs = jobs_of(paths, barren, report)
    results: dict[int, _FileResult] = {}
    for index, job in enumerate(jobs):
        if cache and (entry := cache.load(_key(job, rules, wanted))):
            results[index] = unpacked(entry.value[masking])
    new = [index for index in range(len(jobs)) if index not in results]
    work = partial(_audited, rules=rules, wanted=wanted, cache=cache, masking=masking)
    with closing(_results(work, [jobs[index] for index in new], processes)) as fresh:
        for rank, result in fresh:
            results[new[rank]] = result
            if watcher:
                watcher(len(results), len(jobs))
    for index, job in enumerate(jobs):
        result = results[index]
        if isinstance(result, Skipped):
            report.skipped.append(result)
        elif isinstance(result, Unreadable):
            report.errors.append(result)
        else:
            report.transcripts += result
        if result and not isinstance(result, Skipped):
            barren.discard(job.folder or "")
    mark_copies(report.transcripts)
    for folder in sorted(barren):
        help = "give a folder of transcripts; `stepcheck audit` alone finds this project's"
        report.errors.append(Unreadable(folder, "the folder holds no transcript", help))
    if masking:
        return replace(masked(replace(report, transcripts=[])), transcripts=report.transcripts)
    return report


def _key(job: Job, rules: Rules, wanted: SessionFilter | None) -> object:
    """All that a file's result depends on, but files. Only in a database are sessions chosen."""
    is_text = job.path.endswith((".jsonl", ".json", ".gz", ".zst"))
    place = os.path.abspath(job.path), job.path  # noqa: PTH100
    return place, job.folder is None, job.pieces, rules.key, bool(wanted) if is_text else wanted


def _audited(
    job: Job, rules: Rules, wanted: SessionFilter | None, cache: Cache | None, masking: bool
) -> _FileResult:
    """Audits a file from where the cache has got to, and stores the result and the new place."""
    if cache is None:
        result = attempt(job, rules, wanted)
        return _masked(result) if masking else result
    from stepcheck.audit.bookmarks import Bookmark

    key = _key(job, rules, wanted)
    with sources.recording() as read:
        bookmark = Bookmark(cache, key, job.path)
        result = attempt(job, rules, wanted, bookmark=bookmark)
    forms = result, _masked(result)
    # A file that is no transcript is told by its start, and may be huge.
    if not isinstance(result, Unreadable) and read.seal(hashing=not isinstance(result, Skipped)):
        if all(held := tuple(map(packed, forms))):  # apart, so that only one need be opened
            cache.save(key, held, read)
        bookmark.save(read)
    return forms[masking]


def _masked(result: _FileResult) -> _FileResult:
    return masked(Report(result)).transcripts if isinstance(result, list) else result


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
        sources.will_read(None)  # the cause may pass, as a lack of memory does
        message = f"could not be audited: {type(error).__name__}: {error}"
        return Unreadable(job.path, message, "this is a fault in stepcheck or a reader: report it")


def _results(
    work: Callable[[Job], _FileResult], jobs: list[Job], processes: int | None
) -> Generator[tuple[int, _FileResult], None, None]:
    """Each job's index and result, in any order."""
    # Standard input and a shell's `<(...)` belong to this process.
    if processes != 1 and len(jobs) > 1 and all(j.pieces or _is_plain(j.path) for j in jobs):
        from stepcheck.audit import pool

        sizes = list(map(_size, jobs))
        if (processes := processes or pool.worthwhile(sizes)) > 1:
            yield from pool.shared(work, jobs, sizes, processes)
            return
    yield from enumerate(map(work, jobs))


def _is_plain(path: str) -> bool:
    return path != STDIN and not path.startswith("/dev/")


def _size(job: Job) -> int:
    with suppress(OSError, ValueError):
        path = Path(job.path)
        return _BYTES_PER_FILE + path.stat().st_size * (6 if path.suffix in _PACKED else 1)
    return _BYTES_PER_FILE
