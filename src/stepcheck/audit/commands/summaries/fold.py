"""Turns one tool's lines into runs.

Lines make blocks: some items and the summary that closes them. A block is a run, except that
the blocks of a tool that closes each package apart are summed.
"""

from collections.abc import Iterator

from msgspec import Struct

from stepcheck.audit.commands.model import Summary
from stepcheck.audit.commands.summaries.rows import EMPTY, FAILED, PASSED, TESTS, LineRole, Tool
from stepcheck.audit.commands.summaries.scan import Counts, Hit, read_counts, with_passed

_PRECEDENCE = (FAILED, PASSED, EMPTY)
_DECORATION = " \t=-─━⎯*!"


class _Block(Struct):
    items: list[Hit] = []
    closing: list[Hit] = []


class _BlockResult(Struct):
    rank: int
    """The result's place in `_PRECEDENCE`."""
    partial: bool
    line: Hit
    counts: Counts
    hits: list[Hit]


def fold(tool: Tool, hits: list[Hit]) -> list[tuple[int, Summary]]:
    """The tool's runs, each with the offset of its last line."""
    runs = []
    for section in _sections(tool, hits):
        blocks = _blocks(section)
        for run in [blocks] if tool.folds else [[block] for block in blocks]:
            if any(not hit.rule.weak for block in run for hit in block.closing + block.items):
                runs.append(_summary(tool, [_block_result(tool, block) for block in run]))
    return runs


def _sections(tool: Tool, hits: list[Hit]) -> Iterator[list[Hit]]:
    """Split at start lines, and where a package is reported for the second time."""
    section: list[Hit] = []
    units: set[str] = set()
    muted = False
    for hit in hits:
        if hit.rule.role in (LineRole.START, LineRole.MUTE):
            yield section
            section, units, muted = [], set(), hit.rule.role is LineRole.MUTE
        elif not muted:
            if tool.folds and hit.rule.role is LineRole.CLOSE and (unit := hit.group("unit")):
                if unit in units:
                    cut = _end_of_run(section)
                    yield section[:cut]
                    section, units = section[cut:], set()
                units.add(unit)
            section.append(hit)
    yield section


def _end_of_run(section: list[Hit]) -> int:
    """The lines about single tests that follow the last package belong to the next run."""
    cut = len(section)
    for index in reversed(range(len(section))):
        if section[index].group("unit"):
            break
        if section[index].rule.partial:
            cut = index
    return cut


def _blocks(hits: list[Hit]) -> list[_Block]:
    blocks: list[_Block] = []
    items: list[Hit] = []
    for hit in hits:
        if hit.rule.role is not LineRole.CLOSE:
            (blocks[-1].items if hit.rule.trails and blocks else items).append(hit)
        elif blocks and hit.rule.slot > blocks[-1].closing[-1].rule.slot:
            blocks[-1].closing.append(hit)
            blocks[-1].items += items
            items = []
        else:
            blocks.append(_Block(items, [hit]))
            items = []
    # Items below the last summary are its own, since stderr is often appended to stdout,
    # unless they fail where it did not: then they are a further run that was cut short.
    failing = any(hit.fails() for hit in items if not hit.rule.weak)
    if blocks and (not failing or any(map(Hit.fails, blocks[-1].closing))):
        blocks[-1].items += items
    elif items:
        blocks.append(_Block(items, []))
    return blocks


def _block_result(tool: Tool, block: _Block) -> _BlockResult:
    deciding = block.closing
    if all(hit.rule.partial for hit in deciding):
        deciding = deciding + [hit for hit in block.items if not hit.rule.weak]
    counts: Counts = {}
    for hit in block.closing:
        if hit.rule.counted:
            counts |= read_counts(hit.match)
    if tool.kind is TESTS:
        counts = with_passed(counts)
    line = next(filter(Hit.fails, deciding), None)
    if line is not None:
        result = FAILED
    else:
        ran = [hit for hit in deciding if hit.rule.result is not EMPTY]
        line = next((hit for hit in ran if hit.rule.counted), (ran or deciding)[0])
        told_empty = any(hit.rule.result is EMPTY for hit in block.closing)
        result = EMPTY if not ran or told_empty or _none_ran(tool, counts, ran) else PASSED
        if result is EMPTY:
            line = next((hit for hit in deciding if hit.rule.result is EMPTY), line)
    partial = all(hit.rule.partial for hit in deciding)
    return _BlockResult(
        _PRECEDENCE.index(result), partial, line, counts, block.items + block.closing
    )


def _none_ran(tool: Tool, counts: Counts, lines: list[Hit]) -> bool:
    if tool.kind is not TESTS or counts.get("other"):
        return False
    if "passed" in counts:
        return not counts["passed"]
    # A list of counts leaves out the zeros, so one without passes has none.
    return any(hit.rule.counted and hit.rule.result is None and _listed(hit) for hit in lines)


def _summary(tool: Tool, results: list[_BlockResult]) -> tuple[int, Summary]:
    best = min(results, key=lambda v: (v.rank, v.partial, v.line.rule.weak))
    result = _PRECEDENCE[best.rank]
    hits = [hit for v in results for hit in v.hits]
    failing = [hit for v in results if _PRECEDENCE[v.rank] is FAILED for hit in v.hits]
    parts = tuple(v.counts["passed"] for v in results if v.counts.get("passed"))

    def total(bucket: str) -> int | None:
        numbers = [v.counts[bucket] for v in results if bucket in v.counts]
        return sum(numbers) if numbers else None

    return max(hit.offset for hit in hits), Summary(
        tool=tool.name,
        kind=tool.kind,
        result=result,
        text=" ".join(best.line.match.string.split()).lstrip(_DECORATION).rstrip(_DECORATION[:-1]),
        passed=total("passed"),
        failed=total("failed"),
        skipped=total("skipped"),
        failures=failures(failing),
        passes=passes(hits),
        parts=parts if len(parts) > 1 else (),
        partial=best.partial,
        ref=best.line.group("ref") or None,
    )


def _listed(hit: Hit) -> bool:
    return hit.rule.role is LineRole.CLOSE and bool(hit.group("counts"))


_MAX_FAILURES = 50


def failures(hits: list[Hit]) -> tuple[str, ...]:
    """The failing tests and units. A test whose unit is shown apart reads `unit > test`."""
    found: dict[str, None] = {}
    named: set[str] = set()
    heading = ""
    for hit in hits:
        unit, name = hit.group("unit"), hit.group("name")
        if hit.rule.heads:
            heading = unit
        if not hit.fails():
            continue
        if name and not unit:
            if name in named:  # listed again at the end of the run, away from its heading
                continue
            named.add(name)
            unit = heading
        found[" > ".join(filter(None, (unit, name)))] = None
    # pytest's progress line names a file that its summary then narrows to tests.
    narrowed = {test.partition("::")[0] for test in found if "::" in test}
    return tuple(test for test in found if test and test not in narrowed)[:_MAX_FAILURES]


def passes(hits: list[Hit]) -> tuple[str, ...]:
    units = (hit.group("unit") for hit in hits if hit.rule.result is PASSED)
    return tuple(dict.fromkeys(filter(None, units)))
