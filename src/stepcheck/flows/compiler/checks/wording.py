"""Phrases that several checks use."""

import json
from collections.abc import Collection, Iterable
from itertools import islice

from stepcheck.flows.expressions.hints import nearest

_LISTED = 8
_LONGEST = 60


def suggest(word: str, choices: Collection[str], otherwise: str = "remove it") -> str:
    if close := nearest(word, islice(choices, 200)):
        return f"did you mean `{close}`?"
    return f"use {listed(choices, 'or')}" if choices else otherwise


def listed(names: Collection[str], conjunction: str = "and") -> str:
    words = [f"`{name}`" for name in islice(names, _LISTED)]
    if len(names) > _LISTED:
        words.append(f"{len(names) - _LISTED} more")
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shown(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), _LONGEST)


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def below(pointer: str, path: Iterable[object]) -> str:
    return pointer + "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)
