"""Rates for programs and spreadsheets. Fields may be added, and none is renamed or dropped."""

import csv
import io

from msgspec.structs import asdict

from stepcheck.patterns import lazy
from stepcheck.reports.as_json import SCHEMA, Json, dumps
from stepcheck.reports.safe import one_line, storable
from stepcheck.reports.stats.counts import Row, Stats, wilson

_DIGITS = 6
# Where a cell may begin: some locales split a line at `;`.
_FORMULA = lazy(r"(?:^|(?<=;))(?=[\s\"]*[-=+@＝＋－＠])")


def as_json(stats: Stats) -> str:
    errors = [{"path": storable(e.path), "message": storable(e.message)} for e in stats.errors]
    return dumps(
        {
            "schema": SCHEMA,
            "transcripts": stats.transcripts,
            "rows": [_fields(row) for row in stats.rows],
            "errors": errors,
            "skipped": stats.skipped,
        }
    )


def as_csv(stats: Stats) -> str:
    records = [_fields(row) | {"group": _cell(row.group or "")} for row in stats.rows]
    out = io.StringIO()
    writer = csv.DictWriter(out, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def _fields(row: Row) -> Json:
    fields: Json = asdict(row) | {"group": row.group and storable(row.group)}
    for name in ("flagged", "unverifiable"):
        rate = wilson(fields[name], row.total)
        for part in ("rate", "low", "high"):
            fields[f"{name}_{part}"] = rate and round(getattr(rate, part), _DIGITS)
    return fields


def _cell(name: str) -> str:
    """A spreadsheet takes a cell for text if it opens with an apostrophe."""
    return _FORMULA.sub("'", one_line(name))
