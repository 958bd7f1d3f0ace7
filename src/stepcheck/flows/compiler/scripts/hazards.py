"""The places where bash evaluates a value, however it is quoted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck._util.shell_grammar import source
from stepcheck.flows.compiler.scripts import commands, places
from stepcheck.flows.compiler.scripts.places import Refusal

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARATION = lazy(r"\b(?:declare|typeset|local|readonly)((?:[ \t]++[-+]\w++)++)([^\n;&|]*+)")
_DECLARED = lazy(r"[ \t]([A-Za-z_]\w*+)")
_ARRAY = lazy(r"\b(\w++)(?:\+?=\(|\[)|\b(?:mapfile|readarray|read)\b([^\n;&|<]*+)")
_SUBSTRING = lazy(r"\$\{!?(?:\w+|[@*])(?:\[[^\]]*+\])?:(?![-=+?])")
_KEYED = lazy(r"(?s)\[.*\]\+?=")
_NUMERIC = frozenset("-eq -ne -lt -le -gt -ge".split())
_INTEGERS = "RANDOM SRANDOM OPTIND HISTCMD SECONDS BASHPID".split()
_EXPANDED = "PS0 PS1 PS2 PS4 PROMPT_COMMAND BASH_ENV".split()
_SPLIT = "command_substitution"
_TESTS = frozenset({"binary_expression", "unary_expression", "parenthesized_expression"})


class Hazard(NamedTuple):
    refusal: Refusal
    node: Node
    """What would evaluate the value."""


class Hazards:
    def __init__(self, script: str) -> None:
        # Attributes are read from the whole text: too many names is the safe way to be wrong.
        self._evaluated = dict.fromkeys(_INTEGERS, places.ARITHMETIC)
        self._evaluated |= dict.fromkeys(_EXPANDED, places.CODE)
        self._arrays = set()
        for name, read in _ARRAY.findall(script):
            self._arrays |= {name, *_DECLARED.findall(read)}
        for options, rest in _DECLARATION.findall(script):
            names = _DECLARED.findall(rest)
            if "i" in options or "n" in options:
                refusal = places.ARITHMETIC if "i" in options else places.NAME
                self._evaluated |= dict.fromkeys(names, refusal)
            if "a" in options.lower():
                self._arrays.update(names)
        self._commands: dict[Node, commands.Command] = {}

    def around(self, path: list[Node]) -> Iterator[Hazard]:
        """From the innermost. What a command prints may be the value, so the search goes on."""
        at = path[0].start_byte
        below: set[str] = set()
        for index, (child, node) in enumerate(pairwise(path), 1):
            if node.type == "command_substitution" and self._prints_a_count(node):
                return
            refusal = self._in(node, child, at, path[index + 1 :])
            # As one quoted word, a value only names the program. A substitution's is split.
            names_a_program = node.type != "function_definition" and _SPLIT not in below
            if refusal and not (refusal is places.COMMAND and names_a_program):
                yield Hazard(refusal, node)
            if "process_substitution" not in below and self._ends_at(node, child, at):
                return
            below.add(node.type)

    def _ends_at(self, node: Node, child: Node, at: int) -> bool:
        """Whether the value only says where to read or write, so that it is not printed."""
        if node.type == "file_redirect":
            return child == node.child_by_field_name("destination")
        return node.type == "command" and self._command(node).consumes(at)

    def _in(self, node: Node, child: Node, at: int, above: list[Node]) -> Refusal | None:
        match node.type:
            case "arithmetic_expansion":
                return places.ARITHMETIC
            case "compound_statement" | "subshell" | "command_substitution":
                if source(node).lstrip().startswith(("((", "$((")):
                    return places.ARITHMETIC
            case "c_style_for_statement" if child != node.child_by_field_name("body"):
                return places.ARITHMETIC
            case "subscript":
                return places.SUBSCRIPT
            case "expansion" if _SUBSTRING.match(source(node).lstrip()):
                return places.SUBSCRIPT
            case "array":
                start = source(node).rfind("[", 0, at - node.start_byte)
                keyed = _KEYED.match(source(node), max(start, 0))
                if keyed and "]=" not in keyed[0][: at - node.start_byte - start]:
                    return places.SUBSCRIPT
            case "test_command":
                return _in_test(node, at)
            case "variable_assignment":
                return self._assigned(node, above[0])
            case "for_statement" if child != node.child_by_field_name("body"):
                return self._evaluated.get(source(node.named_children[0]))
            case "declaration_command" | "unset_command" if child.type != "variable_assignment":
                name = commands.assigned_name(source(child))
                if node.type == "unset_command" or not name or name in self._arrays:
                    return places.NAME
                return self._evaluated.get(name)
            case "file_redirect" if any(part.type in (">&", "<&") for part in node.children):
                if child == node.child_by_field_name("destination"):
                    return places.DESCRIPTOR
            case "function_definition" if child == node.child_by_field_name("name"):
                return places.COMMAND
            case "command" if child.type != "variable_assignment":
                return self._command(node).hazard_at(at, self._evaluated)
            case "redirected_statement" if child != node.child_by_field_name("body"):
                if last := commands.last_of(node):
                    return self._command(last).hazard_at(at, self._evaluated)
            case "pipeline":
                later = (part for part in node.named_children if part.start_byte > at)
                for last in filter(None, map(commands.last_of, later)):
                    if self._command(last).runs_its_input:
                        return places.CODE
        return None

    def _command(self, node: Node) -> commands.Command:
        if node not in self._commands:
            self._commands[node] = commands.Command(node)
        return self._commands[node]

    def _prints_a_count(self, substitution: Node) -> bool:
        if substitution.named_child_count != 1 or source(substitution).lstrip().startswith("$(("):
            return False
        body = substitution.named_children[0]
        last = commands.last_of(body) if body.type != "list" else None
        return last is not None and self._command(last).prints_a_count

    def _assigned(self, node: Node, parent: Node) -> Refusal | None:
        name = source(node.children[0]).partition("[")[0]
        if parent.type == "declaration_command" and name in self._arrays:
            if node.children[-1].type != "array" and name not in self._evaluated:
                return places.ARRAY
        return self._evaluated.get(name)


def _in_test(test: Node, at: int) -> Refusal | None:
    """By the words on either side: the grammar's precedence in tests is not that of bash."""
    words, stack = [], [test]
    while stack:
        node = stack.pop()
        if node == test or node.type in _TESTS:
            stack += reversed(node.children)
        else:
            words.append(node)
    if source(words[0]) == "((":
        return places.ARITHMETIC
    texts: list[str] = []
    here = 0
    for before, word in pairwise([words[0], *words]):
        if before.end_byte == word.start_byte and before.is_named and word.is_named:
            texts[-1] += source(word)
        else:
            texts.append(source(word).strip())
        here = len(texts) - 1 if word.start_byte <= at else here
    if texts[0] == "[[" and _NUMERIC & {*texts[here - 1 : here + 2]}:
        return places.COMPARISON
    return places.NAME if commands.tests_a_name(texts[here - 1]) else None
