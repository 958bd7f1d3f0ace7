"""Parses text with `${{ }}` holes in it, and the expression in each, by precedence climbing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct

from stepcheck.flows.expressions import access
from stepcheck.flows.expressions import tokens as literals
from stepcheck.flows.expressions.hints import function_help, unexpected
from stepcheck.flows.expressions.tokens import CLOSE, OPEN, ParseError, Problem, Token, tokenize
from stepcheck.flows.expressions.values import OPERATORS, SIGNATURES
from stepcheck.flows.ir.base import Expr, Fn, Lit, Ref

MAX_DEPTH = 32
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_FUNCTION = {sign: name for name, sign in OPERATORS.items()}
_T = TypeVar("_T")


class _Placed(NamedTuple):
    """An expression, and where it and its arguments were written."""

    expr: Expr
    start: int
    end: int
    args: Sequence[_Placed] = ()
    depth: int = 1

    def marks(self, pointer: str = "") -> Iterator[tuple[str, tuple[int, int]]]:
        yield pointer, (self.start, self.end)
        for index, arg in enumerate(self.args):
            yield from arg.marks(f"{pointer}/args/{index}")


def _parse(tokens: list[Token]) -> _Placed:
    parser = _Parser(tokens)
    placed = parser.expression()
    if parser.next.kind != "end":
        help = "put an operator before it, or end the expression with `}}`"
        raise unexpected(parser.next, "an operator", help)
    return placed


def _too_deep(start: int, end: int) -> ParseError:
    message = f"this expression is nested over {MAX_DEPTH} deep"
    return ParseError(message, start, end, "name its parts in a `let` step", "expression-too-large")


def _call(name: str, args: Sequence[_Placed], start: int, end: int) -> _Placed:
    depth = 1 + max((arg.depth for arg in args), default=0)
    if depth > MAX_DEPTH:
        raise _too_deep(start, end)
    return _Placed(Fn(name, tuple(arg.expr for arg in args)), start, end, args, depth)


def _collection(name: str, items: Sequence[_Placed], start: int, end: int) -> _Placed:
    values = [item.expr.lit for item in items if isinstance(item.expr, Lit)]
    if len(values) < len(items):
        return _call(name, items, start, end)
    value = values if name == "list" else dict(zip(values[::2], values[1::2], strict=True))
    return _Placed(Lit(value), start, end)


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._ahead = tokens[::-1]
        self._end = 0  # of the last token taken
        self._depth = 0

    @property
    def next(self) -> Token:
        return self._ahead[-1]

    def _take(self) -> Token:
        token = self.next if self.next.kind == "end" else self._ahead.pop()
        self._end = token.end
        return token

    def _accept(self, sign: str) -> bool:
        return self.next.text == sign and bool(self._take())

    def _expect(self, sign: str, help: str) -> None:
        if not self._accept(sign):
            raise unexpected(self.next, f"`{sign}`", help)

    def expression(self, lowest: int = 0) -> _Placed:
        start = self.next.start
        left = self._unary()
        while (level := _PRECEDENCE.get(self.next.text, -1)) >= lowest:
            sign = self._take().text
            args = [left, self.expression(level + 1)]
            while sign in ("&&", "||") and self._accept(sign):
                args.append(self.expression(level + 1))
            left = _call(_FUNCTION[sign], args, start, self._end)
        return left

    def _unary(self) -> _Placed:
        token = self._take()
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _too_deep(token.start, token.end)
        if token.text == "-" and self.next.kind == "number":
            placed = _Placed(Lit(literals.number_value(self._take(), "-")), token.start, self._end)
        elif token.text == "-":
            args = [_Placed(Lit(0), token.start, token.end), self._unary()]
            placed = _call("sub", args, token.start, self._end)
        elif token.text == "!":
            placed = _call("not", [self._unary()], token.start, self._end)
        else:
            placed = self._accessed(token)
        self._depth -= 1
        return placed

    def _accessed(self, token: Token) -> _Placed:
        if token.kind == "name" and token.text not in literals.CONSTANTS and self.next.text != "(":
            placed, keys = self._reference(token)
        else:
            placed, keys = self._primary(token), self._keys()
        if not keys:
            return placed
        query = _Placed(Lit(access.query(keys)), keys[0].start, self._end)
        return _call("jsonPath", [placed, query], token.start, self._end)

    def _reference(self, root: Token) -> tuple[_Placed, list[access.Key]]:
        if root.text == "not":
            raise unexpected(root, "a value", "")
        keys = self._keys()
        if root.text == "secrets":
            message = "a secret must stand alone in its `${{ }}`"
            help = "write `${{ secrets.NAME }}` in `run`, `env` or `headers`, with text outside it"
            raise ParseError(message, root.start, self._end, help, "secret-in-expression")
        path, taken = access.reference(root, keys)
        return _Placed(Ref(path), root.start, keys[taken - 1].end), keys[taken:]

    def _keys(self) -> list[access.Key]:
        keys = []
        while self.next.text in (".", "["):
            opening = self._take()
            keys.append(self._field() if opening.text == "." else self._index(opening))
        return keys

    def _field(self) -> access.Key:
        token = self._take()
        if token.kind != "name":
            help = "write an index as `[0]`, any other key as `['key']`, and `*` in `jsonPath`"
            raise unexpected(token, "a name after `.`", help)
        if self.next.text == "(":
            message = f"values have no methods, such as `{token.text}`"
            help = function_help(token.text)
            raise ParseError(message, token.start, token.end, help, "unknown-function")
        return access.Key(token.text, token.start, token.end, dotted=True)

    def _index(self, opening: Token) -> access.Key:
        index = self.expression()
        if not isinstance(index.expr, Lit) or type(index.expr.lit) not in (int, str):
            message = "an index must be a whole number or a string, written out"
            help = "write it as `[0]` or `['key']`; to visit each item, use `foreach`"
            raise ParseError(message, index.start, index.end, help)
        self._expect("]", "close the `[`; for a slice, use `jsonPath(value, '$[1:3]')`")
        return access.Key(index.expr.lit, opening.start, self._end, dotted=False)

    def _primary(self, token: Token) -> _Placed:
        if token.kind in ("number", "string"):
            value = (
                literals.number_value(token)
                if token.kind == "number"
                else literals.string_value(token)
            )
            return _Placed(Lit(value), token.start, token.end)
        if token.text in literals.CONSTANTS:
            return _Placed(Lit(literals.CONSTANTS[token.text]), token.start, token.end)
        if token.kind == "name":
            return self._function(token)
        if token.text == "[":
            return _collection("list", self._until("]", self.expression), token.start, self._end)
        if token.text == "{":
            seen: set[str] = set()
            pairs = self._until("}", lambda: self._pair(seen))
            items = [item for pair in pairs for item in pair]
            return _collection("object", items, token.start, self._end)
        if token.text == "(":
            inner = self.expression()
            self._expect(")", "close the `(`")
            return inner
        raise unexpected(token, "a value", "write one here, such as `params.NAME`, `'text'` or `1`")

    def _function(self, name: Token) -> _Placed:
        if name.text not in SIGNATURES:
            message, help = f"unknown function `{name.text[:128]}`", function_help(name.text)
            raise ParseError(message, name.start, name.end, help, "unknown-function")
        self._take()
        return _call(name.text, self._until(")", self.expression), name.start, self._end)

    def _pair(self, seen: set[str]) -> tuple[_Placed, _Placed]:
        token = self._take()
        if token.kind not in ("name", "string"):
            raise unexpected(token, "a key", "write an object as `{'key': value}`")
        key = token.text if token.kind == "name" else literals.string_value(token)
        if key in seen:
            message = f"the key {token.text[:40]} appears twice"
            raise ParseError(message, token.start, token.end, "remove or rename one of them")
        seen.add(key)
        self._expect(":", "write `{'key': value}`, or `object(key, value)` to compute a key")
        return _Placed(Lit(key), token.start, token.end), self.expression()

    def _until(self, closing: str, item: Callable[[], _T]) -> list[_T]:
        items = []
        while not self._accept(closing):
            items.append(item())
            if not self._accept(","):
                self._expect(closing, f"put `,` between the items, and `{closing}` after the last")
                break
        return items


MAX_PROBLEMS = 20
Marks = dict[str, tuple[int, int]]
"""Offsets in the text, by a pointer into the expression's JSON, such as "" or "/args/1"."""


