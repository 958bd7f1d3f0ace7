"""What an edit made of a file's text, by whichever route it came."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import FileEdit, Mode

_NUMBERED = lazy(r"\n *+\d++(?:→|\t|\| ?|: )")
_PLACE = lazy(r"(?m)^(?:\S{1,200}?\.\w{1,6}[:-])? {0,8}(?:\d+[:\t→-])?(?<=[:\t→-])")
_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\n]|\\.){1,300}/)"
_SED = lazy(
    rf"[\s;]*(?:(?P<first>{_ADDRESS})(?:,(?P<last>\+\d+|{_ADDRESS}))?)? *(?:(?P<delete>d)|"
    r"s(?P<mark>[^\w\s\\])(?P<old>(?:\\.|(?!(?P=mark))[^\\]){1,500})(?P=mark)"
    r"(?P<new>(?:\\.|(?!(?P=mark))[^\\]){0,500})(?P=mark)(?P<flags>\w*)|"
    r"(?P<verb>[iac])(?:\\\n?| )(?P<text>.+))"
)
_TEXT = r'''r?("""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')'''
_REPLACE = lazy(rf"\.replace(?:All)?\(\s*(?:{_TEXT}|(\w+))\s*,\s*(?:{_TEXT}|(\w+))")
_ASSIGNED = lazy(rf"(?m)^\s*(?:const |let )?(\w+) ?= ?{_TEXT}")
_FILE_HEADER = lazy(r"(?m)^(?:\+\+\+ (?:b/)?|\*\*\* \w+ File: )(\S+).*\n")
_WILDCARD = lazy(r"(?:\.|\[[^\]]*\]+|\\[swdSWD])(?:\*|\\?\+)\??|\\[()b]")
_LONGEST_SCRIPT = 20_000


class Revision(Struct, frozen=True, dict=True):
    """A file, or a piece of it, before and after an edit."""

    path: str
    before: str
    after: str
    is_whole: bool = False
    is_deleted: bool = False

    @cached_property
    def taken(self) -> list[str]:
        return lines_only_in(self.before, self.after)

    @cached_property
    def put(self) -> list[str]:
        return lines_only_in(self.after, self.before)


def lines_only_in(text: str, other: str) -> list[str]:
    """The lines, stripped, that the text has more often than the other."""
    head, tail = _shared_ends(text, other)
    own, theirs = (one[head : len(one) - tail].split("\n") for one in (text, other))
    excess = Counter(map(str.strip, own))
    excess.subtract(Counter(map(str.strip, theirs)))
    wanted = {line for line, count in excess.items() if line and count > 0}
    found = []
    # Of equal lines, the last count as the new ones.
    lines = reversed(text[head:].split("\n")) if wanted else ()
    for line in filter(wanted.__contains__, map(str.strip, lines)):
        if excess[line]:
            excess[line] -= 1
            found.append(line)
    return found[::-1]


def _shared_ends(text: str, other: str) -> tuple[int, int]:
    """The lengths of the whole lines that both start with, and that both end with."""
    shortest = min(len(text), len(other))
    same = bisect(range(1, shortest + 1), False, key=lambda n: not text.startswith(other[:n]))
    head = text.rfind("\n", 0, same) + 1
    lengths = range(1, shortest - head + 1)
    same = bisect(lengths, False, key=lambda n: not text.endswith(other[-n:]))
    start = text.find("\n", len(text) - same)
    return head, 0 if start < 0 else len(text) - start


def without_numbers(listing: str) -> str:
    """A file's text from the way that a tool shows it."""
    lines = f"\n{listing}"  # a line break is found much faster than the start of a line
    return _NUMBERED.sub("\n", lines)[1:] if _NUMBERED.search(lines[:201]) else listing


def without_places(excerpt: str) -> str:
    """Lines from the way that a search shows them, after their file and number."""
    return _PLACE.sub("", excerpt)


def revised(edit: FileEdit, known: str | None) -> Revision | None:
    """`known` is the file as the record last showed it. None if the edit's text is not shown."""
    path, new = edit.path, edit.new
    if edit.mode is Mode.DELETE:
        return Revision(path, known or "", "", known is not None, is_deleted=True)
    if new is None:
        return None
    if edit.mode is Mode.WRITE:
        return Revision(path, known or "", new, is_whole=True)
    if edit.mode is Mode.APPEND:
        return Revision(path, known or "", f"{known or ''}\n{new}", known is not None)
    if edit.mode is Mode.REPLACE:
        return _replaced(path, known, [(edit.old or "", new)], -1 if edit.everywhere else 1)
    script = new[:_LONGEST_SCRIPT]
    if pairs := list(_hunks(script, path)) or list(_replacements(script)):
        return _replaced(path, known, pairs, -1)
    return _streamed(path, known, script)


