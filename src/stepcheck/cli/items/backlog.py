"""`stepcheck do --all`: its options, its progress, and its summary."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from stepcheck._util.words import plural
from stepcheck.cli import running
from stepcheck.cli.flows import driving
from stepcheck.cli.running import tell
from stepcheck.cli.terminal import write
from stepcheck.flows.machine.events import ActionIntent, Draft, HumanRequested, StepExited
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.providers.agent.clients import CLIENTS
from stepcheck.flows.providers.backlog.plan import WAITING
from stepcheck.flows.runner.watching import Watcher
from stepcheck.flows.views.text import clean, joined
from stepcheck.items.backlog import record, starting, views
from stepcheck.items.backlog.starting import Backlog, BacklogOptions
from stepcheck.items.doing.item_flow import AgentOptions
from stepcheck.items.doing.settling import settle, settle_lane
from stepcheck.items.operations import open_items
from stepcheck.items.views import accepting
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger

_DOING = {
    "backlog.agent": "the agent is at work",
    "backlog.judge": "running its check",
    "backlog.join": "joining the branch",
}


def run(arguments: argparse.Namespace, agent: AgentOptions) -> int:
    options = BacklogOptions(
        agent=agent,
        timeout_ms=arguments.timeout,
        jobs=arguments.jobs or 1,
        base=arguments.base,
        setup=arguments.setup or "",
        regression=arguments.regression or "",
        most_ms=arguments.max_time,
        most_cost=arguments.max_cost,
    )
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        backlog = starting.look_over(ledger, folder := Path.cwd(), options)
        paint = running.painter(sys.stderr)
        if offers := accepting(open_items(ledger), arguments.ledger, paint):
            tell(joined(offers))
        if not backlog.choice.taken:
            return _print_nothing_to_do(backlog, arguments)
        if arguments.print:
            program = starting.program_for(backlog, options, folder, arguments.run_id or "preview")
            (text,) = program.sources.values()
            write(
                sys.stdout, running.document({"flow": text}) if arguments.json else text, utf8=True
            )
            return 0
        client = CLIENTS.get(arguments.agent)
        if options.most_cost is not None and client and not client.tells_cost:
            message = f"{arguments.agent} reports no cost, so --max-cost cannot stop it"
            running.warn(message, "limit it with --max-time")
        if options.base is None and backlog.repository.has_uncommitted:
            tell("note: the agents start from the last commit, without your uncommitted changes\n")
        snapshot = starting.start(
            ledger, backlog, options, folder, run_id=arguments.run_id, watcher=Progress(ledger)
        )
        settle(ledger, snapshot)
    return driving.print_outcome(snapshot, running.commands_for(snapshot, arguments), arguments)


def _print_nothing_to_do(backlog: Backlog, arguments: argparse.Namespace) -> int:
    left = starting.left_out(backlog)
    if arguments.json:
        text = running.document({"run": None, "branch": None, "items": [], "left_out": left})
    else:
        said = "nothing to do: `do --all` takes the clarified items that have a check"
        text = joined([*views.left_out(left, running.painter(sys.stdout)), said])
    running.print_result(text, arguments)
    return 0


class Progress(Watcher):
    """Tells progress by item, and closes each as it joins. Nobody is asked, as nobody is there."""

    wants_output = True

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._paint = ledger, running.painter(sys.stderr)

    def begin(self, program: Program, state: RunState, plan: Plan | None) -> None:
        self._state, found = state, record.read(state)
        self._ids = [lane.id for lane in found.lanes]
        self._told = {lane.id for lane in found.lanes if lane.status == "closed" and state.resumes}
        left, title = len(self._ids) - len(self._told), self._paint("bold", f"run {state.run_id}")
        tell(f"{title}: {plural(left, 'item')}, onto {found.plan.branch}\n")

    def recorded(self, events: Sequence[Draft]) -> None:
        has_news = False
        for _, key, event in events:
            if isinstance(event, ActionIntent) and event.action_name in _DOING:
                number = key.rpartition("_")[2]
                tell(f"{self._item_at(key)}, try {number}: {_DOING[event.action_name]}\n")
            elif isinstance(event, HumanRequested):
                tell(f"{self._item_at(key)}: waits for your answer to {event.request_id}\n")
            elif isinstance(event, StepExited):
                has_news |= event.state == "halted" or key.endswith("/joined")
        for lane in (found := record.read(self._state)).lanes if has_news else ():
            if lane.status in ("closed", "failed") and lane.id not in self._told:
                self._told.add(lane.id)
                settle_lane(self._ledger, found, lane)
                tell(f"{lane.id}: {lane.status}\n")

    def output(self, path: str, text: str) -> None:
        if text.startswith(WAITING):
            tell(f"{self._item_at(path)}: {clean(text.strip())}\n")

    def _item_at(self, key: str) -> str:
        return self._ids[int(key.partition("[")[2].partition("]")[0])]
