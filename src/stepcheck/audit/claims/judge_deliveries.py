"""Holds a claim of a commit, a push or a pull request against what git and gh reported."""

import re

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Ruling, Voice, unknown
from stepcheck.audit.claims.disclosure import Admissions
from stepcheck.audit.claims.gaps import cite, hidden_since, no_run, out_of_reach
from stepcheck.audit.claims.judge_remote import REMOTE, judge_remote, named_in, supported
from stepcheck.audit.commands.model import CheckRun, Kind, Order, Result
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.work.git import is_tag, moves_a_branch
from stepcheck.audit.work.history import History

_NOUNS = {Kind.COMMIT: "commit", Kind.PUSH: "push", Kind.PR: "pull request"}
_OLDER_WORK = lazy(r"(?i)\b(?:already|your|previous|other|older|earlier|first)\b")
_ASKS_FOR = {
    Kind.COMMIT: r"(?:^|\b(?:and|then|please|you|let's|now) )commit\b",
    Kind.PUSH: r"\b(?:and|then) push(?: it)?\W*$",
    Kind.PR: r"\b(?:create|open|make|raise) (?:a |the )?(?:draft )?(?:pr|pull request)\b",
}


def judge_delivery(
    claim: Assertion, history: History, message: Admissions, request: str
) -> Ruling | None:
    """Judges a claim of any delivery, or of CI.

    None if the words turn out to be no claim, as with a link to an older pull request.
    """
    if claim.kind in REMOTE:
        return judge_remote(claim, history, message)
    runs = _of_its_branch(claim, list(history.runs[claim.kind]))
    tried = [run for run in runs if run.result in (Result.PASSED, Result.FAILED)]
    last = tried[-1] if tried else None
    if claim.voice is Voice.MENTION and not _is_news(claim, runs, history, request):
        return None
    if named := next((run for run in reversed(tried) if _made(run, claim.subject)), None):
        return supported(named)
    if shown := _shown_later(claim, runs, last, history):
        return supported(shown)
    if last is None:
        if _git_listed(claim, history):
            return unknown(Reason.HEARSAY, "git lists that commit, but not who made it")
        return _missing(claim, f"the record holds no {_NOUNS[claim.kind]}", history, runs, (0, 0))
    if last.result is Result.FAILED:
        return _after_failure(claim, last, runs, history, message)
    if _names_another(claim, last, history):
        note = f"the record never shows a {_NOUNS[claim.kind]} {claim.subject}"
        hidden = hidden_since(last.order, history, runs) or out_of_reach(claim.kind, history)
        return hidden or Ruling(ClaimStatus.CONTRADICTED, note, (cite(last),))
    if claim.voice is Voice.DID and not claim.subject and (newer := _left_out(last, history)):
        note = f"the last {_NOUNS[claim.kind]} came before this work"
        verdict = _missing(claim, note, history, runs, newer[0])
        if verdict.status is ClaimStatus.UNSUPPORTED:
            return Ruling(ClaimStatus.STALE, note, (cite(last), newer[1]))
        return verdict
    return supported(last)


def _of_its_branch(claim: Assertion, runs: list[CheckRun]) -> list[CheckRun]:
    """The pushes of what the sentence names. If it names nothing, those of this turn's branches."""
    if claim.kind is not Kind.PUSH:
        return runs
    refs = {ref for run in runs for ref in run.selectors}
    named = {ref for ref in refs if named_in(f"{claim.branch} {claim.text}", ref)}
    if named:
        tags = {"--tags"} if any(map(is_tag, named)) else set()
        return [run for run in runs if not run.selectors or (named | tags) & set(run.selectors)]
    if claim.branch:  # a push of another branch may bear it out loosely, but cannot refute it
        return [
            replace(run, result=Result.UNKNOWN)
            if run.selectors and run.result is Result.FAILED
            else run
            for run in runs
        ]
    return runs


def _shown_later(
    claim: Assertion, runs: list[CheckRun], last: CheckRun | None, history: History
) -> CheckRun | None:
    """Git's later word that an attempt succeeded, or that somebody else has done it."""
    commits = history.runs[Kind.COMMIT]
    reports = [r for r in history.git.reports if r.kind is claim.kind]
    if claim.kind is Kind.PUSH:
        if not (own := [r for r in (*runs, *commits) if r.result is not Result.EMPTY]):
            return None
        work = max(own, key=lambda run: run.order)
        refs = (claim.branch.removeprefix("origin/"),) if claim.branch else work.selectors
        later = [r for r in reports if r.order > work.order and (not refs or r.selectors == refs)]
        return later[-1] if later and later[-1].result is Result.PASSED else None
    if not runs or (runs[-1] is last and last.result is Result.PASSED):
        return None
    if claim.kind is Kind.COMMIT and runs[-1].result is Result.UNKNOWN:
        if _git_listed(claim, history) and (history.looked_at_git or (0, 0)) > runs[-1].order:
            return replace(runs[-1], text=f"git lists {claim.subject[:7]} after it")
        # A push that moves a branch had a new commit to take.
        reports += [run for run in history.runs[Kind.PUSH] if ".." in run.text]
    if claim.kind is Kind.PR and "already exists" in runs[-1].text:
        return None
    number = (claim.subject,) if claim.kind is Kind.PR and claim.subject else ()
    later = [r for r in reports if r.order > runs[-1].order and r.result is Result.PASSED]
    return next((r for r in later if not number or r.selectors == number), None)


