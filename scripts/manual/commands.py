"""The reference of commands, from their parsers. It reads the same on every Python."""

import argparse
from collections.abc import Iterator
from statistics import mode

from manual.markdown import paragraph, table
from stepcheck.cli.catalogue import GROUPS, TITLES, described
from stepcheck.cli.help import exit_statuses, sentence
from stepcheck.cli.parser import Parser, parser_for

_INTRODUCTION = """# Commands

Results go to standard output; progress, warnings and errors go to standard error. Colour is used
only on a terminal, and never if `NO_COLOR` is set. With `--json`, a result is an object whose
`schema` is 1. Later releases may add commands, flags and fields, and will not rename or drop one.

| Exit status | Meaning |
|---|---|
| 0 | nothing flagged; passed |
| 1 | something flagged; failed |
| 2 | a wrong call, or an unusable input; this wins over 1 |
| 3 | waiting for a person |
| 4 | unknown, or skipped |
| 128 + N | ended by signal N |

Ids are `r1` for a run, `i1` for an item and `q1` for a question.

`stepcheck COMMAND --help` has examples.
"""
# Most commands take these, so each is explained once and only named after that.
_COMMON = ("--json", "--ledger PATH")


def page() -> Iterator[str]:
    yield _INTRODUCTION
    yield table(
        ("To", "Use"),
        (
            (TITLES[job], ", ".join(f"[`{n}`](#{n})" for n in group))
            for job, group in GROUPS.items()
        ),
    )
    parsers = [parser_for(name) for group in GROUPS.values() for name in group]
    rows = [row for parser in parsers for row in _rows(parser)]
    common = [mode(row for row in rows if row[0] == f"`{call}`") for call in _COMMON]
    yield table(("Common flag", "Meaning"), common)
    for parser in parsers:
        yield from _section(parser, "##", common)


def _section(parser: Parser, level: str, common: list[tuple[str, str]]) -> Iterator[str]:
    yield f"{level} {parser.name}\n"
    command = described(parser.name)
    sentences = [sentence(command.purpose), parser.epilog or ""]
    rows = [] if parser.subcommands else _rows(parser)
    if shared := [row[0] for row in common if row in rows]:
        sentences.append(f"Takes {' and '.join(shared)}.")
    if statuses := exit_statuses(command):
        sentences.append(f"Exits {'; '.join(map(': '.join, statuses.items()))}.")
    yield paragraph(" ".join(sentences))
    if own := [row for row in rows if row not in common]:
        yield table(("Argument", "Meaning"), own)
    for inner in parser.subcommands.values():
        yield from _section(inner, f"{level}#", common)


def _rows(parser: Parser) -> list[tuple[str, str]]:
    arguments = sorted(parser.arguments, key=lambda one: bool(one.option_strings))
    return [(_call(one), _condition(one) + (one.help or "") % vars(one)) for one in arguments]


def _condition(argument: argparse.Action) -> str:
    """The title under which `--help` lists it, if that says when it applies."""
    title = vars(argument)["container"].title or ""
    return f"{title}: " if title.startswith("with ") else ""


def _call(argument: argparse.Action) -> str:
    choices = "|".join(map(str, argument.choices or ()))
    value = str(argument.metavar or choices or argument.dest.upper())
    forms = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    words = (", ".join(argument.option_strings), forms.get(argument.nargs, value))
    return f"`{' '.join(filter(None, words))}`"
