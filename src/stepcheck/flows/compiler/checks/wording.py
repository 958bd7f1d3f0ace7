"""Phrases that several checks use."""

import json
from collections.abc import Collection, Iterable
from itertools import islice

from stepcheck._util.bounded import shortened
from stepcheck._util.words import listed
from stepcheck.flows.expressions.hints import meant_name

_LONGEST = 60


def suggest(word: str, choices: Collection[str], otherwise: str = "remove it") -> str:
    if close := meant_name(word, islice(choices, 200)):
        return f"did you mean `{close}`?"
    return f"use {listed(choices, 'or')}" if choices else otherwise


def shown(value: object) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), _LONGEST, "...")


def below(pointer: str, path: Iterable[object]) -> str:
    return pointer + "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)
