"""The texts of `--help`, made from the catalogue."""

import textwrap
from collections.abc import Mapping

from stepcheck.cli.catalogue import GROUPS, START, TITLES, Command

_WIDTH = 79


def overview() -> str:
    width = max(len(name) for group in GROUPS.values() for name in group)
    groups = (
        _section(TITLES[package], {name: command.purpose for name, command in group.items()}, width)
        for package, group in GROUPS.items()
    )
    return "\n".join(
        (
            "stepcheck: done is what the record shows\n",
            "usage: stepcheck COMMAND [options]\n       stepcheck --version\n",
            *groups,
            _examples("start here", START),
            "`stepcheck COMMAND --help` has each one's options and examples.\n",
        )
    )


def sentence(purpose: str) -> str:
    return f"{purpose[0].upper()}{purpose[1:]}."


def exit_statuses(command: Command) -> dict[str, str]:
    """Empty if there are only the usual 0 and 2."""
    statuses = command.exits and {**command.exits, 2: "a wrong call, or an unusable input"}
    return {str(status): statuses[status] for status in sorted(statuses)}


def ending(command: Command) -> str:
    """What follows a command's options."""
    statuses = exit_statuses(command)
    parts = [_section("exit status", statuses, 1)] if statuses else []
    return "\n".join([*parts, _examples("examples", command.examples)])


def _examples(title: str, examples: Mapping[str, str]) -> str:
    rows = {f"stepcheck {words}": use for words, use in examples.items()}
    width = max(map(len, rows))
    if width + max(map(len, rows.values())) + 4 <= _WIDTH:
        return _section(title, rows, width)
    return f"{title}:\n" + "".join(f"  {line}\n      {use}\n" for line, use in rows.items())


def _section(title: str, rows: Mapping[str, str], width: int) -> str:
    lines = (_wrapped(f"  {label:<{width}}  ", text) for label, text in rows.items())
    return f"{title}:\n{''.join(lines)}"


def _wrapped(lead: str, text: str) -> str:
    hanging = " " * len(lead)
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=hanging) + "\n"
