"""Makes an item's flow, and starts it."""

from pathlib import Path
from shlex import join

from stepcheck.errors import InputError
from stepcheck.flows.compiler.compiling import Rigour
from stepcheck.flows.files import compile_source
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.flows.views.commands import Commands
from stepcheck.items import events as e
from stepcheck.items import summary, views
from stepcheck.items.doing import runs
from stepcheck.items.doing.item_flow import AgentOptions, flow_text
from stepcheck.items.doing.settling import unfinished_run
from stepcheck.items.journal import Journal
from stepcheck.items.operations import look, refuse_if_closed
from stepcheck.items.state import Item
from stepcheck.ledger.model import BusyError, Ledger
from stepcheck.ledger.stamps import actor


def program_for(
    ledger: Ledger, item: Item, options: AgentOptions, named: str | None = None
) -> Program:
    """Compiles a clarified item's flow.

    `named` is the ledger as the user gave it, for the commands in messages.
    """
    refuse_if_closed(item)
    if item.state != "clarified":
        command = views.next_command(summary.brief(item), named)
        raise InputError(f"item {item.id} is not clarified", f"go on with `{command}`")
    text = flow_text(item, options, runs.unconfirmed(ledger, item))
    return compiled(f"<do {item.id}>", text, f"item {item.id}")


def compiled(name: str, text: str, subject: str) -> Program:
    """Compiles a generated flow."""
    found = compile_source(name, text.encode, Rigour.FULL)
    if found.flow is None:
        cause = next(one.message for one in found.diagnostics if one.severity == "error")
        message = f"{subject} cannot be made into a flow: {cause}"
        raise InputError(message, "shorten the item, or the agent's command")
    return programs.program_of(found)


def start(
    ledger: Ledger,
    item_id: str,
    options: AgentOptions,
    *,
    run_id: str | None = None,
    named: str | None = None,
    watcher: Watcher | None = None,
) -> Snapshot:
    """Hands an item to an agent, and drives the run. `settle` then closes the item."""
    look(ledger, item_id)  # which says if there is none
    try:
        with ledger.lock(item_id):
            _finish_earlier_runs(ledger, item_id, named)
            item = look(ledger, item_id)
            program = program_for(ledger, item, options, named)
            if not (folder := Path(item.folder)).is_dir():
                message = f"item {item.id} works in {folder}, which is not there"
                raise InputError(message, "`stepcheck edit --folder` names another")
            operations.check_start(program, {}, run_id)
            with operations.holding_tree(ledger, folder):
                operations.refuse_if_taken(ledger, run_id := run_id or ledger.next_id("r"))
                hand_over(ledger, item, options, run_id)
                return operations.start(
                    ledger, program, {}, folder=folder, run_id=run_id, watcher=watcher, item=item.id
                )
    except BusyError:
        message = f"another process is at work on item {item_id}"
        raise InputError(message, "wait for it, or cancel its run; see `stepcheck runs`") from None


def hand_over(ledger: Ledger, item: Item, options: AgentOptions, run_id: str) -> None:
    handed = e.Handed(
        run_id, options.agent.get("client") or join(options.agent["command"]), actor()
    )

    def decide(now: Item) -> list[e.Payload]:
        if len(now.history) != len(item.history):
            raise InputError(f"item {item.id} has just been changed", "run the command again")
        return [handed]

    Journal.load(ledger, item.id).change(decide)


def _finish_earlier_runs(ledger: Ledger, item_id: str, named: str | None) -> None:
    refuse_if_closed(item := look(ledger, item_id))
    if snapshot := unfinished_run(ledger, item):
        run = Commands(snapshot.state.run_id, named)
        help = f"go on with `{run.resume()}`, or end it with `{run.about('cancel')}`"
        raise InputError(f"run {run.run_id} of item {item.id} is not finished", help)
