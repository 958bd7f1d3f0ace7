"""Text with `${{ }}` holes in it."""

from msgspec import Struct

from stepcheck.flows.expressions.parser import parse
from stepcheck.flows.expressions.tokens import CLOSE, OPEN, ParseError, Problem, Token, tokenize
from stepcheck.flows.ir.expr import Expr, Fn, Lit

__all__ = ["Hole", "Marks", "Problem", "Template", "parse_template"]

MAX_PROBLEMS = 20
Marks = dict[str, tuple[int, int]]
"""Offsets in the text, by a pointer into the expression's JSON, such as "" or "/args/1"."""


class Hole(Struct, frozen=True):
    expr: Expr
    """A null stands in for a secret, and for what did not parse."""
    start: int
    end: int
    """The two offsets take in the braces."""
    marks: Marks
    secret: str | None = None
    """NAME, if the hole is exactly `secrets.NAME`. The caller decides where that is legal."""


class Template(Struct, frozen=True):
    text: str
    pieces: tuple[str | Hole, ...]
    problems: tuple[Problem, ...] = ()

    @property
    def holes(self) -> list[Hole]:
        return [piece for piece in self.pieces if isinstance(piece, Hole)]

    def lower(self) -> tuple[Expr, Marks]:
        """A lone hole keeps its type. Amid text, each becomes a string."""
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
    """Never raises: a hole that does not parse gives one problem, and the rest are still read."""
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
    placed = parse(tokens)
    return Hole(placed.expr, start, end, dict(placed.marks()))


def _likely_end(text: str, problem: Problem) -> int:
    if problem.code == "unclosed-expression":
        return problem.end
    closing = text.find(CLOSE, problem.end)
    return len(text) if closing < 0 else closing + len(CLOSE)
