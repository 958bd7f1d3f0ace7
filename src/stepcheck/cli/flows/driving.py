"""What `run`, `resume` and `do` share: their options, progress and closing report."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, get_args

from stepcheck._terminal.escaping import one_line
from stepcheck.cli import argument_types, running
from stepcheck.cli.flows.progress import LineProgress
from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.compiler.compiling import Compiled, has_errors
from stepcheck.flows.machine.events import RunFinished, Supervision
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import programs, summary
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import joined
from stepcheck.ledger.model import Ledger

if TYPE_CHECKING:
    from stepcheck.items.state import Item

_POLICIES = get_args(Supervision)
_MOST_WARNINGS = 3


def add_arguments(parser: argparse.ArgumentParser, subject: str, help: str) -> None:
    parser.usage = f"%(prog)s {subject} [options]"
    read = argument_types.path if subject == "FILE" else str
    parser.add_argument("subject", type=read, metavar=subject, nargs="?", help=help)
    parser.add_argument(
        "--supervise",
        nargs="?",
        const="mutating",
        metavar="|".join(_POLICIES),
        help="ask before each action that changes something (the default), or before all",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show what the steps print")
    running.add_arguments(parser)


def subject_of(arguments: argparse.Namespace) -> str | None:
    """In `--supervise FILE`, argparse takes the file for the policy. This puts it back."""
    if arguments.supervise not in (None, *_POLICIES):
        if arguments.subject is not None:
            message = f"`{arguments.supervise}` is not a policy for --supervise"
            raise InputError(message, choose_from(arguments.supervise, _POLICIES))
        arguments.subject, arguments.supervise = arguments.supervise, "mutating"
    subject: str | None = arguments.subject
    return subject


def program_in(file: str, arguments: argparse.Namespace) -> Program | None:
    """Compiles a flow. If it has errors, shows them and returns None."""
    from stepcheck.cli.flows.inputs import compile_file

    compiled = compile_file(file)
    if has_errors(compiled.diagnostics):
        from stepcheck.cli.flows.flow import refuse

        refuse(compiled, arguments)
        return None
    _warn_briefly(compiled)
    return programs.program_of(compiled, None if file == "-" else Path(file))


def watcher(
    arguments: argparse.Namespace, on_begin: Callable[[Program], None] = lambda program: None
) -> LineProgress:
    if is_terminal(sys.stderr):
        from stepcheck.cli.flows.live_tree import TreeProgress

        return TreeProgress(on_begin, is_verbose=arguments.verbose)
    return LineProgress(on_begin, is_verbose=arguments.verbose)


def backlog_watcher(ledger: Ledger, run_id: str) -> Watcher | None:
    """For a run that `do --all` started, the watcher that tells its progress by item."""
    if (stream := ledger.stream(run_id)) is None or not stream.listing.summary.get("backlog"):
        return None
    from stepcheck.cli.items.backlog import Progress

    return Progress(ledger)


def print_outcome(
    snapshot: Snapshot,
    commands: Commands,
    arguments: argparse.Namespace,
    item: "Item | None" = None,
) -> int:
    """Prints how a run stands, and returns the exit status.

    `item` is the one that the run was started for.
    """
    status = snapshot.state.status

    def report(stream: TextIO) -> str:
        is_live, is_verbose = snapshot.is_live, getattr(arguments, "verbose", False)
        text = running.report(snapshot, commands, stream, is_live=is_live, is_verbose=is_verbose)
        if item is None or snapshot.is_preview:
            return text
        from stepcheck.items.doing.views import outcome

        lines = outcome(item, snapshot.state, commands.ledger, running.painter(stream))
        if isinstance(snapshot.state.stop, RunFinished):  # its generated flow is of no interest
            return joined(lines)
        return f"{text}\n{joined(lines)}"

    if item and status == "passed" and item.state != "done":
        status = "unknown"
    if not arguments.json:
        running.print_result(report(sys.stdout), arguments)
    else:
        if status != "passed" and not snapshot.is_preview:  # for whoever reads the log
            running.tell(report(sys.stderr))
        data = running.data(snapshot, commands)
        if item:
            from stepcheck.cli.items import printing

            data["item"] = printing.data(item)
        running.print_result(running.document(data), arguments)
    if snapshot.is_preview:
        return 0
    return 128 + snapshot.signal if snapshot.signal else summary.EXIT_STATUS[status]


def _warn_briefly(compiled: Compiled) -> None:
    paint, found = running.painter(sys.stderr), compiled.diagnostics
    for one in found[:_MOST_WARNINGS]:
        said = one_line(f"{one.span.file}:{one.span.line}: {one.message}")
        running.tell(f"{paint('warning', f'warning[{one.code}]')}: {said}\n")
    if len(found) > _MOST_WARNINGS:
        running.warn(f"and {len(found) - _MOST_WARNINGS} more, which `stepcheck flow check` shows")
