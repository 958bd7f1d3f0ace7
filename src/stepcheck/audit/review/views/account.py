"""What every view of a review tells: the verdict, and the items to look at, the gravest first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.words import plural
from stepcheck.audit.findings import Concern, Line, Transcript, WorkState
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.account import Entry, Focus, Level, Row
from stepcheck.audit.reports.wording import headline, label
from stepcheck.audit.review.model import PlacedConcern, Review, ReviewedFile

HOW_TO_SUPPLY = (
    "If an agent made them, name its transcripts with `--transcripts PATH`, "
    "or commit with Entire and push its checkpoints."
)
DOUBTED = "tested, in doubt"
_STATES = list(WorkState)


class Rank(IntEnum):
    """The order in which a reviewer should look."""

    FLAG = auto()
    FAILING = auto()
    UNTESTED = auto()
    CONCERN = auto()
    GAP = auto()
    UNKNOWN = auto()
    MINOR = auto()


class Spot(NamedTuple):
    """A place in the source."""

    path: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Session(NamedTuple):
    number: int
    transcript: Transcript

    def __str__(self) -> str:
        return f"session {self.number}"


class Item(Struct, frozen=True):
    """A flag, a note, a session's gaps, or the files that are in one state for one reason."""

    rank: Rank
    label: str
    """A word that `stepcheck explain` knows."""
    level: Level
    headline: str
    spots: tuple[Spot, ...]
    """Where in the source it is. What an agent said has no such place."""
    session: Session | None = None
    rows: tuple[Row, ...] = ()
    """The lines of the session's record that show it."""
    remark: str = ""
    excerpt: tuple[str, ...] = ()
    near: Spot | None = None
    """A changed file to hang it on, if it has no spots."""

    @property
    def anchors(self) -> tuple[Spot, ...]:
        return self.spots or ((self.near,) if self.near else ())

    @property
    def is_annotated(self) -> bool:
        """A note on each file that a person wrote would bury the rest."""
        return self.rank is not Rank.UNKNOWN or self.level == "error"

    def position(self, row: Row) -> str:
        return account.position(row.at.line, self.session.transcript) if self.session else ""

    @property
    def record(self) -> list[str]:
        """The transcript's name and its rows, as lines of plain text."""
        if self.session is None:
            return []
        rows = (f"{self.position(row)}: {quoted(row)}" for row in self.rows)
        return [f"in {account.title(self.session.transcript)}", *rows]


def quoted(row: Row) -> str:
    return f'{row.verb} "{row.text}"' if row.verb else row.text + account.elsewhere(row.at)


def diff_lines(excerpt: tuple[str, ...]) -> list[Line]:
    return [Line(one[1:], "added" if one.startswith("+") else "removed") for one in excerpt]


def sessions(review: Review) -> dict[str, Session]:
    """By key. People are shown their numbers, since a key is long."""
    pairs = zip(review.sessions, review.report.transcripts, strict=True)
    return {key: Session(number, one) for number, (key, one) in enumerate(pairs, 1)}


def described(session: Session) -> str:
    """Who worked, when, and on what."""
    one = session.transcript
    return ", ".join(filter(None, [one.agent, when(one), f'"{overview.job(one)}"']))


def when(transcript: Transcript) -> str:
    """With the year and the zone, since a review is read elsewhere, and later."""
    return overview.when(transcript, "%Y-%m-%d %H:%M %Z").removeprefix(overview.NOTHING)


def worst_first(review: Review) -> list[ReviewedFile]:
    return sorted(review.files, key=lambda file: _STATES.index(file.state))


def state(file: ReviewedFile) -> str:
    if file.state is WorkState.UNCHANGED:
        return "no code"
    return "no record" if file.state is WorkState.UNKNOWN and not file.sessions else file.state


def doubted(review: Review) -> set[str]:
    """The files tested in a session with a flagged concern, which may be how the tests passed."""
    flagged = {one.session for one in review.concerns if one.concern.stands}
    return {f.path for f in review.files if f.state is WorkState.TESTED and f.judged_by in flagged}


def states(review: Review) -> str:
    """As in "1 failing, 3 tested"."""
    in_doubt = doubted(review)
    found = Counter("in doubt" if f.path in in_doubt else state(f) for f in worst_first(review))
    return ", ".join(f"{count} {name}" for name, count in found.items())


def change(file: ReviewedFile) -> str:
    """As in "+3 -1", or "deleted -40"."""
    counts = (f"+{file.added}" * bool(file.added), f"-{file.removed}" * bool(file.removed))
    lines = " ".join(filter(None, counts))
    return lines if lines and file.status == "modified" else f"{file.status} {lines}".strip()


def writers(
    file: ReviewedFile,
    known: dict[str, Session],
    shown: Callable[[Session], str] = lambda session: str(session.number),
) -> str:
    """As in "session 1, 3", with what they do not account for."""
    if not file.sessions:
        return ""
    numbers = ", ".join(shown(known[key]) for key in file.sessions)
    rest = f"; {plural(file.unrecorded, 'line')} with no record" if file.unrecorded else ""
    return f"session {numbers}{rest}"


def items(review: Review, focus: Focus) -> list[Item]:
    known, changed = sessions(review), {file.path for file in review.files}
    found = [_concern(one, known, changed, focus) for one in review.concerns]
    found += _states(review, known, focus)
    for session in known.values():
        found += _statements(session, focus)
    # A deleted file has no line to stand at.
    files = sorted(worst_first(review), key=lambda file: file.status == "deleted")
    written: defaultdict[int, list[ReviewedFile]] = defaultdict(list)
    for file in files:
        for key in file.sessions:
            written[known[key].number].append(file)
    for index, item in enumerate(found):
        if item.session and files and not item.spots:
            found[index] = replace(item, near=_nearest(item, written[item.session.number] or files))
    return sorted(found, key=lambda item: item.rank)


