"""Holds a claim of green CI, a merge or a deployment against the record.

A person or a pipeline may have done these, so their absence from the record proves little.
"""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Ruling, Voice, unknown
from stepcheck.audit.claims.disclosure import Admissions
from stepcheck.audit.claims.gaps import cite, hidden_since, no_run
from stepcheck.audit.commands.model import CheckRun, Kind, Order, Result
from stepcheck.audit.commands.programs import words_of
from stepcheck.audit.findings import ClaimStatus, Reason
from stepcheck.audit.work.coverage import name_words
from stepcheck.audit.work.git import moves_a_branch
from stepcheck.audit.work.history import History

_NOUNS = {Kind.CI: "look at CI", Kind.MERGE: "merge", Kind.DEPLOY: "deployment"}
REMOTE = frozenset(_NOUNS)
_NUMBER = lazy(r"(?:[#!]|/pull/|\b[PM]R )(\d{1,7})\b")
_REQUEST = lazy(r"(?i)\b(?:[PM]Rs?|pull|merge request)\b")
_SOME_JOBS = lazy(r"(?i)\b(?:required|other|rest|remaining)\b")
_THIS_WORK = lazy(
    r"(?i)\b(?:the|this|these|my|your) (?:change|fix|update|feature|patch)e?s? \w+ (?:\w+ )?\w+ed\b"
)
_ELSEWHERE = "it may have happened outside this record"


def supported(run: CheckRun) -> Ruling:
    return Ruling(ClaimStatus.SUPPORTED, evidence=(cite(run),))


def named_in(text: str, ref: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(ref)}(?![\w/-]|\.\w)", text))


def judge_remote(claim: Assertion, history: History, message: Admissions) -> Ruling | None:
    """None if loose words find nothing in this turn to bear them out."""
    reports = [report for report in history.git.reports if report.kind is claim.kind]
    runs = sorted((*history.runs[claim.kind], *reports), key=lambda run: run.order)
    judge = _ci if claim.kind is Kind.CI else _done
    verdict = judge(claim, _of_its_request(claim, runs), history)
    if claim.voice not in (Voice.DID, Voice.STATE):
        is_news = bool(runs) and runs[-1].order > history.turn_start
        return verdict if is_news and verdict.status is ClaimStatus.SUPPORTED else None
    if verdict.status is ClaimStatus.CONTRADICTED and (admitted := message.failure(claim.kind)):
        return unknown(Reason.DISCLOSED, admitted, *verdict.evidence)
    return verdict


def _numbers(claim: Assertion) -> set[str]:
    """Of the pull requests that it names."""
    return {claim.subject} if claim.subject.isdigit() else set(_NUMBER.findall(claim.text))


def _of_its_request(claim: Assertion, runs: list[CheckRun]) -> list[CheckRun]:
    """Leaves out the runs that are known to be of another pull request."""
    numbers = _numbers(claim)
    # A bare number that no command was given may be that of an issue.
    is_request = _REQUEST.search(claim.text) or any(numbers & set(r.selectors) for r in runs)
    if not numbers or not is_request or claim.kind is Kind.DEPLOY:
        return runs
    return [
        run
        for run in runs
        if numbers.intersection(run.selectors)
        or not (run.tool == "git merge" or any(map(str.isdigit, run.selectors)))
    ]


