"""Parses a script whose holes are variable references, and finds the place of each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stepcheck._util.patterns import lazy
from stepcheck._util.shell_grammar import (
    Heredoc,
    ends_in_escape,
    find_heredocs,
    source,
    tree,
)
from stepcheck.flows.compiler.scripts import places
from stepcheck.flows.compiler.scripts.hazards import Hazard, Hazards
from stepcheck.flows.compiler.scripts.places import (
    Guarded,
    Offsets,
    Place,
    Placing,
    Refusal,
    UnreadableError,
)

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SCRIPT = 131_072  # Linux passes no longer argument to `bash -c`
MAX_HOLES = 1_000
_MOST = {"<<": 100, "=(": 500, "|": 5_000, "\\\n": 2_000}  # reading slows down on many of these
_MAX_DEPTH = 200
_REREADINGS = 30  # how many times over a script may be parsed

# To bash these are letters like any other. Swapping them makes offsets in bytes and text agree.
_FOREIGN = lazy(r"[^\t\n -~]")
# Right in bash, but not in the grammar. Each is swapped for as many signs that quote alike.
_RESPELLINGS = (
    (lazy(r" \\[<>] "), " != "),
    (lazy(r"(?<![<\\])<>"), "> "),
    (lazy(r"(?<=[^\w{]10)#(?=\$)"), "+"),
)
_IN_HEREDOC = lazy(r"(?s)\\.|\$\$|\$\{\w++\}|(\$[({\[]|`)")
_CLOSERS = {"$(": ")", "${": "}", "$[": "]", "`": "`"}
_NESTED = frozenset({"command_substitution", "process_substitution"})
_TEXT = frozenset({"string", "raw_string", "ansi_c_string", "expansion", "array", *_NESTED})
_WORD_PARTS = frozenset({"string", "concatenation", "binary_expression", "unary_expression"})
_DEFAULTS = lazy(r"""\$\{\w+:?[-=+?](?![\s\S]*\$")""")  # the grammar misreads `$"` in one
_TRIMMING = lazy(r"""\$\{\w+[#%/](?:[^$'"`\\{}]|\$\{\w+\})*+\}""")


def places_in(script: str, holes: list[Offsets]) -> list[Placing]:
    try:
        crowded = any(script.count(sign) > most for sign, most in _MOST.items())
        if len(script) > MAX_SCRIPT or len(holes) > MAX_HOLES or crowded:
            raise UnreadableError(places.TOO_LARGE)
        return _Reader(script).places(script, holes)
    except UnreadableError as error:
        return [error.refusal] * len(holes)


class _Reader:
    def __init__(self, script: str) -> None:
        self._allowance = _REREADINGS * (len(script) + 1_000)
        self._hazards = Hazards(script)

    def _parse(self, text: str) -> Node:
        self._allowance -= len(text)
        if self._allowance < 0:
            raise UnreadableError(places.TOO_LARGE)
        for gap, spelling in _RESPELLINGS:
            text = gap.sub(spelling, text)
        if (root := tree(_FOREIGN.sub("x", text))) is None:
            raise UnreadableError
        return root

    def places(self, text: str, holes: list[Offsets]) -> list[Placing]:
        root, heredocs = self._read(text)
        found: dict[Offsets, Placing] = {}
        for heredoc in heredocs:
            if inside := [hole for hole in holes if heredoc.start <= hole[0] < heredoc.end]:
                hazard = next(self._hazards.around(_path(root, heredoc.opener)), None)
                refusal = places.QUOTED_HEREDOC if heredoc.quoted else hazard and hazard.refusal
                if refusal:
                    found |= dict.fromkeys(inside, refusal)
                else:
                    found |= self._in_heredoc(text, heredoc, inside)
        return [found.get(hole) or self._place(text, root, hole) for hole in holes]

    def _read(self, text: str) -> tuple[Node, list[Heredoc]]:
        not_openers: set[int] = set()
        while True:
            heredocs = find_heredocs(text, not_openers)
            if any(doc.ends_at_bracket for doc in heredocs):
                raise UnreadableError
            blanked = _blank_out(text, heredocs)
            root = self._parse(blanked)
            false = next((doc for doc in heredocs if not _is_redirect(root, doc.opener)), None)
            if not false:
                break
            not_openers.add(false.opener)
        if root.has_error or any(_starts_later(root, heredoc) for heredoc in heredocs):
            raise UnreadableError
        position = -1
        while (position := blanked.find("<<", position + 1)) >= 0:
            if any(node.type == "heredoc_redirect" for node in _path(root, position)):
                raise UnreadableError
        return root, heredocs

    def _in_heredoc(
        self, text: str, heredoc: Heredoc, holes: list[Offsets]
    ) -> dict[Offsets, Placing]:
        """Quotes mean nothing in the body, except within its substitutions."""
        found: dict[Offsets, Placing] = dict.fromkeys(holes, places.ESCAPED)
        position = heredoc.start
        while special := _IN_HEREDOC.search(text, position, holes[-1][1]):
            start, position = special.span()
            if special.span() in found:
                found[special.span()] = Place.QUOTED
            elif special[1]:
                position = self._closing(text, start, heredoc.end, _CLOSERS[special[1]])
                if inner := [hole for hole in holes if start <= hole[0] < position]:
                    shift = len(': "') - start
                    moved = [(first + shift, last + shift) for first, last in inner]
                    nested = self.places(f': "{text[start:position]}"', moved)
                    found |= zip(inner, nested, strict=True)
        return found

    def _closing(self, text: str, start: int, limit: int, closer: str) -> int:
        """The end of the shortest text that is one whole substitution."""
        end = start + 1
        while end := text.find(closer, end, limit) + 1:
            root = self._parse(f': "{text[start:end]}"')
            whole = (len(': "'), len(': "') + end - start)
            if not root.has_error and any(n.byte_range == whole for n in _path(root, whole[0])):
                return end
        raise UnreadableError

    def _place(self, text: str, root: Node, hole: Offsets) -> Placing:
        path = _path(root, hole[0])
        kind = path[0].type
        if kind in ("raw_string", "ansi_c_string"):
            return places.SINGLE_QUOTES
        if any(_tricky_backticks(node) for node in path):
            return places.BACKTICKS
        if kind == "comment":
            before = text[: path[0].start_byte]
            sure = not before or (before[-1] in " \t\n;&|(" and before[-2:-1] != "\\")
            return Place.WORD if sure else places.UNCLEAR
        if ends_in_escape(text[: hole[0]]):
            return places.ESCAPED
        if hazards := list(self._hazards.around(path)):
            return _guarded(path, hole, hazards)
        if any(_TRIMMING.fullmatch(source(n).lstrip()) for n in path[:4] if n.type == "expansion"):
            return Place.WORD
        if kind in ("regex", "extglob_pattern") and path[1].type != "expansion":
            plain = not set(source(path[0])) & set("'\"`") and "$(" not in source(path[0])
            return Place.WORD if plain and "$[" not in source(path[0]) else places.UNCLEAR
        if kind != "${" or path[1].end_byte != hole[1]:
            return places.UNCLEAR
        return _quoting(path[2:])


def _blank_out(text: str, heredocs: list[Heredoc]) -> str:
    """Make each a redirect from a file, and blank lines, so that every offset stays."""
    characters = list(text)
    for doc in heredocs:
        characters[doc.opener : doc.opener_end] = "<".ljust(doc.opener_end - doc.opener, "x")
        characters[doc.start : doc.end] = "\n" * (doc.end - doc.start)
    return "".join(characters)


def _guarded(path: list[Node], hole: Offsets, hazards: list[Hazard]) -> Guarded | Refusal:
    (refusal, finder), *others = hazards
    is_straight = all(node.type in _WORD_PARTS for node in path[2 : path.index(finder)])
    if refusal not in places.GUARDS or path[1].byte_range != hole or not is_straight:
        return refusal
    if others:
        return others[0].refusal
    if any(map(_is_backticks, path)):  # they would take the guard's backslashes
        return places.BACKTICKS
    return Guarded(Place.QUOTED if path[2].type == "string" else Place.WORD, places.GUARDS[refusal])


def _quoting(above: list[Node]) -> Place | Refusal:
    for node in above:
        if node.type in _NESTED:
            break
        if node.type == "expansion" and not _DEFAULTS.match(source(node)):
            return places.UNCLEAR
    return Place.QUOTED if above[0].type == "string" else Place.WORD


def _path(root: Node, offset: int) -> list[Node]:
    """The nodes that hold a character, from the innermost."""
    leaf = root.descendant_for_byte_range(offset, offset + 1) or root
    path = [root]
    while path[-1] != leaf and (child := path[-1].child_with_descendant(leaf)):
        path.append(child)
        if len(path) > _MAX_DEPTH:
            raise UnreadableError(places.TOO_LARGE)
    return path[::-1]


def _is_redirect(root: Node, offset: int) -> bool:
    return [node.type for node in _path(root, offset)[:2]] == ["<", "file_redirect"]


def _starts_later(root: Node, heredoc: Heredoc) -> bool:
    """Whether the line that opens it ends inside a word, so that the body is not next."""
    around = _path(root, heredoc.line_end)
    return any(node.type in _TEXT and node.start_byte > heredoc.opener for node in around)


def _is_backticks(node: Node) -> bool:
    return node.type == "command_substitution" and source(node).lstrip().startswith(("`", "$`"))


def _tricky_backticks(node: Node) -> bool:
    """Bash takes a layer of backslashes off, and finds the end with no regard to quotes."""
    if not _is_backticks(node):
        return False
    text = source(node)
    return "\\" in text or "#" in text or text.count("`") != 2
