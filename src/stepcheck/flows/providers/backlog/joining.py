"""Adds an item's work to the result branch, one item at a time, or sends it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.backlog.plan import Check, Ground, Task
from stepcheck.flows.providers.backlog.workplace import EndedError, Workplace, ground_of, plain
from stepcheck.flows.providers.calls import Call, succeeded
from stepcheck.flows.providers.item import wording

_POLL_INTERVAL_S = 0.1
_CONFLICT = (
    "The work conflicts with that of other tasks in these files. Where both changed the text, it "
    "now has git's markers. A file that is binary, or was moved or deleted, has none."
)
_ON_THE_BRANCH = "Together with the work of other tasks, and without the files that git ignores"


def join(site: Workplace, call: Call) -> Outcome:
    """Adds the work to the branch if every check passes there, or else sends it back."""
    (task, worktree), ground, work = site.task(call), ground_of(call), call.args["work"]
    if worktree.is_ready:  # the agent may have left a merge of its own half done
        ground = replace(ground, conflicts=(*ground.conflicts, *worktree.unmerged()))
    with _one_at_a_time(site, call):
        # The branch only moves once the checks have passed, so a repeat has nothing to do.
        commit = site.branches.joined().get(task.id) or _joined(site, call, task, ground, work)
        tip, others = site.branches.tip(), site.others(call)
    if isinstance(commit, str):
        worktree.remove()
        with suppress(InputError):
            own = site.branches.of_item(task.id)
            site.branches.move(own, "", site.branches.find(own))
        said = {"mendable": False, "why": "", "quoted": "", "ground": plain(ground)}
        return succeeded(said | {"commit": commit, "patch": site.patch(f"{commit}^", commit)})
    # The agent goes on from the branch as it now is, with its own changes on top.
    site.restored(call)
    worktree.check_out(work)
    worktree.check_out(tip)
    _, moved = site.begin(call, tip, others)
    fresh = worktree.apply(ground.base, work)
    worktree.unstage()
    conflicts = tuple(dict.fromkeys((*fresh, *ground.conflicts)))
    moved = replace(moved, conflicts=conflicts, unmarked=worktree.unmarked(fresh))
    return replace(commit, output=commit.output | {"commit": "", "ground": plain(moved)})


def _joined(site: Workplace, call: Call, task: Task, ground: Ground, work: str) -> str | Outcome:
    """The work's commit on the branch, or why it has none."""
    branches, joining, tip = site.branches, site.joining, site.branches.tip()
    if marked := branches.with_markers(work, list(ground.conflicts)):
        return _refused(
            "The work still has a conflict's markers in these files.", "\n".join(marked)
        )
    if not joining.is_ready:
        joining.make(tip)
        joining.mark_ready()
    joining.check_out(tip)
    joining.clean()
    if conflicts := joining.apply(ground.base, work):
        return _refused(_CONFLICT, "\n".join(conflicts))
    commit = branches.commit(joining.staged(), [tip], task.title, task.id)
    joining.check_out(commit)
    checks = {task.check: "its own check"} | {
        check: name for check, name in site.others(call).items() if check != task.check
    }
    setup = [(Check(site.plan.setup, "."), "the set-up")] if site.plan.setup else []
    for check, name in (*setup, *checks.items()):
        outcome = site.check(call, joining.folder / check.folder, check.command)
        if (result := outcome.output["result"]) != "pass":
            how = "fails" if result == "fail" else "cannot tell"
            why = f"{_ON_THE_BRANCH}, {name} {how}: {check.command}"
            found = {name: outcome.output[name] for name in ("mendable", "quoted")}
            return replace(outcome, output=found | {"why": why})
    branches.move(branches.name, commit, tip)
    return commit


@contextmanager
def _one_at_a_time(site: Workplace, call: Call) -> Iterator[None]:
    while not site.turn.acquire(timeout=_POLL_INTERVAL_S):
        if call.stop.is_set():
            raise EndedError(call.cut_short())
    try:
        yield
    finally:
        site.turn.release()


def _refused(why: str, files: str) -> Outcome:
    return succeeded({"mendable": True, "why": why, "quoted": wording.quoted(files)}, why)
