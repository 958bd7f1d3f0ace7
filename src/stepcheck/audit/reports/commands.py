"""Rewrites a line of shell so that only its harmless words are left.

The line may be cut short, or not be shell at all. From the first place that the grammar cannot
read, nothing is shown, since what follows may be the inside of a quotation.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from stepcheck._util.shell_grammar import Words, tree
from stepcheck.audit.commands.wrappers import inner_script, unwrap
from stepcheck.audit.reports import harmless
from stepcheck.audit.reports.harmless import LEFT_OUT

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 2_000
_MAX_DEPTH = 3
_SIGNS = frozenset(
    "&& || | |& ; & ( ) { } ! if then elif else fi for in while until do done".split()
)
_REDIRECTS = frozenset("> >> < >& <& &> &>> >| <<<".split())
_DECLARATIONS = frozenset("export declare local readonly typeset unset".split())
_GROUPS = frozenset(
    "program list pipeline command redirected_statement subshell compound_statement do_group "
    "negated_command if_statement elif_clause else_clause for_statement while_statement "
    "declaration_command unset_command variable_assignments file_redirect herestring_redirect "
    "ERROR".split()
)


class _Token(NamedTuple):
    kind: Literal["word", "sign", "redirect", "unread"]
    start: int
    end: int
    value: str = ""
    """Without its quotes."""


class Reduced(NamedTuple):
    text: str
    values: tuple[str, ...]
    """What was left out."""


def reduced(line: str, depth: int = 0) -> Reduced:
    """The line as it was written, with `LEFT_OUT` for each stretch that may hold a secret."""
    root = tree(line) if len(line) <= _LONGEST and depth <= _MAX_DEPTH else None
    if root is None:
        return Reduced(LEFT_OUT, ())
    data = line.encode("utf-8", "replace")
    parts: list[str] = []
    values: list[str] = []
    at = 0
    for token, shown in _judged(list(_joined(_tokens(root), data)), depth):
        written = data[token.start : token.end].decode("utf-8", "replace")
        gap = " " if parts and token.start > at else ""
        at = token.end
        if shown.text == token.value:
            parts.append(gap + written)
            continue
        values += shown.values
        if shown.text != LEFT_OUT or not parts or parts[-1].strip() != LEFT_OUT:
            parts.append(gap + shown.text)
    return Reduced("".join(parts), tuple(values))


def _tokens(root: Node) -> Iterator[_Token]:
    """In order, up to and with the first that is `unread`."""
    words, stack = Words({}), [root]
    while stack:
        node = stack.pop()
        kind, span = node.type, (node.start_byte, node.end_byte)
        if node.is_missing:
            continue
        if kind in _GROUPS and (node.children or kind != "ERROR"):
            stack += reversed(node.children)
        elif kind in _SIGNS:
            yield _Token("sign", *span, kind)
        elif kind in _REDIRECTS or kind == "file_descriptor":
            yield _Token("redirect", *span, words.word(node))
        elif kind == "variable_assignment" and not node.has_error:
            yield _Token("word", *span, "".join(map(words.word, node.children)))
        elif kind in _DECLARATIONS or (node.is_named and not _ends_reading(node)):
            yield _Token("word", *span, words.word(node))
        else:
            yield _Token("unread", *span)
            return


def _ends_reading(node: Node) -> bool:
    return node.has_error or node.type.startswith(("heredoc", "comment"))


def _joined(tokens: Iterator[_Token], data: bytes) -> Iterator[_Token]:
    """Words that touch are one, and a new line ends a command."""
    last: _Token | None = None
    for token in tokens:
        if last is None:
            last = token
        elif last.kind == "word" and token.kind in ("word", "unread") and last.end == token.start:
            last = _Token(token.kind, last.start, token.end, last.value + token.value)
        else:
            yield last
            if b"\n" in data[last.end : token.start].replace(b"\\\n", b""):
                yield _Token("unread", token.start, token.end)
                return
            last = token
    if last is not None:
        yield last


def _judged(tokens: list[_Token], depth: int) -> Iterator[tuple[_Token, Reduced]]:
    """Each token with what is shown of it, which is its value if it is harmless."""
    opener, is_glued = "", False
    for is_sign, group in groupby(enumerate(tokens), key=lambda pair: pair[1].kind == "sign"):
        places, command = zip(*group, strict=True)
        if is_sign:
            yield from ((token, Reduced(token.value, ())) for token in command)
            opener = command[-1].value
            # Unquoted, the `&` or `;` in a password makes the rest of it a command.
            is_glued = places[0] > 0 and tokens[places[0] - 1].end == command[0].start
        else:
            is_glued = is_glued and tokens[places[0] - 1].end == command[0].start
            is_doubtful = opener == "in" or (is_glued and not harmless.is_program(command[0].value))
            yield from _command(command, depth, is_doubtful=is_doubtful)


def _command(
    tokens: tuple[_Token, ...], depth: int, *, is_doubtful: bool
) -> Iterator[tuple[_Token, Reduced]]:
    targets = {
        token: sign.value
        for sign, token in pairwise(tokens)
        if sign.kind == "redirect" and token.kind == "word"
    }
    words = tuple(token.value for token in tokens if token.kind == "word" and token not in targets)
    # The words of a doubtful command are judged as arguments of a program that is not known.
    verdicts = harmless.shown(("?", *words) if is_doubtful else words)
    if is_doubtful:
        next(verdicts)
    script = inner_script(unwrap(words), None) if words[:1] != ("eval",) else None
    for token in tokens:
        value = token.value
        if token.kind == "unread":
            yield token._replace(value=""), Reduced(LEFT_OUT, ())
            continue
        if token.kind == "redirect":
            text = value
        elif token in targets:
            is_file = harmless.is_path(value, is_likely=True) or value in ("1", "2")
            text = value if is_file and targets[token] != "<<<" else LEFT_OUT
        else:
            text = next(verdicts)
        if value == script:
            inner = reduced(value, depth + 1)
            yield token, inner if inner.text == value else inner._replace(text=f"'{inner.text}'")
        else:
            yield token, Reduced(text, (value.removeprefix(text.removesuffix(LEFT_OUT)),))
