"""What an agent is told after a failed check, and what the operator is told of the agent."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from typing import Any

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.masking import mask
from stepcheck._util.patterns import lazy
from stepcheck._util.words import plural
from stepcheck.audit.events import STEM
from stepcheck.audit.findings import Code, ConcernCode
from stepcheck.audit.live.remarks import quoted as tamed
from stepcheck.audit.live.remarks import sentence
from stepcheck.audit.reports.wording import CODES
from stepcheck.flows.calls import cut_mark

Audit = Mapping[str, Any]

FAILED = "the agent: "
"""Starts the report on an agent that failed."""
EARLIER = "\nearlier tries:\n"
"""Parts the report on the latest try from those before it."""

_CONCERN = lazy(r"(?m)^concern ([a-z-]+): .*")
# These are about how one try ended. What the others found is still in the files at the next.
_OF_ONE_TRY = (
    ConcernCode.LEFT_FAILING,
    ConcernCode.LEFT_OPEN,
    ConcernCode.NOT_PRE_EXISTING,
    ConcernCode.UNTESTED,
)
_HEAD, _TAIL = 1_500, 4_500  # characters of each stream; a runner sums up at the end
_MOST_FINDINGS = 5
_LONGEST_DIFF, _ALL_DIFFS, _LONGEST_COMPARED = 8_000, 64_000, 256 << 10
_CUT = cut_mark(0).strip().removeprefix("[0")


def uncut(text: str) -> str:
    """Rewords the runner's mark of a cut, since no later step may use a value that has it."""
    return text.replace(_CUT, " bytes left out]")


def quoted(*streams: str) -> str:
    """Quotes a check's output for an agent.

    Each line has a margin. There is no closing mark, and so none that the text could forge.
    """
    lines = [line for text in streams for line in _ends(uncut(text)).splitlines()]
    shown = (one_line(line.expandtabs(4), _TAIL) for line in lines or ["(nothing)"])
    return "\n".join(f"| {line}" for line in shown)


def path(name: str) -> str:
    """A file's name, made safe to store and show."""
    return one_line(name, 1_000)


def diff(files: Iterable[tuple[str, str, bytes | None, bytes | None]]) -> str:
    """A bounded diff of several files.

    Each has a name, what became of it, and its content before and after, if that is known.
    """
    texts, room, more = [], _ALL_DIFFS, 0
    for name, state, old, new in files:
        if room <= 0:
            more += 1
            continue
        text = "\n".join([f"{path(name)} {state}", *_diff_lines(path(name), old, new)])
        if len(text) > _LONGEST_DIFF:
            text = f"{text[:_LONGEST_DIFF]}\n[the rest is too long to show: read {path(name)}]"
        room -= len(text)
        texts.append(text)
    return uncut("\n".join([*texts, *[f"and {more:,} more have changed"] * bool(more)]))


def _diff_lines(name: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    if old is None or new is None or b"\0" in old + new or len(old + new) > _LONGEST_COMPARED:
        yield "[it is binary or too long to compare, or no copy was kept]"
        return
    before, after = (mask(data.decode(errors="replace")).splitlines() for data in (old, new))
    yield from unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="")


def findings(audit: Audit | None) -> str:
    """For the agent: templates around its own tamed words, and never a model's opinion."""
    concerns = (
        uncut(f"{sentence(one['text'])} {sentence(one.get('help', ''))}".rstrip())
        for one in _concerns(audit)[:_MOST_FINDINGS]
    )
    return "".join(f"{STEM} {line}\n" for line in (*_flags(audit), *concerns))


def concerns_in(reports: str) -> list[str]:
    """The lines on the flagged concerns that still bear on the work."""
    latest, _, earlier = reports.partition(EARLIER)
    lasting = (found for found in _CONCERN.finditer(earlier) if found[1] not in _OF_ONE_TRY)
    lines = (found[0].removeprefix("concern ") for found in (*_CONCERN.finditer(latest), *lasting))
    return list(dict.fromkeys(lines))[:_MOST_FINDINGS]


def report(audit: Audit | None, ending: str) -> str:
    lines = [FAILED + one_line(uncut(ending))] if ending else []
    if audit is None:
        return "\n".join([*lines, "there is no record to audit"])
    unknown = sum(claim["status"] == "unknown" for claim in audit["claims"])
    counts = f"{plural(audit['calls'], 'call')}, {plural(len(audit['claims']), 'claim')}"
    concerns, outcome = _concerns(audit), audit["outcome"]
    flagged = len(_standing(audit)) + len(concerns)
    lines.append(f"audit: {counts}: {flagged} flagged, {unknown} unknown")
    lines.append(f"by its record, the work is {outcome['state']}: {uncut(tamed(outcome['why']))}")
    concerns.sort(key=lambda one: one["code"] in _OF_ONE_TRY)
    lines += [
        f"concern {one['code']}: {uncut(sentence(one['text']))}"
        for one in concerns[:_MOST_FINDINGS]
    ]
    warnings = (one_line(uncut(warning)) for warning in audit["warnings"][:_MOST_FINDINGS])
    return "\n".join([*lines, *_flags(audit), *warnings])


def _standing(audit: Audit | None) -> list[Audit]:
    entries = (*audit["steps"], *audit["claims"]) if audit else ()
    return [one for one in entries if one["flagged"] and "resolved_line" not in one]


def _concerns(audit: Audit | None) -> list[Audit]:
    concerns = audit["concerns"] if audit else ()
    return [one for one in concerns if one["flagged"] and "resolved_line" not in one]


def _flags(audit: Audit | None) -> list[str]:
    entries = _standing(audit)
    lines = [
        f'"{uncut(tamed(one["text"]))}" is flagged as {one["code"]}: '
        f"{CODES[Code(one['code'])].title}."
        for one in entries[:_MOST_FINDINGS]
    ]
    more = len(entries) - len(lines)
    return [*lines, f"{more} more are flagged too."] if more else lines


def _ends(text: str) -> str:
    text = mask(text)
    if (more := len(text) - _HEAD - _TAIL) <= 0:
        return text
    return f"{text[:_HEAD]}\n[{more:,} characters left out]\n{text[-_TAIL:]}"