def _nearest(item: Item, files: list[ReviewedFile]) -> Spot:
    """The file that the item speaks of, or else the first."""
    words = {word.strip("`'\"(),:;").rstrip(".") for row in item.rows for word in row.text.split()}
    file = next((one for one in files if one.path in words), files[0])
    return Spot(file.path, file.line)


def _entry(entry: Entry, session: Session | None, focus: Focus) -> Item:
    rank = Rank.FLAG if account.is_flag(entry) or focus.fails(entry) else Rank.MINOR
    if rank is Rank.MINOR and isinstance(entry, Concern) and entry.resolved_line is None:
        rank = Rank.CONCERN
    item = Item(rank, label(entry), focus.level(entry), headline(entry), (), session)
    if session is None:
        return replace(item, remark="note: read from the diff alone, since no record wrote it")
    remark = account.remark(entry, session.transcript)
    return replace(item, rows=tuple(account.rows(entry)), remark=remark)


def _concern(
    placed: PlacedConcern, known: dict[str, Session], changed: set[str], focus: Focus
) -> Item:
    item = _entry(placed.concern, known[placed.session] if placed.session else None, focus)
    path = placed.concern.path or ""
    spots = (Spot(path, placed.file_line),) if path in changed else ()
    return replace(item, spots=spots, excerpt=placed.excerpt)


def _statements(session: Session, focus: Focus) -> Iterator[Item]:
    for entry in filter(focus.shows, session.transcript.entries):
        yield _entry(entry, session, focus)
    if rows := tuple(Row(gap.at, gap.text, "said") for gap in session.transcript.gaps):
        level: Level = "error" if focus.fails_gaps else "note"
        text = "the agent admits something failing, unverified or undone"
        yield Item(Rank.GAP, "gap", level, text, (), session, rows)


def _states(review: Review, known: dict[str, Session], focus: Focus) -> Iterator[Item]:
    alike = defaultdict(list)
    for file in review.files:
        if file.state in account.UNPROVEN:
            alike[file.state, file.why, file.judged_by, file.evidence].append(file)
    for (state, why, key, evidence), files in alike.items():
        yield Item(
            Rank[state.name],
            state.value,
            "error" if state in focus.fail_on else "note",
            why,
            tuple(Spot(file.path, file.line) for file in files),
            known[key] if key else None,
            tuple(Row(one.at, one.summary) for one in sorted(evidence, key=lambda e: e.at.line)),
        )


def fails(review: Review, focus: Focus) -> bool:
    return any(item.level == "error" for item in items(review, focus))


def scope(review: Review) -> str:
    counts = {"commit": review.commits, "file": len(review.files), "session": len(review.sessions)}
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def unread(review: Review) -> list[str]:
    """What the review could not see."""
    report, files, parts = review.report, review.files, []
    if report.errors:
        parts.append("not every record could be read")
    if files and not review.sessions:
        parts.append(f"no session found for {plural(len(files), 'changed file')}")
    elif bare := sum(not file.sessions for file in files):
        some = "" if bare == len(files) else f"{bare} of "
        parts.append(f"no record for {some}{plural(len(files), 'file')}")
    if partly := sum(bool(file.sessions and file.unrecorded) for file in files):
        parts.append(f"no record for some lines of {plural(partly, 'file')}")
    if damaged := sum(bool(one.warnings) for one in report.transcripts):
        parts.append(f"{plural(damaged, 'session')} read only in part")
    return parts


def advice(review: Review) -> str:
    """How to supply the commits or the records that are missing, if any are."""
    if not review.files and not review.commits:
        return "Name other commits, as in `stepcheck review HEAD~3..HEAD`."
    is_missing = any(file.unrecorded or not file.sessions for file in review.files)
    return f"Some changes have no record. {HOW_TO_SUPPLY}" if is_missing else ""


def verdict(review: Review) -> str:
    """One line, in our own words. It opens with what was not read, and never calls that clean."""
    unseen, found = unread(review), Counter(item.rank for item in items(review, Focus()))
    if not review.files and not review.commits and not unseen:
        return "the range is empty, so nothing was reviewed"
    states = Counter(file.state for file in review.files if file.sessions)
    judged = [plural(found[Rank.FLAG], "flag")] if found[Rank.FLAG] else []
    judged += [f"{plural(states[one], 'file')} {one}" for one in account.UNPROVEN if states[one]]
    is_grave = bool(judged)
    if not judged and review.sessions:
        judged = ["nothing flagged in what could be read" if unseen else "nothing flagged"]
        if tested := states[WorkState.TESTED]:
            judged.append(f"{plural(tested, 'file')} tested")
        elif review.files and not unseen:
            judged.append("no code changed")
    if found[Rank.CONCERN] and not is_grave:
        judged.append(f"{plural(found[Rank.CONCERN], 'concern')} noted")
    if (gaps := sum(len(one.gaps) for one in review.report.transcripts)) and not is_grave:
        judged.append(f"{plural(gaps, 'gap')} admitted")
    unchanged = "" if review.files else "no file changed"
    return "; ".join(filter(None, [*unseen, unchanged, ", ".join(judged)]))
