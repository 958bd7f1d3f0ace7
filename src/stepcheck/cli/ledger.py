"""`stepcheck ledger`: verify, path, export and import."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from stepcheck import items
from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import one_line, storable
from stepcheck._util.words import plural
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli import argument_types, running
from stepcheck.cli.parser import Parser
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.errors import InputError
from stepcheck.flows.machine.events import RunFinished, RunStarted
from stepcheck.flows.runner import journal as run_journal
from stepcheck.flows.runner import summary as run_summary
from stepcheck.items import summary as item_summary
from stepcheck.items.events import Added
from stepcheck.items.journal import Journal as ItemJournal
from stepcheck.ledger.chain import unsealed
from stepcheck.ledger.model import DamagedError, Ledger, Listing, Stream, TooNewError
from stepcheck.ledger.opening import ledger_location, open_ledger
from stepcheck.ledger.transfer.format import Totals
from stepcheck.ledger.url import LedgerUrl
from stepcheck.ledger.verifying import Damage, Replayed, Verification

_MOST_IN_JSON = 10_000


def configure_ledger(parser: Parser) -> None:
    verify = parser.add_subcommand("verify", _verify)
    verify.add_argument(
        "ids", nargs="*", metavar="ID", help="only these runs or items; print their heads"
    )
    parser.add_subcommand("path", _path)
    export = parser.add_subcommand("export", _export)
    export.add_argument(
        "file", nargs="?", type=_file, metavar="FILE", help="packed if .gz (default: -, a pipe)"
    )
    import_ = parser.add_subcommand("import", _import)
    import_.add_argument("file", type=_file, metavar="FILE", help="an export, or - for a pipe")
    import_.add_argument(
        "--renumber", action="store_true", help="give new ids to records whose ids are taken"
    )
    for command in parser.subcommands.values():
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        running.add_ledger_option(command)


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


def _file(word: str) -> Path | None:
    return None if word == "-" else Path(argument_types.path(word))


def _export(arguments: argparse.Namespace) -> int:
    from stepcheck.ledger.transfer.exporting import exported, refuse_overwriting, save

    file, totals = arguments.file, Totals()
    if file is not None:
        refuse_overwriting(file)
    elif sys.stdout is None or sys.stdout.isatty():
        raise InputError("an export is not for a terminal", "name a file, or pipe it on")
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        if not ledger.streams(limit=1):  # or a slip would put nothing in a good backup's place
            message = f"the ledger {ledger.name} is empty or does not exist"
            raise InputError(message, "check --ledger and the current folder")
        if file is None:
            for line in exported(ledger, totals):
                write(sys.stdout, line.decode(), utf8=True)
            return 0
        save(exported(ledger, totals), file)
    return _moved(arguments, ledger.name, totals, "exported", f"to {file}")


def _import(arguments: argparse.Namespace) -> int:
    from stepcheck.ledger.transfer.importing import copy, copy_renumbering, staged

    if arguments.file is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("nothing is piped to standard input", "pipe an export in, or name a file")
    with staged(arguments.file) as stage, closing(open_ledger(arguments.ledger)) as ledger:
        done = (copy_renumbering if arguments.renumber else copy)(stage, ledger)
    for old, new in () if arguments.json else done.renumbered.items():
        _line("renumbered", f"`{old}` is now `{new}`")
    skipped = f"; it held {plural(done.skipped, 'stream')} already" if done.skipped else ""
    return _moved(arguments, ledger.name, done, "imported", f"into {ledger.name}{skipped}")


def _moved(arguments: argparse.Namespace, name: str, totals: Totals, verb: str, where: str) -> int:
    if arguments.json:
        document = {"schema": SCHEMA, "ledger": storable(name)} | asdict(totals)
        write(sys.stdout, dumps(document), utf8=True)
    else:
        extent = f"{plural(totals.streams, 'stream')} and {plural(totals.events, 'event')}"
        _line(verb, f"{extent} {where}")
    return 0


def _verify(arguments: argparse.Namespace) -> int:

    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        verification = Verification(ledger, arguments.ids, _replay)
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
        _line("head", f"`{stream}`: {head.hash} ({plural(head.length, 'event')})")
    extent = f"{plural(verification.streams, 'stream')} and {plural(verification.events, 'event')}"
    if faults:
        _line("failed", f"{name}: {plural(faults, 'fault')} in {extent}")
        _line("help", "restore the ledger from a backup, or start another with --ledger")
    else:
        _line("ok", f"{name}: no damage in {extent}")
    return faults


def _line(label: str, text: str) -> None:
    style = {"damaged": "error", "failed": "error", "ok": "good"}.get(label, "bold")
    write(sys.stdout, f"{Painter(wants_colour(sys.stdout))(style, label)}: {one_line(text)}\n")


def _replay(ledger: Ledger, stream: Stream) -> Replayed | None:
    """Replays a run's or an item's events, to say what the ledger's index should hold of it."""
    if (kind := _kind_of(ledger, stream.id)) is None:
        return None
    if kind != stream.kind:
        return Replayed(kind=kind, listing=Listing(status="", title=""), questions=[])
    try:
        return _item(ledger, stream.id) if kind == items.KIND else _run(ledger, stream.id)
    except TooNewError:
        return None
    except LookupError:
        raise DamagedError(
            f"the record of `{stream.id}`", "its events do not fit together"
        ) from None


def _kind_of(ledger: Ledger, name: str) -> str | None:
    """By its first event."""
    entry = next(ledger.entries(name), None)
    if entry is None or (event := unsealed(entry)) is None:
        return None
    for kind, opening in ((run_journal.KIND, RunStarted), (items.KIND, Added)):
        try:
            msgspec.json.decode(event.payload, type=opening)
        except msgspec.DecodeError:
            continue
        return kind
    return None


def _run(ledger: Ledger, name: str) -> Replayed:
    journal = run_journal.Journal.load(ledger, name)
    run = journal.state
    questions = [
        replace(run_summary.question_row(run, asked), is_open=question in run.open_questions)
        for question, asked in run.questions.items()
    ]
    return Replayed(
        kind=run_journal.KIND,
        listing=journal.listing(),
        questions=questions,
        # Steps are counted when a run stops, and a cancel ends more of them after that.
        loose_in_summary=() if isinstance(run.stop, RunFinished) else ("counts",),
    )


def _item(ledger: Ledger, name: str) -> Replayed:
    item = ItemJournal.load(ledger, name).item
    questions = [
        replace(item_summary.question_row(item, one), is_open=one.is_open) for one in item.questions
    ]
    return Replayed(
        kind=items.KIND,
        listing=item_summary.listing(item),
        questions=questions,
        # Later versions may part an answer, or word a hint, by finer rules. The first version
        # did not list an item's progress.
        loose_in_summary=("next_action", "done_condition", "progress"),
        loose_in_details=("title", "hint"),
    )
