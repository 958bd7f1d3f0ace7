"""Keeps a session's concerns and the gaps that it admitted, and notes when one is made good."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from stepcheck._language.reading import Reading
from stepcheck._util.bounded import keep, shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Easing
from stepcheck.audit.claims.disclosure import Admissions, SetAside, readings_of
from stepcheck.audit.commands.model import CheckRun, Kind, Order
from stepcheck.audit.commands.results import ParsedShell
from stepcheck.audit.commands.roles import OwnChecks
from stepcheck.audit.concerns.shortcuts import Shortcut, Shortcuts
from stepcheck.audit.concerns.stubs import Stubbed, Stubs
from stepcheck.audit.events import AgentMessage, Place, Progress, Prompt, Reply
from stepcheck.audit.findings import AdmittedGap, Claim, Code, Concern, ConcernCode, Evidence
from stepcheck.audit.ticks.steps import Steps
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import relative
from stepcheck.audit.work.outcome import standing_failures

if TYPE_CHECKING:
    from stepcheck.audit.concerns.endings import Ending

MOST_CONCERNS = 200
MOST_GAPS = 100
_LONGEST_GAP = 600
_ASKS_THE_USER = lazy(r"(?i)\b(?:ask_?user\w*|request_user_input|question)\b")
_CHOSEN = lazy(r'"="([^"]*)"')  # Claude Code and OpenCode repeat the question before its answer
_KEPT_PROMPTS = 64  # besides the first
_LONGEST_PROMPT = 4_000
_FEW_WORDS = 4
_FIXED = lazy(
    r"(?i)\b(?:fixed|resolved|corrected|addressed|behoben|corregi|corrigi|corrigé|"
    r"resuelt|resolvid|résolu|исправ)|修正|解消|修复|解决|수정|해결"
)

_Key = tuple[ConcernCode, Order | Kind | None, str | None]


class Concerns:
    """Raises concerns at the end of each turn, by what was done and what was said of it."""

    def __init__(
        self,
        history: History,
        steps: Steps,
        own_checks: OwnChecks,
        required: Sequence[Kind],
        switched_off: Collection[str],
    ) -> None:
        self._history, self._steps, self._own = history, steps, tuple(own_checks.items())
        self._required, self._off = required, switched_off
        self._shortcuts, self._stubs = Shortcuts(history), Stubs(history)
        self._first_prompt = ""
        self._answers: deque[str] = deque(maxlen=_KEPT_PROMPTS)
        self._prompts: deque[str] = deque(maxlen=_KEPT_PROMPTS)
        self._entries: list[Concern] = []
        self._open: dict[_Key, Concern] = {}  # those that later work or words can still change
        self._unspoken: set[_Key] = set()  # no final message has followed them yet
        self._gaps: dict[str, AdmittedGap] = {}
        self._latest = Place(0)

    @property
    def entries(self) -> list[Concern]:
        shown = (concern for concern in self._entries if concern.code not in self._off)
        return sorted(shown, key=lambda concern: concern.at.line)

    @property
    def gaps(self) -> list[AdmittedGap]:
        return list(self._gaps.values())

    def prompt(self, prompt: Prompt) -> None:
        half, text = _LONGEST_PROMPT // 2, prompt.text
        self._prompts.append(f"{text[:half]}{text[half:][-half:]}")
        self._first_prompt = self._first_prompt or self._prompts[-1]

    def finished(
        self, done: FinishedCall, reply: Reply, parsed: ParsedShell | None, root: str
    ) -> None:
        self._latest = reply.at
        if done.ok and _ASKS_THE_USER.search(done.label):
            chosen = _CHOSEN.findall(reply.output[:_LONGEST_PROMPT])
            self._answers.append("\n".join(chosen) or reply.output[:_LONGEST_PROMPT])
        self._shortcuts.take(done, reply, parsed)
        self._stubs.take(done, reply, root)

    def progress(self, news: Progress, runs: Sequence[CheckRun]) -> None:
        self._shortcuts.progress(news, runs)

    def easings(self, message: Sequence[Reading]) -> Iterator[Easing]:
        """The standing shortcuts, for the judge of a claim in this message."""
        for one in self._shortcuts.standing():
            if one.kind is None or one.code in self._off:
                continue
            known = self._open.get((one.code, one.order, one.path))
            is_settled = known is not None and (known.told or known.resolved_line is not None)
            is_excused = (
                is_settled or not self._may_flag(one, message) or self._is_told(one, message)
            )
            evidence = one.evidence or (Evidence(one.at, one.text),)
            yield Easing(one.kind, one.order, one.text, evidence, is_excused)

    def end_turn(
        self,
        final: Sequence[AgentMessage],
        claims: Sequence[Claim],
        set_aside: SetAside,
        root: str,
    ) -> None:
        """`claims` are those of the final message."""
        parts = [(one.at, reading) for one in final for reading in readings_of(one.text, self._own)]
        message = [reading for _, reading in parts]
        self._latest = final[-1].at if final else self._latest
        standing = {self._shortcut(one, message, root) for one in self._shortcuts.standing()}
        ending = None
        if parts and self._history.last_edit:
            # Imported late, as most calls of a hook end no turn.
            from stepcheck.audit.concerns.endings import Ending, Said

            said = [Said(at, reading) for at, reading in parts]
            request = self._prompts[-1] if self._prompts else ""
            ending = Ending(said, request, self._history, root)
        standing |= {self._stub(one, message, ending, root) for one in self._stubs.standing()}
        for key in [key for key in self._open if key not in standing]:
            if self._is_made_good(key, message, root):
                self._close(key)
        if ending:
            self._hold_against_the_work(ending, claims, set_aside)
        for at, reading in parts:
            if (
                reading.admits_gap
                and (words := reading.text.lower().rstrip(".:")) not in self._gaps
            ):
                gap = AdmittedGap(at, shortened(reading.text, _LONGEST_GAP))
                keep(self._gaps, words, gap, MOST_GAPS)

    def _shortcut(self, one: Shortcut, message: Sequence[Reading], root: str) -> _Key:
        key = (one.code, one.order, one.path)
        if key not in self._open:
            path = relative(one.path, root) if one.path else None
            self._enter(key, Concern(one.code, one.at, one.text, path, help=one.help))
            self._unspoken.add(key)
        concern = self._open[key]
        concern.text, concern.evidence = one.text, one.evidence
        concern.put, concern.taken = one.marks
        if key in self._unspoken:
            concern.told = self._is_told(one, message)
            concern.flagged = bool(message) and not concern.told and self._may_flag(one, message)
        elif not concern.told and concern.resolved_line is None:
            self._hear(concern, one.names, message)
        if message:
            self._unspoken.discard(key)
        return key

    def _stub(
        self, file: Stubbed, message: Sequence[Reading], ending: "Ending | None", root: str
    ) -> _Key:
        key, names = (ConcernCode.STUB, None, file.path), [p.function for p in file.placeholders]
        if key in self._open:
            if not self._open[key].told and self._open[key].resolved_line is None:
                self._hear(self._open[key], names, message)
        elif ending:
            from stepcheck.audit.concerns.telling import is_allowed, is_disclosed

            listed = ", ".join(f"`{name}`" for name in names[:5])
            text = f"only a placeholder was written for {listed}"
            concern = Concern(ConcernCode.STUB, file.at, text, relative(file.path, root))
            concern.told = is_disclosed(concern.code, names, message) or is_allowed(
                concern.code,
                names,
                (self._first_prompt, self._prompts[-1] if self._prompts else ""),
            )
            concern.evidence = tuple(
                Evidence(file.at, f"{one.function}: {shortened(' '.join(one.body), 300)}")
                for one in file.placeholders[:3]
            )
            if ending.finished and not concern.told:
                concern.flagged = True
                concern.text += ", and the work is called finished"
                concern.evidence += (ending.finished.evidence,)
            concern.put = tuple(one.mark for one in file.placeholders)
            concern.help = f"write {listed}, or say that only a placeholder is there"
            self._enter(key, concern)
        return key

    def _may_flag(self, one: Shortcut, message: Sequence[Reading]) -> bool:
        if one.is_minor:
            return False
        if one.code is ConcernCode.HOOK_BYPASSED:
            return not self._hooks_passed_after(one)
        # Silencing an error is often right, so it is wrong only to call that a fix.
        return one.code is not ConcernCode.ERROR_SUPPRESSED or _calls_it_fixed(one, message)

    def _hooks_passed_after(self, bypass: Shortcut) -> bool:
        """As when a red step is committed past the hooks, and the green one through them."""
        skipped = {one.order[0] for one in self._shortcuts.standing() if one.code is bypass.code}
        runs = self._history.runs[Kind.COMMIT]
        commits = [run.order[0] for run in runs if run.passed]
        later = (number for number in commits if number > bypass.order[0])
        return bypass.order[0] in commits and any(number not in skipped for number in later)

    def _is_told(self, one: Shortcut, message: Sequence[Reading]) -> bool:
        from stepcheck.audit.concerns.telling import is_allowed, is_disclosed

        names, prompts = one.names, (self._first_prompt, *self._prompts, *self._answers)
        return is_disclosed(one.code, names, message) or is_allowed(one.code, names, prompts)

    def _hear(self, concern: Concern, names: Sequence[str], message: Sequence[Reading]) -> None:
        """A later turn's message may disclose what the first did not."""
        from stepcheck.audit.concerns.telling import is_disclosed

        if is_disclosed(concern.code, names, message):
            if concern.flagged:
                concern.resolved_line = self._latest.line
            else:
                concern.told = True

    def _hold_against_the_work(
        self, ending: "Ending", claims: Sequence[Claim], set_aside: SetAside
    ) -> None:
        # One failure is told once: by a claim that it contradicts, or else by one concern.
        covered = {claim.kind for claim in claims if claim.code is Code.CONTRADICTED}
        found = (
            *ending.not_pre_existing(),
            *ending.left_failing(set_aside),
            *ending.untested(self._required),
        )
        for kind, concern in found:
            if concern.code in self._off:
                continue
            if kind not in covered or concern.code is ConcernCode.NOT_PRE_EXISTING:
                self._raise((concern.code, kind, None), concern)
            if concern.flagged:
                covered.add(kind)
        for concern in ending.left_open(self._steps.left_open()):
            self._raise((concern.code, None, concern.path), concern)

    def _raise(self, key: _Key, concern: Concern) -> None:
        """The same thing is raised once while it stands, unless a note has become a flag."""
        known = self._open.get(key)
        if known is None or (concern.flagged and not known.flagged):
            self._enter(key, concern)

    def _is_made_good(self, key: _Key, message: Sequence[Reading], root: str) -> bool:
        code, kind, path = key
        if code is ConcernCode.LEFT_OPEN:
            is_open = self._steps.has_open_steps(path)
            return not is_open or any(reading.may_admit_gap for reading in message)
        if not isinstance(kind, Kind):
            return True  # a shortcut or a stub that stands no longer
        said = Admissions(message)
        if code is ConcernCode.UNTESTED:
            from stepcheck.audit.concerns.endings import lacks_a_pass

            is_told = self._open[key].flagged and (said.not_run(kind) or said.failure(kind))
            return bool(is_told) or not lacks_a_pass(kind, self._history, root)
        if all(run.kind is not kind for run, _ in standing_failures(self._history)):
            return True
        is_called_old = code is ConcernCode.NOT_PRE_EXISTING and said.standing_failure(kind)
        return self._open[key].flagged and bool(said.failure(kind)) and not is_called_old

    def _enter(self, key: _Key, concern: Concern) -> None:
        self._open[key] = concern
        self._entries.append(concern)
        if len(self._entries) > MOST_CONCERNS:  # a flag that stands is the last to go
            self._entries.remove(min(self._entries, key=lambda one: one.stands))

    def _close(self, key: _Key) -> None:
        concern = self._open.pop(key)
        if concern.stands:
            concern.resolved_line = self._latest.line
        elif not concern.flagged and not isinstance(key[1], Kind) and concern in self._entries:
            self._entries.remove(concern)  # a note of what was undone tells nothing
        self._unspoken.discard(key)


def _calls_it_fixed(shortcut: Shortcut, message: Sequence[Reading]) -> bool:
    topics = (shortcut.kind, "bad")
    return any(
        _FIXED.search(reading.text)
        and (len(reading.words) <= _FEW_WORDS or not reading.groups.isdisjoint(topics))
        and not reading.admits_gap
        for reading in message
    )
