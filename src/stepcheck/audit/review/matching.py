"""Chooses the sessions behind a range, and says of each file who wrote it and if it was tested."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.words import plural
from stepcheck.audit.copies import is_a_real_id, mark_copies
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.findings import Transcript, WorkState
from stepcheck.audit.review.contributions import (
    Contribution,
    Extent,
    LineKey,
    Target,
    Targets,
    squeezed,
)
from stepcheck.audit.review.model import FileDiff, Line, Record, ReviewedFile
from stepcheck.audit.work.invalidation import affected_by, is_code
from stepcheck.audit.work.outcome import NO_CODE, Finding, state_of_file, state_of_older_file

_ENOUGH = 200  # characters that match, by which a session is an author whatever else it wrote
_COMMENTS = ("#", "//", "/*", "*", "--", "<!--")


class Candidate(Struct, eq=False):
    """One session of a record, as a whole and as far as the range goes."""

    record: Record
    index: int
    """Among the sessions of its file."""
    whole: Transcript
    fold: Contribution
    """Once the session is chosen, this has taken in only what the range covers."""
    extent: Extent
    key: str = ""

    @property
    def is_linked(self) -> bool:
        """The repository itself ties it to the range."""
        return self.record.is_checkpoint or self.extent.made_a_commit

    @property
    def began(self) -> float | None:
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(self.whole.began or "")
            return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        return None


def chosen(candidates: list[Candidate], targets: Targets) -> list[Candidate]:
    """The sessions that made the range, each once, the earliest first.

    One that no commit or checkpoint names must have written lines which no likelier one did.
    That leaves out an earlier attempt at the same change.
    """
    candidates = _without_copies(candidates)
    ended = max((commit.authored for commit in targets.changeset.commits), default=None)

    def likelihood(one: Candidate) -> tuple[bool, bool, float]:
        return one.is_linked, ended is None or (one.began or 0) <= ended, one.record.written

    explained: defaultdict[str, set[LineKey]] = defaultdict(set)
    kept = []
    for one in sorted(candidates, key=likelihood, reverse=True):
        if one.is_linked or _adds_to(explained, one, targets):
            kept.append(one)
            for path, writing in one.extent.writings.items():
                explained[path] |= writing.explains
    kept.sort(key=lambda one: (one.record.written, one.began or 0, one.index))
    ids = [one.whole.trail.session for one in kept]
    for number, (one, name) in enumerate(zip(kept, ids, strict=True), 1):
        one.key = name if name and ids.count(name) == 1 and name != "REDACTED" else f"s{number}"
    return kept


def _adds_to(explained: dict[str, set[LineKey]], one: Candidate, targets: Targets) -> bool:
    for path, writing in one.extent.writings.items():
        lines, known = targets.files[path].lines, explained.get(path, set())
        gain = sum(lines[key] for key in writing.explains - known)
        if gain > 1 and (gain >= _ENOUGH or 2 * gain >= min(writing.size, sum(lines.values()))):
            return True
        is_all = bool(gain) and len(writing.explains) == len(lines)
        if is_all or (one.record.is_given and writing.is_blind and not known):
            return True
    return False


def _without_copies(candidates: list[Candidate]) -> list[Candidate]:
    """Keeps the fullest record of each session. This machine's own is not redacted, so it wins."""
    mark_copies(one.whole for one in candidates)
    kept: list[Candidate] = []
    for one in sorted(candidates, key=_fullness, reverse=True):
        if fuller := next((other for other in kept if _is_copy(one, other)), None):
            is_named = fuller.record.is_checkpoint or one.record.is_checkpoint
            touched = fuller.record.touched | one.record.touched
            fuller.record = replace(fuller.record, is_checkpoint=is_named, touched=touched)
        else:
            kept.append(one)
    for one in kept:
        one.whole.copy_of = None
    return kept


def _fullness(one: Candidate) -> tuple[bool, int, bool, int]:
    whole = one.whole
    return whole.copy_of is None, whole.calls, not one.record.is_checkpoint, whole.trail.length


def _is_copy(one: Candidate, other: Candidate) -> bool:
    ours, theirs = one.whole, other.whole
    if ours.copy_of == theirs.path and ours.trail.session == theirs.trail.session:
        return True
    if ours.trail.events and theirs.trail.events.startswith(ours.trail.events):
        return True  # a resumed session may be stored again under a new id
    if one.record.is_checkpoint == other.record.is_checkpoint:
        return False
    # Redaction changes a checkpoint's text, and sometimes its id.
    ids = (ours.trail.session or "", theirs.trail.session or "")
    if all(map(is_a_real_id, ids)):
        return ids[0] == ids[1]
    return ours.began is not None and (ours.began, ours.asked) == (theirs.began, theirs.asked)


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
    """`changed_at` is when the file was last committed, if it has not changed since."""
    file = target.file
    authors = [one for one in sessions if file.path in one.extent.writings]
    listed = [one for one in sessions if file.path in one.record.touched]
    added, removed = unrecorded(target, authors)
    judge: Candidate | None = None
    finding: Finding
    if authors:
        judge, finding = _state(file.path, authors[-1], sessions, changed_at)
        code = [x for x in (*added, *removed) if not x.text.lstrip().startswith(_COMMENTS)]
        changes_code = _changes_code(file, ignored)
        is_misjudged = changes_code and finding[0] is WorkState.UNCHANGED
        if is_code(file.path) and not changes_code:
            finding = NO_CODE
        elif is_misjudged and not code:
            finding = WorkState.UNKNOWN, "the record wrote it outside its project's folder", ()
        elif is_misjudged or (code and finding[0] is WorkState.TESTED):
            why = f"no record wrote {plural(len(code), 'line')} of its change"
            finding = WorkState.UNKNOWN, why, finding[2]
    elif listed:
        finding = WorkState.UNKNOWN, "a checkpoint lists it, but its record shows no such edit", ()
    else:
        finding = WorkState.UNKNOWN, "no record wrote it", ()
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


def _changes_code(file: FileDiff, ignored: Sequence[str]) -> bool:
    if file.status != "modified" or not file.before:  # then its texts cannot be compared
        edit = FileEdit(file.path, Mode.SCRIPT)
    else:
        edit = FileEdit(file.path, Mode.WRITE, new=file.after)
    return is_code(file.path) and bool(affected_by(edit, file.before, "", ignored).possible)


def _state(
    path: str, author: Candidate, sessions: list[Candidate], changed_at: float | None
) -> tuple[Candidate, Finding]:
    """By its last author's record, unless a session that began later ran the tests."""
    fold, own_path = author.fold, author.extent.writings[path].path
    finding = state_of_file(fold.history, fold.root, own_path)
    if finding[0] not in (WorkState.TESTED, WorkState.UNCHANGED):
        for later in reversed(sessions[sessions.index(author) + 1 :]):
            began = later.began or 0
            if began > author.record.written or (changed_at is not None and began > changed_at):
                reach = fold.history.tree.reach(own_path)
                if tested := state_of_older_file(later.fold.history, reach):
                    return later, tested
    return author, finding
