"""Follows the `todos` table, which is Copilot CLI's plan, through the SQL that changes it."""

from collections.abc import Iterator
from contextlib import suppress

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Place, PlanChange, StepChange, StepStatus
from stepcheck.audit.readers.copilot_cli import sql
from stepcheck.audit.readers.copilot_cli.sql import Row, TooHardError, Words
from stepcheck.audit.readers.plans import step_status

_KEPT = 500
_COLUMNS = ("id", "title", "description", "status")
_NO_ROWS = lazy(r"\b0 row\(s\) updated")


class Todos:
    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}

    def apply(self, at: Place, query: str, output: str) -> PlanChange:
        """For a query that succeeded."""
        steps: list[StepChange] = []
        for words in sql.statements(query):
            with suppress(TooHardError):
                steps += self._statement(words, all_hit=not _NO_ROWS.search(output))
        return PlanChange(at, tuple(steps))

    def _statement(self, words: Words, *, all_hit: bool) -> Iterator[StepChange]:
        words = sql.split(words, "returning")[0]
        match words:
            case ["insert" | "replace", "into", "todos", *rest]:
                yield from self._insert(rest, overwrite=words[0] == "replace")
            case ["insert", "or", way, "into", "todos", *rest]:
                yield from self._insert(rest, overwrite=way != "ignore")
            case ["update", "todos", "set", *rest]:
                yield from self._update(rest, all_hit=all_hit)
            case ["delete", "from", "todos", *rest]:
                for row in self._where(sql.split(rest, "where")[1:]):
                    del self._rows[row["id"]]
                    yield StepChange(row["id"], status=StepStatus.DROPPED)

    def _insert(self, words: Words, *, overwrite: bool) -> Iterator[StepChange]:
        inserted, *conflict = sql.split(words, "on")
        names, *values = sql.split(inserted, "values")
        columns = ["".join(name) for name in sql.listed(names)] if names else _COLUMNS
        for members in sql.split(values[0], ",") if values else ():
            row = _fields(dict(zip(columns, sql.listed(members), strict=False)), {})
            if (key := row.get("id") or row.get("title")) is None:
                continue
            if key not in self._rows or overwrite:
                yield self._store({"id": key, "status": "pending"} | row)
            elif conflict and (sets := sql.split(conflict[0], "set")[1:]):
                yield self._store(self._rows[key] | _assigned(sets[0], self._rows[key], row))

    def _update(self, words: Words, *, all_hit: bool) -> Iterator[StepChange]:
        sets, *condition = sql.split(words, "where")
        rows = self._where(condition)
        if all_hit and condition and condition[0][:2] in (["id", "="], ["id", "in"]):
            # Such a row was added by a statement that was too hard, or before this record.
            keys = [word[1:] for word in condition[0] if word.startswith("'")]
            is_plain = len(sql.split(condition[0], "and", "or")) == 1 and "select" not in words
            if is_plain and not rows:
                rows = [{"id": key, "status": "pending"} for key in keys]
        for row in rows:
            if changed := _assigned(sets, row, {}):
                yield self._store(row | changed | {"id": row["id"]})

    def _where(self, condition: list[Words]) -> list[Row]:
        return [row for row in self._rows.values() if not condition or sql.holds(condition[0], row)]

    def _store(self, row: Row) -> StepChange:
        keep(self._rows, row["id"], row, _KEPT)
        return StepChange(row["id"], row.get("title"), step_status(row["status"]))


def _assigned(words: Words, row: Row, proposed: Row) -> Row:
    """What `status = 'done', ...` sets. `proposed` is the row that an upsert calls `excluded`."""
    sets = {part[0]: part[2:] for part in sql.split(words, ",") if part}
    taken = {name for name, new in sets.items() if new == ["excluded", ".", name]}
    return _fields(sets, row) | {name: proposed[name] for name in taken & proposed.keys()}


def _fields(expressions: dict[str, Words], row: Row) -> Row:
    fields: Row = {}
    for name in expressions.keys() & {"id", "title", "status"}:
        with suppress(TooHardError):
            fields[name] = sql.value(expressions[name], row)
    return fields
