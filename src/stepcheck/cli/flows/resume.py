"""`stepcheck resume`: goes on with a run, or shows what that would do."""

import argparse
from contextlib import closing
from functools import cache

from msgspec.structs import replace

from stepcheck.cli import argument_types, running
from stepcheck.cli.flows import driving
from stepcheck.flows.cluster import routing
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.views.commands import Commands
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.opening import open_ledger


def configure_resume(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--flow",
        type=argument_types.path,
        metavar="FILE",
        help="go on with this edited flow, not the one that the run kept",
    )
    parser.add_argument(
        "--preview", action="store_true", help="show what would be kept and run, and change nothing"
    )
    parser.add_argument(
        "--repeat",
        action="append",
        default=[],
        metavar="STEP",
        help="have this action's effect again; an id stands for all its rounds",
    )
    parser.add_argument(
        "--from",
        dest="start",
        metavar="STEP",
        help="run this finished step again, and all that follow it",
    )
    driving.add_arguments(parser, "RUN", "the run's id")


def run_resume(arguments: argparse.Namespace) -> int:
    word, repeat, edited = driving.subject_of(arguments), arguments.repeat, None
    if arguments.flow is not None:
        if (edited := driving.program_in(arguments.flow, arguments)) is None:
            return 2

    @cache
    def mention_edits(program: Program) -> None:
        if edited is None and (changed := next(programs.changed_files(program), None)):
            message = f"{changed[0]} has changed, but run `{run_id}` uses the flow that it kept"
            command = commands.resume(flow=program.file)
            running.warn(message, f"to take the edit, run `{command}`")

    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        run_id = running.id_in(word, ledger)
        commands = Commands(run_id, arguments.ledger, arguments.supervise)
        if arguments.preview:
            snapshot = operations.preview(
                ledger, run_id, edited=edited, repeat=repeat, start=arguments.start
            )
        else:
            snapshot = routing.resume(
                ledger,
                run_id,
                edited=edited,
                repeat=repeat,
                start=arguments.start,
                supervise=arguments.supervise,
                watcher=driving.backlog_watcher(ledger, run_id)
                or driving.watcher(arguments, mention_edits),
            )
        item = settle(ledger, snapshot)
    mention_edits(snapshot.program)
    if snapshot.is_preview or snapshot.needs_consent:  # so the edit was not kept
        commands = replace(
            commands, flow=arguments.flow, repeat=tuple(repeat), start=arguments.start
        )
    return driving.print_outcome(snapshot, commands, arguments, item)
