"""Follows the `todos` table, which is Copilot CLI's plan, through the SQL that changes it.

It parses just enough SQL to tell which rows a statement means. Nothing is ever executed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Place, PlanChange, StepChange, StepStatus
from stepcheck.audit.readers.common_tools import step_status

_Words = list[str]
"""A text keeps its opening quote, and all else is in lower case."""
_Row = dict[str, str]

_TOKEN = lazy(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']++|'')*+'?|"(?:[^"]++|"")*+"?|\w+|[<>!=]+|\S""", re.DOTALL
)
_DEPTHS = {"(": 1, "case": 1, ")": -1, "end": -1}
_NAMES = ("todos", "id", "title", "status")
_DEEPEST = 20


class _TooHardError(Exception):
    """The statement is beyond this module."""


def _statements(query: str) -> Iterator[_Words]:
    words: _Words = []
    for token in [*_TOKEN.findall(query), ";"]:
        if token == ";":
            yield words
            words = []
        elif token[0] in "'\"":
            body = token[1:-1].replace(token[0] * 2, token[0])
            words.append(body if token[0] == '"' and body in _NAMES else f"'{body}")
        elif not token.startswith(("--", "/*", "`", "[", "]")):
            words.append(token.lower())


def _split(words: _Words, *separators: str) -> list[_Words]:
    """At each separator that is not in brackets."""
    parts: list[_Words] = [[]]
    depth = 0
    for word in words:
        depth += _DEPTHS.get(word, 0)
        if depth == 0 and word in separators:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _members(words: _Words) -> list[_Words]:
    """The members of `(a, b, c)`."""
    if words[:1] != ["("] or words[-1] != ")" or words[1] == "select":
        raise _TooHardError
    return _split(words[1:-1], ",")


def _evaluate(words: _Words, row: _Row, depth: int = 0) -> str:
    match words:
        case [word] if word.startswith("'") or word.isdigit():
            return word.removeprefix("'")
        case [column] | ["todos", ".", column] if column in row:
            return row[column]
        case ["case", *body, "end"] if depth < _DEEPEST:
            choices, *otherwise = _split(body, "else")
            subject, *arms = _split(choices, "when")
            for arm in arms:
                test, *then = _split(arm, "then")
                if then and _holds([*subject, "=", *test] if subject else test, row, depth + 1):
                    return _evaluate(then[0], row, depth + 1)
            return _evaluate(otherwise[0], row, depth + 1) if otherwise else ""
    raise _TooHardError


def _holds(condition: _Words, row: _Row, depth: int = 0) -> bool:
    if depth > _DEEPEST:
        raise _TooHardError
    for joiner, combine in (("or", any), ("and", all)):
        if len(parts := _split(condition, joiner)) > 1:
            return combine(_holds(part, row, depth + 1) for part in parts)
    match condition:
        case ["(", *inner, ")"]:
            return _holds(inner, row, depth + 1)
        case ["not", *rest]:
            return not _holds(rest, row, depth + 1)
        case [column, "not", *rest]:
            return not _holds([column, *rest], row, depth + 1)
        case [column, "=" | "==" | "!=" | "<>" as sign, other]:
            return (_evaluate([column], row) == _evaluate([other], row)) == sign.startswith("=")
        case [column, "in", *members]:
            return _evaluate([column], row) in [
                _evaluate(member, row) for member in _members(members)
            ]
        case [column, "like", pattern]:
            wild = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
            glob = "".join(wild.get(letter, letter) for letter in _evaluate([pattern], row)[:200])
            return fnmatchcase(_evaluate([column], row).lower(), glob.lower())
    raise _TooHardError


_KEPT = 500
_COLUMNS = ("id", "title", "description", "status")
_NO_ROWS = lazy(r"\b0 row\(s\) updated")


class Todos:
    """The table's rows, as the queries so far have left them."""

    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}

    def apply(self, at: Place, query: str, output: str) -> PlanChange:
        """The change to the plan that a successful query made."""
        steps: list[StepChange] = []
        for words in _statements(query):
            with suppress(_TooHardError):
                steps += self._statement(words, all_hit=not _NO_ROWS.search(output))
        return PlanChange(at, tuple(steps))

    def _statement(self, words: _Words, *, all_hit: bool) -> Iterator[StepChange]:
        words = _split(words, "returning")[0]
        match words:
            case ["insert" | "replace", "into", "todos", *rest]:
                yield from self._insert(rest, overwrite=words[0] == "replace")
            case ["insert", "or", way, "into", "todos", *rest]:
                yield from self._insert(rest, overwrite=way != "ignore")
            case ["update", "todos", "set", *rest]:
                yield from self._update(rest, all_hit=all_hit)
            case ["delete", "from", "todos", *rest]:
                for row in self._where(_split(rest, "where")[1:]):
                    del self._rows[row["id"]]
                    yield StepChange(row["id"], status=StepStatus.DROPPED)

    def _insert(self, words: _Words, *, overwrite: bool) -> Iterator[StepChange]:
        inserted, *conflict = _split(words, "on")
        names, *values = _split(inserted, "values")
        columns = ["".join(name) for name in _members(names)] if names else _COLUMNS
        for members in _split(values[0], ",") if values else ():
            row = _fields(dict(zip(columns, _members(members), strict=False)), {})
            if (key := row.get("id") or row.get("title")) is None:
                continue
            if key not in self._rows or overwrite:
                yield self._store({"id": key, "status": "pending"} | row)
            elif conflict and (sets := _split(conflict[0], "set")[1:]):
                yield self._store(self._rows[key] | _assigned(sets[0], self._rows[key], row))

    def _update(self, words: _Words, *, all_hit: bool) -> Iterator[StepChange]:
        sets, *condition = _split(words, "where")
        rows = self._where(condition)
        if all_hit and condition and condition[0][:2] in (["id", "="], ["id", "in"]):
            # Such a row was added by a statement that was too hard, or before this record.
            keys = [word[1:] for word in condition[0] if word.startswith("'")]
            is_plain = len(_split(condition[0], "and", "or")) == 1 and "select" not in words
            if is_plain and not rows:
                rows = [{"id": key, "status": "pending"} for key in keys]
        for row in rows:
            if changed := _assigned(sets, row, {}):
                yield self._store(row | changed | {"id": row["id"]})

    def _where(self, condition: list[_Words]) -> list[_Row]:
        return [row for row in self._rows.values() if not condition or _holds(condition[0], row)]

    def _store(self, row: _Row) -> StepChange:
        keep(self._rows, row["id"], row, _KEPT)
        return StepChange(row["id"], row.get("title"), step_status(row["status"]))


def _assigned(words: _Words, row: _Row, proposed: _Row) -> _Row:
    """What `status = 'done', ...` sets. `proposed` is the row that an upsert calls `excluded`."""
    sets = {part[0]: part[2:] for part in _split(words, ",") if part}
    taken = {name for name, new in sets.items() if new == ["excluded", ".", name]}
    return _fields(sets, row) | {name: proposed[name] for name in taken & proposed.keys()}


def _fields(expressions: dict[str, _Words], row: _Row) -> _Row:
    fields: _Row = {}
    for name in expressions.keys() & {"id", "title", "status"}:
        with suppress(_TooHardError):
            fields[name] = _evaluate(expressions[name], row)
    return fields
