"""`stepcheck resume`: goes on with a run, or shows what that would do."""

import argparse
from contextlib import closing
from pathlib import Path

from stepcheck.cli import running
from stepcheck.cli.flow import _refuse
from stepcheck.cli.flow_files import compile_file
from stepcheck.flow.compiler import has_errors
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner import operations, programs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--flow", metavar="FILE")
    parser.add_argument("--preview", action="store_true")
    parser.add_argument("--repeat", action="append", default=[], metavar="STEP")
    running.add_driving_arguments(parser, "RUN", "the run's id")


def run(arguments: argparse.Namespace) -> int:
    running.settle_subject(arguments)
    edited, run_id, repeat = None, arguments.subject, arguments.repeat
    if arguments.flow is not None:
        compiled = compile_file(arguments.flow)
        if has_errors(compiled.diagnostics):
            return _refuse(compiled, arguments)
        edited = programs.program_of(compiled, str(Path(arguments.flow).absolute()))
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        if arguments.preview:
            snapshot = operations.preview(ledger, run_id, edited=edited, repeat=repeat)
            running.print_result(snapshot, arguments)
            return 0
        snapshot = operations.resume(
            ledger, run_id, edited=edited, repeat=repeat, supervise=arguments.supervise
        )
    return running.print_result(snapshot, arguments)
