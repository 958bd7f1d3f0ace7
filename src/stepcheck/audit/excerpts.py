"""Cuts from a record the pieces by which a person can judge a flag: words, diffs and output.

The events are held beside the fold, since a pipe or a ledger's evidence cannot be read twice.
Lines are masked before they are cut, as a cut may part a secret from what gives it away.
"""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck._util.bounded import keep, shortened
from stepcheck._util.patterns import lazy
from stepcheck._util.words import plural
from stepcheck.audit.claims.book import Bodies
from stepcheck.audit.commands.output import plain
from stepcheck.audit.commands.results import ParsedShell
from stepcheck.audit.commands.roles import identify
from stepcheck.audit.commands.shell import parse
from stepcheck.audit.commands.writes import file_edits
from stepcheck.audit.events import (
    AgentMessage,
    Call,
    Edit,
    Event,
    FileEdit,
    HookOutput,
    Look,
    Mode,
    Place,
    PlanChange,
    Progress,
    Prompt,
    Publish,
    Reply,
    Session,
    Shell,
    StepStatus,
    TurnEnd,
)
from stepcheck.audit.findings import (
    Claim,
    Concern,
    Evidence,
    Excerpt,
    Line,
    Step,
    Transcript,
    is_note,
    stands,
)
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.invalidation import relative

MOST_HELD = 32_000_000  # characters, beyond which the oldest are let go
MOST_DETAILED = 200  # flags and notes of one session
_MOST_OPEN = 1_000
_MOST_FILES, _MOST_DIFF_LINES, _MOST_COMPARED = 3, 40, 2_000
_MOST_COMMANDS = 30
_TAIL, _NEAR = 8, 3  # lines
_WIDEST, _WIDEST_PROSE, _LONGEST_COMMAND = 240, 600, 2_000
_WORD = lazy(r"[^\W_]+")
_COMPLAINT = lazy(r"^\W*(?:FAIL|ERROR|[Ee]rror\b|E  |panic|[✖✗✘×]|\(fail\))|Error: |: error\b")
_HOLDS_SECRETS = lazy(r"(?i)^\.env|\.(?:env|pem|key|tfvars)$|^\.(?:netrc|npmrc|pypirc|pgpass)$")
_NO_OUTPUT = Line("the record holds none", "cut")
_BOXES = {StepStatus.DONE: "[x]", StepStatus.IN_PROGRESS: "[>]", StepStatus.DROPPED: "[-]"}

_Entry = Step | Claim | Concern


class _Held:
    """A call with its result, or what someone said or a hook printed."""

    def __init__(self, event: Event, at: Place, text: str = "", began: Place | None = None) -> None:
        self.event, self.at, self.began, self.text = event, at, began or at, text
        self.action = event.action if isinstance(event, Call) else None
        self.command = self.action.command if isinstance(self.action, Shell) else ""
        self.before: str | None = None
        self.ends_turn = False

    @property
    def size(self) -> int:
        edits = self.action.edits if isinstance(self.action, Edit) else ()
        written = sum(len(edit.old or "") + len(edit.new or "") for edit in edits)
        return 500 + len(self.text) + len(self.command) + len(self.before or "") + written

    @cached_property
    def lines(self) -> list[str]:
        return [line for line in _masked_lines(plain(self.text)) if line]

    @property
    def shown_command(self) -> str:
        """Not yet masked, as in `Evidence`: a report looks for its values in other text."""
        return shortened(self.command.strip(), _LONGEST_COMMAND)

    @cached_property
    def parsed(self) -> ParsedShell:
        script = parse(self.command)
        roles = tuple(identify(one.argv, {}, one.stdin) for one in script.commands)
        return ParsedShell(0, script, roles, self.command)

    @cached_property
    def edits(self) -> Sequence[FileEdit]:
        if not self.command:
            return self.action.edits if isinstance(self.action, Edit) else ()
        commands = zip(self.parsed.script.commands, self.parsed.roles, strict=True)
        return [edit for command, role in commands for edit in file_edits(command, role)]