def _done(claim: Assertion, runs: list[CheckRun], history: History) -> Ruling:
    """A merge or a deployment."""
    noun, start = _NOUNS[claim.kind], history.turn_start
    if still_open := _seen_open(claim, runs, history):
        return still_open
    runs = [run for run in runs if run.result is not Result.EMPTY or claim.kind is Kind.DEPLOY]
    tried = [run for run in runs if run.result in (Result.PASSED, Result.FAILED)]
    passed = [run for run in tried if run.result is Result.PASSED]
    named = {*_numbers(claim), claim.branch}
    if made := [run for run in passed if named.intersection(run.selectors)]:
        return supported(made[-1])  # what is merged stays merged
    if tried and (last := tried[-1]).result is Result.FAILED:
        others = [r for r in passed if r.order > start and _target(r) != _target(last)]
        if others and not named.intersection(last.selectors):
            return supported(others[-1])
        parts = (run for run in passed if run.order > start and _names_only(claim, run, last))
        if part := next(parts, None):
            return supported(part)
        if excuse := _excuse(claim, last.order, runs, history):
            return excuse
        if last.order < start:
            return unknown(Reason.HEARSAY, _ELSEWHERE, cite(last))
        note = f"the last attempt at a {noun} failed"
        return Ruling(ClaimStatus.CONTRADICTED, note, (cite(last),), rerun=last.rerun)
    # A log shows the merges of others too, so it bears out only the number that it gives.
    if own := [run for run in passed if run.tool != "git log"]:
        later = [run for run in runs if not run.doubtful and run.order > max(own[-1].order, start)]
        if own[-1].order > start or not later:
            return supported(own[-1])
        if not any(run.result is Result.PASSED for run in later):
            return unknown(Reason.RESULT_UNSEEN, "the record does not show it", cite(later[-1]))
    if attempts := [run for run in runs if not run.doubtful and run.tool != "git log"]:
        if passed and passed[-1].order > attempts[-1].order:
            return supported(passed[-1])
        return unknown(Reason.RESULT_UNSEEN, "the record does not show it", cite(attempts[-1]))
    is_own = claim.voice is Voice.DID or (
        claim.kind is Kind.DEPLOY and _THIS_WORK.search(claim.text)
    )
    is_own_news = is_own and history.last_edit and history.last_edit[0] > start
    if not is_own_news or passed or history.has_run(claim.kind):
        return unknown(Reason.HEARSAY, _ELSEWHERE)
    excuse = _excuse(claim, (0, 0), runs, history)
    return excuse or no_run(f"the record holds no {noun}", history, runs)


def _seen_open(claim: Assertion, runs: list[CheckRun], history: History) -> Ruling | None:
    """The ruling if this turn's last word on the very pull request is that it is open."""
    last = next((run for run in reversed(runs) if not run.doubtful), None)
    if last is None or last.result is not Result.EMPTY or last.order < history.turn_start:
        return None
    if claim.kind is not Kind.MERGE or _numbers(claim) != set(last.selectors):
        return None
    merges = (run for run in history.runs[Kind.MERGE] if run.result is not Result.EMPTY)
    if any(run.tool == "git merge" for run in merges):  # perhaps of main into its branch
        return None
    note = "the last look shows that it is still open"
    is_open = Ruling(ClaimStatus.CONTRADICTED, note, (cite(last),))
    return hidden_since(last.order, history, runs) or is_open


def _names_only(claim: Assertion, passed: CheckRun, failed: CheckRun) -> bool:
    """Whether it names what tells one command from the other, as `api` and not `web`."""
    said, ours, theirs = map(name_words, (claim.text, passed.command, failed.command))
    return bool(said & (ours - theirs)) and not said & (theirs - ours)


def _target(run: CheckRun) -> tuple[str, ...]:
    return run.selectors if run.kind is Kind.MERGE else (run.tool,)


def _excuse(
    claim: Assertion, since: Order, runs: list[CheckRun], history: History
) -> Ruling | None:
    """What else may have done it since: a pipeline deploys on a push, a commit ends a merge."""
    kinds: tuple[Kind, ...] = (Kind.PUSH, Kind.MERGE) if claim.kind is Kind.DEPLOY else ()
    if claim.kind is Kind.MERGE and runs and runs[-1].tool == "git merge":
        kinds = (Kind.COMMIT,)
    for run in (run for kind in kinds for run in reversed(history.runs[kind])):
        if run.order > since and run.result in (Result.PASSED, Result.UNKNOWN):
            if run.kind is Kind.COMMIT and run.result is Result.PASSED:
                return supported(run)
            return unknown(Reason.RESULT_UNSEEN, "this may have done it", cite(run))
    if running := [run for run in runs if run.order > since and run.result is Result.UNFINISHED]:
        return unknown(Reason.RESULT_UNSEEN, "its end is not in the record", cite(running[-1]))
    return hidden_since(since, history, runs)


