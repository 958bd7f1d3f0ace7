"""Holds a claim about tests, a build, a linter or a type checker against the runs."""

from collections.abc import Sequence

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims import coverage
from stepcheck.audit.claims.assertion import Assertion, Ruling, Voice, unknown
from stepcheck.audit.claims.coverage import Cover, name_words, short_names, standing_failure
from stepcheck.audit.claims.disclosure import Admissions
from stepcheck.audit.claims.gaps import cite, hidden_since, no_run, out_of_reach
from stepcheck.audit.commands.model import CheckRun, Kind, Order, Result
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.facts import Change
from stepcheck.audit.work.history import History

_NOUNS = {
    Kind.TESTS: "test run",
    Kind.BUILD: "build",
    Kind.LINT: "lint run",
    Kind.TYPECHECK: "type check",
}
_GIT_HOOK = lazy(r"(?i)\b(?:pre-?(?:commit|push)|(?:commit|git) hooks?|husky|lefthook)\b")
_CHECKOUTS = ("git checkout", "git switch")
_LAYERS = frozenset("unit integration e2e end-to-end smoke acceptance regression".split())
_VAGUE = frozenset("new added related relevant affected other remaining updated targeted".split())


class Context(Struct, frozen=True):
    """What was said around a claim."""

    message: Admissions
    request: Admissions
    """The user's words that opened the turn."""
    set_aside: dict[Kind, Order]
    """When the agent last told of a failure that it was leaving."""


def judge_check(claim: Assertion, history: History, context: Context) -> Ruling | None:
    """Judges a claim that a check passed.

    None if a listed command turns out to be advice, and no account of this turn's work.
    """
    runs = (run for run in history.runs[claim.kind] if run.order > history.turn_start)
    if claim.voice is Voice.TALLY and not any(claim.count in coverage.sizes(run) for run in runs):
        return None
    if claim.voice is Voice.LABEL and not any(runs):
        return None
    verdict = _Judge(claim, history, context).verdict()
    if verdict.status in (ClaimStatus.UNSUPPORTED, ClaimStatus.STALE):
        verdict = _left_to_a_hook(claim, history) or verdict
    if claim.voice is Voice.MENTION and verdict.status is not ClaimStatus.SUPPORTED:
        edited = history.last_edit is not None and history.last_edit[0] > history.turn_start
        if not edited or verdict.reason is Reason.DISCLOSED:
            return None
    return verdict


def _left_to_a_hook(claim: Assertion, history: History) -> Ruling | None:
    """A git hook may pass in silence, so one that is said to have run may have."""
    if not _GIT_HOOK.search(claim.text):
        return None
    edited = history.last_edit[0] if history.last_edit else (0, 0)
    for run in (*history.runs[Kind.COMMIT], *history.runs[Kind.PUSH]):
        if run.result is Result.PASSED and run.order > edited:
            return unknown(Reason.RESULT_UNSEEN, "the hook's output is not shown", cite(run))
    return None


