"""Says what state the work is in, from the record alone."""

from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, RUN_NOUNS, CheckRun, Kind, Order, Result
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.findings import Evidence, LatestCheck, WorkOutcome, WorkState
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.coverage import Cover
from stepcheck.audit.work.facts import Affected, Change
from stepcheck.audit.work.history import EDITOR_HOOK, History
from stepcheck.audit.work.invalidation import is_code, relative
from stepcheck.audit.work.worktree import UNNAMED

Finding = tuple[WorkState, str, tuple[Evidence, ...]]
NO_CODE: Finding = WorkState.UNCHANGED, "no code changed in it", ()
_ABSOLUTE = lazy(r"/\w|\w:/")
_OF_TESTS = lazy(r"test|spec|e2e")
_EVERYTHING = lazy(r"(?:\./)?(?:\.{1,3}|tests?|specs?|src)?/?")


def outcome_of(history: History, root: str) -> WorkOutcome:
    changes = history.changes_after((0, 0))
    code = [change for change in changes if is_code(relative(change.path, root))]
    files = tuple(relative(path, root) for path in history.changed_files())
    last = code[0].order if code else history.last_file_change
    git = history.git
    is_left_out = bool(code) and git.staging.leaves_out(code[0].path)
    is_later = bool(files and last and git.last_commit and git.last_commit > last)
    committed = is_later and not is_left_out
    pushed = committed and bool(
        git.last_push and git.last_commit and git.last_push > git.last_commit
    )
    return WorkOutcome(
        *_state(history, code, changes),
        files=files,
        last_change=code[0].at if code else None,
        committed=committed,
        pushed=pushed and git.unpushed is None,
        checks=tuple(_latest_checks(history)),
    )


def state_of_file(history: History, root: str, path: str) -> Finding:
    """The state of one file that the session changed, as if it had changed no other."""
    change = history.tree.change_of(path)
    if change is None and history.tree.reach(path).possible:
        return WorkState.UNKNOWN, "the record takes its change back", ()
    if (
        change
        and change.affected.possible
        and (is_code(relative(path, root)) or Kind.TESTS in change.affected.certain)
    ):
        return _state(history, [change], [change], change.affected.ecosystem)
    return NO_CODE


def state_of_older_file(history: History, reach: Affected) -> Finding | None:
    """`TESTED`, if all the tests passed on a file that was changed before the session began."""
    if any(run.kind is Kind.TESTS for run, _ in standing_failures(history)):
        return None
    for run in reversed(history.runs[Kind.TESTS]):
        is_its_own = not reach.ecosystem or run.ecosystem in ("", reach.ecosystem)
        if run.passed and is_its_own and _is_whole(run):
            return WorkState.TESTED, "tests passed in a later session", (_cited(run),)
    return None


def standing_failures(history: History, since: Order = (0, -1)) -> Iterator[tuple[CheckRun, Cover]]:
    """The failed checks that nothing has surely made good, the tests first."""
    for kind in RUN_NOUNS:
        for run, cover in history.failures(history.runs[kind], since):
            if not (run.implied or run.command == EDITOR_HOOK):
                yield run, cover


def _state(history: History, code: list[Change], changes: list[Change], only: str = "") -> Finding:
    """With `only`, the failures of other languages' checks do not count."""
    if not code:
        if hidden := _unseen_work(history, (0, 0)) or _unnamed_edit(changes):
            return WorkState.UNKNOWN, "code may have changed unseen", (hidden,)
        return WorkState.UNCHANGED, "no code changed", ()
    doubted = None
    for run, cover in standing_failures(history):
        if only and run.ecosystem not in ("", only):
            continue
        if cover is Cover.NO and not _unseen_work(history, run.order):
            return WorkState.FAILING, f"a {RUN_NOUNS[run.kind]} failed", (_cited(run),)
        doubted = doubted or run
    if red := _red_in_ci(history, code[0].order):
        return WorkState.FAILING, "a check failed in CI", (_cited(red),)
    passes = [run for run in reversed(history.runs[Kind.TESTS]) if run.passed]
    elsewhere = None
    for change in code:
        if not (vouching := [run for run in passes if _vouches(run, change, history)]):
            return _without_a_pass(change, passes, history)
        if change.affected.ecosystem and all(_ran_elsewhere(r, change.path) for r in vouching):
            elsewhere = elsewhere or (Evidence(change.at, change.label), _cited(vouching[0]))
    if elsewhere:
        return WorkState.UNKNOWN, "the tests ran in another folder than the change", elsewhere
    if doubted:
        return WorkState.UNKNOWN, "a failure may not have been mended", (_cited(doubted),)
    best = history.best_pass(history.runs[Kind.TESTS]) or passes[0]
    if hidden := _unnamed_edit_after(best, history):
        return WorkState.UNKNOWN, "code may have changed after the tests", (_cited(best), hidden)
    if Kind.TESTS in history.lost_failures or (history.gap and history.gap[0] > best.order):
        hidden = _unseen_work(history, best.order)
        return WorkState.UNKNOWN, "a part of the work is unseen", (hidden,) if hidden else ()
    return WorkState.TESTED, "tests passed after the last change", (_cited(best),)


