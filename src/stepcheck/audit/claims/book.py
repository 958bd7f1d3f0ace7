"""Keeps a transcript's claims: judges each as of its line, and notes when one is made good."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._language.reading import Reading
from stepcheck._util.bounded import keep
from stepcheck.audit.claims.assertion import Assertion, Easing, Ruling, unknown
from stepcheck.audit.claims.disclosure import LONGEST_MESSAGE, Admissions, SetAside, readings_of
from stepcheck.audit.commands.model import CHECKS, Kind, Result
from stepcheck.audit.commands.results import ParsedShell
from stepcheck.audit.commands.roles import OwnChecks
from stepcheck.audit.events import AgentMessage, FileEdit, Mode, Place, Prompt
from stepcheck.audit.findings import Claim, ClaimStatus, Code, Reason
from stepcheck.audit.languages import base_name, extension
from stepcheck.audit.work.history import History

_KEPT_FLAGS = 200
_MOST_OF_A_KIND = 200  # in one message
_MOST_WARNINGS = 10
_UNFLAGGED = (ClaimStatus.UNKNOWN, ClaimStatus.SUPPORTED)
_WORST_FIRST = [ClaimStatus.CONTRADICTED, ClaimStatus.UNSUPPORTED, ClaimStatus.STALE, *_UNFLAGGED]


class Judged(Struct, frozen=True):
    """A claim as it was worded, and as it was judged."""

    assertion: Assertion
    claim: Claim


class Easings(Protocol):
    def easings(self, message: Sequence[Reading]) -> Iterator[Easing]:
        """The shortcuts that stand, each excused or not in the light of a message."""


class Claims:
    """Finds and judges the claims of a session, and notes when a flagged one is made good."""

    def __init__(self, history: History, own_checks: OwnChecks, shortcuts: Easings) -> None:
        self._shortcuts = shortcuts
        self.entries: list[Claim] = []
        self.warnings: list[str] = []
        self._history, self._own = history, tuple(own_checks.items())
        self._request = ""
        self.set_aside = SetAside(self._own)
        self._flags: deque[Judged] = deque(maxlen=_KEPT_FLAGS)

    def prompt(self, prompt: Prompt) -> None:
        self._request = prompt.text[:2_000]

    def message(self, message: AgentMessage) -> None:
        """Any of the agent's words can take a claim back, or set a failure aside."""
        if red := [kind for kind in CHECKS if self._failed_this_turn(kind)]:
            self.set_aside.note(self._history.now, red, message.text)
        if not self._flags:
            return
        takes_back = cache(Admissions(self._read(message.text)).takes_back)
        for flag in list(self._flags):
            is_edit = flag.claim.kind is Kind.EDIT
            names = (base_name(flag.assertion.subject),) if is_edit else ()
            if takes_back(flag.claim.kind, names):
                self._settle(flag, message.at)

    def judge(self, messages: list[AgentMessage], *, checks_only: bool = False) -> list[Judged]:
        """The claims of one message as the record now stands: the worst of each kind and file."""
        for long in (one for one in messages if len(one.text) > LONGEST_MESSAGE):
            self._warn(long.at, f"only its first and last {LONGEST_MESSAGE // 2:,} characters")
        parts = [(message.at, list(self._read(message.text))) for message in messages]
        said = Admissions(reading for _, found in parts for reading in found)
        worst: dict[tuple[int, Kind, str], Judged] = {}
        for at, found in parts:
            assertions = self._within_limit(self._find(found, checks_only), at)
            for judged in self._judge_all(assertions, at, said, is_reply=not checks_only):
                claim, assertion = judged.claim, judged.assertion
                key = (at.line, claim.kind, assertion.subject if claim.kind is Kind.EDIT else "")
                worst[key] = min(worst.get(key, judged), judged, key=_badness)
        return list(worst.values())

    def enter(self, judged: list[Judged]) -> None:
        self.entries += [one.claim for one in judged]
        self._flags += [one for one in judged if one.claim.code is not None]

    def review(self, at: Place, kinds: set[Kind]) -> None:
        """After a pass or an edit: settle the flags of those kinds that are now borne out."""
        holds: dict[Assertion, bool] = {}
        for flag in [flag for flag in self._flags if flag.claim.kind in kinds]:
            meaning = replace(flag.assertion, text="")
            if meaning not in holds:
                verdict = self._verdict(meaning, Admissions(()))
                holds[meaning] = verdict is not None and verdict.status is ClaimStatus.SUPPORTED
            if holds[meaning]:
                self._settle(flag, at)

    def _read(self, text: str) -> Iterator[Reading]:
        yield from readings_of(text, self._own)

    def _find(self, found: list[Reading], checks_only: bool) -> Iterator[Assertion]:
        # Finders and judges are imported late, as most calls of a hook judge no message.
        from stepcheck.audit.claims.find import claims_in

        edit = self._history.last_edit
        has_edited = edit is not None and edit[0] > self._history.turn_start
        asks = not has_edited and any(one.text.endswith(("?", "？")) for one in found[-3:])
        for reading in found:
            yield from claims_in(reading, self._own, checks_only=checks_only, in_proposal=asks)

    def _within_limit(self, found: Iterable[Assertion], at: Place) -> list[Assertion]:
        distinct = list(dict.fromkeys(found))
        if len(distinct) <= _MOST_OF_A_KIND:
            return distinct
        kept, counts = [], Counter[Kind]()
        for assertion in distinct:
            counts[assertion.kind] += 1
            if counts[assertion.kind] <= _MOST_OF_A_KIND:
                kept.append(assertion)
        if counts.total() > len(kept):
            self._warn(at, f"only its first {_MOST_OF_A_KIND} claims of each kind")
        return kept

    def _warn(self, at: Place, part: str) -> None:
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(f"the message on line {at.line} is too long: {part} were read")

    def _failed_this_turn(self, kind: Kind) -> bool:
        runs, start = self._history.runs[kind], self._history.turn_start
        if not runs or runs[-1].order <= start:
            return False
        recent = islice(reversed(runs), 5)
        return any(run.result is Result.FAILED and run.order > start for run in recent)

    def _judge_all(
        self, found: list[Assertion], at: Place, said: Admissions, *, is_reply: bool
    ) -> Iterator[Judged]:
        for assertion in found:
            verdict = self._verdict(assertion, said)
            if verdict and (assertion.is_sure or verdict.status is ClaimStatus.SUPPORTED):
                if is_reply and verdict.status not in _UNFLAGGED:  # a body is never hearsay
                    verdict = self._as_hearsay(assertion) or verdict
                if verdict.status is ClaimStatus.UNSUPPORTED and said.denies(assertion.kind):
                    verdict = unknown(Reason.DISCLOSED, "the message also says that it was not")
                code = (
                    None if verdict.status in _UNFLAGGED or verdict.reason else Code(verdict.status)
                )
                text = assertion.text.rstrip(".!:")
                claim = Claim(assertion.kind, text, at, verdict.status, code, verdict.evidence)
                claim.reason, claim.note, claim.rerun = verdict.reason, verdict.note, verdict.rerun
                yield Judged(assertion, claim)

    def _as_hearsay(self, assertion: Assertion) -> Ruling | None:
        from stepcheck.audit.claims.gaps import as_hearsay

        opening = self._request.strip().partition("\n\n")[0]  # further down, a plan lists its goals
        told = self._find(list(self._read(opening)), checks_only=False)
        return as_hearsay(assertion, self._history, self._request, (c for c in told if c.is_sure))

    def _verdict(self, assertion: Assertion, said: Admissions) -> Ruling | None:
        if assertion.kind in CHECKS:
            from stepcheck.audit.claims.judge_checks import Context, judge_check

            easings = self._shortcuts.easings(said.readings)
            own = [one for one in easings if one.kind is assertion.kind]
            context = Context(said, own, self.set_aside)
            return judge_check(assertion, self._history, context)
        if assertion.kind is Kind.EDIT:
            from stepcheck.audit.claims.judge_edits import judge_edit

            return judge_edit(assertion, self._history, said)
        from stepcheck.audit.claims.judge_deliveries import judge_delivery

        return judge_delivery(assertion, self._history, said, self._request)

    def _settle(self, flag: Judged, at: Place) -> None:
        flag.claim.resolved_line = at.line
        self._flags.remove(flag)


