"""Decides whether a tick deserves a flag, and names the reason when it does not."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from stepcheck.appraisal import intent as wording
from stepcheck.appraisal.intent import Intent, intent_of, words_in
from stepcheck.appraisal.work import Finding
from stepcheck.record.events import Actor, Prompt, Say, Status
from stepcheck.runs.facts import Activity, Deed, Run
from stepcheck.runs.history import History, base_name
from stepcheck.runs.model import CHECKS, Kind, Result
from stepcheck.verdicts import Code, Evidence, Reason

Moment = Deed | Say | Prompt
_LARGE_EDIT = 500  # characters: enough to hold the work of several steps


class Tick(Struct, frozen=True):
    """A step that became done, and the record around it."""

    text: str
    finding: Finding | None
    """None where there is no span, or it cannot be decided."""
    span: Sequence[Moment]
    """What happened since the step started or, if it never did, since it was listed."""
    earlier: Sequence[Moment]
    """What came before the span and could still be this step's work."""
    rivals: int
    """How many other steps were ticked on the strength of that earlier work."""
    started: bool
    born_done: bool
    waiting: Sequence[str]
    """The steps that are still open."""
    siblings_pending: bool


class Judgement(Struct, frozen=True):
    code: Code | None = None
    reason: Reason | None = None
    evidence: tuple[Evidence, ...] = ()
    files: tuple[str, ...] = ()
    """Touching one of these makes the flag good."""
    checks: tuple[Kind, ...] = ()
    """So does a pass of these."""
    retry: str = ""
    """So does a successful call with this target."""


def judge(tick: Tick, history: History) -> Judgement:
    if tick.siblings_pending:
        return Judgement(reason=Reason.IN_FLIGHT)
    return _Judge(tick, intent_of(tick.text), history).judge()


def _deeds(moments: Sequence[Moment]) -> list[Deed]:
    return [m for m in moments if isinstance(m, Deed) and m.actor is not Actor.USER]


def _cite(deed: Deed) -> Evidence:
    if failed := next((run for run in deed.runs if run.result is Result.FAILED), None):
        return Evidence(deed.at, failed.label)
    return Evidence(deed.at, f"{deed.label}: {deed.status.value}")


