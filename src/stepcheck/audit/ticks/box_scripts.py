"""Tells which boxes a script ticks."""

import re
from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.ticks.boxes import Box, completed_from

_SUBSTITUTION = lazy(
    r"(?:/(?P<address>(?:[^/\\]|\\.){1,300}+)/\s*|(?P<first>\d{1,6})(?:,(?P<last>\d{1,6}|\$))?\s*)?"
    r"s(?P<mark>[/|#@,])(?P<old>(?:(?!(?P=mark))[^\\]|\\.){0,300}+)(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.){0,300}+)(?P=mark)"
)
_WILDCARD = lazy(r"\.[*+]|\\[sdw][*+]?|\\?[()^$]|\[[^\]]{1,20}\][*+]?|\\[{].{1,6}\\[}]")
_OPEN_IN_PATTERN = lazy(r"\\?\[[ .]\\?\]")
_TICKED_LITERAL = lazy(r"\[[xX]\] ?([^'\"\n\\]{0,200})")
_DIGIT_CLASS = lazy(r"\[\d[\d-]{0,12}\](?![*+{]|\\[+{])")
_QUOTED = lazy(r"""['"]([^'"\n]{2,200})(?=['"])""")
_TICKS_ALL = lazy(r"""\[[xX]\] ?['"](?:\)|, [a-z])""")


def ticked_by_script(script: str, known: list[Box]) -> Iterator[Box]:
    """Read a sed, perl or Python edit by its literal words; its patterns are never run."""
    script = script[:20_000]
    is_open = [box for box in known if not box.done]
    substitutions = [
        match for match in _SUBSTITUTION.finditer(script) if _OPEN_IN_PATTERN.search(_sought(match))
    ]
    for match in substitutions[:50]:
        if "x" not in match["new"].lower():
            continue
        pattern = _OPEN_IN_PATTERN.split(_sought(match), maxsplit=1)[1]
        choices = [_literals(part) for part in _spelled_out(pattern)]
        address = _literals(_OPEN_IN_PATTERN.split(match["address"] or "")[-1])
        fits = [
            box
            for box in is_open
            if _on_lines(box, match["first"], match["last"])
            and any(all(word in box.text for word in address + words) for words in choices)
        ]
        if script[: match.start()].endswith("0,"):  # sed's way to say "the first only"
            fits = fits[:1]
        text = " ".join(address + choices[0])
        yield from [Box(box.text, True) for box in fits] if known or not text else [Box(text, True)]
    if not substitutions and _OPEN_IN_PATTERN.search(script):
        yield from _ticked_by_program(script, is_open)


def _sought(substitution: re.Match[str]) -> str:
    """In sed, an empty pattern repeats the address."""
    return substitution["old"] or substitution["address"] or ""


def _spelled_out(pattern: str) -> list[str]:
    """The alternatives that a pattern stands for: `T[1-3]` and `T1|T2|T3` are three each."""
    choices = []
    for part in re.split(r"\\?\|", pattern):
        digits = _DIGIT_CLASS.search(part)
        if digits is None:
            choices.append(part)
            continue
        ranges = re.findall(r"(\d)(?:-(\d))?", digits[0])
        numbers = {n for low, high in ranges for n in range(int(low), int(high or low) + 1)}
        choices += [f"{part[: digits.start()]}{n}{part[digits.end() :]}" for n in sorted(numbers)]
    return choices or [pattern]


def _ticked_by_program(script: str, is_open: list[Box]) -> Iterator[Box]:
    for literal in map(str.strip, _TICKED_LITERAL.findall(script)[:50]):
        if literal and "{" not in literal:
            yield from completed_from(Box(literal, True), is_open, everywhere=True)
            continue
        # The text is filled in from a list, or left out to tick them all.
        quoted = [text for text in _QUOTED.findall(script)[:200] if "[" not in text]
        listed = [box for box in is_open if any(box.text.startswith(text) for text in quoted)]
        if listed or (not literal and _TICKS_ALL.search(script)):
            yield from (Box(box.text, True) for box in listed or is_open)


def _literals(pattern: str) -> list[str]:
    pieces = (piece.replace("\\", "").strip() for piece in _WILDCARD.split(pattern))
    return [piece for piece in pieces if piece]


def _on_lines(box: Box, first: str | None, last: str | None) -> bool:
    if first is None:
        return True
    end = float("inf") if last == "$" else int(last or first)
    return box.line is not None and int(first) <= box.line <= end