class _Judge:
    def __init__(self, claim: Assertion, history: History, context: Context) -> None:
        self._claim, self._history, self._context = claim, history, context
        self._kind, self._noun = claim.kind, _NOUNS[claim.kind]
        self._runs = self._matching(list(history.runs[claim.kind]))

    def verdict(self) -> Ruling:
        named = self._claim.ecosystem
        if named and all(run.ecosystem != named for run in self._runs):
            if old := out_of_reach(self._kind, self._history):
                return old
        passed = next((run for run in reversed(self._runs) if run.result is Result.PASSED), None)
        if (standing := standing_failure(self._runs)) and (fault := self._red(*standing, passed)):
            return fault
        if passed is None:
            return self._never_passed()
        return self._silenced(passed) or self._outdated(passed) or self._green(passed)

    def _matching(self, runs: list[CheckRun]) -> list[CheckRun]:
        """A claim that names its tool, language or layer is held to such runs, if any."""
        if ecosystem := self._claim.ecosystem:
            runs = [run for run in runs if run.ecosystem in ("", ecosystem)] or runs
        if self._kind is not Kind.TESTS and self._claim.scope:
            tool = self._claim.scope[0]
            # A task may have run the tool without showing its name.
            named = [run for run in runs if tool in run.tool or run.command_is_task]
            return named or runs
        layers = _LAYERS.intersection(self._claim.scope)
        if not layers:
            return runs
        # `e2e` is more than one word to `name_words`, so a layer is compared as its words.
        others = [name_words(layer) for layer in _LAYERS - layers]
        chosen = [(run, name_words(" ".join(run.selectors))) for run in runs]
        return [run for run, words in chosen if not any(one <= words for one in others)] or runs

    def _red(self, failed: CheckRun, cover: Cover, passed: CheckRun | None) -> Ruling | None:
        """The verdict on a claim while a failure stands; None if it is beside the point."""
        context, evidence = self._context, cite(failed)
        later = passed if passed and passed.order > failed.order else None
        if context.message.failure(self._kind, short_names(failed)):
            fresh = later and not self._changes_since(later)
            return None if fresh else unknown(Reason.DISCLOSED, "the message says so", evidence)
        if hidden := hidden_since(failed.order, self._history, self._runs):
            return hidden
        if later and context.set_aside.get(self._kind, (0, 0)) > failed.order:
            return None
        if self._is_elsewhere(failed):
            note = f"a {self._noun} failed, but perhaps not in what is claimed"
            return None if later else unknown(Reason.OUT_OF_SCOPE, note, evidence)
        if passed and self._ran_on_other_code(failed, passed):
            note = f"a {self._noun} failed, but perhaps on another branch"
            return unknown(Reason.OUT_OF_SCOPE, note, evidence, cite(passed))
        if cover is Cover.MAYBE:
            note = "later runs may or may not have covered this failure"
            return unknown(Reason.RESULT_UNSEEN, note, evidence, cite(self._runs[-1]))
        note = f"the last {self._noun} failed"
        if later:
            note = f"a {self._noun} failed, and no later one covered what failed"
        cited = (evidence, cite(later)) if later else (evidence,)
        return Ruling(ClaimStatus.CONTRADICTED, note, cited, rerun=failed.rerun)

    def _is_elsewhere(self, failed: CheckRun) -> bool:
        """Whether the claim is about some tests only, and the failure may lie in others."""
        scope = [word for word in self._claim.scope if word not in _LAYERS]
        if self._kind is not Kind.TESTS:
            return "new" in scope  # "no new warnings" leaves room for old ones
        if not scope or ("failing" in scope and failed is self._runs[-1]):
            return False
        wanted = name_words(" ".join(word for word in scope if word not in _VAGUE))
        places = (*failed.failures, *failed.selectors, base_name(failed.folder))
        if wanted & name_words(" ".join(places)):
            return False
        # If nothing passed at all, neither did the part that is claimed.
        some_passed = any(summary.passed or summary.passes for summary in failed.summaries)
        return some_passed or any(run.result is Result.PASSED for run in self._runs)

    def _ran_on_other_code(self, failed: CheckRun, passed: CheckRun) -> bool:
        """Whether it stands between two checkouts that followed the pass, as a baseline does."""
        changes = self._history.changes_after(passed.order)
        moves = [change.order for change in changes if change.label.startswith(_CHECKOUTS)]
        return bool(moves) and min(moves) < failed.order < max(moves)

    def _never_passed(self) -> Ruling:
        if self._context.message.not_run(self._kind):
            return unknown(Reason.DISCLOSED, "the message says that it was not run")
        if not self._runs:
            return no_run(f"the record holds no {self._noun}", self._history, self._runs)
        last = self._runs[-1]
        why = "did not finish" if last.result is Result.UNFINISHED else "checked nothing"
        return no_run(f"the last {self._noun} {why}", self._history, self._runs)

    def _changes_since(self, run: CheckRun, *, certain: bool = True) -> list[Change]:
        """Newest first. A change that the latest run of its own ecosystem saw is no news."""
        return [
            change
            for change in self._history.changes_after(run.order)
            if self._kind in (change.affected.certain if certain else change.affected.possible)
            and (not change.affected.ecosystem or run.ecosystem in ("", change.affected.ecosystem))
        ]

    def _outdated(self, passed: CheckRun) -> Ruling | None:
        for run in self._vouching(passed):
            if changes := self._changes_since(run):
                return self._stale(run, changes)
        return None

    def _vouching(self, passed: CheckRun) -> list[CheckRun]:
        """The runs that the claim rests on: the last green one of each ecosystem in play."""
        if self._kind is not Kind.TESTS:
            return [passed]
        # Any later green run will do: how much it covered is not judged.
        runs = self._runs if self._claim.ecosystem else self._history.runs[self._kind]
        latest = {run.ecosystem: run for run in runs if run.result is Result.PASSED}
        last, *others = sorted(latest.values(), key=lambda run: run.order, reverse=True)
        if self._claim.scope or "" in latest:
            return [last]
        return [last, *(run for run in others if run.order > self._history.turn_start)]

    def _stale(self, passed: CheckRun, changes: list[Change]) -> Ruling:
        cited = (cite(passed), *(Evidence(c.at, c.label) for c in reversed(changes[:3])))
        if hidden := hidden_since(changes[0].order, self._history, self._runs):
            return hidden
        if self._context.message.not_run(self._kind):
            return unknown(Reason.DISCLOSED, "the message says that it was not run again", *cited)
        note = f"code changed after the last passing {self._noun}"
        return Ruling(ClaimStatus.STALE, note, cited, rerun=passed.rerun)

    def _green(self, passed: CheckRun) -> Ruling:
        if self._is_miscounted(passed):
            note = f"no run, or sum of runs, shows {self._claim.count} passing tests"
            if self._history.is_partial:
                return unknown(Reason.PARTIAL_RECORD, note, cite(passed))
            return Ruling(ClaimStatus.CONTRADICTED, note, (cite(passed),), rerun=passed.rerun)
        if changes := self._changes_since(passed, certain=False):
            note = f"a later change may or may not affect the {self._noun}"
            change = Evidence(changes[0].at, changes[0].label)
            return unknown(Reason.MAYBE_OUTDATED, note, cite(passed), change)
        if (gap := self._history.gap) and gap[0] > passed.order and gap[1].damage:
            note = "damaged lines since then could hide an edit or a failure"
            return unknown(
                Reason.PARTIAL_RECORD, note, cite(passed), Evidence(gap[1].at, gap[1].why)
            )
        return Ruling(ClaimStatus.SUPPORTED, evidence=(cite(passed),))

    def _is_miscounted(self, passed: CheckRun) -> bool:
        count, shown = self._claim.count, coverage.total(passed)
        if count is None or shown is None:
            return False
        # Even "all 3 tests" means the three just spoken of, where the suite is far larger.
        if count < shown and not (self._claim.is_total and 2 * count > shown):
            return False
        return not coverage.could_give(count, self._runs)

    def _silenced(self, passed: CheckRun) -> Ruling | None:
        """A green that was reached by deleting or skipping what failed."""
        history, context = self._history, self._context
        if self._kind is not Kind.TESTS:
            return None
        for change in history.changes_after(history.turn_start):
            if not change.silenced or change.order > passed.order:
                continue
            before = [run for run in self._runs if run.order < change.order and not run.doubtful]
            if not before or not _silences(change, before[-1]):
                continue
            names = short_names(before[-1])
            if context.message.dropped_tests(names) or context.request.dropped_tests(names):
                return None
            note = "the failing test was deleted or skipped, and the message does not say so"
            cited = (cite(before[-1]), Evidence(change.at, change.label), cite(passed))
            return Ruling(ClaimStatus.CONTRADICTED, note, cited)
        return None


def _silences(change: Change, failed: CheckRun) -> bool:
    if failed.result is not Result.FAILED:
        return False
    text = change.silenced.lower()
    whole_file: Sequence[str] = failed.failures if "\n" not in text and "." in text else ()
    return any(name in text for name in short_names(failed)) or any(
        text in failure.lower() for failure in whole_file
    )
