"""`stepcheck ledger`: verify and path."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from msgspec.structs import asdict

from stepcheck.cli import ledger_option
from stepcheck.cli.terminal import complain, write
from stepcheck.ledger.opening import ledger_location, open_ledger
from stepcheck.ledger.verifying import Damage, Verification
from stepcheck.reports.as_json import SCHEMA, dumps
from stepcheck.reports.safe import one_line, storable
from stepcheck.settings.ledger_url import LedgerUrl

HAS_SUBCOMMANDS = True
_MOST_IN_JSON = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", title="commands", required=True)

    def command(name: str, purpose: str, act: Any) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{name}: {purpose}.")
        added.set_defaults(act=act)
        added.add_argument("--json", action="store_true", help="print the result as JSON")
        ledger_option.add_argument(added)
        return added

    verify = command("verify", "find altered, dropped or cut-off events and evidence", _verify)
    verify.add_argument("ids", nargs="*", metavar="ID", help="only these runs; print their heads")
    command("path", "print where the ledger is, or will be", _path)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.act(arguments))


def _path(arguments: argparse.Namespace) -> int:
    place = ledger_location(arguments.ledger)
    # No server is asked, so whether a URL's ledger exists is not known.
    path, exists = (place.shown, None) if isinstance(place, LedgerUrl) else (place, place.exists())
    if arguments.json:
        found = {"schema": SCHEMA, "path": storable(str(path)), "exists": exists}
        write(sys.stdout, dumps(found), utf8=True)
    else:
        write(sys.stdout, f"{one_line(str(path), sys.maxsize)}\n")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        verification = Verification(ledger, arguments.ids)
        report = _as_json if arguments.json else _as_text
        faults = report(ledger.name, verification, verification.damage())
    if not faults and not verification.streams:
        help = "if it should hold runs, check --ledger and the current folder"
        complain(f"the ledger {ledger.name} is empty or does not exist", help, level="warning")
    return 1 if faults else 0


def _as_json(name: str, verification: Verification, damage: Iterator[Damage]) -> int:
    listed = list(map(asdict, islice(damage, _MOST_IN_JSON)))
    unlisted = sum(1 for _ in damage)
    document = {
        "schema": SCHEMA,
        "ledger": storable(name),
        "sound": not listed,
        "streams": verification.streams,
        "events": verification.events,
        "heads": verification.heads,
        "damage": listed,
        "unlisted": unlisted,
    }
    write(sys.stdout, dumps(document), utf8=True)
    return len(listed) + unlisted


def _as_text(name: str, verification: Verification, damage: Iterator[Damage]) -> int:
    faults = 0
    for one in damage:
        faults += 1
        _line("damaged", one.message if one.stream is None else f"`{one.stream}`: {one.message}")
    for stream, head in verification.heads.items():
        _line("head", f"`{stream}`: {head.hash} ({_some(head.length, 'event')})")
    extent = f"{_some(verification.streams, 'stream')} and {_some(verification.events, 'event')}"
    if faults:
        _line("failed", f"{name}: {_some(faults, 'fault')} in {extent}")
        _line("help", "restore the ledger from a backup, or start another with --ledger")
    else:
        _line("ok", f"{name}: no damage in {extent}")
    return faults


def _line(label: str, text: str) -> None:
    write(sys.stdout, f"{label}: {one_line(text)}\n")


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
