"""`stepcheck defer`: takes an item off the to-do list for a while."""

import argparse
import re
from contextlib import closing
from datetime import datetime

from stepcheck.cli import item_output, running
from stepcheck.errors import InputError
from stepcheck.items import operations
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.stamps import now_ms

_HOURS = {"h": 1, "d": 24, "w": 24 * 7}
_FORMS = "give a date (2031-05-17), a local time (2031-05-17T09:00), or a span (4h, 3d, 2w)"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of an item, or of its open question")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--until", metavar="WHEN", help=f"when it comes back by itself; {_FORMS}")
    when.add_argument("--undo", action="store_true", help="bring it back now")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    until_ms = None if arguments.until is None else _moment(arguments.until.strip())
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        if arguments.undo:
            item = operations.recall(ledger, arguments.item)
        else:
            item = operations.defer(ledger, arguments.item, until_ms)
    item_output.print_item(item, arguments)
    return 0


def _moment(text: str) -> int:
    if span := re.fullmatch(r"([0-9]{1,4})([hdw])", text):
        at_ms = now_ms() + int(span[1]) * _HOURS[span[2]] * 3_600_000
    else:
        try:
            at_ms = int(datetime.fromisoformat(text).astimezone().timestamp() * 1000)
        except (ValueError, OverflowError, OSError):
            raise InputError(f"--until `{text}` is not a time", _FORMS) from None
    if at_ms <= now_ms():
        raise InputError(f"--until `{text}` is not in the future", _FORMS)
    return at_ms