class Hole(Struct, frozen=True):
    """One `${{ }}` in a text."""

    expr: Expr
    """A null stands in for a secret, and for what did not parse."""
    start: int
    end: int
    """The two offsets take in the braces."""
    marks: Marks
    secret: str | None = None
    """NAME, if the hole is exactly `secrets.NAME`. The caller decides where that is legal."""


class Template(Struct, frozen=True):
    """A text, split into its literal pieces and its holes."""

    text: str
    pieces: tuple[str | Hole, ...]
    problems: tuple[Problem, ...] = ()

    @property
    def holes(self) -> list[Hole]:
        return [piece for piece in self.pieces if isinstance(piece, Hole)]

    def lower(self) -> tuple[Expr, Marks]:
        """The whole text as one expression.

        A lone hole keeps its type. Amid text, each becomes a string.
        """
        marks = {"": (0, len(self.text))}
        if not (holes := self.holes):
            return Lit(self.text), marks
        if len(self.pieces) == 1:
            return holes[0].expr, holes[0].marks
        args: list[Expr] = []
        for index, piece in enumerate(self.pieces):
            if isinstance(piece, str):
                args.append(Lit(piece))
            else:
                args.append(Fn("str", (piece.expr,)))
                marks[f"/args/{index}"] = piece.start, piece.end
                marks |= {f"/args/{index}/args/0{at}": span for at, span in piece.marks.items()}
        return Fn("concat", tuple(args)), marks