class Excerpts:
    """Holds one session's events as they pass, and then adds excerpts to its flags and notes."""

    def __init__(self) -> None:
        self._held: deque[_Held] = deque()
        self._size = 0
        self._calls: dict[str, Call] = {}
        self._plan: dict[str, tuple[str, StepStatus | None]] = {}
        self._said: _Held | None = None
        self._root = ""
        self._places: dict[Place, list[_Held]] = {}
        self._commands: list[_Held] = []
        self._endings: list[_Held] = []

    def watching(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self._see(event)
            yield event

    def _see(self, event: Event) -> None:
        match event:
            case Session(fresh=False, cwd=str(cwd)):
                self._root = self._root or cwd.replace("\\", "/").rstrip("/")
            case Call() if not isinstance(event.action, Look):
                keep(self._calls, event.id, event, _MOST_OPEN)
            case Reply() | Progress() if call := self._calls.get(event.id):
                held = _Held(call, event.at, event.output or "", call.at)
                held.before = event.before if isinstance(event, Reply) else None
                self._hold(held)
            case AgentMessage():
                self._said = _Held(event, event.at, event.text)
                self._hold(self._said)
            case Prompt() | HookOutput():
                self._hold(_Held(event, event.at, event.text))
            case PlanChange():
                self._hold(_Held(event, event.at, self._planned(event)))
        if self._said and isinstance(event, Call | Prompt | TurnEnd):
            self._said.ends_turn, self._said = not isinstance(event, Call), None

    def _planned(self, change: PlanChange) -> str:
        earlier = self._plan
        self._plan = {} if change.whole else earlier
        for step in change.steps:
            text, status = earlier.get(step.key, ("", None))
            keep(self._plan, step.key, (step.text or text, step.status or status), _MOST_OPEN)
        steps = self._plan.values()
        return "\n".join(f"{_BOXES.get(s or StepStatus.PENDING, '[ ]')} {t}" for t, s in steps)

    def _hold(self, held: _Held) -> None:
        self._held.append(held)
        self._size += held.size
        while self._size > MOST_HELD:
            self._size -= self._held.popleft().size

    def add_to(self, transcript: Transcript) -> None:
        """Gives excerpts to the latest flags and notes, the flags first."""
        if self._said:
            self._said.ends_turn = True
        marked = {mark.at for mark in transcript.timeline}
        for held in sorted(self._held, key=_line_of):
            for place in {held.began, held.at}:
                self._places.setdefault(place, []).append(held)
            if held.command and marked.isdisjoint((held.began, held.at)):
                self._commands.append(held)
            if held.ends_turn:
                self._endings.append(held)
        wanted: list[_Entry] = [*transcript.concerns, *filter(_has_card, transcript.entries)]
        wanted.sort(key=lambda entry: (_stands(entry), entry.at.line))
        for entry in wanted[-MOST_DETAILED:]:
            names = re.findall("`([^`]+)`", entry.text)
            cited = (replace(one, excerpts=self._cited(one, names)) for one in entry.evidence)
            entry.evidence = tuple(cited)
            others = self._other_commands(since(entry, transcript), until(entry))
            entry.excerpts = (*self._own(entry, names), *others)

    def _cited(self, evidence: Evidence, names: list[str]) -> tuple[Excerpt, ...]:
        there = self._places.get(evidence.at, [])
        if evidence.command:  # one line may hold several calls
            opening = evidence.command.rstrip("…").split()
            there = sorted(there, key=lambda held: not all(w in held.command for w in opening))[:1]
        elif named := [held for held in there if _named(held.edits, evidence.text)]:
            return self._diffs(named, evidence.text, names)
        elif said := self._message(there, evidence.text.removeprefix("open: ")):
            return said
        for held in there:
            is_result = evidence.text.startswith(": ") or not evidence.command
            if held.edits and not (evidence.command and is_result):
                return self._diffs([held], "", names)
            if held.command or (
                held.lines and not isinstance(held.event, AgentMessage | PlanChange)
            ):
                lines = _ending(held.lines, evidence.text, names) or (_NO_OUTPUT,)
                return (Excerpt("output", held.at, lines, command=held.shown_command),)
        return ()

    def _own(self, entry: _Entry, names: list[str]) -> tuple[Excerpt, ...]:
        there = self._places.get(entry.at, [])
        if not isinstance(entry, Concern):
            return self._message(there, entry.text) or self._diffs(there, "", [entry.text])
        shown = {one.kind for cited in entry.evidence for one in cited.excerpts}
        is_shown = any(one.at == entry.at and one.excerpts for one in entry.evidence)
        found = () if is_shown else self._diffs(there, entry.path or "", names)
        after = bisect_left(self._endings, entry.at.line, key=_line_of)
        if "message" in shown or after == len(self._endings):
            return found
        ending = self._endings[after]  # it shows whether the agent told of it
        lines = [Line(shortened(line, _WIDEST_PROSE)) for line in ending.lines]
        return (*found, Excerpt("message", ending.at, _only(lines, range(2 * _TAIL))))

    def _message(self, there: list[_Held], quote: str) -> tuple[Excerpt, ...]:
        return _quoting([(held, self._words(held)) for held in there], mask(quote))

    def _words(self, held: _Held) -> list[str]:
        """The lines of a message, a plan or the body of a pull request."""
        if isinstance(held.event, AgentMessage | PlanChange):
            return held.lines
        body = held.action.body if isinstance(held.action, Publish) else ""
        if held.command:
            bodies = Bodies()
            for earlier in takewhile(lambda one: one is not held, self._held):
                for edit in earlier.edits if isinstance(earlier.action, Edit) else ():
                    bodies.note(edit)
            for edit in held.edits:
                bodies.note(edit)
            body = bodies.published_by(held.parsed)
        return list(filter(None, _masked_lines(body)))

    def _diffs(self, calls: list[_Held], text: str, names: list[str]) -> tuple[Excerpt, ...]:
        files: dict[str, list[tuple[_Held, FileEdit]]] = {}
        for held in calls:
            for edit in _named(held.edits, text) or held.edits:
                files.setdefault(edit.path, []).append((held, edit))
        return tuple(self._diff(edits, names) for edits in list(files.values())[:_MOST_FILES])

    def _diff(self, edits: list[tuple[_Held, FileEdit]], names: list[str]) -> Excerpt:
        held, first = edits[0]
        lines: list[Line] = []
        for call, edit in edits:
            lines += [Line("⋯", "cut")] * bool(lines) + _changes(edit, call.before)
        if _HOLDS_SECRETS.search(base_name(first.path)):
            lines = [Line("not shown, since such a file holds secrets", "cut")]
        is_script = first.mode is Mode.SCRIPT and first.new
        path = mask(relative(first.path.replace("\\", "/"), self._root))
        kept = _around(lines, names)
        return Excerpt("script" if is_script else "diff", held.at, kept, path, held.shown_command)

    def _other_commands(self, start: int, end: int) -> Iterator[Excerpt]:
        """Those not taken for a run or an edit. One may be a check that was not recognised."""
        first = bisect_right(self._commands, start, key=_line_of)
        last = bisect_right(self._commands, end, key=_line_of)
        if (excess := last - first - _MOST_COMMANDS) > 0:
            yield Excerpt("command", self._commands[first].at, (_cut(excess, "earlier command"),))
        for held in self._commands[first + max(excess, 0) : last]:
            yield Excerpt("command", held.at, (), command=held.shown_command)


def _stands(entry: _Entry) -> bool:
    return entry.stands if isinstance(entry, Concern) else stands(entry)


def _has_card(entry: Step | Claim) -> bool:
    return stands(entry) or is_note(entry)


def since(entry: _Entry, transcript: Transcript) -> int:
    """The line after which the record bears on it.

    With no evidence, that is the previous tick for a tick, and the start for a claim.
    """
    if entry.evidence or isinstance(entry, Concern):
        return min([entry.at.line, *(one.at.line for one in entry.evidence)])
    ticks = transcript.steps if isinstance(entry, Step) else []
    return max((one.at.line for one in ticks if one.at.line < entry.at.line), default=0)


def until(entry: _Entry) -> int:
    return max([entry.at.line, *(one.at.line for one in entry.evidence)])


def located(quote: str, text: str) -> tuple[int, int] | None:
    """Where the text holds the quote's words in order, whatever markup lies between them."""
    words = _WORD.findall(quote)[:100]
    match = words and re.search(r"[\W_]+".join(words), text)
    return match.span() if match else None


def _line_of(held: _Held) -> int:
    return held.at.line


def _masked_lines(text: str) -> list[str]:
    return [line.rstrip() for line in mask(text).splitlines()]


def _cut(count: int, noun: str = "line") -> Line:
    return Line(f"⋯ {plural(count, noun)}", "cut")


def _only(lines: Sequence[Line], wanted: Iterable[int]) -> tuple[Line, ...]:
    """The wanted lines, with a count in the place of each stretch of the others."""
    kept: list[Line] = []
    done = 0
    for index in [*sorted({n for n in wanted if 0 <= n < len(lines)}), len(lines)]:
        kept += [_cut(index - done)] if index - done > 1 else lines[done:index]
        kept += lines[index : index + 1]
        done = index + 1
    return tuple(kept)


def _named(edits: Sequence[FileEdit], text: str) -> list[FileEdit]:
    return [edit for edit in edits if f"/{text}".replace(" ", "/").endswith(_last_part(edit))]


def _last_part(edit: FileEdit) -> str:
    return "/" + edit.path.replace("\\", "/").rpartition("/")[2]


def _quoting(texts: list[tuple[_Held, list[str]]], quote: str) -> tuple[Excerpt, ...]:
    """The lines around the one that best fits the quote, if any does."""
    words = set(_WORD.findall(quote))
    best: tuple[float, _Held, list[str], int] | None = None
    for held, lines in texts:
        for index, line in enumerate(lines):
            own = set(_WORD.findall(line))
            # A table's row is quoted with its header, and so is not found word for word.
            share = len(words & own) / max(len(words), 1)
            fit = share + (share == 1 and bool(located(quote, line))) + 0.01 / (len(own) + 1)
            if share >= 0.5 and (best is None or fit > best[0]):
                best = fit, held, lines, index
    if best is None:
        return ()
    _, held, lines, index = best
    shown = [Line(shortened(line, _WIDEST_PROSE)) for line in lines]
    start = max((located(quote, lines[index]) or (0, 0))[0] - _WIDEST_PROSE // 2, 0)
    cited = "…" + lines[index][start:].partition(" ")[2] if start else lines[index]
    shown[index] = Line(shortened(cited, 2 * _WIDEST_PROSE), "cited")
    near = _only(shown, range(index - _NEAR, index + _NEAR + 1))
    return (Excerpt("plan" if isinstance(held.event, PlanChange) else "message", held.at, near),)


def _ending(lines: list[str], cited: str, names: list[str]) -> tuple[Line, ...]:
    """The end of an output, the line that is cited, and the last few complaints before them."""
    shown = [Line(shortened(line, _WIDEST)) for line in lines]
    end = max(len(lines) - _TAIL, 0)
    wanted = set(range(end, len(lines)))
    summary = " ".join(mask(cited).partition(": ")[2].rstrip("…").split())
    backwards = range(len(lines) - 1, -1, -1)
    for sought in filter(None, [summary, *names[:_NEAR]]):
        found = next((n for n in backwards if sought in " ".join(lines[n].split())), None)
        if found is not None:
            shown[found] = Line(shown[found].text, "cited")
            wanted.update(range(found - 1, found + 2))
    earlier = range(max(end - _MOST_COMPARED, 0), end)
    wanted.update([n for n in earlier if _COMPLAINT.search(shown[n].text)][-_NEAR:])
    return _only(shown, wanted)


def _changes(edit: FileEdit, before: str | None) -> list[Line]:
    if edit.mode is Mode.DELETE:
        return [Line("the file was deleted", "cut")]
    if edit.new is None:
        return [Line("the record does not show what was written", "cut")]
    if edit.mode is Mode.SCRIPT:
        return [Line(shortened(line, _WIDEST)) for line in _masked_lines(edit.new)]
    if edit.mode is not Mode.WRITE:
        return diff(edit.old or "", edit.new)
    unseen = [Line("the whole file was written; the record lacks any earlier text", "cut")]
    return unseen * (before is None) + diff(before or "", edit.new)


def diff(old: str, new: str) -> list[Line]:
    """The masked lines that changed, with a few of the others around them."""
    before, after = _masked_lines(old), _masked_lines(new)
    same = _in_common(before, after)
    end = _in_common(before[same:][::-1], after[same:][::-1])
    gone, come = before[same : len(before) - end], after[same : len(after) - end]
    # Comparing takes quadratic time, so a vast change is shown as all gone and all new.
    is_vast = len(gone) + len(come) > _MOST_COMPARED
    blocks = [] if is_vast else SequenceMatcher(None, gone, come).get_matching_blocks()
    lines = _lines(before[:same])
    i = j = 0
    for a, b, size in [*blocks, (len(gone), len(come), 0)]:
        lines += _lines(gone[i:a], "removed") + _lines(come[j:b], "added")
        lines += _lines(gone[a : a + size])
        i, j = a + size, b + size
    lines += _lines(before[len(before) - end :])
    changed = [n for n, line in enumerate(lines) if line.role]
    if not changed:
        return [Line("no line differs once secrets and trailing spaces are left out", "cut")]
    return list(_only(lines, (n + step for n in changed for step in range(-_NEAR, _NEAR + 1))))


def _in_common(one: list[str], other: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _lines(texts: list[str], role: Literal["", "added", "removed"] = "") -> list[Line]:
    return [Line(shortened(text, _WIDEST), role) for text in texts]


def _around(lines: list[Line], names: list[str]) -> tuple[Line, ...]:
    """A bounded part of a diff: from the first line with one of the names, and both its sides."""
    if len(lines) <= _MOST_DIFF_LINES:
        return tuple(lines)
    naming = (n for n, line in enumerate(lines) if any(name in line.text for name in names))
    start = min(max(next(naming, 0) - _NEAR, 0), len(lines) - _MOST_DIFF_LINES)
    wanted = range(start, start + _MOST_DIFF_LINES)
    added = next((n for n in range(start, len(lines)) if lines[n].role == "added"), start)
    if added in wanted:
        return _only(lines, wanted)
    half = _MOST_DIFF_LINES // 2
    return _only(lines, [*wanted[:half], *range(added, added + half)])
