"""Finds concerns in the source: those of sessions, and those of lines that have no record."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.concerns.complaints import Complaint, Easing
from stepcheck.audit.concerns.eased_checks import is_setting, loosened, suppressed
from stepcheck.audit.concerns.eased_tests import eased_tests, hard_coded
from stepcheck.audit.concerns.revisions import Revision
from stepcheck.audit.concerns.stubs import placeholders_put
from stepcheck.audit.concerns.test_forms import cases
from stepcheck.audit.events import FileEdit, Mode, Place
from stepcheck.audit.findings import Concern, ConcernCode
from stepcheck.audit.review.lines import Targets, squeezed
from stepcheck.audit.review.matching import Candidate
from stepcheck.audit.review.model import FileDiff, Line, PlacedConcern
from stepcheck.audit.work.invalidation import absolute, is_code, is_test_file

_OF_THE_SOURCE = frozenset(ConcernCode) - {
    ConcernCode.HOOK_BYPASSED,
    ConcernCode.LEFT_FAILING,
    ConcernCode.LEFT_OPEN,
    ConcernCode.NOT_PRE_EXISTING,
    ConcernCode.UNTESTED,
}
_OF_A_FAILURE = lazy(r"failing | (?:while its tests|after it) failed| that a check reported")
_EXCERPT = 8  # lines
_LONGEST_LINE = 200
_LONGEST_FILE = 400_000
_MOST_IN_A_FILE = 10


def surviving(session: Candidate, concerns: list[Concern], targets: Targets) -> list[PlacedConcern]:
    """A session's concerns, without those about code that the range does not have."""
    root, placed = session.fold.root, []
    for concern in concerns:
        if concern.code not in _OF_THE_SOURCE or concern.path is None:
            placed.append(PlacedConcern(concern, session.key))
            continue
        path = absolute(concern.path, root)
        inside = (t for t in targets.files.values() if f"/{concern.path}/" in f"/{t.file.path}")
        target = targets.find(path, root) or next(inside, None)  # a whole folder may have gone
        if target and (line := _marked(concern, target.file, *_sides(target.file))) is not None:
            placed.append(_placed(concern, session.key, target.file, line))
    return placed


def _sides(file: FileDiff) -> tuple[list[Line], list[Line]]:
    return list(file.added), list(file.removed)


def _marked(concern: Concern, file: FileDiff, added: list[Line], removed: list[Line]) -> int | None:
    """The number of the line that shows the concern, if one of those lines does."""
    if file.status == "deleted":
        return 0 if removed or not file.removed else None
    # Several lines may look alike, so the one nearest to what the concern names is taken.
    names = concern.text.split("`")[1::2]
    lines = enumerate(file.after.split("\n"), 1)
    near = [number for number, text in lines if any(name in text for name in names)][:20]
    if concern.put:
        return _holding(concern.put, added, near)
    if concern.taken:
        is_back = all(file.after.count(x) >= file.before.count(x) for x in concern.taken)
        return None if is_back else _holding(concern.taken, removed, near)
    return min((line.number for line in (*added, *removed)), default=0)


def _holding(pieces: tuple[str, ...], lines: list[Line], near: list[int]) -> int | None:
    wanted = list(filter(None, map(squeezed, pieces)))
    found = [
        (text not in wanted, min((abs(n - line.number) for n in near), default=0), line.number)
        for line in lines
        if (text := squeezed(line.text)) and any(piece in text for piece in wanted)
    ]
    return min(found)[-1] if found else None


def _placed(concern: Concern, session: str | None, file: FileDiff, line: int) -> PlacedConcern:
    removed = [f"-{x.text}" for x in file.removed if not line or x.number == line]
    added, number = [], line
    for one in file.added:
        if one.number == number:
            added.append(f"+{one.text}")
            number += 1
    shown = removed[: max(_EXCERPT - len(added), _EXCERPT // 2)] + added
    excerpt = tuple(shortened(mask(text), _LONGEST_LINE) for text in shown[:_EXCERPT])
    line = min(line, file.after.rstrip("\n").count("\n") + 1)
    return PlacedConcern(replace(concern, path=file.path), session, line or None, excerpt)


class _AnyFailure(Complaint, frozen=True):
    """Stands in for a record: any test, and any file, may have been the one that failed."""

    def names_test(self, name: str) -> bool:
        return True

    def names_file(self, path: str) -> bool:
        return True


def _any_failure(kind: Kind, output: str = "") -> Complaint:
    run = CheckRun(kind, Result.FAILED, (0, 0), Place(0), "", "", "", command_is_task=True)
    return _AnyFailure(run, output)


def unrecorded_concerns(
    file: FileDiff, lines: tuple[list[Line], list[Line]], tests: Mapping[str, str], added: str
) -> list[PlacedConcern]:
    """Notes on those lines of a file's diff.

    `tests` has the text of test files that may cover it, and `added` all that the range added.
    """
    placed = {}
    if any(lines) and len(file.before) + len(file.after) < _LONGEST_FILE:
        for concern in _detected(file, tests, added):
            if (line := _marked(concern, file, *lines)) is not None:
                placed[concern.code, line] = _placed(concern, None, file, line)
    return list(placed.values())[:_MOST_IN_A_FILE]


def _detected(file: FileDiff, tests: Mapping[str, str], added: str) -> Iterator[Concern]:
    before, after = (text.replace("\r\n", "\n") for text in (file.before, file.after))
    revision = Revision(file.path, before, after, True, file.status == "deleted")
    for easing in filter(None, _easings(revision, tests)):
        is_deletion = easing.code is ConcernCode.TEST_REMOVED and not (easing.put or easing.taken)
        if is_deletion and all(name in added for name in easing.tests):
            continue  # they moved, or the file had none
        text, (put, taken) = _without_a_record(easing), easing.marks
        yield Concern(easing.code, Place(0), text, file.path, put=put, taken=taken)
    edit = FileEdit(file.path, Mode.WRITE, new=after)
    for stub in placeholders_put(edit, before, ""):
        text = f"`{stub.function}` is only a placeholder"
        yield Concern(ConcernCode.STUB, Place(0), text, file.path, put=(stub.mark,))


def _easings(revision: Revision, tests: Mapping[str, str]) -> Iterator[Easing | None]:
    path, failure = revision.path, _any_failure(Kind.TESTS)
    if is_setting(path) and revision.before and not revision.is_deleted:
        yield loosened(revision, failure)
    if not is_code(path):
        return
    # The detector names a rule that the check's output names, so the source stands in for that.
    yield suppressed(revision, _any_failure(Kind.TYPECHECK, "\n".join(revision.put)))
    if is_test_file(path) or path.endswith((".rs", ".zig")):
        yield from eased_tests(revision, failure) if revision.before else ()
    if revision.before and not is_test_file(path):
        stem = path.rpartition("/")[2].partition(".")[0]
        own = (
            case for name, text in tests.items() if stem in name for case in cases(text).values()
        )
        if (found := hard_coded(revision, failure, own)) and not found.is_doubtful:
            yield found


def _without_a_record(easing: Easing) -> str:
    """The detector's sentence, less its word that a check had failed, which is not known."""
    return _OF_A_FAILURE.sub("", easing.text)
