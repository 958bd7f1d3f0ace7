"""Markdown's blocks. Each ends with a newline."""

import re
import textwrap
from collections.abc import Iterable, Sequence


def paragraph(text: str) -> str:
    lines = textwrap.wrap(_plain(text), 100, break_on_hyphens=False, break_long_words=False)
    return "".join(f"{line}\n" for line in lines)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return _row(heading) + "|---" * len(heading) + "|\n" + "".join(map(_row, rows))


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_plain(cell).replace("|", r"\|") for cell in cells) + " |\n"


def _plain(text: str) -> str:
    """On one line, with nothing outside code spans that could pass for HTML or emphasis."""
    escaped = re.sub(r"(`[^`]*`)|([<*])", lambda found: found[1] or f"\\{found[2]}", text)
    return " ".join(escaped.split())
