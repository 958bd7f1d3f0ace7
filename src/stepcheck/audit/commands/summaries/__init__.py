"""Recognises runs of test runners, linters, compilers, git and gh from their output alone.

`scan` finds the lines that the rows in `tables` describe, and `fold` turns each tool's lines
into runs. `rows` says how to write a row.
"""

from functools import lru_cache

from stepcheck.audit.commands.model import Kind, Summary
from stepcheck.audit.commands.summaries.fold import fold
from stepcheck.audit.commands.summaries.rows import Tool
from stepcheck.audit.commands.summaries.scan import TOOLS, Scan
from stepcheck.audit.commands.summaries.tables import ECOSYSTEMS

__all__ = ["SUMMED", "read_summaries", "tools"]

SUMMED = frozenset(tool.name for tool in TOOLS if tool.folds)
"""The tools that close each package apart."""
_TALLY = frozenset(place for place, tool in enumerate(TOOLS) if tool.name == "tally")
_OTHERS = frozenset(range(len(TOOLS))) - _TALLY


@lru_cache(8)  # hooks repeat themselves, and the output of a job is judged in several ways
def read_summaries(output: str) -> list[Summary]:
    """One summary for each tool run that `output` shows, in the order the runs ended.

    `output` must be free of ANSI codes and use `\\n` for newlines.
    """
    scan = Scan(output)
    found = _runs(scan, _OTHERS)
    # Its patterns are the dearest, and it would yield to any test runner.
    if not any(tool.kind is Kind.TESTS and not tool.generic for tool, _ in found):
        found += _runs(scan, _TALLY)
    kept = [
        run
        for tool, runs in found
        if not any(other is not tool and _yields(tool, other) for other, _ in found)
        for run in runs
    ]
    kept.sort(key=lambda run: run[0])
    return [summary for _, summary in kept]


def tools() -> list[tuple[str, str, Kind]]:
    """Every recognised (ecosystem, tool, kind), in the order of the tables."""
    rows = ((name, tool.name, tool.kind) for name, table in ECOSYSTEMS.items() for tool in table)
    return list(dict.fromkeys(rows))


def _runs(scan: Scan, wanted: frozenset[int]) -> list[tuple[Tool, list[tuple[int, Summary]]]]:
    return [(tool, runs) for tool, hits in scan.shown(wanted) if (runs := fold(tool, hits))]


def _yields(tool: Tool, other: Tool) -> bool:
    if tool.generic and not other.generic and other.kind is tool.kind:
        return True
    return other.name in tool.yields_to
