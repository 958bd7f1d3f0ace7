"""Parses a shell script into its commands, and works out what its exit status says of each."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from stepcheck._util.patterns import lazy
from stepcheck._util.shell_grammar import (
    VARIABLE,
    Chain,
    Unit,
    Words,
    cut_heredocs,
    pipelines,
    source,
    tree,
)
from stepcheck.audit.commands.script import UNKNOWN, Command, Exit, Script, Setup, changes_setup
from stepcheck.audit.commands.wrappers import Argv, inner_script, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SCRIPT = 100_000  # characters, here-documents apart
MAX_COMMANDS = 1_000
MAX_DEPTH = 40
_MAX_LINKS = 10_000  # between a command and a pipe or a redirect
_MOST = {"<<": 50, "|": 2_000}  # the grammar is slow on unended here-documents, and long pipelines
_LONGEST_FOLDER = 500

_BLOCKS = frozenset({"program", "subshell", "compound_statement", "do_group"})
_BRANCHES = frozenset(
    "elif_clause else_clause case_statement case_item for_statement c_style_for_statement "
    "while_statement negated_command variable_assignment declaration_command "
    "command_substitution string function_definition".split()
)
_ERREXIT = lazy(r"-[a-z]{0,9}e[a-z]{0,9}|errexit")


class _TooComplexError(Exception):
    pass


def parse(script: str) -> Script:
    """Parse without running anything. A script past the limits is not understood."""
    walker = _Walker()
    try:
        plain = plain_pipelines(script)
        status = walker.block(plain, 0, 0) if plain else walker.script(script, 0, 0)
    except _TooComplexError:
        return Script([], understood=False)
    return Script(walker.commands, status, walker.understood)


class _Walker:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.understood = True
        self._words = Words({})
        self._statuses: dict[str, Exit] = {}  # the variables that hold one, `?` among them
        self._folder = ""
        self._setup = Setup()
        self._errexit = self._pipefail = False
        self._links = 0

    def script(self, text: str, needs: int, depth: int) -> Exit:
        text, heredocs = cut_heredocs(text)
        crowded = any(text.count(sign) > most for sign, most in _MOST.items())
        if len(text) > MAX_SCRIPT or crowded or (root := tree(text)) is None:
            raise _TooComplexError
        outer = self._words, self._folder, self._errexit, self._pipefail
        self._words, self._errexit, self._pipefail = Words(heredocs), False, False
        self.understood &= not root.has_error
        status = self.block(root.children, needs, depth)
        self._words, self._folder, self._errexit, self._pipefail = outer
        return status

    def block(self, nodes: Sequence[Node | Chain], needs: int, depth: int) -> Exit:
        stopping = last = Exit()  # `stopping`: what `set -e` has vouched for so far
        start = len(self.commands)
        for node in nodes:
            if not isinstance(node, list) and node.type == "&":
                for command in self.commands[start:]:
                    command.detached = True
                last = Exit()
            elif isinstance(node, list) or (node.is_named and node.type != "comment"):
                if self._errexit:
                    stopping |= last
                start = len(self.commands)
                last = self._chain(node, needs | stopping.proves, depth + 1)
        return stopping | last

    def _chain(self, node: Node | Chain, needs: int, depth: int) -> Exit:
        if depth > MAX_DEPTH:
            raise _TooComplexError
        status = Exit()
        for units in node if isinstance(node, list) else pipelines(node):
            start = len(self.commands)
            if units[0].operator != "||":
                status |= self._pipeline(units, needs | status.proves, depth)
            else:
                setup = self._setup
                right = self._pipeline(units, needs, depth)
                self._leave_branch(setup)
                self._mark_optional(start, rescues=status.suspects)
                if not any(_gives_up(command.argv) for command in self.commands[start:]):
                    status = Exit(0, right.suspects)
            self._statuses["?"] = status
        return status

    def _pipeline(self, units: list[Unit], needs: int, depth: int) -> Exit:
        status = head = Exit()
        first = len(self.commands)
        for unit in units:
            start = len(self.commands)
            last = self._unit(unit, needs, depth)
            status = status | last if self._pipefail else last
            if start == first:
                head = last
            elif start < len(self.commands):
                sink = self.commands[-1]
                for command in self.commands[start:]:
                    command.rerun = ""  # it would lack its input
                for command in self._linked(first, start):
                    command.filters += (sink.argv,)
                    command.writes += sink.writes[-1:]
                if sink.stdin is None and len(units) == 2:
                    sink.stdin = self.commands[start - 1].stdin
        self._statuses["PIPESTATUS[0]"] = self._statuses["pipestatus[1]"] = head  # bash, zsh
        return status

    def _unit(self, unit: Unit, needs: int, depth: int) -> Exit:
        node, redirects = unit.node, unit.redirects
        if isinstance(node, tuple):
            return self._simple(node, unit.text, None, [], needs, depth)
        start, folder, setup = len(self.commands), self._folder, self._setup
        if node.type == "command":
            redirects = redirects + node.children_by_field_name("redirect")
            status = self._command(node, redirects, needs, depth)
        elif node.type in _BLOCKS:
            status = self.block(node.children, needs, depth)
        elif node.type == "test_command":
            status = self._add(Command(("test",), needs, folder=self._folder))
        else:
            self._bind(node)
            if node.type in ("for_statement", "c_style_for_statement", "while_statement"):
                self._setup = setup = setup._replace(has_own_variables=True)
            if node.type == "if_statement":
                self._if(node, needs, depth)
            elif node.type in _BRANCHES:
                for child in node.named_children:
                    self._chain(child, needs, depth + 1)
                self._mark_optional(start)
            self._leave_statement(node, setup)
            inside = (1 << len(self.commands)) - (1 << start)
            status = Exit(0, inside)
            if node.type == "negated_command":  # it fails when they succeed
                status = self._add(Command(("test",), needs, folder=self._folder))
        if node.type in ("subshell", "command_substitution"):
            self._folder, self._setup = folder, setup
        for redirect in redirects:
            self._redirect(redirect, self._linked(start, len(self.commands)))
        return status

    def _leave_statement(self, node: Node, before: Setup) -> None:
        if node.type in ("declaration_command", "unset_command"):
            self._setup = before.after(source(node))
        elif node.type in ("variable_assignment", "variable_assignments"):
            text = source(node)
            is_result = "$(" in text or "`" in text or self._status_in(text)
            self._setup = (
                before._replace(has_own_variables=True) if is_result else before.after(text)
            )
        elif node.type == "function_definition":
            self._setup = UNKNOWN
        else:
            self._leave_branch(before)

    def _leave_branch(self, before: Setup) -> None:
        """What a branch has set up may or may not hold."""
        if self._setup.prefix != before.prefix:
            self._setup = UNKNOWN

    def _if(self, node: Node, needs: int, depth: int) -> None:
        nodes = node.children
        then = next((i for i, child in enumerate(nodes) if child.type == "then"), 0)
        condition, setup = self.block(nodes[:then], needs, depth), self._setup
        for child in nodes[then:]:
            start = len(self.commands)
            if child.type in ("elif_clause", "else_clause"):
                self._leave_branch(setup)
                self._chain(child, needs, depth + 1)
                self._mark_optional(start, rescues=condition.suspects)
            elif child.is_named:
                self._chain(child, needs | condition.proves, depth + 1)
                self._mark_optional(start)

    def _bind(self, node: Node) -> None:
        if node.type not in ("variable_assignment", "for_statement"):
            return
        name = source(node.named_children[0])
        values = [self._words.word(value) for value in node.children_by_field_name("value")]
        self._words.bind(name, values)
        if status := self._status_in(" ".join(values)):
            self._statuses[name] = status[1]
        else:
            self._statuses.pop(name, None)

    def _status_in(self, text: str) -> tuple[str, Exit] | None:
        """The first variable that holds an exit status, as it is written, and that status."""
        for variable in VARIABLE.finditer(text):
            if (status := self._statuses.get(variable[1].strip("{}"))) is not None:
                return variable[0], status
        return None

    def _command(self, node: Node, redirects: list[Node], needs: int, depth: int) -> Exit:
        if node.children and node.children[-1].type == "subshell":  # `time (...)`
            return self._chain(node.children[-1], needs, depth + 1)
        words = node.children_by_field_name("name") + node.children_by_field_name("argument")
        for redirect in redirects:  # words after a redirect are parsed as part of it
            words += redirect.children_by_field_name("destination")[1:]
        sources = list(map(source, words))
        argv = tuple(chain.from_iterable(map(self._words.expand, words, sources)))
        stdin = self._heredoc(redirects) if self._words.heredocs else None
        settings = [source(one) for one in node.children if one.type == "variable_assignment"]
        text = " ".join(settings + sources)
        return self._simple(argv, text, stdin, words[1:], needs, depth)

    def _simple(
        self,
        words: Argv,
        text: str,
        stdin: str | None,
        arguments: list[Node],
        needs: int,
        depth: int,
    ) -> Exit:
        argv = unwrap(words)
        setup = self._setup
        if (script := inner_script(argv, stdin)) is not None:
            # A wrapper or a setting before the shell may put the script anywhere.
            is_here = argv == words and text.startswith(f"{argv[0]} ") and "nix" not in argv[0]
            self._setup = setup._replace(has_own_variables=True) if is_here else UNKNOWN
            status = self.script(script, needs, depth + 1)
            self._setup = setup.after(text) if argv[0] == "eval" else setup
            return status
        command = Command(argv or ("true",), needs, folder=self._folder, written=words)
        command.rerun = setup.exactly(text)
        if changes_setup(command.argv):
            self._setup = setup.after(text)
        if command.argv[0] in ("echo", "printf", "exit"):
            if found := self._status_in(" ".join(argv)):
                variable, command.reports = found
                command.argv = tuple(word.replace(variable, "$?") for word in argv)
            for word in arguments:  # what they substitute is printed
                self._chain(word, needs, depth + 1)
        self._follow_settings(command.argv)
        status = self._add(command)
        return command.reports if command.reports and argv[0] == "exit" else status

    def _add(self, command: Command) -> Exit:
        if len(self.commands) >= MAX_COMMANDS:
            raise _TooComplexError
        bit = 1 << len(self.commands)
        self.commands.append(command)
        return Exit(bit, bit)

    def _follow_settings(self, argv: Argv) -> None:
        if argv[0] == "set":
            self._errexit |= any(map(_ERREXIT.fullmatch, argv))
            self._errexit &= "+e" not in argv
            self._pipefail |= "pipefail" in argv and "+o" not in argv
        elif argv[0] == "popd" or argv == ("cd", "-"):
            self._folder = ""
        elif argv[0] in ("cd", "pushd") and len(argv) > 1:
            is_rooted = argv[1].startswith(("~", "$")) or argv[1][1:2] == ":"
            folder = argv[1] if is_rooted else posixpath.join(self._folder, argv[1])
            self._folder = posixpath.normpath(folder)[:_LONGEST_FOLDER]

    def _heredoc(self, redirects: list[Node]) -> str | None:
        names = (source(redirect).removeprefix("< ") for redirect in redirects)
        return next(filter(None, map(self._words.heredocs.get, names)), None)

    def _redirect(self, node: Node, commands: list[Command]) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        targets = node.children_by_field_name("destination") or node.named_children[-1:]
        target = self._words.word(targets[0]) if targets else ""
        of_output = operator != ">&" and not source(node).startswith("2")
        for command in commands:
            if operator.startswith("<"):
                command.rerun = ""
            if operator == "<<<":
                command.stdin = target
            elif operator == "<":
                command.stdin = self._words.heredocs.get(target)
                command.reads = target if command.stdin is None else ""
            elif operator.startswith((">", "&>")) and of_output:
                command.writes += ((target, operator.endswith(">>")),)
            elif operator in (">", ">>"):
                command.drops_errors = True

    def _linked(self, start: int, end: int) -> list[Command]:
        """Each pipe and redirect touches every command before it, so their product is limited."""
        self._links += end - start
        if self._links > _MAX_LINKS:
            raise _TooComplexError
        return self.commands[start:end]

    def _mark_optional(self, start: int, rescues: int = 0) -> None:
        for command in self.commands[start:]:
            command.optional = True
            command.rescues = command.rescues or rescues


def _gives_up(argv: Argv) -> bool:
    return argv[0] == "false" or (argv[0] == "exit" and argv[1:] != ("0",))


_LONGEST_PLAIN = 2_000
_NAME = lazy(r"[A-Za-z./][A-Za-z0-9_./-]*")
_TOKEN = lazy(
    r"(?:(&&|\|\|?|;)|(2>&1)|(-*[A-Za-z0-9_./*~][-A-Za-z0-9_./:,=*~@]*|--)|"
    r"""("(?:[^"\\$`\0]|\\[^"\\$`\n\0])*+"|'[^'$\0]*+'))(?: +|\Z|(?=; ))"""
)
_KEYWORDS = frozenset(
    "if then elif else fi for select in while until do done case esac function "
    "declare typeset export readonly local unset unsetenv".split()
)


def plain_pipelines(script: str) -> list[Chain] | None:
    """Splits a script of plain words, `;`, `&&`, `||` and `|`; None if it needs the grammar."""
    if len(script) > _LONGEST_PLAIN or "<<" in script:
        return None
    commands: list[tuple[str, list[str], list[str]]] = [("", [], [])]
    at, has_ended = 0, False
    while at < len(script):
        if (token := _TOKEN.match(script, at)) is None:
            return None
        operator, merges, bare, quoted = token.groups()
        _, words, sources = commands[-1]
        if not words and not (bare and _NAME.fullmatch(bare) and bare not in _KEYWORDS):
            return None
        if operator:
            commands.append((operator, [], []))
        elif has_ended:
            return None
        elif not merges:
            words.append(bare or quoted[1:-1])
            sources.append(bare or quoted)
        at, has_ended = token.end(), bool(merges)
    found: list[Chain] = []
    for operator, words, sources in commands:
        if operator in ("", ";"):
            found.append([])
        if operator != "|":
            found[-1].append([])
        found[-1][-1].append(Unit(operator, tuple(words), [], " ".join(sources)))
    return found if commands[-1][1] else None
