"""The shell grammar's trees, as chains of commands and as words."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.heredocs import MARK

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

    from stepcheck.audit.commands.wrappers import Argv

VARIABLE = lazy(r"\$(\?|\w{1,40}|\{(?:\?|\w{1,40}|PIPESTATUS\[0\])\})")
_CHAINS = frozenset({"list", "pipeline", "redirected_statement"})
_ESCAPE = lazy(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = lazy(r'\\([$`"\\\n])')
_CAT_HEREDOC = lazy(rf"\$\(\s*+cat\s++< ({MARK}\d+)\s*+\)")
_LONGEST_VALUE = 200
_MOST_VALUES = 20
_ALWAYS_QUICK = 2_000  # bytes
_CHUNK = 256
_AS_ASCII = bytes(range(128)) + b"." * 128
_SPARE_READS = 10_000


class Unit(NamedTuple):
    """A command or a group, the operator before it, and its redirects."""

    operator: str
    node: Node | Argv
    """Its words, where they were read without the grammar."""
    redirects: list[Node]
    text: str = ""
    """The source of those words."""


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def tree(text: str) -> Node | None:
    """None if the grammar would take too long over it."""
    data = text.encode("utf-8", "replace")
    # The grammar's scanner can crash the process on a character beyond ASCII, which to bash is
    # only ever part of a word. So it reads dots, and the nodes' text is put back afterwards.
    dotted = data.translate(_AS_ASCII)
    if len(data) > _ALWAYS_QUICK and _is_read_too_often(dotted):
        return None
    shared = bytearray(dotted)
    root = _parser().parse(shared).root_node
    shared[:] = data
    return root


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


def pipelines(node: Node) -> list[list[Unit]]:
    """Flatten a chain. The grammar binds a redirect to all of `a && b`, so its nesting is unfit."""
    found: list[list[Unit]] = []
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

    def expand(self, node: Node) -> list[str]:
        whole = VARIABLE.fullmatch(source(node).strip('"')) if self._values else None
        values = self._values.get(whole[1].strip("{}")) if whole else None
        if not values:
            return [self.word(node)]
        is_quoted = source(node).startswith('"')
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