def parse_template(text: str) -> Template:
    """Splits a text at its holes, and parses each.

    Never raises: a hole that does not parse gives one problem, and the rest are still read.
    """
    pieces: list[str | Hole] = []
    problems: list[Problem] = []
    position = 0
    while len(problems) < MAX_PROBLEMS and (start := text.find(OPEN, position)) >= 0:
        tokens: list[Token] = []
        try:
            tokens = tokenize(text, start)
            hole = _hole(start, tokens)
        except ParseError as error:
            problems.append(error.problem)
            end = tokens[-1].end if tokens else _likely_end(text, error.problem)
            hole = Hole(Lit(None), start, end, {"": (start, end)})
        pieces += [text[position:start], hole]
        position = hole.end
    pieces.append(text[position:])
    return Template(text, tuple(piece for piece in pieces if piece != ""), tuple(problems))


def _hole(start: int, tokens: list[Token]) -> Hole:
    end = tokens[-1].end
    match tokens:
        case [Token(text="secrets") as root, Token(text="."), Token(kind="name") as name, _]:
            if "-" in name.text:
                message = f"`{name.text}` cannot name an environment variable"
                help = f"did you mean `{name.text.replace('-', '_')}`?"
                raise ParseError(message, name.start, name.end, help, "bad-reference")
            return Hole(Lit(None), start, end, {"": (root.start, name.end)}, name.text)
        case [_]:
            help = "write one, such as `${{ params.NAME }}`, or remove the braces"
            raise ParseError("there is no expression between these braces", start, end, help)
    placed = _parse(tokens)
    return Hole(placed.expr, start, end, dict(placed.marks()))


def _likely_end(text: str, problem: Problem) -> int:
    if problem.code == "unclosed-expression":
        return problem.end
    closing = text.find(CLOSE, problem.end)
    return len(text) if closing < 0 else closing + len(CLOSE)
