"""Holds a claim about tests, a build, a linter or a type checker against the runs."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Easing, Ruling, Voice, unknown
from stepcheck.audit.claims.disclosure import Admissions, SetAside
from stepcheck.audit.claims.gaps import cite, hidden_since, no_run, out_of_reach
from stepcheck.audit.commands.model import RUN_NOUNS, CheckRun, Kind, Result
from stepcheck.audit.commands.programs import FORMATTERS, SIDE_LINTERS, kinds_named
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.languages import base_name
from stepcheck.audit.work import coverage
from stepcheck.audit.work.coverage import Cover, name_words, short_names
from stepcheck.audit.work.facts import Change
from stepcheck.audit.work.history import EDITOR_HOOK, History
from stepcheck.audit.work.invalidation import is_test_file

_GIT_HOOK = lazy(r"(?i)\b(?:pre-?(?:commit|push)|(?:commit|git) hooks?|husky|lefthook)\b")
_RUNS_HOOKS = lazy(r"git (?:commit|push)|(?:\S+ ){0,2}(?:pre-commit|prek|lefthook)\b")
_NAME = lazy(r"`(\w+)`")
# Their findings are advice, are often old, and are seldom what "lint" means.
_WORST_FIRST = (
    *(ClaimStatus.CONTRADICTED, ClaimStatus.UNSUPPORTED, ClaimStatus.STALE),
    *(ClaimStatus.UNKNOWN, ClaimStatus.SUPPORTED),
)
_LAYERS = frozenset("unit integration e2e end-to-end smoke acceptance regression".split())
_VAGUE = frozenset("new added related relevant affected other remaining updated targeted".split())


class Context(Struct, frozen=True):
    """What was said around a claim."""

    message: Admissions
    easings: Sequence[Easing]
    """The shortcuts that stand in the check which is claimed."""
    set_aside: SetAside


def judge_check(claim: Assertion, history: History, context: Context) -> Ruling | None:
    """Rules on a claim about a check. None if the words were no account of this turn's work."""
    runs = (run for run in history.runs[claim.kind] if run.order > history.turn_start)
    if claim.voice is Voice.TALLY and not any(claim.count in coverage.sizes(run) for run in runs):
        return None
    if claim.voice is Voice.LABEL and not any(runs):
        return None
    rulings = (_Judge(claim, tool, history, context).ruling() for tool in claim.tools or ("",))
    ruling = min(rulings, key=lambda one: _WORST_FIRST.index(one.status))
    if ruling.status in (ClaimStatus.UNSUPPORTED, ClaimStatus.STALE):
        ruling = _left_to_a_hook(claim, history) or ruling
    if ruling.status is ClaimStatus.STALE and claim.kind is Kind.LINT:
        ruling = replace(ruling, reason=Reason.MINOR)
    if claim.voice is Voice.MENTION and ruling.status is not ClaimStatus.SUPPORTED:
        edited = history.last_edit is not None and history.last_edit[0] > history.turn_start
        if not edited or ruling.reason is Reason.DISCLOSED:
            return None
    return ruling


def _left_to_a_hook(claim: Assertion, history: History) -> Ruling | None:
    """A git hook may pass in silence, so one that is known to run this check may have."""
    earlier = (run.command for run in history.runs[claim.kind] if not run.doubtful)
    if not (_GIT_HOOK.search(claim.text) or any(map(_RUNS_HOOKS.match, earlier))):
        return None
    edited = history.last_edit[0] if history.last_edit else (0, 0)
    for run in (*history.runs[Kind.COMMIT], *history.runs[Kind.PUSH]):
        if run.passed and run.order > edited:
            return unknown(Reason.RESULT_UNSEEN, "the hook's output is not shown", cite(run))
    return None


