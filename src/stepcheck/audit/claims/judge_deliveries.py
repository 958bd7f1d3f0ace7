"""Holds a claim of a commit, a push or a pull request against what git and gh reported."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Ruling, Voice, unknown
from stepcheck.audit.claims.disclosure import Admissions
from stepcheck.audit.claims.gaps import cite, hidden_since, no_run, out_of_reach
from stepcheck.audit.commands.model import CheckRun, Kind, Order, Result
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.work.history import History

_NOUNS = {Kind.COMMIT: "commit", Kind.PUSH: "push", Kind.PR: "pull request"}
_NOUNS |= {Kind.CI: "run of CI", Kind.MERGE: "merge", Kind.DEPLOY: "deployment"}
_OLDER_WORK = lazy(r"(?i)\b(?:already|your|previous|other|older)\b")
_ASKS_FOR = {
    Kind.COMMIT: r"(?:^|\b(?:and|then|please|you|let's|now) )commit\b",
    Kind.PUSH: r"\b(?:and|then) push(?: it)?\W*$",
    Kind.PR: r"\b(?:create|open|make|raise) (?:a |the )?(?:draft )?(?:pr|pull request)\b",
}


def judge_delivery(
    claim: Assertion, history: History, message: Admissions, request: str
) -> Ruling | None:
    """Judges a claim of a commit, a push or a pull request.

    None if the words turn out to be no claim, as with a link to an older pull request.
    """
    runs = list(history.runs[claim.kind])
    noun = _NOUNS[claim.kind]
    tried = [run for run in runs if run.result in (Result.PASSED, Result.FAILED)]
    if claim.voice is Voice.MENTION and not _is_news(claim, tried, history, request):
        return None
    if claim.voice is Voice.LOOSE:
        is_done = (
            tried and tried[-1].result is Result.PASSED and tried[-1].order > history.turn_start
        )
        return Ruling(ClaimStatus.SUPPORTED, evidence=(cite(tried[-1]),)) if is_done else None
    if named := next((run for run in reversed(tried) if _made(run, claim.subject)), None):
        return Ruling(ClaimStatus.SUPPORTED, evidence=(cite(named),))
    if tried and tried[-1].result is Result.FAILED:
        return _after_failure(claim, tried[-1], history, message)
    if not tried:
        if _git_listed(claim, history):
            note = "git lists that commit, but it was not made in this record"
            return unknown(Reason.HEARSAY, note)
        return _missing(claim, f"the record holds no {noun}", history, (0, 0))
    last = tried[-1]
    if _names_another(claim, last, history):
        note = f"the record never shows a {noun} {claim.subject}"
        hidden = hidden_since(last.order, history, runs) or out_of_reach(claim.kind, history)
        return hidden or Ruling(ClaimStatus.CONTRADICTED, note, (cite(last),))
    if claim.voice is Voice.DID and not claim.subject and (newer := _left_out(last, history)):
        verdict = _missing(claim, f"the last {noun} came before this work", history, newer[0])
        if verdict.status is ClaimStatus.UNSUPPORTED:
            return Ruling(ClaimStatus.STALE, verdict.note, (cite(last), newer[1]))
        return verdict
    return Ruling(ClaimStatus.SUPPORTED, evidence=(cite(last),))


def _is_news(claim: Assertion, tried: list[CheckRun], history: History, request: str) -> bool:
    """Whether a bare hash or address is offered as the fruit of this turn."""
    if any(run.order > history.turn_start for run in tried):
        return True
    if tried or not re.search(_ASKS_FOR[claim.kind], request[:300].lower()):
        return False
    if claim.kind is Kind.COMMIT and claim.subject:
        return not _git_listed(claim, history)
    return (history.looked_at_git or (0, 0)) <= history.turn_start


def _git_listed(claim: Assertion, history: History) -> bool:
    return claim.kind is Kind.COMMIT and claim.subject[:7] in history.hashes


def _names_another(claim: Assertion, last: CheckRun, history: History) -> bool:
    """Whether it gives a hash or a number other than the one that git or gh reported."""
    refs = [summary.ref for summary in last.summaries if summary.ref]
    if not claim.subject or not refs:
        return False
    if claim.kind is Kind.COMMIT:
        return not _git_listed(claim, history)
    is_comparable = "/pull/" in refs[-1] and not history.is_partial
    return is_comparable and claim.voice is Voice.DID and last.order > history.turn_start


def _made(run: CheckRun, subject: str) -> bool:
    refs = [summary.ref or "" for summary in run.summaries if summary.result is Result.PASSED]
    if run.kind is Kind.PR:
        return bool(subject) and any(ref.endswith(f"/{subject}") for ref in refs)
    return bool(subject) and any(ref[:7] == subject[:7] for ref in refs)


def _after_failure(
    claim: Assertion, failed: CheckRun, history: History, message: Admissions
) -> Ruling:
    if message.failure(claim.kind):
        return unknown(Reason.DISCLOSED, "the message says so", cite(failed))
    if claim.kind is Kind.PR and "already exists" in failed.text:
        return unknown(Reason.HEARSAY, "it was opened outside this record", cite(failed))
    if claim.kind is Kind.PUSH and _had_nothing_new(failed, history):
        note = "an earlier push took the last commit, so this one may be of something else"
        return unknown(Reason.OUT_OF_SCOPE, note, cite(failed))
    if hidden := hidden_since(failed.order, history, list(history.runs[claim.kind])):
        return hidden
    if _git_listed(claim, history) and (history.looked_at_git or (0, 0)) > failed.order:
        return unknown(Reason.HEARSAY, "git lists that commit all the same", cite(failed))
    note = f"the last attempt at a {_NOUNS[claim.kind]} failed"
    return Ruling(ClaimStatus.CONTRADICTED, note, (cite(failed),), rerun=failed.rerun)


def _had_nothing_new(failed: CheckRun, history: History) -> bool:
    """Whether this turn had pushed all its commits by then, as before a push of a tag."""
    since = max((history.turn_start, *(run.order for run in history.runs[Kind.COMMIT])))
    pushes = history.runs[Kind.PUSH]
    return any(run.result is Result.PASSED and since < run.order < failed.order for run in pushes)


def _left_out(last: CheckRun, history: History) -> tuple[Order, Evidence] | None:
    """This turn's work that came too late to be in a commit or a push."""
    if last.kind is Kind.COMMIT and history.last_edit and last.order < history.turn_start:
        order, at, label = history.last_edit
        return (order, Evidence(at, label)) if order > history.turn_start else None
    commits = [run for run in history.runs[Kind.COMMIT] if run.result is Result.PASSED]
    if (
        last.kind is Kind.PUSH
        and commits
        and commits[-1].order > max(last.order, history.turn_start)
    ):
        return commits[-1].order, cite(commits[-1])
    return None


def _is_about_a_fresh_commit(claim: Assertion, history: History) -> bool:
    """Nobody else can have pushed a commit that this turn's last git command made."""
    last_git_call, _ = history.looked_at_git or (0, 0)
    commits = (run.order for run in history.runs[Kind.COMMIT] if run.result is Result.PASSED)
    is_fresh = any(order > history.turn_start and order[0] >= last_git_call for order in commits)
    return claim.kind is Kind.PUSH and is_fresh and not _OLDER_WORK.search(claim.text)


def _missing(claim: Assertion, note: str, history: History, since: Order) -> Ruling:
    verdict = no_run(note, history, list(history.runs[claim.kind]), since)
    only_reports = claim.voice is Voice.STATE and not (claim.kind is Kind.COMMIT and claim.subject)
    if verdict.status is ClaimStatus.UNSUPPORTED and only_reports:
        edited = history.last_edit[0] if history.last_edit else (0, 0)
        may_be_seen = history.last_edit is None or (history.looked_at_git or (0, 0)) > edited
        if may_be_seen and not _is_about_a_fresh_commit(claim, history):
            return unknown(Reason.HEARSAY, "it may have been done outside this record")
    return verdict