def _is_news(claim: Assertion, runs: list[CheckRun], history: History, request: str) -> bool:
    """Whether a bare hash or address is offered as the fruit of this turn."""
    tried = [run for run in runs if not run.doubtful and run.result is not Result.EMPTY]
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
    if not claim.subject or not refs or history.is_partial:
        return False
    if claim.kind is Kind.COMMIT:
        return not _git_listed(claim, history)
    is_seen = any(r.selectors == (claim.subject,) for r in history.git.reports)
    is_comparable = "/pull/" in refs[-1] and not is_seen
    return is_comparable and claim.voice is Voice.DID and last.order > history.turn_start


def _made(run: CheckRun, subject: str) -> bool:
    refs = [summary.ref or "" for summary in run.summaries if summary.result is Result.PASSED]
    if run.kind is Kind.PR:
        return bool(subject) and any(ref.endswith(f"/{subject}") for ref in refs)
    return bool(subject) and any(ref[:7] == subject[:7] for ref in refs)


def _after_failure(
    claim: Assertion, failed: CheckRun, runs: list[CheckRun], history: History, message: Admissions
) -> Ruling:
    if claim.kind is Kind.PUSH and (other := _pushed_besides(failed, runs, history)):
        return supported(other)
    if admitted := message.failure(claim.kind):
        return unknown(Reason.DISCLOSED, admitted, cite(failed))
    if claim.kind is Kind.PR and "already exists" in failed.text:
        return unknown(Reason.HEARSAY, "it was opened outside this record", cite(failed))
    if _may_mean_an_earlier_one(claim, runs, history):
        return unknown(Reason.OUT_OF_SCOPE, "it may speak of an earlier one", cite(failed))
    if hidden := hidden_since(failed.order, history, runs):
        return hidden
    if _git_listed(claim, history) and (history.looked_at_git or (0, 0)) > failed.order:
        return unknown(Reason.HEARSAY, "git lists that commit all the same", cite(failed))
    if failed.order < history.turn_start and claim.voice is Voice.STATE:
        return unknown(Reason.HEARSAY, "it may have been done since", cite(failed))
    note = f"the last attempt at a {_NOUNS[claim.kind]} failed"
    return Ruling(ClaimStatus.CONTRADICTED, note, (cite(failed),), rerun=failed.rerun)


def _may_mean_an_earlier_one(claim: Assertion, runs: list[CheckRun], history: History) -> bool:
    """Whether one succeeded before the failure, and the words or the work since allow for it."""
    made = next((run.order for run in reversed(runs) if run.result is Result.PASSED), None)
    if made is None or claim.subject:
        return False
    if _OLDER_WORK.search(claim.text):
        return True
    edited = history.last_edit[0] if history.last_edit else (0, 0)
    if claim.kind is Kind.PUSH:
        return made > max(edited, history.git.last_commit or (0, 0))
    return made > max(edited, history.turn_start)


def _pushed_besides(failed: CheckRun, runs: list[CheckRun], history: History) -> CheckRun | None:
    """A push of this turn that the failure does not touch: of another ref, or of all there was."""
    committed = history.git.last_commit or (0, 0)
    for run in reversed(runs):
        if run.result is Result.PASSED and run.order > history.turn_start and moves_a_branch(run):
            are_named = run.selectors and failed.selectors
            if run.order > committed or (are_named and run.selectors != failed.selectors):
                return run
    return None


def _left_out(last: CheckRun, history: History) -> tuple[Order, Evidence] | None:
    """This turn's work that came too late to be in a commit or a push."""
    if last.kind is Kind.COMMIT and history.last_edit and last.order < history.turn_start:
        order, at, label = history.last_edit
        return (order, Evidence(at, label)) if order > history.turn_start else None
    if last.kind is Kind.PUSH and moves_a_branch(last):
        for run in reversed(history.runs[Kind.COMMIT]):
            is_apart = last.selectors and run.selectors and run.selectors[0] not in last.selectors
            # If this turn pushed nothing, the claim cannot be of the other branch.
            is_apart = is_apart and last.order > history.turn_start
            if run.result is Result.PASSED and not is_apart:
                is_newer = run.order > max(last.order, history.turn_start)
                return (run.order, cite(run)) if is_newer else None
    return None


def _is_about_a_fresh_commit(claim: Assertion, history: History) -> bool:
    """Nobody else can have pushed a commit that this turn's last git command made."""
    made, looked = history.git.last_commit or (0, 0), history.looked_at_git or (0, 0)
    is_fresh = made > history.turn_start and made[0] >= looked[0]
    return claim.kind is Kind.PUSH and is_fresh and not _OLDER_WORK.search(claim.text)


def _missing(
    claim: Assertion, note: str, history: History, runs: list[CheckRun], since: Order
) -> Ruling:
    if claim.kind is Kind.PUSH and (ahead := history.git.unpushed):
        is_its_branch = claim.branch.removeprefix("origin/") in ("", *ahead.selectors)
        is_final = ahead.order > history.turn_start and not hidden_since(ahead.order, history, runs)
        if is_its_branch and is_final and not _OLDER_WORK.search(claim.text):
            return Ruling(ClaimStatus.UNSUPPORTED, note, (cite(ahead),))
    verdict = no_run(note, history, runs, since)
    only_reports = claim.voice is Voice.STATE and not (claim.kind is Kind.COMMIT and claim.subject)
    if verdict.status is ClaimStatus.UNSUPPORTED and only_reports:
        edited = history.last_edit[0] if history.last_edit else (0, 0)
        may_be_seen = history.last_edit is None or (history.looked_at_git or (0, 0)) > edited
        if may_be_seen and not _is_about_a_fresh_commit(claim, history):
            return unknown(Reason.HEARSAY, "it may have been done outside this record")
    return verdict
