"""`stepcheck edit`: changes an item."""

import argparse
from contextlib import closing
from pathlib import Path

from stepcheck.cli import running
from stepcheck.cli.items import item_input, item_options, item_output
from stepcheck.errors import InputError
from stepcheck.items import operations
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "An empty value, as in --check '', clears a field. Any change but one of spacing\n"
        "or of the folder sends the item back to `captured`, and withdraws its question."
    )
    parser.add_argument("item", metavar="ITEM", help="the item's id, such as i3")
    parser.add_argument("--text", help="the task; - reads it from standard input")
    item_options.add_arguments(parser)
    parser.add_argument("--folder", type=Path, help="where the check runs")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    changes = {field: value or None for field, value in item_options.given(arguments).items()}
    if (text := arguments.text) is not None:
        changes["text"] = item_input.read_text(text) if text == "-" else text
    if not changes and not arguments.folder:
        help = "give --text, --next, --done, --check, --artifact, --actor or --folder"
        raise InputError("there is nothing to change", help)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        item = operations.edit(ledger, arguments.item, changes, arguments.folder)
    item_output.print_item(item, arguments)
    return 0
