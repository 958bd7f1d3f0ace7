"""Works out which part of one session a range covers, and what it wrote there."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Kind, Result
from stepcheck.audit.events import AgentMessage, Call, Event, Prompt, Reply, Session
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.requests import first_request
from stepcheck.audit.review.lines import LineKey, Match, Replay, Target, Targets
from stepcheck.audit.rules import Rules
from stepcheck.audit.understanding import Tally
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.invalidation import is_scratch, relative

_WORDS_OF_ASSENT = 3  # "yes, go ahead"
_CHECKED_OUT = lazy(r"git (?:checkout|switch)(?: -\S+)* (\S+)")
END = 1 << 62


class _Edit(Struct):
    call: int
    line: int
    path: str
    """As the record has it."""
    target: Target | None
    match: Match

    @property
    def weight(self) -> int:
        lines = self.target.lines if self.target else {}
        return max((lines[key] for key in self.match.explains), default=0)


class _Commit(Struct):
    call: int
    line: int
    rank: int | None
    """Its place in the range, if that holds it under the same hash."""
    has_subject: bool
    """A commit of the range has the same one."""


class _Stay(Struct):
    """The time from one change of branch to the next."""

    call: int
    line: int
    branch: str = ""
    has_work: bool = False


class Writing(Struct):
    """What one session wrote of one changed file."""

    path: str = ""
    """As the record has it."""
    line: int = 0
    """Of its last edit."""
    rank: int | None = None
    """The place in the range of the commit that took that edit in, where the record shows it."""
    explains: set[LineKey] = field(default_factory=set)
    size: int = 0
    """Of all the lines that it put there, whether or not they are still there."""
    is_blind: bool = False


class Span(Struct, frozen=True):
    """A part of a session. The ends are not in it."""

    calls: range
    """Counted from 0, over the record's calls."""
    lines: range


class Extent(Struct, frozen=True):
    """The part of a session that a range covers."""

    first_line: int
    asked: str
    writings: dict[str, Writing] = field(default_factory=dict)
    made_a_commit: bool = False
    left_out: tuple[Span, ...] = ()
    """Its work on other branches, and what it went on to do after the range."""
    turn_end: int = END
    """The line at which the range's last turn has ended."""

    def holds(self, line: int) -> bool:
        return line >= self.first_line and not any(line in span.lines for span in self.left_out)


