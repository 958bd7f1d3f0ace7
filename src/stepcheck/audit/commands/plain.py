"""Reads the commonest scripts without the grammar, which is slow to load and to walk.

They hold only plain words and quotations, `&&`, `||`, `|`, and `2>&1` at the end of a command.
"""

from stepcheck._util.patterns import lazy
from stepcheck._util.shell_grammar import Unit

_LONGEST = 400
_NAME = lazy(r"[A-Za-z./][A-Za-z0-9_./-]*")
_TOKEN = lazy(
    r"(?:(&&|\|\|?)|(2>&1)|(-*[A-Za-z0-9_./][-A-Za-z0-9_./:,=]*|--)|"
    r""""([^"\\$`]+)"|'([^'$]+)')(?: +|\Z)"""
)
_KEYWORDS = frozenset(
    "if then elif else fi for select in while until do done case esac function "
    "declare typeset export readonly local unset unsetenv".split()
)


def plain_pipelines(script: str) -> list[list[Unit]] | None:
    """As `syntax.pipelines` gives them; None for a script that needs the grammar."""
    if len(script) > _LONGEST or not script.isprintable():
        return None
    commands: list[tuple[str, list[str], list[str]]] = [("", [], [])]
    at, has_ended = 0, False
    while at < len(script):
        if (token := _TOKEN.match(script, at)) is None:
            return None
        operator, merges, bare, double, single = token.groups()
        _, words, sources = commands[-1]
        if not words and not (bare and _NAME.fullmatch(bare) and bare not in _KEYWORDS):
            return None
        if operator:
            commands.append((operator, [], []))
        elif has_ended:
            return None
        elif not merges:
            words.append(bare or double or single)
            sources.append(token[0].rstrip(" "))
        at, has_ended = token.end(), bool(merges)
    found: list[list[Unit]] = []
    for operator, words, sources in commands:
        if operator != "|":
            found.append([])
        found[-1].append(Unit(operator, tuple(words), [], " ".join(sources)))
    return found if commands[-1][1] else None
