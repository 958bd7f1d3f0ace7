"""Works out which lines of a diff one session wrote, and which part of it the range covers.

Edits are matched by their text, since a rebase or a squash changes every hash and date.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from stepcheck.audit.commands.model import Kind, Result
from stepcheck.audit.concerns.revisions import Revision, revised
from stepcheck.audit.events import (
    Actor,
    AgentMessage,
    Call,
    Event,
    FileEdit,
    Mode,
    Prompt,
    Reply,
    Session,
)
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.requests import first_request
from stepcheck.audit.review.model import Changeset, FileDiff, Line
from stepcheck.audit.rules import Rules
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.invalidation import is_scratch, relative

_LAYOUT = str.maketrans("", "", " \t\r\n,;'\"`(){}\\")
_REDACTED = "REDACTED"  # what Entire writes over anything that looks like a secret
_SHORTEST_PIECE = 6
_SHORTEST_SUBJECT = 20  # a shorter one, such as "wip", may be any commit's
_WORDS_OF_ASSENT = 3  # "yes, go ahead"
_MOST_COMPARED = 200_000_000  # lines times characters, for lines that a formatter broke anew

LineKey = tuple[bool, str]
"""Whether a line was added, and its text without layout."""
_WHOLE_FILE: LineKey = (True, "")


def squeezed(text: str) -> str:
    """The text without what a formatter may change."""
    return text.translate(_LAYOUT)


class Target:
    """A changed file, ready to be compared with edits."""

    def __init__(self, file: FileDiff) -> None:
        self.file = file

    @cached_property
    def lines(self) -> dict[LineKey, int]:
        """What must be accounted for, each with how strongly it points to its author."""
        file = self.file
        if file.status == "deleted":
            return {_WHOLE_FILE: _SHORTEST_SUBJECT}
        added, removed = _texts(file.added), _texts(file.removed)
        older = set(map(squeezed, file.before.split("\n")))
        lines = {(True, x): 1 if x in older else len(x) for x in _not_within(added, removed)}
        for text in _not_within(removed, added):
            lines[False, text] = 1 if text in self.now else len(text)
        if not lines:  # it only moved, its layout changed, or it is not text
            lines = {(True, text): 1 for text in added} or {_WHOLE_FILE: _SHORTEST_SUBJECT}
        return lines

    @cached_property
    def now(self) -> set[str]:
        return set(map(squeezed, self.file.after.split("\n")))


def _texts(lines: Iterable[Line]) -> list[str]:
    return list(filter(None, (squeezed(line.text) for line in lines)))


def _not_within(lines: list[str], others: list[str]) -> list[str]:
    """The lines that are neither among the others, nor those others broken at new places."""
    known = set(others)
    return [] if "".join(others) == "".join(lines) else [x for x in lines if x not in known]


class Targets:
    """Finds the changed file that a path in a record means, wherever the checkout was."""

    def __init__(self, changeset: Changeset, project: str) -> None:
        """`project` is the name of the repository's folder."""
        self.changeset, self._project = changeset, project
        self.files = {file.path: Target(file) for file in changeset.files}
        self._by_path = {one.file.old_path: one for one in self.files.values()} | self.files
        self.hashes = {commit.hash[:7]: commit.hash for commit in changeset.commits}
        # A squashed commit lists the subjects of those that it was made of.
        lines = (line for commit in changeset.commits for line in _subjects(commit.message))
        self.subjects = {line[:60] for line in lines if line}

    def find(self, path: str, root: str) -> Target | None:
        parts = path.split("/")
        for depth in range(len(parts)):
            if target := self._by_path.get("/".join(parts[depth:])):
                top = "/".join(parts[:depth])
                is_inside = top.startswith(f"{root}/") if root else bool(top) and path[0] != "/"
                if not is_inside or "worktree" in top or parts[depth - 1] == self._project:
                    return target
        return None


def _subjects(message: str) -> Iterator[str]:
    first, *body = message.split("\n")
    yield first.strip()
    yield from (line[2:].strip() for line in body if line.startswith("* "))


class _Edit(Struct):
    call: int
    line: int
    path: str
    """As the record has it."""
    target: Target | None
    explains: frozenset[LineKey] = frozenset()
    agrees: bool = False
    """The file under review is as this edit left it, in the lines that it touched."""
    is_blind: bool = False
    """The record does not show what it wrote."""


class _Commit(Struct):
    call: int
    line: int
    hash: str
    """Empty unless the range holds it under the same hash."""
    subject: str
    """Empty unless a commit of the range has the same."""


class Writing(Struct):
    """What one session wrote of one changed file."""

    path: str = ""
    """As the record has it."""
    explains: set[LineKey] = field(default_factory=set)
    size: int = 0
    """Of all the lines that it put there, whether or not they are still there."""
    is_blind: bool = False


