"""The reference of commands, from their parsers. It reads the same on every Python."""

import argparse
from collections.abc import Iterator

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
| 4 | unknown: it could not be verified, or was skipped |
| 128 + N | ended by signal N |

Ids are `r1` for a run, `i1` for an item and `q1` for a question.
"""


def page() -> Iterator[str]:
    yield _INTRODUCTION
    yield table(
        ("To", "Use"),
        (
            (TITLES[job], ", ".join(f"[`{n}`](#{n})" for n in group))
            for job, group in GROUPS.items()
        ),
    )
    for group in GROUPS.values():
        for name in group:
            yield from _section(parser_for(name), "##")


def _section(parser: Parser, level: str) -> Iterator[str]:
    command = described(parser.name)
    yield f"{level} {parser.name}\n"
    yield paragraph(f"{sentence(command.purpose)} {parser.epilog or ''}")
    for inner in parser.subcommands.values():
        yield from _section(inner, f"{level}#")
    if parser.subcommands:
        return
    width = max(map(len, command.examples))
    lines = (f"stepcheck {words:<{width}}  # {use}\n" for words, use in command.examples.items())
    yield f"```sh\n{''.join(lines)}```\n"
    arguments = sorted(parser.arguments, key=lambda one: bool(one.option_strings))
    yield table(
        ("Argument", "Meaning"), ((_call(one), (one.help or "") % vars(one)) for one in arguments)
    )
    if statuses := exit_statuses(command):
        yield paragraph(f"Exits {'; '.join(map(': '.join, statuses.items()))}.")


def _call(argument: argparse.Action) -> str:
    choices = "|".join(map(str, argument.choices or ()))
    value = str(argument.metavar or choices or argument.dest.upper())
    forms = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    words = (", ".join(argument.option_strings), forms.get(argument.nargs, value))
    return f"`{' '.join(filter(None, words))}`"
