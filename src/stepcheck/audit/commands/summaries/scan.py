"""Finds the lines that the tables describe, without trying every rule on every line."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from msgspec import Struct, field

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.summaries.rows import FAILED, Rule, Tool
from stepcheck.audit.commands.summaries.tables import ECOSYSTEMS

TOOLS = [tool for table in ECOSYSTEMS.values() for tool in table]
_COMMONEST_LAST = "[]()0123456789:,-/.zqxjkvbwygpfmucdlhrsnioate "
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
    rarest: str
    """One of its characters, which is found or missed many times faster than the whole."""
    rules: list[tuple[int, int, Rule]] = []
    """Each with its tool's place in `TOOLS` and its rank."""
    tools: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))
    """The places of the tools that have it: in a rule that is not weak, and in a weak one."""


class Scan:
    """The lines of one output. A rule is tried only where its line could change the result."""

    def __init__(self, output: str) -> None:
        self._output = _without_quotes(_clipped(output))
        self._holds = _Holds(self._output)
        self._needles = _candidates(self._output)
        self._taken: set[int] = set()

    def shown(self, wanted: frozenset[int]) -> list[tuple[Tool, list[Hit]]]:
        """Each tool at these places that has a line in the output, with its lines in order."""
        found: dict[int, dict[int, Hit]] = {}
        self._find(wanted, found, weak=False)
        if not found:
            return []
        self._find(frozenset(found), found, weak=True)
        shown = []
        for index, hits in sorted(found.items()):
            lost = [at for at in self._taken if at in hits and hits[at].rule.fallback]
            own = [hits[at] for at in sorted(hits.keys() - lost)]
            if not all(hit.rule.weak for hit in own):
                shown.append((TOOLS[index], own))
        return shown

    def _find(self, due: frozenset[int], found: dict[int, dict[int, Hit]], *, weak: bool) -> None:
        output = self._output
        for needle in self._needles:
            if due.isdisjoint(needle.tools[weak]) or needle.text not in output:
                continue
            tests = [
                (index, rank, rule, _regex(rule.pattern))
                for index, rank, rule in needle.rules
                if rule.weak is weak and index in due and self._holds.allows(rule)
            ]
            for offset, line in _lines_with(needle.text, output) if tests else ():
                for reading in _readings(line):
                    for index, rank, rule, pattern in tests:
                        match = pattern.match(reading)
                        if not match or (rule.after and not _follows(rule.after, output, offset)):
                            continue
                        hits = found.setdefault(index, {})
                        if offset not in hits or rank < hits[offset].rank:
                            hits[offset] = Hit(offset, rank, rule, match)
                        if not (rule.weak or rule.fallback or TOOLS[index].generic):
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
    for place, tool in enumerate(TOOLS):
        for rank, rule in enumerate(tool.rules):
            for text in rule.needle.split("|"):
                if text not in needles:
                    words = _words(text)
                    needles[text] = _Needle(text, frozenset(words), max(text, key=_rarity))
                    index.setdefault(max(words, key=len, default=b""), []).append(needles[text])
                needles[text].rules.append((place, rank, rule))
                needles[text].tools[rule.weak].add(place)
    return index


def _rarity(character: str) -> int:
    return -_COMMONEST_LAST.find(character) if character.isascii() else 2


def _candidates(output: str) -> list[_Needle]:
    # One pass over the words costs far less than one search for each of several hundred needles.
    index = _index()
    words = {b"", *_words(output)}
    listed = [needle for word in words.intersection(index) for needle in index[word]]
    return [needle for needle in listed if needle.words <= words and needle.rarest in output]


def _lines_with(needle: str, output: str) -> Iterator[tuple[int, str]]:
    at = output.find(needle)
    while at >= 0:
        begin = output.rfind("\n", 0, at) + 1
        end = output.find("\n", at)
        if end < 0:
            end = len(output)
        if at - begin < _MAX_LINE:
            yield begin, output[begin : min(end, begin + _MAX_LINE)]
        at = output.find(needle, end)


def _follows(pattern: str, output: str, offset: int) -> bool:
    for line in reversed(output[max(offset - _MAX_LINE, 0) : offset].split("\n")):
        above = _readings(line)
        if above[0]:
            return any(map(_regex(pattern).match, above))
    return False


_MAX_LINE = 500
"""Patterns see no more of a line than this, which bounds their cost."""

