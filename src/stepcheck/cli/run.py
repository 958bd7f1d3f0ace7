"""`stepcheck run`: starts a run of a flow."""

import argparse
from contextlib import closing
from pathlib import Path

from stepcheck.cli import running
from stepcheck.cli.flow import _refuse
from stepcheck.cli.flow_files import compile_file
from stepcheck.flow.compiler import has_errors
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner import operations, programs, values


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--run-id", metavar="ID")
    running.add_driving_arguments(parser, "FILE", "the flow")


def run(arguments: argparse.Namespace) -> int:
    running.settle_subject(arguments)
    compiled = compile_file(arguments.subject)
    if has_errors(compiled.diagnostics):
        return _refuse(compiled, arguments)
    program = programs.program_of(compiled, str(Path(arguments.subject).absolute()))
    params = values.params_from(program.root, arguments.param)
    values.checked_params(program.root, params)
    with closing(open_ledger(arguments.ledger)) as ledger:
        snapshot = operations.start(
            ledger,
            program,
            params,
            folder=Path.cwd(),
            run_id=arguments.run_id,
            supervise=arguments.supervise,
        )
    return running.print_result(snapshot, arguments)
