"""Finds the lines that the tables describe, without trying every rule on every line."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from stepcheck.audit.commands.summaries.counts import read_counts
from stepcheck.audit.commands.summaries.lines import (
    MAX_LINE,
    clipped,
    readings,
    regex,
    without_quotes,
)
from stepcheck.audit.commands.summaries.rows import FAILED, Rule, Tool
from stepcheck.audit.commands.summaries.tables import ECOSYSTEMS

_TOOLS = [tool for table in ECOSYSTEMS.values() for tool in table]
_LETTERS_ONLY = bytes(byte if bytes([byte]).isalpha() else 32 for byte in range(256))


class Hit(Struct, frozen=True):
    offset: int
    rank: int
    """The rule's place in its row: of two rules that match one line, the earlier wins."""
    rule: Rule
    match: re.Match[str]

    def group(self, name: str) -> str:
        return (self.match[name] or "") if name in self.match.re.groupindex else ""

    def fails(self) -> bool:
        return self.rule.result is FAILED or bool(read_counts(self.match).get("failed"))


class _Needle(Struct):
    text: str
    words: frozenset[bytes]
    rules: list[tuple[int, int, Rule]]
    """Each with its tool's place in `_TOOLS` and its rank."""


class Scan:
    """The lines of one output. A rule is tried only where its line could change the result."""

    def __init__(self, output: str) -> None:
        self._output = without_quotes(clipped(output))
        self._holds = _Holds(self._output)
        self._needles = [n for n in _candidates(self._output) if n.text in self._output]
        self._taken: set[int] = set()

    def shown(self, wanted: Callable[[Tool], bool]) -> list[tuple[Tool, list[Hit]]]:
        """Each wanted tool that has a line in the output, with its lines in order."""
        found: dict[int, dict[int, Hit]] = {}
        self._find(lambda index, rule: not rule.weak and wanted(_TOOLS[index]), found)
        if found:
            self._find(lambda index, rule: rule.weak and index in found, found)
        shown = []
        for index, hits in sorted(found.items()):
            lost = [at for at in self._taken if at in hits and hits[at].rule.fallback]
            own = [hits[at] for at in sorted(hits.keys() - lost)]
            if not all(hit.rule.weak for hit in own):
                shown.append((_TOOLS[index], own))
        return shown

    def _find(self, due: Callable[[int, Rule], bool], found: dict[int, dict[int, Hit]]) -> None:
        output = self._output
        for needle in self._needles:
            tests = [
                (index, rank, rule, regex(rule.pattern))
                for index, rank, rule in needle.rules
                if due(index, rule) and self._holds.allows(rule)
            ]
            for offset, line in _lines_with(needle.text, output) if tests else ():
                for reading in readings(line):
                    for index, rank, rule, pattern in tests:
                        match = pattern.match(reading)
                        if not match or (rule.after and not _follows(rule.after, output, offset)):
                            continue
                        hits = found.setdefault(index, {})
                        if offset not in hits or rank < hits[offset].rank:
                            hits[offset] = Hit(offset, rank, rule, match)
                        if not (rule.weak or rule.fallback or _TOOLS[index].generic):
                            self._taken.add(offset)


class _Holds(dict[str, bool]):
    """Remembers which of the rules' conditions the output meets."""

    def __init__(self, output: str) -> None:
        self.output = output

    def __missing__(self, text: str) -> bool:
        self[text] = text in self.output
        return self[text]

    def allows(self, rule: Rule) -> bool:
        if rule.needs and not any(self[text] for text in rule.needs):
            return False
        return not (rule.unless and any(self[text] for text in rule.unless))


def _words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_LETTERS_ONLY).split()


@cache
def _index() -> dict[bytes, list[_Needle]]:
    """The needles by their longest word; those without a letter are under the empty word."""
    needles: dict[str, _Needle] = {}
    index: dict[bytes, list[_Needle]] = {b"": []}
    for place, tool in enumerate(_TOOLS):
        for rank, rule in enumerate(tool.rules):
            for text in rule.needle.split("|"):
                if text not in needles:
                    words = _words(text)
                    needles[text] = _Needle(text, frozenset(words), [])
                    index.setdefault(max(words, key=len, default=b""), []).append(needles[text])
                needles[text].rules.append((place, rank, rule))
    return index


def _candidates(output: str) -> list[_Needle]:
    # One pass over the words costs far less than one search for each of several hundred needles.
    index = _index()
    words = {b"", *_words(output)}
    return [n for word in index.keys() & words for n in index[word] if n.words <= words]


def _lines_with(needle: str, output: str) -> Iterator[tuple[int, str]]:
    at = output.find(needle)
    while at >= 0:
        begin = output.rfind("\n", 0, at) + 1
        end = output.find("\n", at)
        if end < 0:
            end = len(output)
        if at - begin < MAX_LINE:
            yield begin, output[begin : min(end, begin + MAX_LINE)]
        at = output.find(needle, end)


def _follows(pattern: str, output: str, offset: int) -> bool:
    for line in reversed(output[max(offset - MAX_LINE, 0) : offset].split("\n")):
        above = readings(line)
        if above[0]:
            return any(map(regex(pattern).match, above))
    return False
