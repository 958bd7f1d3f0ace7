"""What to say to someone who writes another language's expressions."""

from collections.abc import Iterable

from stepcheck import errors
from stepcheck.flows.expressions.tokens import ParseError, Token
from stepcheck.flows.expressions.values import SIGNATURES

ROOTS = ("params", "vars", "steps", "iter", "env")


def _by_word(meant: dict[str, str]) -> dict[str, str]:
    return {word: right for right, words in meant.items() for word in words.split()}


_SIGNS = _by_word(
    {
        "==": "= === is",
        "!=": "!== <>",
        ">=": "=>",
        "<=": "=<",
        "&&": "and AND &",
        "||": "or OR",
        "!": "not",
        "contains(list, item)": "in contains",
        "coalesce(value, fallback)": "??",
        "regexMatch(text, 'pattern')": "=~",
    }
)
_NO_CHOICE = "choose with an `if` step, or give a fallback with `coalesce(value, fallback)`"
_ADVICE = {
    "?": _NO_CHOICE,
    "if": _NO_CHOICE,
    "|": "write `||` for or; there are no filters, so call a function, as in `len(x)`",
    "}": "end the expression with `}}`",
    "$": "write names without `$`, as in `params.NAME`",
    **dict.fromkeys("‘’“”`", "quote text with `'` or `\"`"),
}
_NAMES = _by_word({"null": "None nil", "params": "inputs", "iter": "matrix", "steps": "needs"})
_FUNCTIONS = _by_word(
    {
        "len(x)": "length size count",
        "str(x)": "toJSON toJson string toString",
        "regexMatch(text, 'pattern')": "match matches test",
        "regexMatch(text, '^start')": "startsWith",
        "regexMatch(text, 'end$')": "endsWith",
        "coalesce(value, fallback)": "default",
        "contains(x, part)": "includes",
        "concat(text, ...)": "format",
    }
)


def meant_name(word: str, choices: Iterable[str]) -> str | None:
    """The name that was probably meant, whatever its case."""
    by_lower = {choice.lower(): choice for choice in choices}
    word = word[:100].lower()
    # In a short name, two swapped letters are most of it.
    swapped = (name for name in by_lower if sorted(name) == sorted(word))
    return by_lower.get(errors.nearest(word, by_lower, cutoff=0.7) or next(swapped, ""))


def unexpected(token: Token, wanted: str, help: str) -> ParseError:
    if token.text in _SIGNS:
        message = f"`{token.text}` is not an operator"
        help = f"did you mean `{_SIGNS[token.text]}`?"
    else:
        message = f"expected {wanted}, found `{token.text[:40]}`"
        help = _ADVICE.get(token.text, help)
    return ParseError(message, token.start, token.end, help)


def unknown_name(token: Token, path: str) -> ParseError:
    name = token.text[:128]
    if close := _NAMES.get(name) or meant_name(name, (*ROOTS, "secrets", "true", "false", "null")):
        help = f"did you mean `{close}`?"
    elif path.startswith((".output", ".verdict")):
        help = f"did you mean `steps.{name}{path}`?"
    else:
        help = f"say where it comes from: `params.{name}`, `vars.{name}` or `iter.{name}`"
        help += "" if path else f"; if it is text, quote it: `'{name}'`"
    return ParseError(f"unknown name `{name}`", token.start, token.end, help, "unknown-root")


def function_help(name: str) -> str:
    if close := _FUNCTIONS.get(name) or meant_name(name, SIGNATURES):
        return f"did you mean `{close}`?"
    named = (name for name, signature in SIGNATURES.items() if signature.usage.startswith(name))
    return f"the functions are {', '.join(f'`{name}`' for name in named)}"
