"""Makes values, times and steps' paths fit to be read."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from stepcheck._terminal.diagnostics import Painter, remarked
from stepcheck._terminal.escaping import one_line
from stepcheck._util.patterns import lazy, without_escapes
from stepcheck._util.words import plural

_ROUND = lazy(r"\[[0-9]+\]")
_MOST_NAMES = 8
FEW = 3
"""More rounds of one step than this are named together."""


def clean(text: str, longest: int = 1_000) -> str:
    """Puts text on one line. Colours are dropped, and other control characters are spelt out."""
    return one_line(without_escapes(text), longest)


def as_printed(line: str, longest: int = 1_000) -> str:
    """A line as a terminal would leave it, so only the last state of a progress bar."""
    return clean(line.rstrip("\r").rpartition("\r")[2].expandtabs(4), longest)


def lines_of(text: str, most: int | None = None) -> list[str]:
    """Splits text into safe lines. With a limit, it keeps the first line and the last few."""
    lines = text.strip("\r\n").split("\n")
    if most is None:
        return [as_printed(line, 4 * len(line) + 1) for line in lines]
    if len(lines) > most:
        lines[1 : 2 - most] = [f"… {plural(len(lines) - most + 1, 'line')} left out"]
    return list(map(as_printed, lines))


def value_text(value: Any) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def remark(
    label: str, text: str, paint: Painter, margin: str = " ", most: int | None = 12
) -> Iterator[str]:
    """A remark that quotes what a step or a person wrote."""
    return remarked(label, "\n".join(lines_of(text, most)), paint, margin)


def advice(words: str, commands: Iterable[str], paint: Painter) -> Iterator[str]:
    """A `help` remark with commands, each on a line of its own to be copied whole."""
    yield from remark("help", f"{words}:", paint)
    yield from (f"      {paint('bold', command)}" for command in commands)


def joined(*blocks: Iterable[str]) -> str:
    """Joins blocks of lines, with a blank line between those that are not empty."""
    return "\n".join(filter(None, ("".join(f"{line}\n" for line in block) for block in blocks)))


def duration(ms: int) -> str:
    seconds = max(ms, 0) // 1000
    if seconds < 60:
        return f"{max(ms, 0) // 100 / 10}s"
    if seconds < 3600:
        return f"{seconds // 60}m {seconds % 60}s"
    hours = seconds // 3600
    return f"{hours}h {seconds // 60 % 60}m" if hours < 48 else f"{hours // 24}d {hours % 24}h"


def in_any_round(path: str) -> str:
    """Turns `each[2]/deploy` into `each[*]/deploy`."""
    return _ROUND.sub("[*]", path)


def by_step(paths: Iterable[str]) -> dict[str, list[str]]:
    """Groups the paths that are rounds of one step."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(in_any_round(path), []).append(path)
    return groups


def folded(paths: Iterable[str]) -> list[str]:
    """Names the paths, with many rounds of one step as a single name and a count."""
    names: list[str] = []
    for step, own in by_step(paths).items():
        names += own if len(own) <= FEW else [f"{step} ({plural(len(own), 'round')})"]
    return names


def step_names(paths: Iterable[str]) -> str:
    names = folded(paths)
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def passed_work(status: str, item: str | None, *, is_backlog: bool) -> str:
    """What is said of a `do` that passed, in place of a count of its steps; otherwise nothing.

    Its steps are generated, and the last of them judges the work of all.
    """
    if status != "passed":
        return ""
    if is_backlog:
        return "each item's work joined the branch"
    return f"the work on {item} was accepted" if item else ""
