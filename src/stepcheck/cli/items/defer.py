"""`stepcheck defer`: takes an item off the to-do list for a while."""

import argparse
from contextlib import closing

from stepcheck.cli import running, times
from stepcheck.cli.items import item_output
from stepcheck.errors import InputError
from stepcheck.items import operations
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.stamps import now_ms

_FORMS = "a date (2031-05-17, tomorrow), a local time (2031-05-17T09:00) or a duration (4h, 3d)"
_YEAR_9999_MS = 253_370_764_800_000
"""Past this, no date can be shown."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of an item, or of its open question")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--until", metavar="WHEN", help=f"when it comes back by itself: {_FORMS}")
    when.add_argument("--undo", action="store_true", help="bring it back now")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    until_ms = None if arguments.until is None else _moment_ms(arguments.until)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        if arguments.undo:
            item = operations.recall(ledger, arguments.item)
        else:
            item = operations.defer(ledger, arguments.item, until_ms)
    item_output.print_item(item, arguments)
    return 0


def _moment_ms(word: str) -> int:
    try:
        at_ms = int(times.future(word) * 1000)
    except argparse.ArgumentTypeError:
        raise InputError(f"--until `{word}` is not a time", f"give {_FORMS}") from None
    if at_ms <= now_ms():
        raise InputError(f"--until `{word}` is not in the future", f"give {_FORMS}")
    if at_ms >= _YEAR_9999_MS:
        raise InputError(f"--until `{word}` is too far off", "leave it out to defer with no end")
    return at_ms
