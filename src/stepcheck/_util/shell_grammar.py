"""Parses shell scripts: their trees, here-documents, chains of commands and words."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from stepcheck._util.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MARK = "@heredoc-"
VARIABLE = lazy(r"\$(\?|\w{1,40}|\{(?:\?|\w{1,40}|PIPESTATUS\[0\])\})")
_CHAINS = frozenset({"list", "pipeline", "redirected_statement"})
_SPECIAL = frozenset("'\"\\$`")
_ESCAPE = lazy(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = lazy(r'\\([$`"\\\n])')
_CAT_HEREDOC = lazy(rf"\$\(\s*+cat\s++< ({MARK}\d+)\s*+\)")
_LONGEST_VALUE = 200
_MOST_VALUES = 20
_MOST_LINES = 500
_ONE_LINE = ("command", "file_redirect", "redirected_statement")
_ALWAYS_QUICK = 2_000  # bytes
_CHUNK = 256
_AS_ASCII = bytes(range(128)) + b"." * 128
_SPARE_READS = 10_000
_MOST_OPENERS, _MOST_UNENDED, _LONGEST_DELIMITER = 2_000, 100, 200  # each costs a search
_OPENER = lazy(
    r"""(?<!<)<<(?!<)(-?)[ \t]*+((?:'[^'\n]*+'|"[^"\\\n]*+"|\\.|[^\s'"\\$`;&|<>()])++)(?![$`'"])"""
)
_QUOTING = lazy(r"""'([^']*)'|"([^"]*)"|\\(.)""")
_JOINED_LINE = lazy(r"(?s)(?:[^\\\n]|\\.?)*+\n?")


class Heredoc(NamedTuple):
    opener: int
    opener_end: int
    line_end: int
    """Of the line that opens it."""
    start: int
    body_end: int
    end: int
    """Just past the closing line, or at the `)` that shares it."""
    quoted: bool
    ends_at_bracket: bool
    """Inside `$(...)`, bash lets the bracket share the closing line."""


class Unit(NamedTuple):
    """A command or a group, the operator before it, and its redirects."""

    operator: str
    node: Node | tuple[str, ...]
    """Its words, where they were read without the grammar."""
    redirects: list[Node]
    text: str = ""
    """The source of those words."""


Chain = list[list[Unit]]
"""Pipelines that are joined by `&&` and `||`."""


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def tree(text: str) -> Node | None:
    """A script's syntax tree. None if the grammar would take too long over it."""
    data = text.encode("utf-8", "replace")
    # The grammar's scanner can crash the process on a character beyond ASCII, which to bash is
    # only ever part of a word. So it reads dots, and the nodes' text is put back afterwards.
    dotted = data.translate(_AS_ASCII)
    if len(data) > _ALWAYS_QUICK and _is_read_too_often(dotted):
        return None
    shared = bytearray(dotted)
    root = _parser().parse(shared).root_node
    if swallowed := _swallowed_newlines(root, dotted):
        for at in swallowed:
            shared[at] = ord(";")
        root = _parser().parse(shared).root_node
    shared[:] = data
    return root


def _swallowed_newlines(root: Node, data: bytes) -> list[int]:
    """After `a | b | c`, the grammar may read the next lines as further words of `c`."""
    if data.count(b"|") < 2:
        return []
    ends = (match.end() - 1 for match in re.finditer(rb"[^\\\s] *+\n", data))
    gaps = ((at, root.descendant_for_byte_range(at, at + 1)) for at in islice(ends, _MOST_LINES))
    return [at for at, node in gaps if node is not None and node.type in _ONE_LINE]


