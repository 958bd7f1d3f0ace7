"""Plans a backlog's run from the repository and the open items, and starts it."""

import os
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from stepcheck._terminal.masking import mask
from stepcheck._util import git
from stepcheck._util.folders import state_folder
from stepcheck.errors import InputError
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.program import Program
from stepcheck.flows.providers.agent import clients
from stepcheck.flows.providers.backlog.plan import Check, Plan, Task
from stepcheck.flows.providers.processes import NotStartedError
from stepcheck.flows.runner import operations
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.items import events as e
from stepcheck.items.backlog.choosing import Choice, choose, why_unready
from stepcheck.items.backlog.flow import flow_text
from stepcheck.items.doing import starting
from stepcheck.items.doing.item_flow import AgentOptions, orders, task_of
from stepcheck.items.doing.settling import settle
from stepcheck.items.operations import look, open_items, past_dropped
from stepcheck.items.state import Item
from stepcheck.items.texts import title_of
from stepcheck.ledger.model import Ledger
from stepcheck.settings import Settings

_ONE_ITEM = "or do one item in place, with `stepcheck do ITEM`"

_SHARED = (
    "This git work tree is your own, but its stash, branches and settings are shared with other "
    "people's work. Do not stash, switch branch or change git's settings. You need not commit."
)


class BacklogOptions(Struct, frozen=True, kw_only=True):
    """How a backlog is worked through."""

    agent: AgentOptions
    timeout_ms: int
    jobs: int = 1
    base: str | None = None
    """The commit to start from. By default, HEAD."""
    setup: str = ""
    regression: str = ""
    most_ms: int | None = None
    most_cost: float | None = None