_TASK = r"(?:test|build|lint|check|type|tsc|compile|e2e|ci|verify|format|fmt|unit|validate)[\w:-]*"
_PREFIXES = (
    # GitHub Actions logs: job, step and time
    r"(?:[^\t]{1,100}\t[^\t]{1,100}\t)?\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z(?: |$)(?:##\[error\])?",
    r"\d+(?:→|\t|:(?!\d+:\d)|-(?=\D))",  # file viewers, cat -n, grep -n, ctest -V
    r"\[[\w@:./ #-]{1,60}\](?: |$)",  # mise, concurrently, task
    r"(?:@[\w.-]+/)?[\w.-]+[:#][a-z][\w:-]*:(?: |$)",  # turbo
    rf"[\w@./-]+ {_TASK}:(?: |$)",  # pnpm -r, bun --filter
    r"@[\w.-]+/[\w.-]+:(?: |$)",  # lerna, nx
    r"[a-zA-Z][\w.-]*[-_]\d+ +\|(?: |$)",  # docker compose
    r"#\d+ \d+\.\d+ ",  # docker build
    r"[│┃] ",  # lefthook
)
_QUOTES = (
    r"^@@ -\d[^\n]*+(?:\n[-+ \\][^\n]*+)++",
    r"^(?:Commit|Author)?Date: [^\n]*+\n(?:\n {4}[^\n]*+|\n(?=\n {4}))++",
)

_regex = cache(lazy)
"""Compiles on first use: most patterns are never needed."""


@lru_cache(maxsize=1_024)  # a line often holds several needles
def _readings(line: str) -> tuple[str, ...]:
    """The line without its prefixes, then with each put back in turn.

    All are kept because a tool's own line can look prefixed, as in `[INFO] BUILD SUCCESS`.
    """
    found = [line.lstrip()]
    prefix = _prefix()
    while len(found) < 4 and (match := prefix.match(found[-1])):
        found.append(found[-1][match.end() :].lstrip())
    return tuple([reading.rstrip() for reading in reversed(found)])


def _clipped(output: str) -> str:
    """Shorten the lines of a large output, so that searches skip minified files and dumps."""
    if len(output) < 20 * _MAX_LINE:
        return output
    return "\n".join([line[:_MAX_LINE] for line in output.split("\n")])


def _without_quotes(output: str) -> str:
    """Drop the hunks of git diffs and the bodies of logged commits, which only quote runs."""
    if "diff --git " in output:
        output = _regex(_QUOTES[0], re.MULTILINE).sub("", output)
    if "Author: " in output:
        output = _regex(_QUOTES[1], re.MULTILINE).sub("", output)
    return output


@cache
def _prefix() -> re.Pattern[str]:
    return lazy("|".join(_PREFIXES))


Counts = dict[str, int]

_COUNT_WORDS = {
    "passed": "passed pass passes passing ok succeeded successful success",
    "failed": "failed fail fails failing failure failures error errors errored invalid timed",
    "skipped": "skipped skip skips pending ignored todo excluded incomplete disabled",
    "total": "total test tests run runs example examples spec specs doctest doctests property "
    "properties",
    # Tests that ran and did not fail the run, but are not plain passes.
    "other": "xfailed xpassed flaky risky deprecated",
}
_BUCKET = {word: bucket for bucket, words in _COUNT_WORDS.items() for word in words.split()}
_LISTS = {
    "counts": r"(?<![\d.])(?P<n>\d+) (?:tests? (?=passed|failed|skipped))?(?P<word>[A-Za-z]+)",
    "pairs": r"(?<![A-Za-z])(?<!expected )(?P<word>[A-Za-z]+)(?:[:=] *| +)(?P<n>\d+)",
}


def read_counts(match: re.Match[str]) -> Counts:
    counts: Counts = {}
    for group, text in match.groupdict().items():
        if text is None:
            continue
        if group in _COUNT_WORDS:
            counts[group] = counts.get(group, 0) + int(text)
        elif group in _LISTS:
            for entry in _regex(_LISTS[group]).finditer(text):
                if bucket := _BUCKET.get(entry["word"].lower()):
                    counts[bucket] = counts.get(bucket, 0) + int(entry["n"])
    return counts


def with_passed(counts: Counts) -> Counts:
    """Work out the passes for runners that print a total and the exceptions to it."""
    if "passed" in counts or "total" not in counts:
        return counts
    rest = sum(counts.get(bucket, 0) for bucket in ("failed", "skipped", "other"))
    return counts | {"passed": max(counts["total"] - rest, 0)}
