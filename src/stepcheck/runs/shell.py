"""Parses a shell script into its commands, and works out what its exit status says of each.

Sets of commands are bit masks over their positions in `Script.commands`.
"""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from stepcheck.runs.heredocs import MARK, cut_heredocs
from stepcheck.runs.wrappers import inner_script, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_SCRIPT = 100_000  # characters, here-documents apart
MAX_COMMANDS = 1_000
MAX_DEPTH = 40

_CHAINS = frozenset({"list", "pipeline", "redirected_statement"})
_BLOCKS = frozenset({"program", "subshell", "compound_statement", "do_group"})
_BRANCHES = frozenset(
    {
        *("if_statement", "elif_clause", "else_clause", "case_statement", "case_item"),
        *("for_statement", "c_style_for_statement", "while_statement", "negated_command"),
        *("variable_assignment", "declaration_command", "command_substitution", "string"),
        "function_definition",
    }
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\([$`"\\\n])')
_CAT_HEREDOC = re.compile(rf"\$\(\s*cat\s+< ({MARK}\d+)\s*\)")


class Command(Struct):
    argv: tuple[str, ...]
    """Its words, without wrappers such as `env`, `timeout` or `uv run`."""
    needs: int = 0
    """The commands that succeeded, if this one ran."""
    filters: tuple[tuple[str, ...], ...] = ()
    """The commands that its output is piped through."""
    stdin: str | None = None
    writes: tuple[tuple[str, bool], ...] = ()
    """Each file that its output goes to, and whether it is appended."""
    merges_errors: bool = False
    detached: bool = False
    """Started with `&`."""
    optional: bool = False
    """In a branch, so it may not have run."""


class Script(Struct):
    commands: list[Command]
    proves: int = 0
    """The commands that succeeded, if the script exited 0."""
    suspects: int = 0
    """The commands that a non-zero exit may have come from."""
    understood: bool = True


class _Exit(NamedTuple):
    proves: int = 0
    suspects: int = 0


class _Unit(NamedTuple):
    """A command or a group, the operator before it, and its redirects."""

    operator: str
    node: Node
    redirects: list[Node]


class _TooComplexError(Exception):
    pass


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def parse(script: str) -> Script:
    """Parse without running anything. A script past the limits is not understood."""
    walker = _Walker()
    try:
        status = walker.script(script, 0, 0)
    except _TooComplexError:
        return Script([], understood=False)
    return Script(walker.commands, status.proves, status.suspects, walker.understood)


def _source(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _units(node: Node) -> list[_Unit]:
    """Flatten a chain. The grammar binds a redirect to all of `a && b`, so its nesting is unfit."""
    units: list[_Unit] = []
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
            if units:
                units[-1].redirects.append(item)
        elif kind != "comment":
            units.append(_Unit(operator, item, []))
    return units


class _Walker:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.understood = True
        self._heredocs: dict[str, str] = {}
        self._errexit = False
        self._pipefail = False

    def script(self, text: str, needs: int, depth: int) -> _Exit:
        text, heredocs = cut_heredocs(text)
        if len(text) > MAX_SCRIPT:
            raise _TooComplexError
        outer = self._heredocs, self._errexit, self._pipefail
        self._heredocs, self._errexit, self._pipefail = heredocs, False, False
        root = _parser().parse(text.encode("utf-8", "replace")).root_node
        self.understood &= not root.has_error
        status = self._block(root, needs, depth)
        self._heredocs, self._errexit, self._pipefail = outer
        return status

    def _block(self, node: Node, needs: int, depth: int) -> _Exit:
        stopping = last = _Exit()  # `stopping`: what `set -e` has vouched for so far
        start = len(self.commands)
        for child in node.children:
            if child.type == "&":
                for command in self.commands[start:]:
                    command.detached = True
                last = _Exit()
            elif child.is_named and child.type != "comment":
                if self._errexit:
                    stopping = _Exit(stopping[0] | last[0], stopping[1] | last[1])
                start = len(self.commands)
                last = self._chain(child, needs | stopping.proves, depth + 1)
        return _Exit(stopping[0] | last[0], stopping[1] | last[1])

    def _chain(self, node: Node, needs: int, depth: int) -> _Exit:
        if depth > MAX_DEPTH:
            raise _TooComplexError
        pipelines: list[list[_Unit]] = []
        for unit in _units(node):
            if unit.operator in ("|", "|&") and pipelines:
                pipelines[-1].append(unit)
            else:
                pipelines.append([unit])
        status = _Exit()
        for units in pipelines:
            start = len(self.commands)
            if units[0].operator != "||":
                right = self._pipeline(units, needs | status.proves, depth)
                status = _Exit(status[0] | right[0], status[1] | right[1])
                continue
            right = self._pipeline(units, needs, depth)
            self._mark_optional(start)
            if not any(c.argv[:2] == ("exit", "1") for c in self.commands[start:]):
                status = _Exit(0, right.suspects)
        return status

    def _pipeline(self, units: list[_Unit], needs: int, depth: int) -> _Exit:
        status = _Exit()
        first = len(self.commands)
        for unit in units:
            start = len(self.commands)
            last = self._unit(unit, needs, depth)
            status = _Exit(status[0] | last[0], status[1] | last[1]) if self._pipefail else last
            if start < len(self.commands):
                sink = self.commands[-1]
                for command in self.commands[first:start]:
                    command.filters += (sink.argv,)
                    command.merges_errors |= unit.operator == "|&"
                    command.writes += sink.writes
                if start > first and sink.stdin is None and len(units) == 2:
                    sink.stdin = self.commands[start - 1].stdin
        return status

    def _unit(self, unit: _Unit, needs: int, depth: int) -> _Exit:
        node, start = unit.node, len(self.commands)
        redirects = unit.redirects
        if node.type == "command":
            redirects = redirects + node.children_by_field_name("redirect")
            status = self._command(node, redirects, needs, depth)
        elif node.type in _BLOCKS:
            status = self._block(node, needs, depth)
        else:
            if node.type in _BRANCHES:
                for child in node.named_children:
                    self._chain(child, needs, depth + 1)
                self._mark_optional(start)
            status = _Exit(0, (1 << len(self.commands)) - (1 << start))
        for redirect in redirects:
            self._redirect(redirect, self.commands[start:])
        return status

    def _command(self, node: Node, redirects: list[Node], needs: int, depth: int) -> _Exit:
        words = node.children_by_field_name("name") + node.children_by_field_name("argument")
        for redirect in redirects:  # words after a redirect are parsed as part of it
            words += redirect.children_by_field_name("destination")[1:]
        argv = unwrap(tuple(self._word(word) for word in words))
        if (script := inner_script(argv)) is not None:
            return self.script(script, needs, depth + 1)
        if argv[:1] == ("set",):
            self._errexit |= any(re.fullmatch(r"-[a-z]{0,9}e[a-z]{0,9}|errexit", a) for a in argv)
            self._errexit &= "+e" not in argv
            self._pipefail |= "pipefail" in argv and "+o" not in argv
        if len(self.commands) >= MAX_COMMANDS:
            raise _TooComplexError
        bit = 1 << len(self.commands)
        self.commands.append(Command(argv or ("true",), needs))
        return _Exit(bit, bit)

    def _redirect(self, node: Node, commands: list[Command]) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        targets = node.children_by_field_name("destination") or node.named_children[-1:]
        target = self._word(targets[0]) if targets else ""
        of_errors = _source(node).startswith("2")
        for command in commands:
            if operator == "<<<":
                command.stdin = target
            elif operator == "<":
                command.stdin = self._heredocs.get(target)
            elif operator == ">&":
                command.merges_errors |= of_errors
            elif operator.startswith((">", "&>")) and not of_errors:
                command.writes += ((target, operator.endswith(">>")),)

    def _word(self, node: Node) -> str:
        """A word with its quotes removed. Expansions stay as they were written."""
        kind = node.type
        if kind in ("command_name", "concatenation"):
            return "".join(self._word(child) for child in node.children)
        text = _source(node)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        if kind == "string":
            text = _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
        elif "\\" in text:
            text = _ESCAPE.sub(r"\1", text)
        if self._heredocs and MARK in text:
            return _CAT_HEREDOC.sub(lambda cat: self._heredocs.get(cat[1], ""), text)
        return text

    def _mark_optional(self, start: int) -> None:
        for command in self.commands[start:]:
            command.optional = True
