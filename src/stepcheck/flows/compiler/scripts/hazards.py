"""Finds the places and the commands where bash evaluates a value, however it is quoted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck._util.shell_grammar import source
from stepcheck.flows.compiler.scripts import places
from stepcheck.flows.compiler.scripts.places import Refusal

if TYPE_CHECKING:
    from tree_sitter import Node

_SHELLS = frozenset("bash sh dash zsh ksh ash su".split())
_DECLARERS = frozenset("declare typeset local export readonly".split())
_WHOLLY = {
    **dict.fromkeys("eval trap alias compgen complete bind enable fc hash".split(), places.CODE),
    **dict.fromkeys(("unset", *_DECLARERS), places.NAME),
    "let": places.ARITHMETIC,
}
# For each, the options that take a value which is only data.
_READERS = {"read": "dinNptu", "mapfile": "dnOsu", "readarray": "dnOsu"}
# Each runs its first operand. With it go the options that take a value.
_WRAPPERS = {
    **dict.fromkeys("command builtin time nohup setsid coproc !".split(), ""),
    "exec": "a",
    "env": "uC",
    "sudo": "ugpChDRTU",
    "doas": "uC",
    "nice": "n",
    "timeout": "sk",
    "xargs": "InPLdEsa",
    "stdbuf": "ioe",
}
# They print what they read or find, and not their operands.
_FETCHERS = frozenset(
    "cat head tail cut sort grep jq curl wget sqlite3 psql python python3".split()
)
_QUOTING = lazy(r"""\\\n|\$(?=['"])|['"\\]""")
_ASSIGNMENT = lazy(r"([A-Za-z_]\w*)\+?=")
_OPTION = lazy(r"-[A-Za-z]+")
_ENDS_IN = frozenset({"pipeline", "list", "negated_command"})


def _unquoted(word: str) -> str:
    return _QUOTING.sub("", word).strip()


def _assigned_name(word: str) -> str | None:
    found = _ASSIGNMENT.match(_unquoted(word))
    return found[1] if found else None


def _tests_a_name(previous: str) -> bool:
    """After `-v`, or after a value that could be `-v`."""
    return _unquoted(previous) in ("-v", "-R") or _unquoted(previous).startswith("$")


def _last_of(node: Node) -> Node | None:
    """The simple command that a statement ends with."""
    while node.type != "command":
        if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            node = body
        elif node.type in _ENDS_IN:
            node = node.named_children[-1]
        else:
            return None
    return node


def _redirects(command: Node) -> list[Node]:
    """The grammar hangs them on the whole of `a | b`."""
    found = command.children_by_field_name("redirect")
    node = command
    while (parent := node.parent) and parent.type in _ENDS_IN and node.next_sibling is None:
        node = parent
    if parent and parent.type == "redirected_statement":
        found += parent.children_by_field_name("redirect")
    return found


def _takes_value(word: str, letters: str) -> bool:
    return bool(_OPTION.fullmatch(word)) and word[-1] in letters


class _Command:
    """A simple command, which may evaluate some of its arguments or its input."""

    def __init__(self, node: Node) -> None:
        nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
        self._inputs = []
        for redirect in _redirects(node):  # words after a redirect are parsed as part of it
            extra = redirect.children_by_field_name("destination")[1:]
            nodes += extra
            if source(redirect).lstrip("0").startswith("<"):
                end = extra[0].start_byte if extra else redirect.end_byte
                self._inputs.append(range(redirect.start_byte, end))
        self._spans: list[range] = []
        self._words: list[str] = []
        for word in sorted(nodes, key=lambda word: word.start_byte):
            start, text = word.start_byte, _unquoted(source(word))
            if self._spans and self._spans[-1].stop == start:  # the grammar splits some words
                start, text = self._spans.pop().start, self._words.pop() + text
            self._spans.append(range(start, word.end_byte))
            self._words.append(text)
        self._name_at = self._past_wrappers()
        self._name = self._program(self._name_at)
        self._code, self.runs_its_input = self._shell_code()

    def _program(self, index: int) -> str:
        return self._words[index].rpartition("/")[2] if index < len(self._words) else ""

    def _past_wrappers(self) -> int:
        index, words = 0, self._words
        while (name := self._program(index)) in _WRAPPERS:
            if name == "command" and self._program(index + 1) in ("-v", "-V"):
                break
            index += 1
            while index < len(words) and (words[index][:1] == "-" or _assigned_name(words[index])):
                index += 1 + _takes_value(words[index], _WRAPPERS[name])
            index += name == "timeout"  # its duration
        return index

    def _shell_code(self) -> tuple[set[int], bool]:
        """The words that a shell would run, even under `docker exec`; and whether its input."""
        code, reads_input = set(), False
        words, index = self._words, self._name_at
        while index < len(words):
            name, first = self._program(index), index == self._name_at
            index += 1
            if name not in _SHELLS and not (first and name in ("source", ".")):
                continue
            letters = ""
            while index < len(words) and (
                words[index][:1] in ("-", "+") or (name == "su" and "c" not in letters)
            ):
                letters += words[index] if _OPTION.fullmatch(words[index]) else ""
                if "$" in words[index] and name != "su":
                    code.add(index)
                index += 1 + _takes_value(words[index].replace("+", "-"), "oO")
            operand = words[index] if index < len(words) else None
            if "c" in letters or (operand or "").startswith("<("):
                code.add(index)
            elif "s" in letters or operand in (None, "/dev/stdin"):
                reads_input |= (
                    first or "s" in letters or words[self._name_at] not in ("grep", "tee")
                )
        return code, reads_input

    @property
    def prints_a_count(self) -> bool:
        words = self._words
        piped = all(word.startswith("-") for word in words[1:])
        if self._name == "wc":  # given files, it prints their names too
            return piped
        return self._name == "grep" and words[1:2] == ["-c"] and len(words) <= 4

    def _word_at(self, offset: int) -> int | None:
        return next((index for index, span in enumerate(self._spans) if offset in span), None)

    def consumes(self, offset: int) -> bool:
        """What a fetcher or a script of the author's prints is its own affair, not the value."""
        if self._word_at(offset) is None or not self._name:
            return False
        is_script = self._words[self._name_at].startswith(("./", "../"))
        return self._name in _FETCHERS or is_script or self._name.endswith((".sh", ".py"))

    def hazard_at(self, offset: int, evaluated: Mapping[str, Refusal]) -> Refusal | None:
        """`evaluated` has the variables that bash evaluates on assignment."""
        words, name = self._words, self._name
        index = self._word_at(offset)
        assigns = name in _READERS or (name == "printf" and "-v" in words)
        if assigns and (target := next((word for word in words if word in evaluated), None)):
            return evaluated[target]
        if index is None:
            runs = self.runs_its_input and any(offset in span for span in self._inputs)
            return places.CODE if runs else None
        if index == self._name_at:
            return places.COMMAND
        if index < self._name_at:
            return evaluated.get(_assigned_name(words[index]) or "")
        if index in self._code:
            return places.CODE
        if name in _READERS:
            return None if _takes_value(words[index - 1], _READERS[name]) else places.NAME
        if name == "printf":
            return self._in_printf(index)
        names = (
            (name in ("test", "[") and _tests_a_name(words[index - 1]))
            or (name == "wait" and words[index - 1].endswith("p"))
            or (name == "getopts" and index == self._name_at + 2)
        )
        return places.NAME if names else _WHOLLY.get(name)

    def _in_printf(self, index: int) -> Refusal | None:
        at = self._name_at + 1
        if self._words[at].startswith("-v"):
            at += 2 if self._words[at] == "-v" else 1
            if index < at:
                return places.NAME
        if index == at and self._words[at].startswith("-"):  # the value could complete a `-v`
            return places.NAME
        at += self._words[at] == "--"
        return places.FORMAT if index <= at else None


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
    """Tells whether bash would evaluate a value at some place in one script."""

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
        self._commands: dict[Node, _Command] = {}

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
                name = _assigned_name(source(child))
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
                if last := _last_of(node):
                    return self._command(last).hazard_at(at, self._evaluated)
            case "pipeline":
                later = (part for part in node.named_children if part.start_byte > at)
                for last in filter(None, map(_last_of, later)):
                    if self._command(last).runs_its_input:
                        return places.CODE
        return None

    def _command(self, node: Node) -> _Command:
        if node not in self._commands:
            self._commands[node] = _Command(node)
        return self._commands[node]

    def _prints_a_count(self, substitution: Node) -> bool:
        if substitution.named_child_count != 1 or source(substitution).lstrip().startswith("$(("):
            return False
        body = substitution.named_children[0]
        last = _last_of(body) if body.type != "list" else None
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
    return places.NAME if _tests_a_name(texts[here - 1]) else None