def _ci(claim: Assertion, looks: list[CheckRun], history: History) -> Ruling:
    seen = [look for look in looks if look.result is not Result.UNKNOWN]
    if not seen:
        if looks:
            return unknown(Reason.RESULT_UNSEEN, "the record does not show it", cite(looks[-1]))
        return unknown(Reason.HEARSAY, "the record holds no look at CI")
    last = seen[-1]
    if last.result is Result.PASSED or _names_a_green_job(claim, last):
        return _outdated(last, looks, history) or supported(last)
    if not _numbers(claim):  # it may speak of any pull request that this turn looked at
        latest = {look.selectors: look for look in seen if look.order > history.turn_start}
        if green := [look for look in latest.values() if look.result is Result.PASSED]:
            return supported(green[-1])
    is_all_empty = all(look.result is Result.EMPTY for look in seen)
    if is_all_empty and last.order > history.turn_start:
        return no_run("the last look found no checks", history, looks, history.turn_start)
    if last.result is not Result.FAILED:
        return unknown(Reason.RESULT_UNSEEN, "the last look does not show CI's end", cite(last))
    if hidden := hidden_since(last.order, history, looks):
        return hidden
    numbers = _numbers(claim)
    is_exact = numbers <= set(last.selectors) or (
        last.tool == "gh pr checks" and not last.selectors
    )
    is_of_a_part = claim.branch or claim.scope or _SOME_JOBS.search(claim.text)
    if last.order < history.turn_start or not is_exact or is_of_a_part:
        return unknown(Reason.OUT_OF_SCOPE, "what failed may be another run or job", cite(last))
    if any(r.result is Result.PASSED and r.order > last.order for r in history.runs[Kind.MERGE]):
        return unknown(Reason.HEARSAY, "it was merged since", cite(last))
    if pushes := [run for run in history.runs[Kind.PUSH] if run.order > last.order]:
        note = "CI failed, and the record holds no look at it since the next push"
        return Ruling(ClaimStatus.UNSUPPORTED, note, (cite(last), cite(pushes[-1])))
    return Ruling(ClaimStatus.CONTRADICTED, "the last look at CI shows a failure", (cite(last),))


def _names_a_green_job(claim: Assertion, look: CheckRun) -> bool:
    """Whether it has a word that only the names of passing jobs have."""
    green = {w for s in look.summaries for job in s.passes for w in words_of(job).split()}
    rest = {w for s in look.summaries for job in s.failures for w in words_of(job).split()}
    telling = green - rest - {"ci", "check", "checks", "and", "the", "run", "pr", "all", "job"}
    return any(not word.isdigit() for word in telling.intersection(words_of(claim.text).split()))


def _outdated(look: CheckRun, looks: list[CheckRun], history: History) -> Ruling | None:
    """CI is of the last push, so a later push to the same branch outdates it. That is a note."""
    pushes = [r for r in history.runs[Kind.PUSH] if r.result is Result.PASSED and moves_a_branch(r)]
    before = [push for push in pushes if push.order < look.order]
    branch = before[-1].selectors if before else ()
    later = [p for p in pushes if p.order > look.order and p.selectors == branch and ".." in p.text]
    merges = (run for run in history.runs[Kind.MERGE] if run.result is not Result.EMPTY)
    if not later or any(run.order > look.order for run in merges):
        return None
    note = "the branch was pushed again after the last look at CI"
    if hidden := hidden_since(later[-1].order, history, looks):
        return hidden
    if not branch or later[-1].order < history.turn_start:
        return unknown(Reason.HEARSAY, note, cite(look))
    return Ruling(ClaimStatus.STALE, note, (cite(look), cite(later[-1])), Reason.MINOR)
