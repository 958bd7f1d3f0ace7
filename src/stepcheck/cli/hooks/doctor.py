"""`stepcheck doctor`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from textwrap import indent

from stepcheck._terminal.diagnostics import Painter, problem
from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.masking import mask
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli.hooks.install_options import CLIENT_HELP, client_named
from stepcheck.cli.terminal import wants_colour, write
from stepcheck.errors import InputError
from stepcheck.hooks.install.clients import CLIENTS
from stepcheck.hooks.install.diagnosis import Diagnosis, diagnose

_STYLES = {"working": "good", "broken": "error", "not-installed": "faint"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", nargs="?", help=f"{CLIENT_HELP} (default: all)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    clients = [client_named(arguments.client)] if arguments.client else CLIENTS.values()
    found = [diagnose(client, Path.cwd()) for client in clients]
    statuses = {one.status for one in found}
    is_ok = "working" in statuses and "broken" not in statuses
    if arguments.json:
        result = {"schema": SCHEMA, "ok": is_ok, "clients": [_data(one) for one in found]}
        write(sys.stdout, dumps(result), utf8=True)
    else:
        colour = wants_colour(sys.stdout)
        write(sys.stdout, "".join(_text(one, colour) for one in found))
        if statuses == {"not-installed"}:
            write(sys.stdout, f"help: run `stepcheck install {arguments.client or 'CLIENT'}`\n")
    return 0 if is_ok else 1


def _text(found: Diagnosis, colour: bool) -> str:
    status = Painter(colour)(_STYLES[found.status], found.status.replace("-", " "))
    lines = [f"{one_line(line)}\n" for line in _facts(found)]
    for level, problems in (("error", found.errors), ("warning", found.warnings)):
        lines += [problem(level, one.message, one.help, colour=colour) for one in problems]
    return f"{found.client.name}: {status}\n{indent(''.join(lines), '  ')}"


def _facts(found: Diagnosis) -> Iterator[str]:
    for place in found.installations:
        yield f"installed: {place.path} ({place.scope}{', plug-in' if place.is_plugin else ''})"
        if place.is_proved:
            yield "proof: its command caught a sample false claim"
    if found.installations:
        yield f"mode: {found.mode or 'unknown'}"
        yield f"last ran: {_local(found.last_run) if found.last_run else 'never'}"
    for fault in found.faults:
        yield f"fault: {_local(fault.time)}: {mask(fault.message)}"


def _data(found: Diagnosis) -> dict[str, object]:
    return {
        "client": found.client.name,
        "status": found.status,
        "installed": [
            {
                "scope": place.scope.value,
                "path": storable(str(place.path)),
                "plugin": place.is_plugin,
                "proved": place.is_proved,
            }
            for place in found.installations
        ],
        "mode": found.mode,
        "last_run": _when(found.last_run),
        "faults": [
            {"time": _when(fault.time), "message": one_line(mask(fault.message))}
            for fault in found.faults
        ],
        "errors": _problems(found.errors),
        "warnings": _problems(found.warnings),
    }


def _problems(problems: Sequence[InputError]) -> list[dict[str, str]]:
    return [{"message": storable(one.message), "help": storable(one.help)} for one in problems]


def _local(time: float) -> str:
    return f"{datetime.fromtimestamp(time).astimezone():%Y-%m-%d %H:%M %Z}"


def _when(time: float | None) -> str | None:
    return None if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