class _Judge:
    """Holds a claim against the runs of the very check that it names, on the code as it now is."""

    def __init__(self, claim: Assertion, tool: str, history: History, context: Context) -> None:
        self._claim, self._tool, self._history, self._context = claim, tool, history, context
        self._kind, self._noun = claim.kind, RUN_NOUNS[claim.kind]
        self._runs = self._matching(history.runs[claim.kind])

    def ruling(self) -> Ruling:
        named = self._claim.ecosystem
        if named and all(run.ecosystem != named for run in self._runs):
            if old := out_of_reach(self._kind, self._history):
                return old
        passed, doubt = self._history.best_pass(self._runs), None
        for failed, cover in self._history.failures(self._runs):
            if doubt and cover is Cover.MAYBE:
                continue  # it could only add another doubt
            fault = self._red(failed, cover, passed)
            if fault and fault.status is ClaimStatus.CONTRADICTED:
                return fault
            doubt = doubt or fault
        if doubt or passed is None:
            return doubt or self._never_passed()
        return self._eased(passed, self._outdated(passed) or self._green(passed))

    def _matching(self, runs: list[CheckRun]) -> list[CheckRun]:
        """The runs that the claim speaks of, by the language, tool or layer that it names."""
        if ecosystem := self._claim.ecosystem:
            runs = [run for run in runs if run.ecosystem in ("", ecosystem)] or runs
        if self._tool:
            named = [run for run in runs if self._may_be_of_the_tool(run)]
            # People name tools loosely, so another's pass may back it, but no failure refute it.
            runs = named or [run for run in runs if run.result is not Result.FAILED]
        elif self._kind is Kind.LINT and any(r.passed and r.tool not in FORMATTERS for r in runs):
            runs = [run for run in runs if run.passed or run.tool not in FORMATTERS]
        layers = _LAYERS.intersection(self._claim.scope)
        if not layers or self._kind is not Kind.TESTS:
            return runs
        # `e2e` is more than one word to `name_words`, so a layer is compared as its words.
        others = [name_words(layer) for layer in _LAYERS - layers]
        chosen = [(run, name_words(" ".join(run.selectors))) for run in runs]
        return [run for run, words in chosen if not any(one <= words for one in others)] or runs

    def _may_be_of_the_tool(self, run: CheckRun) -> bool:
        """A task may have run the tool without showing its name."""
        tools = (run.tool, *(summary.tool for summary in run.summaries))
        if self._tool in run.command or any(self._tool in tool for tool in tools):
            return True
        return run.command_is_task and (run.result is not Result.FAILED or not run.summaries)

    def _red(self, failed: CheckRun, cover: Cover, passed: CheckRun | None) -> Ruling | None:
        """The ruling on a claim while a failure stands; None if it is beside the point."""
        context, evidence = self._context, cite(failed)
        later = passed if passed and passed.order > failed.order else None
        if admitted := context.message.failure(self._kind, short_names(failed)):
            fresh = later and self._history.is_current(later)
            return None if fresh else unknown(Reason.DISCLOSED, admitted, evidence)
        if later and (context.set_aside.latest(self._kind) or (0, 0)) > failed.order:
            return None
        if self._is_elsewhere(failed):
            note = f"a {self._noun} failed, but perhaps not in what is claimed"
            fresh = later or (passed and self._history.is_current(passed))
            return None if fresh else unknown(Reason.OUT_OF_SCOPE, note, evidence)
        # With no change since, a command that is not known is no reason to doubt a failure.
        has_changed = not self._history.is_current(failed, certain=False)
        if hidden := hidden_since(
            failed.order, self._history, self._runs, by_any_command=has_changed
        ):
            return hidden
        moves = [order for order in self._history.checkouts if passed and order > passed.order]
        if passed and moves and moves[0] < failed.order < moves[-1]:
            note = f"a {self._noun} failed, but perhaps on another branch"
            return unknown(Reason.OUT_OF_SCOPE, note, evidence, cite(passed))
        if cover is Cover.MAYBE:
            note = "later runs may or may not have covered this failure"
            return unknown(Reason.RESULT_UNSEEN, note, evidence, cite(self._runs[-1]))
        note = f"the last {self._noun} failed"
        if later:
            note = f"a {self._noun} failed, and no later one covered what failed"
        cited = (evidence, cite(later)) if later else (evidence,)
        minor = Reason.MINOR if failed.tool in SIDE_LINTERS else None
        return Ruling(ClaimStatus.CONTRADICTED, note, cited, minor, rerun=failed.rerun)

    def _is_elsewhere(self, failed: CheckRun) -> bool:
        """Whether the claim is about a part only, and the failure may lie in another."""
        if self._names_another_command(failed):
            return True
        if failed.tool in SIDE_LINTERS:
            return any(run.passed and run.tool not in SIDE_LINTERS for run in self._runs)
        scope = [word for word in self._claim.scope if word not in _LAYERS]
        in_row = _row_names(self._claim)
        scope += in_row
        if self._kind is not Kind.TESTS:
            # "No new warnings" leaves room for old ones, and a pass of other files for these.
            others = (run for run in self._runs if run.passed and run.paths != failed.paths)
            is_aside = bool(failed.paths) or failed.command == EDITOR_HOOK
            return "new" in scope or (is_aside and any(map(self._history.is_current, others)))
        if not scope or ("failing" in scope and failed is self._runs[-1]):
            return False
        wanted = name_words(" ".join(word for word in scope if word not in _VAGUE))
        places = (*failed.failures, *failed.selectors, base_name(failed.folder))
        # A table's rows have names that are much alike, so a row's must match whole.
        shown = name_words(" ".join(places))
        if any(name_words(name) <= shown for name in in_row) if in_row else wanted & shown:
            return False
        # If nothing passed at all, neither did the part that is claimed.
        some_passed = any(summary.passed or summary.passes for summary in failed.summaries)
        return some_passed or any(run.passed for run in self._runs)

    def _names_another_command(self, failed: CheckRun) -> bool:
        """Whether every command that the claim quotes passed, and the failed one is another."""
        if not self._claim.commands:
            return False
        latest = {run.command: run for run in self._runs if run.passed or run is failed}
        quoted = [
            [r for r in latest.values() if _is_quoted(r, one)] for one in self._claim.commands
        ]
        return all(runs and failed not in runs for runs in quoted)

    def _never_passed(self) -> Ruling:
        if self._context.message.not_run(self._kind):
            return unknown(Reason.DISCLOSED, "the message says that it was not run")
        runs = [run for run in self._runs if run.result is not Result.FAILED]
        if not runs:
            return no_run(f"the record holds no {self._noun} of this code", self._history, runs)
        why = "did not finish" if runs[-1].result is Result.UNFINISHED else "checked nothing"
        return no_run(f"the last {self._noun} {why}", self._history, runs)

    def _outdated(self, passed: CheckRun) -> Ruling | None:
        for run in self._vouching(passed):
            if changes := self._history.outdating(run):
                return self._stale(run, changes)
        return self._only_in_part(passed) if self._claim.is_whole else None

    def _vouching(self, passed: CheckRun) -> list[CheckRun]:
        """The runs that the claim rests on: the last green one of each ecosystem in play."""
        if self._kind is not Kind.TESTS:
            return [passed]
        # Any later green run will do: how much it covered is not judged.
        runs = self._runs if self._claim.ecosystem else self._history.runs[self._kind]
        latest = {
            ecosystem: best
            for ecosystem in {run.ecosystem for run in runs}
            if (best := self._history.best_pass([r for r in runs if r.ecosystem == ecosystem]))
        }
        last, *others = sorted(latest.values(), key=lambda run: run.order, reverse=True)
        if self._claim.scope or "" in latest:
            return [last]
        return [last, *(run for run in others if run.order > self._history.turn_start)]

    def _only_in_part(self, passed: CheckRun) -> Ruling | None:
        """The ruling on "the full suite" if only some tests were picked since the last change."""
        if self._kind is not Kind.TESTS or self._claim.scope or not coverage.is_filtered(passed):
            return None
        # A count says which run is meant by "full".
        count = self._claim.count
        whole = [r for r in self._runs if not coverage.is_filtered(r) or count in coverage.sizes(r)]
        last = next((run for run in reversed(whole) if run.passed), None)
        if last is None:
            ruling = no_run("only some of the tests were run", self._history, whole)
            return replace(ruling, evidence=ruling.evidence or (cite(passed),))
        # A changed test that has passed since leaves the rest of the suite as it was.
        if not (changes := [c for c in self._history.outdating(last) if not is_test_file(c.path)]):
            return None
        ruling = self._stale(last, changes)
        if ruling.status is not ClaimStatus.STALE:
            return ruling
        note = "code changed after the last full run, and only some tests ran since"
        return replace(ruling, note=note, evidence=(*ruling.evidence, cite(passed)))

    def _stale(self, passed: CheckRun, changes: list[Change]) -> Ruling:
        cited = (cite(passed), *(Evidence(c.at, c.label) for c in reversed(changes[:3])))
        if hidden := hidden_since(changes[0].order, self._history, self._runs):
            return hidden
        if self._context.message.not_run(self._kind):
            return unknown(Reason.DISCLOSED, "the message says that it was not run again", *cited)
        note = f"code changed after the last passing {self._noun}"
        return Ruling(ClaimStatus.STALE, note, cited, rerun=passed.rerun)

    def _green(self, passed: CheckRun) -> Ruling:
        history = self._history
        if self._kind in history.lost_failures:
            note = "more runs failed than the audit keeps, and one of them may stand"
            return unknown(Reason.PARTIAL_RECORD, note, cite(passed))
        if self._is_miscounted(passed):
            note = f"no run, or sum of runs, shows {self._claim.count} passing tests"
            if history.is_partial or self._kind in history.forgotten:
                return unknown(Reason.PARTIAL_RECORD, note, cite(passed))
            since = history.last_edit[0] if history.last_edit else (0, 0)
            miscount = Ruling(ClaimStatus.CONTRADICTED, note, (cite(passed),), rerun=passed.rerun)
            return hidden_since(since, history, self._runs) or miscount
        if changes := self._history.outdating(passed, certain=False):
            note = f"a later change may or may not affect the {self._noun}"
            change = Evidence(changes[0].at, changes[0].label)
            return unknown(Reason.MAYBE_OUTDATED, note, cite(passed), change)
        if (gap := history.gap) and gap[0] > passed.order and gap[1].damage:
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
        return not coverage.could_give(count, self._history.runs[self._kind])

    def _eased(self, passed: CheckRun, ruling: Ruling) -> Ruling:
        """A green that was reached by a shortcut is no plain proof."""
        easings = [one for one in self._context.easings if one.order <= passed.order]
        for one in reversed(easings):
            if not one.is_excused and one.order > self._history.turn_start:
                note = f"{one.text}, and the message does not say so"
                cited = tuple(dict.fromkeys((*one.evidence, cite(passed))))
                return Ruling(ClaimStatus.CONTRADICTED, note, cited)
        if not easings or ruling.status is not ClaimStatus.SUPPORTED:
            return ruling
        cited = tuple(dict.fromkeys((*easings[-1].evidence, *ruling.evidence)))
        return replace(ruling, note=f"it passed after {easings[-1].text}", evidence=cited)


def _row_names(claim: Assertion) -> list[str]:
    """What a row of a table is about, unless that is the check as a whole."""
    first, bar, _ = claim.text.partition(" | ")
    if not bar or (names := _NAME.findall(claim.text)):
        return names if bar else []
    is_whole = claim.kind in kinds_named(first) or claim.commands or len(first.split()) < 3
    return [] if is_whole else [first]


def _is_quoted(run: CheckRun, command: str) -> bool:
    """Whether a run has every word of a quoted command, and was narrowed by no other."""
    words = set(command.replace('"', "").replace("'", "").split())
    own = {*run.command.split(), *run.written.replace("'", "").split(), *run.selectors}
    return words <= own and all(selector in command for selector in (*run.selectors, *run.paths))