def _replaced(path: str, known: str | None, pairs: list[tuple[str, str]], most: int) -> Revision:
    if known is None or not all(old and old in known for old, _ in pairs):
        olds, news = zip(*pairs, strict=True)
        return Revision(path, "\n".join(olds), "\n".join(news))
    after = known
    for old, new in pairs:
        grows_too_much = most < 0 and after.count(old) * len(new) > 10 * _LONGEST_SCRIPT
        after = after.replace(old, new, 1 if grows_too_much else most)
    return Revision(path, known, after, is_whole=True)


def _hunks(patch: str, path: str) -> Iterator[tuple[str, str]]:
    parts = _FILE_HEADER.split(patch)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        for hunk in re.split(r"(?m)^@@.*\n", body) if path.endswith(name.lstrip("./")) else ():
            lines = [line or " " for line in hunk.splitlines() if not line.startswith("--- ")]
            old, new = ("\n".join(x[1:] for x in lines if x[0] in side) for side in (" -", " +"))
            if old != new:
                yield old, new


def _replacements(script: str) -> Iterator[tuple[str, str]]:
    """Those of a Python or JavaScript program that calls `replace` with plain strings."""
    for found in _REPLACE.finditer(script):
        values = dict(_ASSIGNED.findall(script[: found.start()]))
        old, new = found[1] or values.get(found[2]), found[3] or values.get(found[4])
        if old and new:
            yield _unquoted(old), _unquoted(new)


def _unquoted(text: str) -> str:
    width = 3 if text[:3] in ('"""', "'''") else 1
    return _unescaped(text[width:-width])


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)


def _streamed(path: str, known: str | None, script: str) -> Revision | None:
    """Follows sed's `s`, `d`, `i`, `a` and `c`.

    Its patterns are read as text with wildcards, since a record's own expression could run forever.
    """
    steps: list[re.Match[str]] = []
    position = 0
    while len(steps) < 20 and (step := _SED.match(script, position)):
        steps.append(step)
        position = step.end()
    if not steps:
        return None
    if known is None:  # the script's own words are all that is known of the file
        olds = [s["old"] or (s["first"] or "").lstrip("0123456789").strip("/") for s in steps]
        before = "\n".join(" ".join(_pieces(old)) for old in olds)
        after = [
            "" if step["delete"] else _result(step, " ".join(_pieces(old)))
            for step, old in zip(steps, olds, strict=True)
        ]
        return Revision(path, before, "\n".join(after))
    lines = known.split("\n")
    for step in steps:
        chosen = set(_addressed(lines, step["first"], step["last"]))
        lines = [
            _result(step, line) if number in chosen else line
            for number, line in enumerate(lines)
            if not (step["delete"] and number in chosen)
        ]
    return Revision(path, known, "\n".join(lines), is_whole=True)


def _pieces(pattern: str) -> list[str]:
    """The literal parts of a pattern, between its wildcards."""
    bare = re.sub(r"\\[()]|\((?=\.[*+]\))|(?<=\.[*+])\)", "", pattern).lstrip("^").rstrip("$")
    return [_unescaped(piece) for piece in _WILDCARD.split(bare)]


def _span(pattern: str, line: str) -> tuple[int, int] | None:
    pieces = _pieces(pattern)
    if pattern in ("$", "^"):
        return (len(line), len(line)) if pattern == "$" else (0, 0)
    if pattern == "^$":
        return None if line else (0, 0)
    start = end = line.find(pieces[0])
    for piece in pieces:
        if end < 0 or (end := line.find(piece, end)) < 0:
            return None
        end += len(piece)
    if pattern.startswith("^") and start:
        return None
    return start, end if pieces[-1] else len(line)


def _result(step: re.Match[str], line: str) -> str:
    if verb := step["verb"]:
        text = _unescaped(step["text"])
        return {"i": f"{text}\n{line}", "a": f"{line}\n{text}", "c": text}[verb]
    if (span := _span(step["old"], line)) is None:
        return line
    matched = line[span[0] : span[1]]
    indent = matched[: len(matched) - len(matched.lstrip())]
    group = indent if re.match(r"\^?\\?\((?: |\\s|\[)", step["old"]) else matched
    parts = re.split(r"((?<!\\)&|[\\$]1)", step["new"])
    values = {"&": matched, "\\1": group, "$1": group}
    new = "".join(values.get(part, _unescaped(part)) for part in parts)
    return (line[: span[0]] + new + line[span[1] :])[:_LONGEST_SCRIPT]


def _addressed(lines: list[str], first: str | None, last: str | None) -> Iterator[int]:
    def is_at(address: str, number: int) -> bool:
        if address[0] == "/":
            return _span(address[1:-1], lines[number]) is not None
        return number == len(lines) - 1 if address == "$" else address == str(number + 1)

    start = None
    for number in range(len(lines)):
        if start is not None and last:
            yield number
            if last == f"+{number - start}" or (last[0] != "+" and is_at(last, number)):
                start = None
        elif first is None or is_at(first, number):
            yield number
            start = number


def is_under(path: str, place: str) -> bool:
    """Whether a path is a place, lies in it, or matches its wildcards."""
    return path == place or path.startswith(f"{place}/") or fnmatchcase(path, place)
