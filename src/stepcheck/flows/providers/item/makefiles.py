"""The recipes that make would run for some targets, found without running it."""

import re
from collections.abc import Sequence

from stepcheck._util.patterns import lazy

_VARIABLE = lazy(r"(?:export\s+)?([\w.]+)\s*[:?+]{0,2}=\s*(.*)")
_REFERENCE = lazy(r"\$\$|\$[({](\w+)[)}]")
_RULE = lazy(r"([^\s:=#][^:=#]*)::?([^;#]*)(?:;(.*))?")
_LONGEST = 100_000


def includes(text: str) -> list[str]:
    return [name for line in re.findall(r"(?m)^[-s]?include (.*)", text) for name in line.split()]


def recipes(text: str, targets: Sequence[str]) -> list[str]:
    """With those of their prerequisites. With no target, the first is meant."""
    variables = {"MAKE": "make", "CURDIR": "."}
    rules: dict[str, tuple[list[str], list[str]]] = {}
    current: list[str] = []

    def expanded(line: str) -> str:
        line = _REFERENCE.sub(lambda it: variables.get(it[1], f"${it[1] or ''}"), line[:_LONGEST])
        return line[:_LONGEST]

    for line in text.replace("\r\n", "\n").replace("\\\n", " ").splitlines():
        if line.startswith("\t"):
            for name in current:
                rules[name][1].append(line)
        elif found := _VARIABLE.fullmatch(line):
            variables[found[1]] = expanded(found[2])
        elif found := _RULE.match(line):
            current = expanded(found[1]).split()
            for name in current:
                needs, lines = rules.setdefault(name, ([], []))
                needs += expanded(found[2]).split()
                lines += [found[3]] if found[3] else []
    first = [name for name in rules if not name.startswith(".")][:1]
    waiting = list(targets or variables.get(".DEFAULT_GOAL", "").split() or first)
    wanted: list[str] = []
    while waiting:
        needs, lines = rules.pop(name := waiting.pop(), ([], []))
        waiting += needs
        for line in lines:
            line = line.replace("$<", " ".join(needs[:1])).replace("$^", " ".join(needs))
            wanted.append(expanded(line.replace("$@", name)).lstrip("\t @+-"))
    return wanted
