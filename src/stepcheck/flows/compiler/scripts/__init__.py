"""Passes `${{ }}` values to a bash script as data: in variables, never as its text."""

from collections.abc import Iterable

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.flows.compiler.scripts.places import Guarded, Place, Refusal
from stepcheck.flows.compiler.scripts.reading import places_in
from stepcheck.flows.expressions.parser import Hole, Template
from stepcheck.flows.expressions.tokens import Problem

_STEM = "STEPCHECK_VALUE"
_DOLLARS = lazy(r"(?s)(\\.|\$\$)|\$\Z")
_TAKEN = lazy(rf"{_STEM}([0-9]*)_")


class LoweredScript(Struct, frozen=True):
    text: str
    env: dict[str, Hole]
    """The variables that it needs. Each takes its hole's value as text."""
    secrets: dict[str, Hole]
    """Those that take a secret instead."""
    problems: tuple[Problem, ...]
    """The template's own are not repeated."""


def lower_script(template: Template, taken: Iterable[str] = ()) -> LoweredScript:
    """Replaces each `${{ }}` in a script by a reference to a new variable.

    `taken` has the names in the step's own `env`.
    """
    holes = template.holes
    if not holes:
        return LoweredScript(template.text, {}, {}, ())
    prefix = _free_prefix(" ".join([*_literal_text(template), *taken]))
    named = {f"{prefix}{number}": hole for number, hole in enumerate(holes, 1)}
    references = [f"${{{name}}}" for name in named]
    texts = _literal_text(template)
    # In `$${{ price }}`, the first dollar must not pair up with that of the reference.
    texts[:-1] = [_DOLLARS.sub(lambda found: found[1] or r"\$", text) for text in texts[:-1]]

    spans, end = [], 0
    for text, reference in zip(texts, references, strict=False):
        start = end + len(text)
        end = start + len(reference)
        spans.append((start, end))
    # After a hole that did not parse, there is no telling which quotes are the script's.
    places = [] if template.problems else places_in(_weave(texts, references), spans)

    problems: list[Problem] = []
    for index, (name, place) in enumerate(zip(named, places, strict=False)):
        if isinstance(place, Guarded):
            references[index] = place.reference.replace("NAME", name)
            place = place.place
        if place is Place.WORD:
            references[index] = f'"{references[index]}"'
        elif isinstance(place, Refusal) and not (place.once and place in places[:index]):
            hole = holes[index]
            problems.append(Problem(place.code, place.message, hole.start, hole.end, place.help))
    return LoweredScript(
        _weave(texts, references),
        {name: hole for name, hole in named.items() if hole.secret is None},
        {name: hole for name, hole in named.items() if hole.secret is not None},
        tuple(problems),
    )


def _literal_text(template: Template) -> list[str]:
    """What stands before each hole, and after the last."""
    texts = [""]
    for piece in template.pieces:
        if isinstance(piece, str):
            texts[-1] += piece
        else:
            texts.append("")
    return texts


def _weave(texts: list[str], references: list[str]) -> str:
    return "".join(text + after for text, after in zip(texts, [*references, ""], strict=True))


def _free_prefix(authored: str) -> str:
    used = set(_TAKEN.findall(authored))
    marks = (str(number or "") for number in range(len(used) + 1))
    return f"{_STEM}{next(mark for mark in marks if mark not in used)}_"
