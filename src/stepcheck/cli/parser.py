"""A command's parser: argparse, with our help and our kind of error."""

import argparse
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from stepcheck.cli.catalogue import MODULES, described
from stepcheck.errors import InputError, choose_from, nearest


class Parser(argparse.ArgumentParser):
    """Parses one command. Its `prog` is `stepcheck` and a name in the catalogue."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)
        self.suggest_on_error = False  # newer Pythons do; `error` does it on all
        self.subcommands: dict[str, Parser] = {}
        self._adder: Any = None

    @property
    def name(self) -> str:
        return self.prog.removeprefix("stepcheck ")

    @property
    def arguments(self) -> list[argparse.Action]:
        return [one for one in self._actions if one.dest != "help" and one is not self._adder]

    def add_subcommand(self, name: str, act: Callable[[argparse.Namespace], int]) -> "Parser":
        if self._adder is None:
            self._adder = self.add_subparsers(metavar="COMMAND", title="commands", required=True)
        full_name = f"{self.name} {name}"
        self.subcommands[name] = self._adder.add_parser(
            name, prog=f"stepcheck {full_name}", help=described(full_name).purpose
        )
        self.subcommands[name].set_defaults(act=act)
        return self.subcommands[name]

    def parse(self, words: list[str]) -> argparse.Namespace:
        if not self.subcommands:
            return self.parse_intermixed_args(words)
        if words and words[0] in self.subcommands:
            return self.subcommands[words[0]].parse(words[1:])
        return self.parse_args(words)  # for its help, or its error

    def format_help(self) -> str:
        from stepcheck.cli import help

        command = described(self.name)
        self.description = help.sentence(command.purpose)
        return f"{super().format_help()}\n{help.ending(command)}"

    def error(self, message: str) -> NoReturn:
        # It quotes a misplaced argument, and a URL may hold a password anywhere after its scheme.
        if "://" in message:
            message = f"{message.partition('://')[0]}://..."
        if wrong := re.search(r"invalid choice: ['\"](.*)['\"] \(choose from (.*)\)", message):
            choices = wrong[2].replace("'", "").split(", ")
            raise InputError(message.partition(" (choose from")[0], choose_from(wrong[1], choices))
        raise InputError(message, self._hint(message))

    def _hint(self, message: str) -> str:
        flags = [flag for one in self.arguments for flag in one.option_strings]
        stray = re.match(r"unrecognized arguments: .*?(--[\w-]+)", message)
        if stray and (flag := nearest(stray[1], flags, cutoff=0.8)):
            return f"did you mean `{flag}`?"
        if message.startswith("unrecognized") or " required" in message:
            example = next(iter(described(self.name).examples))
            return f"call it as in `stepcheck {example}`; `{self.prog} --help` has more"
        return f"see `{self.prog} --help`"


def parser_for(name: str) -> Parser:
    """Builds one command's parser, and imports only that command's module."""
    parser = Parser(prog=f"stepcheck {name}")
    module = import_module(f"stepcheck.cli.{MODULES[name]}")
    getattr(module, f"configure_{name}")(parser)
    if run := getattr(module, f"run_{name}", None):  # or else each subcommand has its own
        parser.set_defaults(act=run)
    return parser
