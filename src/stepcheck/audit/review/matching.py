"""Chooses the sessions behind a range."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.audit.copies import is_a_real_id, mark_copies
from stepcheck.audit.findings import Transcript
from stepcheck.audit.review.contributions import Contribution, Extent
from stepcheck.audit.review.lines import LineKey, Targets
from stepcheck.audit.review.model import Record

_ENOUGH = 200  # characters that match, by which a session is an author whatever else it wrote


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
    kept.sort(key=lambda one: (one.began or one.record.written, one.record.written, one.index))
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
