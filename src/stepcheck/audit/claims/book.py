"""Keeps a transcript's claims: judges each as of its line, and notes when one is made good."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.audit.claims.assertion import Assertion, Ruling
from stepcheck.audit.claims.disclosure import Admissions, may_set_aside
from stepcheck.audit.claims.statements import Statement, statements
from stepcheck.audit.commands.model import CHECKS, Kind, Result
from stepcheck.audit.commands.roles import OwnChecks
from stepcheck.audit.events import AgentMessage, Place, Prompt
from stepcheck.audit.findings import Claim, ClaimStatus, Code
from stepcheck.audit.work.facts import Order
from stepcheck.audit.work.history import History, base_name

_KEPT_FLAGS = 200
_MOST_PER_MESSAGE = 200
_UNFLAGGED = (ClaimStatus.UNKNOWN, ClaimStatus.SUPPORTED)
_WORST_FIRST = [ClaimStatus.CONTRADICTED, ClaimStatus.UNSUPPORTED, ClaimStatus.STALE, *_UNFLAGGED]


class Judged(Struct, frozen=True):
    assertion: Assertion
    claim: Claim


class Claims:
    def __init__(self, history: History, own_checks: OwnChecks) -> None:
        self.entries: list[Claim] = []
        self._history, self._own_checks = history, own_checks
        self._request = ""
        self._set_aside: dict[Kind, Order] = {}
        self._flags: deque[Judged] = deque(maxlen=_KEPT_FLAGS)

    def prompt(self, prompt: Prompt) -> None:
        self._request = prompt.text[:2_000]

    def hear(self, say: AgentMessage) -> None:
        """Any of the agent's words can take a claim back, or set a failure aside."""
        red = [kind for kind in CHECKS if self._failed_this_turn(kind)]
        if red and not may_set_aside(say.text):
            red = []
        if not red and not self._flags:
            return
        said = Admissions(statements(say.text))
        self._set_aside |= {kind: self._history.now for kind in red if said.standing_failure(kind)}
        takes_back = cache(said.takes_back)
        for flag in list(self._flags):
            is_edit = flag.claim.kind is Kind.EDIT
            names = (base_name(flag.assertion.subject),) if is_edit else ()
            if takes_back(flag.claim.kind, names):
                self._settle(flag, say.at)

    def judge(self, message: list[AgentMessage], *, checks_only: bool = False) -> list[Judged]:
        """The claims of one message as the record now stands: the worst of each kind and file."""
        parts = [(say.at, list(statements(say.text))) for say in message]
        said = Admissions(statement for _, found in parts for statement in found)
        worst: dict[tuple[int, Kind, str], Judged] = {}
        for at, found in parts:
            assertions = list(islice(self._find(found, checks_only), _MOST_PER_MESSAGE))
            for judged in self._judge_all(assertions, at, said):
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

    def _find(self, found: list[Statement], checks_only: bool) -> Iterator[Assertion]:
        # Finders and judges are imported late, as most calls of a hook judge no message.
        from stepcheck.audit.claims.find_checks import check_claims
        from stepcheck.audit.claims.find_deliveries import delivery_claims
        from stepcheck.audit.claims.find_edits import edit_claims

        for statement in found:
            yield from check_claims(statement, self._own_checks)
        for statement in () if checks_only else found:
            yield from delivery_claims(statement)
            yield from edit_claims(statement)

    def _failed_this_turn(self, kind: Kind) -> bool:
        runs, start = self._history.runs[kind], self._history.turn_start
        if not runs or runs[-1].order <= start:
            return False
        recent = islice(reversed(runs), 5)
        return any(run.result is Result.FAILED and run.order > start for run in recent)

    def _judge_all(self, found: list[Assertion], at: Place, said: Admissions) -> Iterator[Judged]:
        for assertion in dict.fromkeys(found):
            if verdict := self._verdict(assertion, said):
                if verdict.status not in _UNFLAGGED:
                    verdict = self._as_hearsay(assertion) or verdict
                code = None if verdict.status in _UNFLAGGED else Code(verdict.status)
                text = assertion.text.rstrip(".!:")
                claim = Claim(assertion.kind, text, at, verdict.status, code, verdict.evidence)
                claim.reason, claim.note, claim.rerun = verdict.reason, verdict.note, verdict.rerun
                yield Judged(assertion, claim)

    def _as_hearsay(self, assertion: Assertion) -> Ruling | None:
        from stepcheck.audit.claims.hearsay import as_hearsay

        opening = self._request.strip().partition("\n\n")[0]  # further down, a plan lists its goals
        told = self._find(list(statements(opening)), checks_only=False)
        return as_hearsay(assertion, self._history, self._request, told)

    def _verdict(self, assertion: Assertion, said: Admissions) -> Ruling | None:
        if assertion.kind in CHECKS:
            from stepcheck.audit.claims.judge_checks import Context, judge_check

            context = Context(
                said, Admissions(map(Statement, self._request.split("\n"))), self._set_aside
            )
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
