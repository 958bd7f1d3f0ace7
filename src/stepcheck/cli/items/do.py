"""`stepcheck do`: has an agent do an item, and closes it only if its check passes."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import closing

from stepcheck._terminal.escaping import storable
from stepcheck.cli import argument_types, running
from stepcheck.cli.flows import driving
from stepcheck.cli.flows.progress import LineProgress
from stepcheck.cli.running import tell
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.machine.events import ActionIntent, Draft
from stepcheck.flows.providers.agent.clients import CLIENTS
from stepcheck.items.doing import starting
from stepcheck.items.doing.item_flow import MOST_JOBS, MOST_TRIES, AgentOptions
from stepcheck.items.doing.settling import settle
from stepcheck.items.operations import look
from stepcheck.ledger.opening import open_ledger

_FOR_ALL: dict[str, tuple[str, Callable[[str], object], str]] = {
    "--jobs": ("N", argument_types.count_up_to(MOST_JOBS), "how many items at once (default: 1)"),
    "--regression": ("COMMAND", str, "a check that the branch must pass with each item's work"),
    "--setup": ("COMMAND", str, "prepares each new work tree, as `npm ci` does"),
    "--base": ("COMMIT", str, "where the branch starts (default: HEAD)"),
    "--max-time": ("DURATION", argument_types.duration_ms, "stop the agents after this long"),
    "--max-cost": ("DOLLARS", argument_types.amount, "start no agent once they report this much"),
}


def configure_do(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The agent works in the item's folder. If the item has no check, you are asked."
    parser.add_argument("item", nargs="?", metavar="ITEM", help="a clarified item's id, such as i3")
    parser.add_argument(
        "--all",
        action="store_true",
        help="every clarified item that has a check, each in a git work tree, onto a new branch",
    )
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--agent", metavar="CLIENT", help=f"one of: {', '.join(CLIENTS)}")
    who.add_argument(
        "--agent-command",
        metavar="COMMAND",
        help="a program that reads its task on standard input; split into words, with no shell",
    )
    parser.add_argument(
        "--tries",
        type=argument_types.count_up_to(MOST_TRIES),
        default=3,
        metavar="N",
        help=f"how often it may try, up to {MOST_TRIES} (default: 3)",
    )
    parser.add_argument(
        "--timeout",
        type=argument_types.duration_ms,
        default="1h",
        metavar="DURATION",
        help=f"for each try and each check, {argument_types.DURATIONS} (default: %(default)s)",
    )
    parser.add_argument("--print", action="store_true", help="print the flow, and run nothing")
    parser.add_argument("--run-id", metavar="ID", help="the run's id (default: r1, r2 and so on)")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show the steps and their output"
    )
    running.add_arguments(parser)
    group = parser.add_argument_group("with --all")
    for name, (metavar, kind, help) in _FOR_ALL.items():
        group.add_argument(name, metavar=metavar, type=kind, help=help)


def run_do(arguments: argparse.Namespace) -> int:
    options, named = _options(arguments), arguments.ledger
    if arguments.all == (arguments.item is not None):
        raise InputError("give either one ITEM or --all", "`stepcheck todo` lists the items")
    if arguments.all:
        from stepcheck.cli.items import backlog

        return backlog.run(arguments, options)
    for name in _FOR_ALL:
        if getattr(arguments, name[2:].replace("-", "_")) is not None:
            raise InputError(f"{name} goes only with --all", "leave it out, or leave out the item")
    with closing(open_ledger(named, create=False)) as ledger:
        if arguments.print:
            program = starting.program_for(ledger, look(ledger, arguments.item), options, named)
            (text,) = program.sources.values()
            shown = running.document({"flow": text}) if arguments.json else text
            write(sys.stdout, shown, utf8=True)
            return 0
        tries = _TryProgress(has_check=bool(look(ledger, arguments.item).words.check))
        snapshot = starting.start(
            ledger,
            arguments.item,
            options,
            run_id=arguments.run_id,
            named=named,
            watcher=driving.watcher(arguments) if arguments.verbose else tries,
        )
        item = settle(ledger, snapshot)
    return driving.print_outcome(
        snapshot, running.commands_for(snapshot, arguments), arguments, item
    )


def _options(arguments: argparse.Namespace) -> AgentOptions:
    timeout = argument_types.duration_text(arguments.timeout)
    if arguments.agent is None:
        return AgentOptions({"command": _words(arguments.agent_command)}, arguments.tries, timeout)
    if arguments.agent not in CLIENTS:
        message = f"there is no client `{arguments.agent}`"
        raise InputError(message, choose_from(arguments.agent, list(CLIENTS)))
    return AgentOptions({"client": arguments.agent}, arguments.tries, timeout)


def _words(command: str) -> list[str]:
    help = 'give a program and its arguments, as in --agent-command "./agent --fast"'
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--agent-command cannot be split: {str(error).lower()}", help) from None
    if not (words and words[0]) or storable(command) != command:
        raise InputError("--agent-command is empty, or is not UTF-8", help)
    return words


class _TryProgress(LineProgress):
    """Tells progress in tries and checks, since the flow's steps are not the user's."""

    def __init__(self, *, has_check: bool) -> None:
        super().__init__(lambda program: None, is_verbose=False)
        self._tries, self._has_check = 0, has_check

    def recorded(self, events: Sequence[Draft]) -> None:
        for _, _, event in events:
            action = event.action_name if isinstance(event, ActionIntent) else None
            if action == "item.agent":
                self._tries += 1
                tell(f"try {self._tries}: the agent is at work\n")
            elif action == "item.begin" and self._has_check:
                tell("running the check before the agent begins\n")
            elif action == "item.judge" and self._has_check:
                tell(f"try {self._tries}: running the check\n")
