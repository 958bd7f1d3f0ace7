"""Reviews a range: reads the repository and the records, and puts the findings together."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from msgspec import to_builtins
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from stepcheck._util.inputs import STDIN, Input
from stepcheck._util.sources import digest_of
from stepcheck.audit.batch import Job, attempt, jobs_of
from stepcheck.audit.cache import Cache, remembered
from stepcheck.audit.findings import (
    Claim,
    ClaimStatus,
    Report,
    Skipped,
    Step,
    Transcript,
    Unreadable,
)
from stepcheck.audit.readers.registry import recent
from stepcheck.audit.readers.transcript_file import SessionFilter
from stepcheck.audit.review import placing
from stepcheck.audit.review.contributions import END, Contribution
from stepcheck.audit.review.entire import checkpoints
from stepcheck.audit.review.lines import Targets
from stepcheck.audit.review.matching import Candidate, chosen
from stepcheck.audit.review.model import PlacedConcern, Record, Review
from stepcheck.audit.review.repository import Repository
from stepcheck.audit.review.states import judged, unrecorded
from stepcheck.audit.rules import Rules
from stepcheck.audit.work.invalidation import is_code, is_test_file
from stepcheck.errors import InputError

_WORK_BEFORE_A_COMMIT_S = 14 * 24 * 3600  # how long finished work may have lain uncommitted
_Entry = TypeVar("_Entry", Step, Claim)
_AFTER_A_HASH = rb"\] (?<=[0-9a-f]{7}\] )"  # as in "[main 1a2b3c4] Subject"
_Source = tuple[Record, Job, SessionFilter | None]
_Found = Candidate | Unreadable | Skipped


def review(
    folder: Path,
    range: str | None,
    rules: Rules,
    transcripts: Sequence[str] = (),
    *,
    watcher: Callable[[int, int], None] | None = None,
    cache: Cache | None = None,
) -> Review:
    """Reviews the range, by the sessions in `transcripts` or else by those on this machine."""
    if STDIN in transcripts:
        raise InputError("a review cannot read standard input", "save the transcript to a file")
    repository = Repository.at(folder)
    changeset = repository.changeset(range)
    trees = repository.worktrees()
    targets, report = Targets(changeset, {tree.as_posix() for tree in trees}), Report()
    with TemporaryDirectory(prefix="stepcheck-") as scratch:
        stored, report.errors = checkpoints(repository, changeset, Path(scratch))
        sources: list[_Source] = [(record, Job(record.file), None) for record in stored]
        if transcripts:
            sources += _given(transcripts, report)
        elif changeset.files:
            sources += _on_this_machine(trees, targets, cache)
        subject = xxh3_128_digest(ascii((_plain(changeset), trees, rules.key)).encode())
        reading = _Reading(rules, targets, cache, subject)
        records = [
            (replace(record, file="", labels=()), replace(job, path=""), wanted)
            for record, job, wanted in sources
        ]
        key = "review", subject, _plain(records), _content_of(Path(scratch)), report, Path.cwd()
        work = partial(_reviewed, repository, sources, reading, report, watcher)
        return remembered(cache, key, work, scratch)


class _Reading(NamedTuple):
    rules: Rules
    targets: Targets
    cache: Cache | None
    subject: bytes
    """Stands for the rules and the changes, in a key of the cache."""


def _plain(value: object) -> object:
    """With its sets in order, so that it is the same in every process."""
    return to_builtins(value, order="deterministic", enc_hook=str)


def _content_of(folder: Path) -> list[tuple[Path, bytes]]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return [(one.relative_to(folder), digest_of(str(one), one.stat().st_size)) for one in files]


def _reviewed(
    repository: Repository,
    sources: list[_Source],
    reading: _Reading,
    report: Report,
    watcher: Callable[[int, int], None] | None,
) -> Review:
    rules, targets, changeset = reading.rules, reading.targets, reading.targets.changeset
    found: dict[Candidate, _Source] = {}
    for done, source in enumerate(sources, 1):
        for one in _candidates(source, reading):
            if isinstance(one, Unreadable):
                report.errors.append(one)
            elif isinstance(one, Skipped):
                report.skipped.append(one)
            else:
                found[one] = source
        if watcher:
            watcher(done, len(sources))
    sessions, concerns = chosen(list(found), targets), []
    for session in sessions:
        if session.extent.left_out:
            session.fold = _cut(session, found[session], rules, targets)
        transcript = _within_range(session)
        placed = placing.surviving(session, transcript.concerns, targets)
        transcript.concerns = [one.concern for one in placed]
        if written := [targets.files[path].file for path in session.extent.writings]:
            # Git knows better than the record, since a person may have made the commit.
            committed = not any(file.is_uncommitted for file in written)
            transcript.outcome = replace(transcript.outcome, committed=committed)
        report.transcripts.append(transcript)
        concerns += placed
    concerns += _notes(repository, targets, sessions, rules)
    changed = {path: commit.authored for commit in changeset.commits for path in commit.paths}
    if not all(commit.paths for commit in changeset.commits):
        changed = {}  # after a merge, a later commit need not have had an earlier one's files
    changed = {f.path: changed.get(f.path, 0) for f in changeset.files if not f.is_uncommitted}
    files = (
        judged(one, sessions, changed.get(path) or None, rules.ignored_paths)
        for path, one in targets.files.items()
    )
    keys = tuple(session.key for session in sessions)
    return Review(
        changeset.range, len(changeset.commits), report, keys, tuple(files), tuple(concerns)
    )


def _given(paths: Sequence[str], report: Report) -> list[_Source]:
    folders = set(filter(os.path.isdir, paths))
    inputs = jobs_of(list(paths), folders, report)
    return [(replace(_record(one.path), is_given=True), one, None) for one in inputs]


def _on_this_machine(trees: list[Path], targets: Targets, cache: Cache | None) -> list[_Source]:
    changeset = targets.changeset
    times = [commit.authored for commit in changeset.commits]
    sources: dict[tuple[Path, Path | None], _Source] = {}
    for tree in trees:
        wanted = SessionFilter(tree, min([changeset.began, *times]) - _WORK_BEFORE_A_COMMIT_S, None)
        for path in recent(wanted):
            # A database holds the sessions of every folder, so it is asked once for each.
            key = path, tree if path.suffix == ".db" else None
            sources.setdefault(key, (_record(str(path)), Job(str(path)), wanted))
    # A session may have worked in another clone, or in a work tree that has since been removed.
    for path in recent(SessionFilter(None, min(times), None)) if times else ():
        if (path, None) not in sources and path.suffix != ".db":
            shown = remembered(cache, ("commits", path), partial(_commits_shown, path))
            if any(digits in targets.ranks for digits in shown):
                sources[path, None] = _record(str(path)), Job(str(path)), None
    return list(sources.values())


def _commits_shown(path: Path) -> set[str]:
    """The first seven digits of each commit that git says in it that it has made."""
    found = set()
    with suppress(InputError), Input.open(path) as source:
        for line in source.lines():
            for end in re.finditer(_AFTER_A_HASH, line):
                digits = line[max(end.start() - 65, 0) : end.start()].rpartition(b" ")[2]
                found.add(digits[:7].decode(errors="replace"))
    return found


def _record(path: str) -> Record:
    try:
        return Record(path, path, Path(path).stat().st_mtime)
    except (OSError, ValueError):  # reading it will name the cause
        return Record(path, path, 0)


def _folds(
    source: _Source, rules: Rules, targets: Targets, cut: Candidate | None = None
) -> list[Contribution] | Unreadable | Skipped:
    """Folds each session of a file, and of the one that is `cut` only what is in the range."""
    (record, job, wanted), folds = source, list[Contribution]()

    def folding(transcript: Transcript, rules: Rules) -> Contribution:
        transcript.path = record.label
        if cut and cut.index == len(folds):
            folds.append(Contribution(transcript, rules, targets, cut.extent.left_out))
            folds[-1].understands_as(cut.fold)
        else:
            folds.append(Contribution(transcript, rules, targets))
        folds[-1].labels = dict(record.labels)
        return folds[-1]

    result = attempt(job, rules, wanted, folding)
    return folds if isinstance(result, list) else replace(result, path=record.label)


def _candidates(source: _Source, reading: _Reading) -> list[_Found]:
    """A file's sessions that bear on the range. The cache knows the files that have none."""
    (record, job, wanted), found = source, list[_Found]()

    def without_candidates() -> list[_Found] | None:
        found.extend(_found_in(source, reading))
        return None if any(isinstance(one, Candidate) for one in found) else found

    key = "bearing", reading.subject, job, record.is_given, wanted, Path.cwd()
    known = remembered(None if record.is_checkpoint else reading.cache, key, without_candidates)
    return (found or list(_found_in(source, reading))) if known is None else known


