"""Rates for programs and spreadsheets. Fields may be added, and none is renamed or dropped."""

from msgspec.structs import asdict

from stepcheck._terminal.escaping import storable
from stepcheck.audit.reports.as_json import SCHEMA, Json, dumps
from stepcheck.audit.reports.spreadsheet import table
from stepcheck.audit.stats.counts import MEASURES, Row, Stats
from stepcheck.audit.stats.rates import wilson

_DIGITS = 6


def as_json(stats: Stats) -> str:
    errors = [{"path": storable(e.path), "message": storable(e.message)} for e in stats.errors]
    return dumps(
        {
            "schema": SCHEMA,
            **_unit(stats),
            "transcripts": stats.transcripts,
            "rows": [_fields(row) for row in stats.rows],
            "errors": errors,
            "skipped": stats.skipped,
        }
    )


def as_csv(stats: Stats) -> str:
    records = [_fields(row) | _unit(stats) for row in stats.rows]
    return table(list(records[0]), records)


def _unit(stats: Stats) -> Json:
    return {} if stats.per == "entry" else {"per": stats.per}


def _fields(row: Row) -> Json:
    fields: Json = asdict(row) | {"group": row.group and storable(row.group)}
    for name in MEASURES:
        rate = wilson(fields[name], row.total)
        for part in ("rate", "low", "high"):
            fields[f"{name}_{part}"] = rate and round(getattr(rate, part), _DIGITS)
    return fields
