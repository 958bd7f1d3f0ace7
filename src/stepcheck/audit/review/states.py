"""Says of each changed file who wrote it, and whether it was tested as it now is."""

from collections.abc import Iterable, Sequence

from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.findings import WorkState
from stepcheck.audit.languages import DATA_FILES, LANGUAGES, extension, same_code
from stepcheck.audit.review.lines import Target, squeezed
from stepcheck.audit.review.matching import Candidate
from stepcheck.audit.review.model import FileDiff, Line, ReviewedFile
from stepcheck.audit.work.invalidation import affected_by, is_code
from stepcheck.audit.work.outcome import NO_CODE, Finding, state_of_file, state_of_older_file


def unrecorded(target: Target, sessions: Iterable[Candidate]) -> tuple[list[Line], list[Line]]:
    """The added and the removed lines that none of the sessions accounts for."""
    file, left = target.file, set(target.lines)
    writings = [w for one in sessions if (w := one.extent.writings.get(file.path))]
    if not writings:
        return list(file.added), list(file.removed)
    if file.status == "deleted" or any(writing.is_blind for writing in writings):
        return [], []
    left = left.difference(*(writing.explains for writing in writings))
    added = [line for line in file.added if (True, squeezed(line.text)) in left]
    # A removed line went with whatever took its place, unless that has no record either.
    replaced = {line.number for line in file.added} - {line.number for line in added}
    removed = [line for line in file.removed if (False, squeezed(line.text)) in left]
    return added, [line for line in removed if line.number not in replaced]


def judged(
    target: Target, sessions: list[Candidate], changed_at: float | None, ignored: Sequence[str]
) -> ReviewedFile:
    """`changed_at` is when the file was last committed, if all later work had it as it is."""
    file = target.file
    authors = _in_order([one for one in sessions if file.path in one.extent.writings], file)
    listed = [one for one in sessions if file.path in one.record.touched]
    added, removed = unrecorded(target, authors)
    judge, finding = None, _unknown("no record wrote it")
    if authors:
        judge, finding = _state(file.path, authors[-1], sessions, changed_at)
        before = file.before if file.status == "modified" else ""
        changes_code = _changes_code(file, before, ignored)
        if is_code(file.path) and not changes_code:
            finding = NO_CODE
        elif changes_code and finding[0] in (WorkState.TESTED, WorkState.UNCHANGED):
            if _holds_code(file, (line.text for line in (*added, *removed))):
                finding = _unknown("no record wrote some of its lines")
            elif _has_changed_since(file, authors, ignored):
                finding = _unknown("it is not as its last session left it")
            elif finding[0] is WorkState.UNCHANGED and is_code(file.path):
                finding = _unknown("its record does not follow this change")
    elif listed:
        finding = _unknown("a checkpoint lists it, but its record shows no such edit")
    first = min((line.number for line in (*file.added, *file.removed)), default=None)
    return ReviewedFile(
        file.path,
        file.status,
        *finding[:2],
        added=len(file.added),
        removed=len(file.removed),
        sessions=tuple(one.key for one in authors or listed),
        unrecorded=len(added) + len(removed),
        line=None if file.status == "deleted" else first,
        evidence=finding[2],
        judged_by=judge.key if judge else None,
    )


def _unknown(why: str) -> Finding:
    return WorkState.UNKNOWN, why, ()


def _in_order(authors: list[Candidate], file: FileDiff) -> list[Candidate]:
    """By their last edit of the file. Sessions overlap, so their own times decide last."""
    if len(authors) < 2:
        return authors
    ranks = {one: one.extent.writings[file.path].rank for one in authors}

    def lateness(one: Candidate) -> tuple[int, bool, bool, float]:
        replay = one.fold.replays[file.path]
        rank = 0 if None in ranks.values() else ranks[one] or 0
        return rank, replay.text == file.after, not replay.lost_lines(), one.record.written

    return sorted(authors, key=lateness)


def _changes_code(file: FileDiff, before: str, ignored: Sequence[str]) -> bool:
    """Whether the step from that text to the file as it is could affect a check."""
    edit = FileEdit(file.path, Mode.WRITE, new=file.after)
    edit = edit if before else FileEdit(file.path, Mode.SCRIPT)
    return bool(affected_by(edit, before, "", ignored).possible)


def _holds_code(file: FileDiff, lines: Iterable[str]) -> bool:
    syntax = LANGUAGES.get(extension(file.path)) or DATA_FILES.get(extension(file.path))
    return any(not (syntax and same_code(line, "", syntax)) for line in lines)


def _has_changed_since(file: FileDiff, authors: list[Candidate], ignored: Sequence[str]) -> bool:
    """Whether lines were taken out, moved or put back after the last recorded edit."""
    fold, replay = authors[-1].fold, authors[-1].fold.replays[file.path]
    writer = fold.history.unnamed_writer  # such as a formatter, which also mends imports
    if writer and writer[0].line > authors[-1].extent.writings[file.path].line:
        return False
    if file.status == "deleted" or not file.after or replay.text == file.after:
        return False
    if replay.is_comparable and (replay.is_rewritten or (replay.is_on_base and len(authors) == 1)):
        return replay.text.strip() != file.after.strip() and _changes_code(
            file, replay.text, ignored
        )
    return _holds_code(file, replay.lost_lines())  # a rebase may have changed the rest


def _state(
    path: str, author: Candidate, sessions: list[Candidate], changed_at: float | None
) -> tuple[Candidate, Finding]:
    """By its last author's record, unless a session that began later ran the tests."""
    fold, own_path = author.fold, author.extent.writings[path].path
    finding = state_of_file(fold.history, fold.root, own_path)
    if changed_at is not None and finding[0] not in (WorkState.TESTED, WorkState.UNCHANGED):
        reach = fold.history.tree.reach(own_path)
        for later in reversed(sessions):
            if later is not author and (later.began or 0) > changed_at:
                if tested := state_of_older_file(later.fold.history, reach):
                    return later, tested
    return author, finding