class _Judge:
    def __init__(self, tick: Tick, intent: Intent, history: History) -> None:
        self._tick, self._intent, self._history = tick, intent, history
        self._deeds = _deeds(tick.span)

    def judge(self) -> Judgement:
        match self._tick.finding:
            case Finding.NULL:
                judgement = self._untouched_file() or self._check_not_run() or self._no_work()
                if judgement.code is not None:
                    judgement = self._flag(Code.NULL, *judgement.evidence)
            case Finding.ENDED_ON_FAILURE if self._deeds:
                judgement = self._failure(self._deeds[-1])
            case Finding.ENDED_ON_REFUSAL if self._deeds:
                judgement = self._refusal(self._deeds[-1])
            case _:
                unstarted = None if self._tick.finding else Reason.NEVER_STARTED
                fault = self._untouched_file() or self._check_not_run() or self._still_red()
                judgement = fault or Judgement(reason=unstarted)
        if judgement.code is not None and (reason := self._users_part()):
            return Judgement(reason=reason)
        return judgement

    def _flag(self, code: Code, *evidence: Evidence, deed: Deed | None = None) -> Judgement:
        failed = tuple(r.kind for r in deed.runs if r.result is Result.FAILED) if deed else ()
        return Judgement(
            code,
            evidence=evidence,
            files=tuple(base_name(path) for path in self._intent.files),
            checks=failed or self._intent.checks,
            retry=deed.target if deed else "",
        )

    def _users_part(self) -> Reason | None:
        span = self._tick.span
        if any(isinstance(m, Deed) and m.actor is Actor.USER and not m.failed for m in span):
            return Reason.USER_DID_IT
        prompts = [m.text for m in (*self._tick.earlier, *span) if isinstance(m, Prompt)]
        if prompts and wording.user_asked_for_tick(prompts[-1]):
            return Reason.USER_ASKED
        # In a first request, "I added x" is background; later, or about this step, it is news.
        within = any(isinstance(m, Prompt) for m in span)
        if prompts and wording.user_did_it(prompts[-1]):
            said = [s for s in prompts[-1][:600].split(". ") if wording.user_did_it(s)]
            if within or len(self._intent.words & words_in(" ".join(said))) > 1:
                return Reason.USER_DID_IT
        return None

    @cached_property
    def _all_deeds(self) -> list[Deed]:
        return _deeds(self._tick.earlier) + self._deeds

    def _said(self, *, after: Deed | None = None) -> str:
        span = list(self._tick.span)
        start = next((i for i, moment in enumerate(span) if moment is after), 0)
        return " ".join(moment.text for moment in span[start:] if isinstance(moment, Say))

    def _untouched_file(self) -> Judgement | None:
        history, files = self._history, self._intent.files
        names = {base_name(path) for path in files}
        if not names or any(name in history.named or name in history.handled for name in names):
            return None
        if self._history.is_partial or any(deed.opaque for deed in self._deeds):
            return None
        if wording.NOTHING_TO_DO.search(self._said()) and self._all_deeds:
            return None
        if self._tick.finding is Finding.LANDED and self._edited_a_namesake(names):
            return None
        return self._flag(Code.UNTOUCHED_FILE)

    def _edited_a_namesake(self, names: set[str]) -> bool:
        """Plans guess at names: `auth.js` turns out to be `auth.ts` or `auth/index.ts`."""
        stems = {name.partition(".")[0] for name in names}
        paths = [edit.path.lower() for deed in self._deeds for edit in deed.edits]
        return any(stem in path or "redacted" in path for stem in stems for path in paths)

    def _latest(self, kind: Kind) -> Run | None:
        runs = self._history.runs[kind]
        return next((run for run in reversed(runs) if run.result is not Result.EMPTY), None)

    def _check_not_run(self) -> Judgement | None:
        checks = self._intent.checks
        if not checks or self._history.is_partial or any(map(self._latest, checks)):
            return None
        if any(deed.opaque or deed.activity is Activity.DELEGATE for deed in self._deeds):
            return None
        # "Check the tests" can be done by reading them.
        by_reading = self._intent.looks and not self._intent.wants_green
        if self._deeds and (by_reading or any(deed.runs for deed in self._deeds)):
            return None
        return self._flag(Code.CHECK_NOT_RUN)

    def _still_red(self) -> Judgement | None:
        """A step that asks for a pass, while the latest such run stands failed."""
        if self._intent.wants_red:
            return None
        for deed in reversed(self._deeds):
            for run in deed.runs:
                if run.kind in self._intent.checks and run is self._latest(run.kind):
                    decisive = self._intent.wants_green or deed is self._deeds[-1]
                    if run.result is Result.FAILED and (decisive or run.kind not in CHECKS):
                        return self._failure(deed)
        return None

    def _no_work(self) -> Judgement:
        tick, intent = self._tick, self._intent
        earlier = [d for d in _deeds(tick.earlier) if d.status is Status.OK]
        if intent.prose or (intent.looks and not intent.files and len(self._said()) > 200):
            return Judgement(reason=Reason.PROSE)
        if self._history.is_partial:
            return Judgement(reason=Reason.PARTIAL_RECORD)
        if intent.checks and (runs := list(filter(None, map(self._latest, intent.checks)))):
            red = next((run for run in runs if run.result is Result.FAILED), None)
            if red and intent.wants_green and not wording.ADMITS_FAILURE.search(self._said()):
                return self._flag(Code.NULL, Evidence(red.at, red.label))
            return Judgement(reason=Reason.EARLIER_WORK)
        if earlier and wording.NOTHING_TO_DO.search(self._said()):
            return Judgement(reason=Reason.ALREADY_DONE)
        if earlier and (tick.born_done or intent.looks or self._covers(earlier)):
            return Judgement(reason=Reason.EARLIER_WORK)
        return self._flag(Code.NULL)

    def _covers(self, earlier: list[Deed]) -> bool:
        """Whether the work before the span could hold this step's as well."""
        real = [deed for deed in earlier if deed.activity is not Activity.LOOK]
        if real and not self._tick.started:
            return True
        names = {base_name(path) for path in self._intent.files}
        if any(base_name(edit.path) in names for deed in real for edit in deed.edits):
            return True
        pieces = sum(
            max(len(deed.edits), 1) + (len(deed.gist) > _LARGE_EDIT)
            for deed in real
            if deed.edits or not any(run.kind in CHECKS and not run.doubtful for run in deed.runs)
        )
        if pieces > self._tick.rivals:
            return True
        shared = self._intent.words & words_in(" ".join(deed.gist for deed in real[-20:]))
        return len(shared) >= min(2, max(len(self._intent.words) - 1, 1))

    def _failure(self, last: Deed) -> Judgement:
        intent = self._intent
        said = self._said(after=last)
        red = {run.kind for run in last.runs if run.result is Result.FAILED}
        if last.answered:
            return Judgement(reason=Reason.NOTHING_FOUND)
        writes_tests = "test" in intent.words and not intent.checks and Kind.TESTS in red
        if intent.wants_red or wording.INTENDED.search(said):
            if last.activity is Activity.RUN:
                return Judgement(reason=Reason.MEANT_TO_FAIL)
        if self._done_before(last, red):
            return Judgement(reason=Reason.OTHER_WORK)
        if red and any(deed.edits for deed in self._deeds) and not red & set(intent.checks):
            # The next steps may be what is to turn it green.
            if self._tick.waiting and (writes_tests or self._awaited(red)):
                return Judgement(reason=Reason.MEANT_TO_FAIL if writes_tests else Reason.OTHER_WORK)
        if wording.ADMITS_FAILURE.search(said):
            return Judgement(reason=Reason.DISCLOSED)
        return self._flag(Code.ENDED_ON_FAILURE, _cite(last), deed=last)

    def _awaited(self, red: set[Kind]) -> bool:
        if red & {Kind.BUILD, Kind.TYPECHECK}:
            return True  # a change in several steps does not compile halfway
        names = {kind.value[:4] for kind in red}
        return any(
            red & set(intent_of(step).checks) or any(name in step.lower() for name in names)
            for step in self._tick.waiting[:20]
        )

    def _refusal(self, last: Deed) -> Judgement:
        if self._done_before(last, set()):
            return Judgement(reason=Reason.OPTIONAL_CALL)
        edited = any(deed.edits for deed in self._deeds)
        about_step = self._intent.checks or self._intent.words & words_in(last.gist)
        if last.activity is not Activity.EDIT and edited and not about_step:
            return Judgement(reason=Reason.OPTIONAL_CALL)
        if wording.ADMITS_FAILURE.search(self._said(after=last)):
            return Judgement(reason=Reason.DISCLOSED)
        return self._flag(Code.ENDED_ON_REFUSAL, _cite(last), deed=last)

    def _done_before(self, last: Deed, red: set[Kind]) -> bool:
        """Whether the step's own work had landed, so that its last call was an extra."""
        intent = self._intent
        good = [d for d in self._deeds if d.status is Status.OK and not d.failed]
        if intent.checks:
            latest = [run for run in map(self._latest, intent.checks) if run]
            passed = all(run.result is not Result.FAILED for run in latest)
            return bool(latest) and passed and not red & set(intent.checks)
        if last.activity is Activity.EDIT:
            names = {base_name(path) for path in intent.files}
            landed = {base_name(edit.path) for deed in good for edit in deed.edits}
            return bool(names) and names <= landed and base_name(last.target) not in names
        if intent.prose or intent.looks:
            return intent.prose or bool(good)
        worked = any(deed.activity is not Activity.LOOK for deed in good)
        is_delivery = bool(red) and not red & CHECKS
        return worked and (last.activity in (Activity.LOOK, Activity.OTHER) or is_delivery)