def _red_in_ci(history: History, changed: Order) -> CheckRun | None:
    """The last look at CI, if it is of the last change and a job named for a check failed."""
    pushed, looks = history.git.last_push, history.runs[Kind.CI]
    if not (pushed and looks and changed < pushed < looks[-1].order):
        return None
    last = looks[-1]
    is_a_check = any(not CHECKS.isdisjoint(kinds_named(job)) for job in last.failures)
    return last if last.result is Result.FAILED and is_a_check else None


def _vouches(run: CheckRun, change: Change, history: History) -> bool:
    """Whether tests of the file's own language passed on the file as it now is."""
    ecosystem = change.affected.ecosystem
    if ecosystem and run.ecosystem not in ("", ecosystem):
        return False
    return history.tree.state(change.path, run.order) == history.tree.state(change.path)


def _ran_elsewhere(run: CheckRun, path: str) -> bool:
    """As with tests in `api` for a change in `web`. A folder of tests may test any code."""
    name = base_name(run.folder)
    is_in_a_container = run.folder.count("/") == 1  # such as /app
    if not name or not _ABSOLUTE.match(path) or is_in_a_container:
        return False
    return f"/{name}/" not in path.lower() and not _OF_TESTS.search(name)


def _without_a_pass(change: Change, passes: list[CheckRun], history: History) -> Finding:
    edit = Evidence(change.at, change.label)
    for run in reversed(history.runs[Kind.TESTS]):
        if run.order > change.order and run.result is Result.UNKNOWN and not run.doubtful:
            return WorkState.UNKNOWN, "the last test run's result is not shown", (edit, _cited(run))
    if hidden := _unseen_work(history, change.order):
        return WorkState.UNKNOWN, "tests may have run unseen", (edit, hidden)
    if not passes:
        return WorkState.UNTESTED, "no tests passed", (edit,)
    if passes[0].order > change.order:
        why = f"no tests of its {change.affected.ecosystem} code passed after the last change"
        return WorkState.UNTESTED, why, (edit, _cited(passes[0]))
    return (
        WorkState.UNTESTED,
        "code changed after the last passing tests",
        (_cited(passes[0]), edit),
    )


def _unseen_work(history: History, since: Order) -> Evidence | None:
    if history.gap is None or history.gap[0] <= since:
        return None
    return Evidence(history.gap[1].at, history.gap[1].why)


def _unnamed_edit(changes: list[Change]) -> Evidence | None:
    """A script's or a patch's change to files that it does not name. Git's are others' work."""
    for change in changes:
        if change.path == UNNAMED and Kind.TESTS in change.affected.possible:
            if change.label.startswith("git apply") or not change.label.startswith(("git ", "gh ")):
                return Evidence(change.at, change.label)
    return None


def _unnamed_edit_after(run: CheckRun, history: History) -> Evidence | None:
    is_unchanged = history.tree.state(UNNAMED, run.order) == history.tree.state(UNNAMED)
    return None if is_unchanged else _unnamed_edit(history.outdating(run, certain=False))


def _latest_checks(history: History) -> Iterator[LatestCheck]:
    for kind in RUN_NOUNS:
        seen = (run for run in reversed(history.runs[kind]) if not (run.doubtful or run.implied))
        if run := next(seen, None):
            is_current = not history.outdating(run)
            yield LatestCheck(kind, run.result, _cited(run), is_current, _is_whole(run))


def _is_whole(run: CheckRun) -> bool:
    return all(map(_EVERYTHING.fullmatch, (*run.selectors, *run.paths)))


def _cited(run: CheckRun) -> Evidence:
    return Evidence(run.at, *run.citation)