class Repository(NamedTuple):
    root: Path
    base: str

    @classmethod
    def at(cls, folder: Path, base: str | None) -> "Repository":
        if not (root := git.ask(folder, "rev-parse", "--show-toplevel").text):
            message = f"`do --all` needs git, and {folder} is not in a git work tree"
            raise InputError(message, f"run `git init` and commit; {_ONE_ITEM}")
        wanted = ("--quiet", "--verify", "--end-of-options", f"{base or 'HEAD'}^{{commit}}")
        if commit := git.ask(folder, "rev-parse", *wanted).text:
            return cls(Path(root), commit)
        if base:
            raise InputError(f"--base `{base}` names no commit", "`git branch` lists the branches")
        message = f"`do --all` starts from a commit, and the git repository {root} has no commit"
        raise InputError(message, f"commit the project first; {_ONE_ITEM}")

    @property
    def has_uncommitted(self) -> bool:
        return bool(git.ask(self.root, "status", "--porcelain", "--untracked-files=normal").text)

    def way_to(self, folder: str) -> str | None:
        """The folder's path from the top, if it is in any work tree of this repository."""
        asked = ("rev-parse", "--git-common-dir", "--show-prefix")
        own = self.root / git.ask(self.root, *asked).text.partition("\n")[0]
        common, _, prefix = git.ask(Path(folder), *asked).text.partition("\n")
        is_ours = common and Path(folder, common).resolve() == own.resolve()
        return (prefix.rstrip("/") or ".") if is_ours else None

    def lacks(self, returned: e.Returned) -> bool:
        """Whether an item's work is on a branch that is still there, and has not been merged."""
        is_there = git.ask(self.root, "show-ref", "--verify", f"refs/heads/{returned.branch}").text
        merged = ("merge-base", "--is-ancestor", returned.commit, self.base)
        return bool(is_there and returned.commit) and git.ask(self.root, *merged).status != 0

    def free_branch(self, run_id: str) -> str:
        """A name with which no branch starts, since the items' branches add to it."""
        refs = git.ask(self.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").text
        taken = {f"{name}-" for name in refs.split("\n")}
        stem = ("stepcheck-" if "stepcheck-" in taken else "stepcheck/") + run_id.replace(".", "-")
        names = (stem if number == 1 else f"{stem}.{number}" for number in count(1))
        return next(one for one in names if not any(it.startswith(f"{one}-") for it in taken))


class Backlog(NamedTuple):
    """The items that a run would take, and where."""

    repository: Repository
    choice: Choice
    folders: dict[str, str | None]
    """The way to each item's folder from the top of the repository."""
    titles: dict[str, str]


def look_over(ledger: Ledger, folder: Path, options: BacklogOptions) -> Backlog:
    """Finds the items that can be worked on now."""
    repository, unfinished = Repository.at(folder, options.base), _unfinished_runs(ledger)
    items, ways, obstacles = list[Item](), dict[str, str | None](), {}
    for row in open_items(ledger):
        items.append(item := past_dropped(ledger, look(ledger, row["id"])))
        why = why_unready(item, is_deferred=row["deferred"])
        if not why and item.folder not in ways:
            ways[item.folder] = repository.way_to(item.folder)
        if item.progress and not item.progress.status and item.progress.run in unfinished:
            why = f"run {item.progress.run} has it, and is not finished"
        elif not why and ways[item.folder] is None:
            why = "its folder is not in this repository"
        elif not why and options.base is None:
            why = _unmerged(ledger, item, repository)
        if why:
            obstacles[item.id] = why
    titles = {item.id: title_of(mask(item.words.text)) for item in items}
    return Backlog(repository, choose(items, obstacles), ways, titles)


def _unfinished_runs(ledger: Ledger) -> set[str]:
    """Those that have open items. Each is settled first, in case its process died before that."""
    handed = (row.get("progress") or {} for row in open_items(ledger))
    names = {one["run"] for one in handed if one.get("run") and not one["status"]}
    runs = [operations.look(ledger, name) for name in names if ledger.stream(name)]
    for run in runs:
        settle(ledger, run)
    return {run.state.run_id for run in runs if not isinstance(run.state.stop, RunFinished)}


def _unmerged(ledger: Ledger, item: Item, repository: Repository) -> str:
    for earlier in (look(ledger, name) for name in item.words.after if ledger.stream(name)):
        last = earlier.history[-2][1] if earlier.state == "done" else None
        if isinstance(last, e.Returned) and repository.lacks(last):
            mend = f"merge it, or give --base {last.branch}"
            return f"waits for {earlier.id}, whose work is only on {last.branch}; {mend}"
    return ""


def program_for(backlog: Backlog, options: BacklogOptions, folder: Path, run_id: str) -> Program:
    repository, taken = backlog.repository, backlog.choice.taken
    plan = Plan(
        str(repository.root),
        repository.base,
        repository.free_branch(run_id),
        str(state_folder().resolve() / "backlogs-1" / f"{run_id}-{os.urandom(4).hex()}"),
        *(options.timeout_ms, options.setup, options.regression),
        *(options.most_ms, options.most_cost),
    )
    checks = {
        one.id: Check(one.words.check or "", backlog.folders[one.folder] or ".") for one in taken
    }

    def entry(item: Item) -> dict[str, Any]:
        task = Task(item.id, backlog.titles[item.id], checks[item.id], orders(item))
        after = [one for one in item.words.after if one in checks]
        told = f"{task_of(item)}\n\n{_SHARED}"
        return msgspec.structs.asdict(task) | {"task": told, "after": after}

    params = {"plan": plan, "items": list(map(entry, taken)), "checks": checks}
    params["left"] = left_out(backlog)
    agent = msgspec.structs.replace(options.agent, agent=_located(options.agent, folder))
    text = flow_text(msgspec.to_builtins(params), agent, options.jobs)
    return starting.compiled("<do --all>", text, "the backlog")


def left_out(backlog: Backlog) -> list[dict[str, str]]:
    left = backlog.choice.left
    return [{"id": name, "title": backlog.titles[name], "why": left[name]} for name in left]


def _located(options: AgentOptions, folder: Path) -> dict[str, Any]:
    """Finds the agent now, or each item would fail for the lack of it.

    A file that its command names is the user's own, which a new work tree may not have.
    """
    if client := options.agent.get("client"):
        clients.client_argv(client, Settings(folder))
        return {"client": client}
    try:
        program, *rest = clients.command_argv(options.agent["command"], folder)
    except NotStartedError as error:
        raise InputError(str(error), "mend --agent-command") from None

    def found(word: str) -> str:
        is_ours = git.ask(folder, "ls-files", "--error-unmatch", "--", word).status == 0
        return str(folder / word) if os.path.isfile(folder / word) and not is_ours else word  # noqa: PTH113

    return {"command": [program, *map(found, rest)]}


def start(
    ledger: Ledger,
    backlog: Backlog,
    options: BacklogOptions,
    folder: Path,
    *,
    run_id: str | None = None,
    watcher: Watcher | None = None,
) -> Snapshot:
    """Hands the items over, and drives the run. `settle` then closes those that joined."""
    refuse_in_agent_step("start a backlog")
    operations.check_run_id(run_id)
    operations.refuse_if_taken(ledger, run_id := run_id or ledger.next_id("r"))
    program = program_for(backlog, options, folder, run_id)
    operations.check_start(program, {}, run_id)
    help = "wait for it, or cancel its run; see `stepcheck runs`"
    with operations.holding(ledger, "backlog:", InputError("another `do --all` is at work", help)):
        for item in backlog.choice.taken:
            starting.hand_over(ledger, item, options.agent, run_id)
        return operations.start(
            ledger, program, {}, folder=folder, run_id=run_id, watcher=watcher, is_backlog=True
        )
