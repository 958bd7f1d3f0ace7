"""`stepcheck run`: starts a run of a flow."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from stepcheck.cli import argument_types, running
from stepcheck.cli.flows import driving, inputs
from stepcheck.errors import InputError
from stepcheck.flows.cluster import routing
from stepcheck.flows.runner import operations, values
from stepcheck.ledger.opening import open_ledger


def configure_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of the flow's params; write a list or an object as JSON",
    )
    parser.add_argument(
        "--params",
        type=argument_types.path,
        metavar="FILE",
        help="a JSON object of params, or - for standard input; --param wins",
    )
    parser.add_argument("--run-id", metavar="ID", help="the run's id (default: r1, r2 and so on)")
    parser.add_argument(
        "--cluster", action="store_true", help="have workers run it, and follow it from here"
    )
    driving.add_arguments(parser, "FILE", "the flow, as YAML or IR JSON; - for standard input")


def run_run(arguments: argparse.Namespace) -> int:
    if (file := driving.subject_of(arguments)) is None:
        raise InputError("the flow's file is missing", "give it, as in `stepcheck run flow.yaml`")
    if file == arguments.params == "-":
        raise InputError("the flow and --params are both on standard input", "put one in a file")
    if (program := driving.program_in(file, arguments)) is None:
        return 2
    params = {} if arguments.params is None else _params_in(arguments.params)
    params |= values.params_from(program.root, arguments.param)
    operations.check_start(program, params, arguments.run_id)  # before a ledger is made
    options: dict[str, Any] = {"folder": Path.cwd(), "run_id": arguments.run_id}
    options |= {"supervise": arguments.supervise, "watcher": driving.watcher(arguments)}
    opener = routing.open_shared if arguments.cluster else open_ledger
    with closing(opener(arguments.ledger)) as ledger:
        start = routing.start_on_cluster if arguments.cluster else operations.start
        snapshot = start(ledger, program, params, **options)
    return driving.print_outcome(snapshot, running.commands_for(snapshot, arguments), arguments)


def _params_in(word: str) -> dict[str, Any]:
    name, help = argument_types.place_of(word), 'give --params JSON such as {"version": "1.4"}'
    try:
        params = values.from_json(inputs.read_text(word, help))
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}", help) from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply", help) from None
    if not isinstance(params, dict):
        raise InputError(f"{name} does not hold an object", help)
    return params
