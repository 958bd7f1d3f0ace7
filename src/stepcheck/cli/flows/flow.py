"""`stepcheck flow`: check, compile, hash and schema."""

import argparse
import sys
from pathlib import Path
from typing import Any

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import one_line
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli import argument_types, output
from stepcheck.cli.flows.inputs import compile_file
from stepcheck.cli.parser import Parser
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.errors import InputError
from stepcheck.flows.compiler.compiling import Compiled, Rigour, has_errors
from stepcheck.flows.ir.hashes import rehashed
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.ir.wire import to_json
from stepcheck.flows.views import diagnostics


def configure_flow(parser: Parser) -> None:
    check = parser.add_subcommand("check", _check)
    compile_ = parser.add_subcommand("compile", _compile)
    hash_ = parser.add_subcommand("hash", _hash)
    schema = parser.add_subcommand("schema", _schema)
    for printer in (check, hash_):
        printer.add_argument("--json", action="store_true", help="print the result as JSON")
    compile_.add_argument("--json", action="store_true", help="print errors as JSON too")
    schema.add_argument("--json", action="store_true", help="has no effect: it is always JSON")
    for reader in (check, compile_, hash_):
        reader.add_argument(
            "file",
            type=argument_types.path,
            metavar="FILE",
            help="YAML or IR JSON; - for standard input",
        )
        reader.add_argument("--strict", action="store_true", help="fail on warnings too")
    check.add_argument("--schema-only", action="store_true", help="check the shape alone")
    output.add_argument(compile_, "the IR")
    schema.add_argument(
        "form", nargs="?", choices=("ir", "yaml"), default="ir", help="which one (default: ir)"
    )


def _check(arguments: argparse.Namespace) -> int:
    compiled = compile_file(arguments.file, Rigour.SHAPE if arguments.schema_only else Rigour.FULL)
    if _is_refused(compiled, arguments):
        return refuse(compiled, arguments)
    if arguments.json:
        return _print(_verdict(compiled, valid=True))
    _show(compiled)
    verdict = "the shape is valid" if arguments.schema_only else "the flow is valid"
    warnings = f", with {diagnostics.tally(compiled.diagnostics)}" * bool(compiled.diagnostics)
    ok = Painter(wants_colour(sys.stdout))("good", "ok")
    write(sys.stdout, f"{ok}: {one_line(_name(compiled))}: {verdict}{warnings}\n")
    return 0


def _compile(arguments: argparse.Namespace) -> int:
    compiled = compile_file(arguments.file)
    if compiled.flow is None or _is_refused(compiled, arguments):
        return refuse(compiled, arguments)
    if arguments.output is None:  # the IR is closed, so warnings cannot go with it
        _show(compiled)
        return _print(to_json(compiled.flow))
    _spare_sources(arguments.output, compiled)
    output.save(dumps(to_json(compiled.flow)), arguments.output)
    if arguments.json:
        return _print(_verdict(compiled, valid=True))
    _show(compiled)
    return 0


def _hash(arguments: argparse.Namespace) -> int:
    compiled = compile_file(arguments.file, Rigour.HASHABLE)
    if compiled.flow is None or _is_refused(compiled, arguments):
        return refuse(compiled, arguments)
    flow = rehashed(compiled.flow)
    steps = [step for _, step in steps_of(flow)]
    if arguments.json:
        hashes = {
            step.step_id: {"effectHash": step.effect_hash, "judgeHash": step.judge_hash}
            for step in steps
        }
        return _print(_verdict(compiled, valid=True) | {"irHash": flow.ir_hash, "steps": hashes})
    _show(compiled)
    rows = (f"{s.step_id}\n  effect {s.effect_hash}\n  judge  {s.judge_hash}\n" for s in steps)
    write(sys.stdout, f"{flow.ir_hash}\n\n{''.join(rows)}")
    return 0


def _schema(arguments: argparse.Namespace) -> int:
    from stepcheck.flows.compiler.lowering.schema import yaml_schema
    from stepcheck.flows.ir.schema import ir_schema

    return _print(ir_schema() if arguments.form == "ir" else yaml_schema())


def _is_refused(compiled: Compiled, arguments: argparse.Namespace) -> bool:
    return bool(compiled.diagnostics) if arguments.strict else has_errors(compiled.diagnostics)


def refuse(compiled: Compiled, arguments: argparse.Namespace) -> int:
    found = compiled.diagnostics
    if arguments.json:
        _print(_verdict(compiled, valid=False))
    else:
        _show(compiled)
        first = next((one for one in found if one.severity == "error"), found[0])
        strictly = "" if has_errors(found) else ", which --strict does not allow"
        message = f"{_name(compiled)} has {diagnostics.tally(found)}{strictly}"
        complain(message, f"`stepcheck explain {first.code}` says more")
    return 2


def _spare_sources(destination: Path, compiled: Compiled) -> None:
    """`--output *.yaml` would otherwise destroy the first of them."""
    if not destination.is_file():
        return
    sources = (path for path in map(Path, compiled.sources) if path.exists())
    if destination.suffix in (".yaml", ".yml") or any(map(destination.samefile, sources)):
        message = f"{destination} is the source of a flow, and was not overwritten"
        raise InputError(message, "give --output another name, such as flow.json")


def _name(compiled: Compiled) -> str:
    return next(iter(compiled.sources))


def _verdict(compiled: Compiled, *, valid: bool) -> dict[str, Any]:
    found = list(map(diagnostics.as_data, compiled.diagnostics))
    return {"schema": SCHEMA, "valid": valid, "diagnostics": found}


def _show(compiled: Compiled) -> None:
    colour = wants_colour(sys.stderr)
    write(sys.stderr, diagnostics.render(compiled.diagnostics, compiled.sources, colour=colour))


def _print(value: object) -> int:
    write(sys.stdout, dumps(value), utf8=True)
    return 0
