"""`stepcheck completion`, and the answers to a shell that completes a command line."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from argcomplete import autocomplete, shellcode
from argcomplete.completers import FilesCompleter

from stepcheck._terminal.escaping import one_line
from stepcheck.cli.catalogue import COMMANDS
from stepcheck.cli.parser import Parser, parser_for
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError

_NEWEST = 200

Offers = Mapping[str, str] | Iterable[str]
"""Words, or words with what they stand for."""


def configure_completion(parser: argparse.ArgumentParser) -> None:
    shells = ("bash", "zsh", "fish")
    parser.add_argument("shell", choices=shells, metavar="SHELL", help=", ".join(shells))


def run_completion(arguments: argparse.Namespace) -> int:
    write(sys.stdout, f"{shellcode(['stepcheck'], shell=arguments.shell)}\n")
    return 0


def answer_the_shell() -> None:
    """Prints the completions that the shell asked for, and ends the process."""
    whole = argparse.ArgumentParser(prog="stepcheck")
    whole.add_argument("--version", action="store_true", help="print the version")
    commands = whole.add_subparsers(parser_class=lambda ready, **_: ready)  # type: ignore[call-overload]
    named = os.environ.get("COMP_LINE", "").split()[1:2]
    for name, command in COMMANDS.items():
        parser = parser_for(name) if [name] == named else Parser()
        _attach_offers(parser)
        commands.add_parser(name, help=command.purpose, ready=parser)
    autocomplete(whole, always_complete_options=False)


def _attach_offers(parser: Parser) -> None:
    """What an argument takes is known by its name in `--help`."""
    for argument in parser.arguments:
        if argument.choices is None and argument.nargs != 0:
            argument.completer = _OFFERS.get(str(argument.metavar), _nothing)  # type: ignore[attr-defined]
    for inner in parser.subcommands.values():
        _attach_offers(inner)


def _nothing(**_: Any) -> Offers:
    return ()


def _clients(**_: Any) -> Offers:
    from stepcheck.hooks import CLIENTS

    return CLIENTS


def _codes(**_: Any) -> Offers:
    from stepcheck.cli.lookups import EXPLANATIONS

    return {code: explanation.title for code, explanation in EXPLANATIONS.items()}


def _failures(**_: Any) -> Offers:
    from stepcheck.audit.reports.account import FAIL_ON

    return FAIL_ON


def _ids(kind: str | None, parsed_args: argparse.Namespace, **_: Any) -> Offers:
    from stepcheck.ledger.opening import open_ledger

    try:
        with closing(open_ledger(getattr(parsed_args, "ledger", None), create=False)) as ledger:
            if kind == "question":
                return {one.id: one_line(one.text) for one in ledger.open_questions(limit=_NEWEST)}
            return {
                one.id: one_line(f"{one.listing.status}: {one.listing.title}")
                for one in ledger.streams(kind, limit=_NEWEST)
            }
    except (InputError, OSError):  # the command itself will say what is wrong
        return ()


_OFFERS: dict[str, Callable[..., Offers]] = {
    **dict.fromkeys(("FILE", "FOLDER", "PATH"), FilesCompleter()),
    "CLIENT": _clients,
    "CODE": _codes,
    "WHAT": _failures,
    "RUN": partial(_ids, "run"),
    "ITEM": partial(_ids, "item"),
    "QUESTION": partial(_ids, "question"),
    "ID": partial(_ids, None),
}