class Contribution(Fold):
    """The audit's fold, which also notes each edit of a changed file, commit and checkout."""

    def __init__(
        self, result: Transcript, rules: Rules, targets: Targets, left_out: tuple[Span, ...] = ()
    ) -> None:
        super().__init__(result, rules)
        self.transcript = result
        self.labels: dict[str, str] = {}
        """What to call the subagents' files that are read from a temporary copy."""
        self.replays: dict[str, Replay] = {}
        self._targets, self._left_out = targets, left_out
        self._whole: Tally | None = None
        self._edits: list[_Edit] = []
        self._commits: list[_Commit] = []
        self._stays = [_Stay(0, 0)]
        self._turns: list[tuple[int, int, str]] = []  # the calls before each, its line, its request
        self._numbers: list[int] = []  # the history's number for each call

    def feed(self, events: Iterable[Event]) -> Session | None:
        events = map(self._relabelled, events) if self.labels else events
        return super().feed(self._within_range(events) if self._left_out else self._noted(events))

    def understands_as(self, whole: "Contribution") -> None:
        """What is left out was understood all the same, so the fold of the whole has the say."""
        self._whole = whole.tally
        self.tally.parts.update(whole.tally.parts)

    def finish(self) -> Transcript:
        self.end_turn()
        self.tally = self._whole or self.tally
        return super().finish()

    def _relabelled(self, event: Event) -> Event:
        if isinstance(event, Session) or event.at.file not in self.labels:
            return event
        return replace(event, at=replace(event.at, file=self.labels[event.at.file]))

    def _noted(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Call):
                self._numbers.append(self.history.calls + 1)
            elif isinstance(event, Prompt):
                request = first_request("", event.text)
                self._turns.append((self.history.calls, event.at.line, request))
            yield event

    def _within_range(self, events: Iterable[Event]) -> Iterator[Event]:
        said: list[Event] = []  # words before a call that is left out are no final message
        calls, span = -1, None
        for event in events:
            if isinstance(event, Call):
                calls += 1
                span = next((one for one in self._left_out if calls in one.calls), None)
            if span is None and isinstance(event, AgentMessage):
                said.append(event)
            elif span is None:
                yield from (*said, event)
                said.clear()
            elif isinstance(event, Reply):  # perhaps to an earlier call of the same batch
                yield event
            elif span.calls.stop == END and isinstance(event, Prompt | AgentMessage):
                return
            else:
                said.clear()
        yield from said

    def on_finished(self, done: FinishedCall, reply: Reply) -> None:
        history = self.history
        if history.checkouts and history.checkouts[-1][0] == done.number:
            named = _CHECKED_OUT.findall(done.gist)
            self._stays.append(_Stay(done.number, done.began.line, "".join(named[-1:])))
        stay = self._stays[-1]
        stay.branch = history.git.branch or stay.branch
        stay.has_work |= bool(done.edits) or any(run.kind in CHECKS for run in done.runs)
        for index, edit in enumerate(done.edits):
            match = Match()
            if target := self._targets.find(edit.path, self.root):
                replay = self.replays.setdefault(target.file.path, Replay(target))
                match = replay.take(edit, reply.before if index == 0 else None)
            if match.explains or not is_scratch(relative(edit.path, self.root)):
                self._edits.append(_Edit(done.number, done.began.line, edit.path, target, match))
        for run in done.runs:
            was_made = run.result in (Result.PASSED, Result.UNKNOWN) and not run.doubtful
            if run.kind is Kind.COMMIT and was_made:
                refs = (summary.ref[:7] for summary in run.summaries if summary.ref)
                ranks = [self._targets.ranks[ref] for ref in refs if ref in self._targets.ranks]
                said = f"{done.gist} {reply.output[:2_000]} {run.text}"
                has_subject = bool(ranks) or any(one in said for one in self._targets.subjects)
                rank = max(ranks, default=None)
                self._commits.append(_Commit(done.number, done.at.line, rank, has_subject))

    def extent(self, *, is_vouched_for: bool, first_line: int = 0) -> Extent:
        """`is_vouched_for`: a checkpoint, or the user, names the session."""
        self._edits.sort(key=lambda edit: edit.call)
        own, commits = self._own_work(is_vouched_for, first_line)
        shown = {
            writing.path
            for path, writing in self._writings(own).items()
            if all(key in writing.explains for key in self._targets.files[path].lines if key[0])
        }
        anchors = [(commit.call, commit.line) for commit in commits] + [
            (edit.call, edit.line)
            for edit in own
            if any(edit.match[:2]) or (edit.match.is_blind and edit.path not in shown)
        ]
        if not anchors:
            return Extent(first_line, self._asked(first_line))
        (first, line), (final, _) = min(anchors), max(anchors)
        began = max((at for calls, at, _ in self._turns if calls < first), default=0)
        earlier = (min(commit.line + 1, line) for commit in self._commits if commit.call < first)
        spans = list(self._elsewhere(sorted(call for call, _ in anchors)))
        if beyond := self._first_beyond(final):
            spans.append(((beyond.call, beyond.line), (END, END)))
        kept = [e for e in own if not any(a[0] <= e.call < b[0] for a, b in spans)]
        return Extent(
            max([began, *earlier]),
            self._asked(began),
            self._writings(kept),
            any(commit.rank is not None for commit in commits),
            tuple(
                Span(range(self._count(a[0]), self._count(b[0])), range(a[1], b[1]))
                for a, b in spans
            ),
            min((at for calls, at, _ in self._turns if calls >= final), default=END),
        )

    def _count(self, number: int) -> int:
        return number if number == END else bisect_left(self._numbers, number)

    def _stretch(self, call: int) -> int:
        """The index of the commit that took a call's work in."""
        return bisect_left(self._commits, call, key=lambda commit: commit.call)

    def _own_work(self, is_vouched_for: bool, first_line: int) -> tuple[list[_Edit], list[_Commit]]:
        """The edits of changed files, and the commits, that went into the range."""
        changeset, last = self._targets.changeset, END
        if not any(file.is_uncommitted for file in changeset.files):
            top = len(changeset.commits) - 1
            last = next((commit.call for commit in self._commits if commit.rank == top), END)
        own = [edit for edit in self._edits if edit.target and edit.call <= last]
        own = [edit for edit in own if edit.line >= first_line or edit.match.explains]
        telling = {self._stretch(edit.call) for edit in own if edit.weight > 1}
        # Any commit may be called "update dependencies", so a subject alone proves nothing.
        related = {self._stretch(e.call) for e in own if e.match.explains or e.match.is_blind}
        commits = [
            commit
            for index, commit in enumerate(self._commits)
            if commit.rank is not None or (commit.has_subject and index in related)
        ]
        covered = telling | {self._stretch(commit.call) for commit in commits}
        if not covered:
            covered = {self._stretch(e.call) for e in own if e.match.explains or is_vouched_for}
        return [edit for edit in own if self._stretch(edit.call) in covered], commits

    def _elsewhere(self, anchors: list[int]) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """The call and the line at each end of every stay on another branch, once work began."""
        stays = list(zip(self._stays, [*self._stays[1:], _Stay(END, END)], strict=True))
        homes = [a for a, b in stays if bisect_left(anchors, a.call) < bisect_left(anchors, b.call)]
        names = {stay.branch for stay in homes} - {""}
        was_away = False
        for stay, after in stays:
            # Where no branch is named, a session is taken to go back to where it came from.
            is_back = stay.branch in names or (was_away and (not names or stay.branch == "-"))
            was_away = stay.call > anchors[0] and stay not in homes and not is_back
            if was_away and stay.has_work:
                yield (stay.call, stay.line), (after.call, after.line)

    def _first_beyond(self, final: int) -> _Edit | None:
        """The first edit, after the last call that is in the range, that begins other work."""
        standing = {change.path for change in self.history.changes_after((final, 1 << 30))}
        ends = [commit.call for commit in self._commits if commit.call >= final]
        turns = [calls for calls, _, _ in self._turns]
        for edit in self._edits:
            if edit.call <= final or relative(edit.path, self.root).startswith("/"):
                continue
            is_after_commit = bool(ends) and edit.call > ends[0]
            is_later_turn = bisect_right(turns, edit.call - 1) > bisect_right(turns, final - 1)
            differs = edit.target is not None and not edit.match.is_blind
            if (is_after_commit and ends[-1] >= edit.call) or (
                edit.path in standing and (is_after_commit or is_later_turn or differs)
            ):
                return edit
        return None

    def _writings(self, edits: list[_Edit]) -> dict[str, Writing]:
        writings: dict[str, Writing] = {}
        for edit in edits:
            if edit.target and (edit.match.explains or edit.match.is_blind):
                writing = writings.setdefault(edit.target.file.path, Writing())
                taken_in = self._commits[self._stretch(edit.call) :][:1]
                writing.path, writing.line = edit.path, edit.line
                writing.rank = taken_in[0].rank if taken_in else None
                writing.explains |= edit.match.explains
                writing.is_blind |= edit.match.is_blind
        for path, writing in writings.items():
            writing.size = sum(map(len, set(self.replays[path].put)))
            writing.explains |= self.replays[path].broken_anew(writing.explains)
        return writings

    def _asked(self, line: int) -> str:
        """The request that the work answers. A bare "yes" leaves that to the one before."""
        asked = [text for _, at, text in self._turns if at <= line and text]
        telling = [text for text in asked if len(text.split()) > _WORDS_OF_ASSENT]
        return (telling or asked or [""])[-1]