def _found_in(source: _Source, reading: _Reading) -> Iterator[_Found]:
    record, folds = source[0], _folds(source, reading.rules, reading.targets)
    if not isinstance(folds, list):
        yield folds
        return
    is_named = record.is_checkpoint or record.is_given
    for index, fold in enumerate(folds):
        extent = fold.extent(is_vouched_for=is_named, first_line=record.first_line)
        one = Candidate(record, index, fold.transcript, fold, extent)
        if one.is_linked or extent.writings:
            yield one
        elif fold.transcript.is_misread:  # what would link it may be what was not read
            yield Unreadable(record.label, fold.transcript.warnings[0])


def _cut(session: Candidate, source: _Source, rules: Rules, targets: Targets) -> Contribution:
    folds = _folds(source, rules, targets, session)
    if not isinstance(folds, list) or len(folds) <= session.index:
        raise InputError(f"{session.record.label} changed while it was read", "try again")
    return folds[session.index]


def _within_range(session: Candidate) -> Transcript:
    """The session's findings, without those of work before, beside or after the range."""
    transcript, whole, extent = session.fold.transcript, session.whole, session.extent
    cut = min((span.lines.start for span in extent.left_out if span.lines.stop == END), default=END)
    # The message that tells of a shortcut, or does not, may come after the range has ended.
    final = {(one.code, one.at, one.path): one for one in whole.concerns}
    for concern in transcript.concerns:
        later = final.get((concern.code, concern.at, concern.path))
        if later and not (concern.told or concern.flagged):
            concern.told, concern.flagged = later.told, later.flagged

    def is_of_the_range(claim: Claim) -> bool:
        """So is a later claim of the same turn that the range's own work contradicts."""
        is_denied = claim.status is ClaimStatus.CONTRADICTED and claim.at.line < extent.turn_end
        cited = [extent.holds(one.at.line) for one in claim.evidence]
        return extent.holds(claim.at.line) or (is_denied and bool(cited) and all(cited))

    def as_of_the_cut(entry: _Entry) -> _Entry:
        return replace(entry, resolved_line=None) if (entry.resolved_line or 0) >= cut else entry

    return replace(
        transcript,
        asked=extent.asked or transcript.asked,
        steps=[as_of_the_cut(step) for step in whole.steps if extent.holds(step.at.line)],
        claims=list(map(as_of_the_cut, filter(is_of_the_range, whole.claims))),
        # One with a place in the source is in the range if the diff shows it.
        concerns=[one for one in transcript.concerns if extent.holds(one.at.line) or one.put],
        gaps=[gap for gap in whole.gaps if extent.holds(gap.at.line)],
    )


def _notes(
    repository: Repository, targets: Targets, sessions: list[Candidate], rules: Rules
) -> Iterator[PlacedConcern]:
    lines = {path: unrecorded(target, sessions) for path, target in targets.files.items()}
    paths = [path for path in lines if any(lines[path])]
    sources = [path for path in paths if is_code(path) and not is_test_file(path)]
    tests = repository.tests_for(targets.changeset, sources) if sources else {}
    tested = (file for file in targets.changeset.files if is_code(file.path))
    added = "\n".join(line.text for file in tested for line in file.added) if paths else ""
    for path in paths:
        notes = placing.unrecorded_concerns(targets.files[path].file, lines[path], tests, added)
        yield from (note for note in notes if note.concern.code not in rules.switched_off)