def _is_read_too_often(data: bytes) -> bool:
    """After an error, the grammar may look ahead to the end of the line from every token."""
    reads_left = len(data) + _SPARE_READS

    def read(offset: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return data[offset : offset + _CHUNK] if reads_left > 0 else b""

    _parser().parse(read)
    return reads_left <= 0


def source(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def find_heredocs(
    text: str, not_openers: Container[int] = (), *, loosely: bool = False
) -> list[Heredoc]:
    """Find here-documents without the grammar, which misreads several common forms of them.

    A `<<` that nothing closes is a shift, or quoted text. `loosely` allows blanks around the
    closing word, as a transcript may hold them.
    """
    found: list[Heredoc] = []
    position, unended, last = 0, 0, text.rfind("<<")
    while position <= last and (line := _JOINED_LINE.match(text, position)):
        position = line.end()
        for opener in _OPENER.finditer(text, *line.span()):
            if unended > _MOST_UNENDED or len(found) > _MOST_OPENERS:
                return found
            if opener.start() in not_openers:
                continue
            word = _QUOTING.sub(r"\1\2\3", opener[2])
            quoted = word != opener[2]
            if closing := _closing(text, position, word, quoted, opener[1], loosely):
                at_bracket = closing[1].endswith(")")
                span = position, closing.start(), closing.end() - at_bracket
                found.append(Heredoc(*opener.span(), line.end() - 1, *span, quoted, at_bracket))
                position = found[-1].end
            else:
                unended += 1
    return found


def _closing(
    text: str, start: int, word: str, quoted: bool, dash: str, loosely: bool
) -> re.Match[str] | None:
    if len(word) > _LONGEST_DELIMITER:
        return None
    indent = r"[^\S\n]*+" if loosely else r"\t*+" * len(dash)
    # Unless the word is quoted, bash joins continued lines before it compares them.
    gap = "" if quoted else r"(?:\\\n)*+"
    ending = indent * loosely + r"(\n|\Z|[ \t]*+\))"
    closing = gap.join([f"(?m)^{indent}", *map(re.escape, word), ending])
    for line in re.compile(closing).finditer(text, start):
        before = text[text.rfind("\n", 0, line.start() - 1) + 1 : line.start() - 1]
        if quoted or loosely or line.start() == start or not ends_in_escape(before):
            return line
    return None


def ends_in_escape(text: str) -> bool:
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1


def cut_heredocs(script: str) -> tuple[str, dict[str, str]]:
    """Replace each here-document with an input redirect from a name, and map names to bodies."""
    bodies: dict[str, str] = {}
    edits: list[tuple[int, int, str]] = []
    for doc in find_heredocs(script, loosely=True):
        name = f"{MARK}{len(bodies)}"
        bodies[name] = script[doc.start : doc.body_end]
        edits += (doc.opener, doc.opener_end, f"< {name}"), (doc.start, doc.end, "")
    kept, position = "", 0
    for start, end, replacement in sorted(edits):
        kept += script[position:start] + replacement
        position = end
    return kept + script[position:], bodies


def pipelines(node: Node) -> Chain:
    """Flatten a chain. The grammar binds a redirect to all of `a && b`, so its nesting is unfit."""
    found: Chain = []
    operator = ""
    stack = [node]
    while stack:
        item = stack.pop()
        kind = item.type
        if kind in _CHAINS:
            stack.extend(reversed(item.children))
        elif not item.is_named:
            operator = kind
        elif kind.endswith("_redirect"):
            if found:
                found[-1][-1].redirects.append(item)
        elif kind != "comment":
            if operator not in ("|", "|&") or not found:
                found.append([])
            found[-1].append(Unit(operator, item, []))
    return found


class Words:
    """Removes quotes, and fills in the variables whose value the script spells out."""

    def __init__(self, heredocs: dict[str, str]) -> None:
        self.heredocs = heredocs
        self._values: dict[str, list[str]] = {}

    def bind(self, name: str, values: list[str]) -> None:
        """A loop's variable has all its values at once."""
        values = ["/tmp/mktemp" if v.startswith("$(mktemp") else v for v in values[:_MOST_VALUES]]
        known = all(len(v) <= _LONGEST_VALUE and "$" not in v and "`" not in v for v in values)
        self._values[name] = values if known else []

    def expand(self, node: Node, text: str) -> list[str]:
        """The words that a node stands for, given its source."""
        if _SPECIAL.isdisjoint(text):
            return [text]
        whole = VARIABLE.fullmatch(text.strip('"')) if self._values else None
        values = self._values.get(whole[1].strip("{}")) if whole else None
        if not values:
            return [self.word(node)]
        is_quoted = text.startswith('"')
        return values if is_quoted else [word for value in values for word in value.split()]

    def word(self, node: Node) -> str:
        kind = node.type
        if kind in ("command_name", "concatenation"):
            return "".join(self.word(child) for child in node.children)
        text = source(node)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        if self._values and "$" in text:
            text = VARIABLE.sub(self._value, text, count=_MOST_VALUES)
        if kind == "string":
            text = _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
        elif "\\" in text:
            text = _ESCAPE.sub(r"\1", text)
        if self.heredocs and MARK in text:
            return _CAT_HEREDOC.sub(lambda cat: self.heredocs.pop(cat[1], ""), text)
        return text

    def _value(self, variable: re.Match[str]) -> str:
        values = self._values.get(variable[1].strip("{}"))
        return values[0] if values else variable[0]