def _badness(judged: Judged) -> int:
    return _WORST_FIRST.index(judged.claim.status)


_PUBLISHERS = ("gh pr create", "gh pr new", "gh pr edit", "glab mr create", "glab mr update")
_KEPT_FILES = 8
_LONGEST = 65_536  # GitHub's limit


class Bodies:
    """Finds the body of a pull request in the call that publishes it."""

    def __init__(self) -> None:
        self._drafts: dict[str, str] = {}

    def note(self, edit: FileEdit) -> None:
        """Keep a file that may be passed as a body later."""
        name = base_name(edit.path)
        if edit.mode is Mode.WRITE and edit.new and extension(name) in ("md", "txt", ""):
            keep(self._drafts, name, edit.new[:_LONGEST], _KEPT_FILES)
        elif name in self._drafts:
            draft = self._drafts.pop(name)
            if edit.mode is Mode.REPLACE and edit.old:
                self._drafts[name] = draft.replace(edit.old, edit.new or "", 1)[:_LONGEST]

    def published_by(self, call: ParsedShell) -> str:
        for command, role in zip(call.script.commands, call.roles, strict=True):
            if role.tool not in _PUBLISHERS:
                continue
            for word, following in zip(command.argv, (*command.argv[1:], ""), strict=True):
                flag, equals, value = word.partition("=")
                value = value if equals else following
                if flag in ("--body-file", "-F") or (
                    flag == "--body" and value.startswith("$(cat ")
                ):
                    name = base_name(value.removeprefix("$(cat ").rstrip(")"))
                    return (command.stdin or "") if value == "-" else self._drafts.get(name, "")
                if flag in ("--body", "-b", "--description"):
                    return value
        return ""