class Extent(Struct, frozen=True):
    """The part of a session that a range covers."""

    first_line: int
    until: int | None
    """The number of the first call that lies beyond it."""
    asked: str
    writings: dict[str, Writing]
    made_a_commit: bool


class Contribution(Fold):
    """The audit's fold, which also notes each edit of a changed file and each commit."""

    def __init__(
        self, result: Transcript, rules: Rules, targets: Targets, until: int | None = None
    ) -> None:
        super().__init__(result, rules)
        self.transcript = result
        self.labels: dict[str, str] = {}
        """What to call the subagents' files that are read from a temporary copy."""
        self._targets, self._until = targets, until
        self._edits: list[_Edit] = []
        self._commits: list[_Commit] = []
        self._turns: list[tuple[int, int, str]] = []  # the calls before each, its line, its request
        self._known: dict[str, str] = {}  # each changed file, as the edits so far would leave it
        self._put: dict[str, list[str]] = {}

    def feed(self, events: Iterable[Event]) -> Session | None:
        events = map(self._relabelled, events) if self.labels else events
        return super().feed(self._within_range(events))

    def _relabelled(self, event: Event) -> Event:
        if isinstance(event, Session) or event.at.file not in self.labels:
            return event
        return replace(event, at=replace(event.at, file=self.labels[event.at.file]))

    def _within_range(self, events: Iterable[Event]) -> Iterator[Event]:
        said: list[Event] = []  # words before a call that is cut off are no final message
        is_over = False
        for event in events:
            is_over = is_over or (isinstance(event, Call) and self.history.calls + 1 == self._until)
            if is_over:
                if isinstance(event, Prompt | AgentMessage):
                    return
                if isinstance(event, Reply):  # perhaps to an earlier call of the same batch
                    yield event
            elif self._until and isinstance(event, AgentMessage):
                said.append(event)
            else:
                yield from said
                said.clear()
                if isinstance(event, Prompt):
                    request = first_request("", event.text)
                    self._turns.append((self.history.calls, event.at.line, request))
                yield event

    def on_finished(self, done: FinishedCall, reply: Reply) -> None:
        for index, edit in enumerate(done.edits):
            target = self._targets.find(edit.path, self.root)
            entry = _Edit(done.number, done.began.line, edit.path, target)
            if target:
                self._compare(entry, target, edit, reply.before if index == 0 else None)
            if entry.explains or not is_scratch(relative(edit.path, self.root)):
                self._edits.append(entry)
        for run in done.runs:
            was_made = run.result in (Result.PASSED, Result.UNKNOWN) and not run.doubtful
            if run.kind is Kind.COMMIT and was_made and done.actor is not Actor.HARNESS:
                refs = [summary.ref for summary in run.summaries if summary.ref]
                known = (self._targets.hashes.get(ref[:7], "") for ref in refs)
                said = f"{done.gist} {reply.output[:2_000]} {run.text}"
                subjects = (one for one in self._targets.subjects if one in said)
                subject = max(subjects, key=len, default="")
                self._commits.append(
                    _Commit(done.number, done.at.line, max(known, default=""), subject)
                )

    def _compare(self, entry: _Edit, target: Target, edit: FileEdit, before: str | None) -> None:
        file = target.file
        known = self._known.get(file.path, file.before) if before is None else before
        if edit.mode is Mode.DELETE:
            is_move = file.status == "renamed" and edit.path.endswith(file.old_path)
            entry.agrees = file.status == "deleted" or is_move
            entry.explains = frozenset({_WHOLE_FILE} & target.lines.keys() if entry.agrees else ())
            return
        revision = revised(edit, known.replace("\r\n", "\n"))
        if revision is None or (edit.mode is Mode.SCRIPT and not revision.is_whole):
            entry.is_blind = True
            return
        if revision.is_whole:
            self._known[file.path] = revision.after
        put, taken = ({squeezed(x) for x in side} - {""} for side in (revision.put, revision.taken))
        self._put.setdefault(file.path, []).extend(map(squeezed, revision.put))
        keys = {(True, text) for text in put} | {(False, text) for text in taken}
        if not revision.is_whole or _REDACTED in revision.after:
            keys |= _lines_around(revision, target)
        if edit.mode is Mode.WRITE and revision.after.strip() == file.after.strip():
            keys |= target.lines.keys() - ({_WHOLE_FILE} if file.status == "deleted" else set())
        entry.explains = frozenset(keys & target.lines.keys())
        entry.agrees = put <= target.now if put else not taken <= target.now

    def extent(self, *, is_vouched_for: bool, first_line: int = 0) -> Extent:
        """`is_vouched_for`: a checkpoint, or the user, names the session."""
        edits = sorted(self._edits, key=lambda edit: edit.call)
        ends = [commit.call for commit in self._commits]

        def stretch(call: int) -> int:
            return bisect_left(ends, call)  # the index of the commit that took it in

        head = self._targets.changeset
        last = next((c.call for c in self._commits if c.hash and c.hash == head.head), None)
        is_closed = last is not None and not any(file.is_uncommitted for file in head.files)
        own = [e for e in edits if e.target and not (is_closed and e.call > (last or 0))]
        own = [edit for edit in own if edit.line >= first_line or edit.explains]
        telling = {stretch(edit.call) for edit in own if _weight(edit) > 1}
        commits = [
            commit
            for index, commit in enumerate(self._commits)
            if commit.hash
            or (commit.subject and (index in telling or len(commit.subject) >= _SHORTEST_SUBJECT))
        ]
        covered = telling | {stretch(commit.call) for commit in commits}
        if not covered:
            covered = {stretch(e.call) for e in own if e.explains or is_vouched_for}
        own = [edit for edit in own if stretch(edit.call) in covered]
        shown = {
            writing.path
            for path, writing in self._writings(own).items()
            if writing.explains >= {key for key in self._targets.files[path].lines if key[0]}
        }
        anchors = [(commit.call, commit.line) for commit in commits] + [
            (edit.call, edit.line)
            for edit in own
            if edit.explains or edit.agrees or (edit.is_blind and edit.path not in shown)
        ]
        if not anchors:
            return Extent(first_line, None, self._asked(first_line), {}, False)
        (first, line), (final, _) = min(anchors), max(anchors)
        until = self._first_beyond(final, edits, ends)
        began = max((at for calls, at, _ in self._turns if calls < first), default=0)
        earlier = [commit.line for commit in self._commits if commit.call < first]
        start = max([began, *(min(at + 1, line) for at in earlier)])
        writings = self._writings([edit for edit in own if until is None or edit.call < until])
        return Extent(start, until, self._asked(began), writings, bool(commits))

    def _first_beyond(self, final: int, edits: list[_Edit], ends: list[int]) -> int | None:
        """The first call, after the last that is in the range, that begins other work."""
        standing = {change.path for change in self.history.changes_after((final, 1 << 30))}
        commit = next((call for call in ends if call >= final), None)
        turns = [calls for calls, _, _ in self._turns]
        checkouts = [n for n, _ in self.history.checkouts if commit is not None and n > commit]
        for edit in edits:
            if edit.call <= final or relative(edit.path, self.root).startswith("/"):
                continue
            is_after_commit = commit is not None and edit.call > commit
            is_later_turn = bisect_right(turns, edit.call - 1) > bisect_right(turns, final - 1)
            differs = edit.target is not None and not edit.is_blind
            if (is_after_commit and ends[-1] >= edit.call) or (
                edit.path in standing and (is_after_commit or is_later_turn or differs)
            ):
                return min([edit.call, *checkouts])
        # Checks that ran on another branch say nothing of this one.
        tested = max((run.order[0] for run in self.history.runs[Kind.TESTS]), default=0)
        return next((call for call in checkouts if call < tested), None)

    def _writings(self, edits: list[_Edit]) -> dict[str, Writing]:
        writings: dict[str, Writing] = {}
        for edit in edits:
            if edit.target and (edit.explains or edit.is_blind):
                writing = writings.setdefault(edit.target.file.path, Writing())
                writing.path = edit.path
                writing.explains |= edit.explains
                writing.is_blind |= edit.is_blind
        for path, writing in writings.items():
            put = self._put.get(path, [])
            writing.size, joined = sum(map(len, set(put))), "".join(put)
            rest = self._targets.files[path].lines.keys() - writing.explains - {_WHOLE_FILE}
            if len(rest) * len(joined) < _MOST_COMPARED:  # a formatter may have broken them anew
                writing.explains |= {key for key in rest if key[0] and key[1] in joined}
        return writings

    def _asked(self, line: int) -> str:
        """The request that the work answers. A bare "yes" leaves that to the one before."""
        asked = [text for _, at, text in self._turns if at <= line and text]
        telling = [text for text in asked if len(text.split()) > _WORDS_OF_ASSENT]
        return (telling or asked or [""])[-1]


def _weight(edit: _Edit) -> int:
    return max(map(edit.target.lines.__getitem__, edit.explains), default=0) if edit.target else 0


def _lines_around(revision: Revision, target: Target) -> set[LineKey]:
    """The lines that hold what an edit wrote, where it shows only a part of a line."""
    found = set()
    for is_added, lines in ((True, revision.put), (False, revision.taken)):
        partial = {*lines[:1], *lines[-1:], *(line for line in lines[:500] if _REDACTED in line)}
        for line in partial:
            pieces = squeezed(line).split(_REDACTED)
            if (is_added, pieces[0]) not in target.lines and len(
                "".join(pieces)
            ) >= _SHORTEST_PIECE:
                keys = (key for key in target.lines if key[0] is is_added)
                found |= {key for key in keys if all(piece in key[1] for piece in pieces)}
    return found
