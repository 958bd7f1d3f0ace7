"""`stepcheck runs`: lists a ledger's runs."""

import argparse
import sys
from contextlib import closing
from typing import Any, get_args

from stepcheck._terminal.escaping import one_line
from stepcheck.cli import argument_types, running
from stepcheck.cli.terminal import is_terminal, write
from stepcheck.flows.machine.state import RunStatus
from stepcheck.flows.runner import journal
from stepcheck.flows.views import details
from stepcheck.flows.views.text import joined
from stepcheck.ledger.model import Ledger, Stream
from stepcheck.ledger.opening import open_ledger

_USUAL = 20
_MOST = 10**9


def configure_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--status",
        action="append",
        default=[],
        choices=get_args(RunStatus),
        metavar="STATUS",
        help=f"only runs with this status (repeatable): {', '.join(get_args(RunStatus))}",
    )
    parser.add_argument(
        "--last",
        dest="limit",
        type=argument_types.count,
        metavar="N",
        help=f"the newest N (default: {_USUAL}; all with --json)",
    )
    parser.add_argument(
        "--limit", type=argument_types.count, metavar="N", help="the same as --last"
    )
    running.add_arguments(parser)


def run_runs(arguments: argparse.Namespace) -> int:
    limit = arguments.limit or (_MOST if arguments.json else _USUAL)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        streams = ledger.streams(journal.KIND, statuses=arguments.status, limit=limit + 1)
        runs, has_more = [_row(one, ledger) for one in streams[:limit]], len(streams) > limit
        place = one_line(ledger.name)
    if arguments.json:
        write(sys.stdout, running.document({"runs": runs, "more": has_more}), utf8=True)
    elif runs:
        more = ["… a higher --last lists older runs"] * has_more
        paint = running.painter(sys.stdout)
        table = details.table(runs, paint, is_terminal=is_terminal(sys.stdout))
        write(sys.stdout, joined([*table, *more]))
    else:
        write(sys.stdout, f"no {'such ' * bool(arguments.status)}runs in {place}\n")
    return 0


def _row(stream: Stream, ledger: Ledger) -> dict[str, Any]:
    return {
        "run": stream.id,
        "flow": stream.listing.title,
        "status": stream.listing.status,
        "live": ledger.is_locked(stream.id),
        "began_ms": stream.created_ms,
        "updated_ms": stream.updated_ms,
        **stream.listing.summary,
    }
