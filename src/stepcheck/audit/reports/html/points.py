"""The points on a transcript's timeline, and the sign of each. No sign relies on colour alone."""

from collections import defaultdict
from enum import Enum
from typing import Literal

from msgspec import Struct, field

from stepcheck.audit.events import Place
from stepcheck.audit.findings import (
    Claim,
    ClaimStatus,
    Code,
    Concern,
    Evidence,
    Mark,
    Transcript,
    is_unchecked,
    stands,
)
from stepcheck.audit.reports import account
from stepcheck.audit.reports.wording import label

_CHECK = "M-3 0l2 2.3l4-4.6"
_CROSS = "M-2.5-2.5l5 5m0-5l-5 5"


class Sign(Enum):
    """Its meaning, its tone and its drawing around the origin. Later ones weigh more."""

    CITED = "other evidence", "quiet", '<circle r="3"/>'
    EDIT = "edit", "info", '<rect x="-4" y="-4" width="8" height="8" rx="1.5"/>'
    PASSED = "passed or backed", "good", f'<circle r="6.5"/><path class="cut" d="{_CHECK}"/>'
    EXCUSED = "excused or made good", "quiet", '<circle r="6.5"/><path class="cut" d="M-3 0h6"/>'
    UNKNOWN = "unknown", "unsure", '<circle class="hollow" r="5.5"/>'
    NOTED = "note or admitted gap", "info", '<path class="outline" d="M0-7l7 7l-7 7l-7-7z"/>'
    FAILED = "failed or refused", "bad", '<path class="stroke" d="M-4-4l8 8m0-8l-8 8"/>'
    FLAGGED = (
        "otherwise flagged",
        "warn",
        '<path d="M0-10l10.5 18h-21z"/><path class="cut" d="M0-3v4.5m0 3.3v.1"/>',
    )
    CONTRADICTED = (
        "contradicted",
        "bad",
        f'<path d="M-4-9.5h8l5.5 5.5v8l-5.5 5.5h-8l-5.5-5.5v-8z"/><path class="cut" d="{_CROSS}"/>',
    )

    def __init__(self, meaning: str, tone: str, drawing: str) -> None:
        self.meaning, self.tone, self.drawing = meaning, tone, drawing

    @property
    def weight(self) -> int:
        return _WEIGHTS[self]

    @property
    def icon(self) -> str:
        return f'<svg class="icon {self.tone}" aria-hidden="true">{self.at("50%", "50%")}</svg>'

    def at(self, x: str, y: str) -> str:
        return f'<use href="#{self.name}" x="{x}" y="{y}"/>'


_WEIGHTS = {sign: weight for weight, sign in enumerate(Sign)}
_RESULTS = {"passed": Sign.PASSED, "failed": Sign.FAILED, "refused": Sign.FAILED}


def of_mark(mark: Mark) -> Sign:
    return Sign.EDIT if mark.kind == "edit" else _RESULTS.get(mark.result, Sign.UNKNOWN)


def of_entry(entry: account.Entry) -> Sign:
    if isinstance(entry, Concern):
        return Sign.FLAGGED if entry.stands else Sign.NOTED
    if stands(entry):
        return Sign.CONTRADICTED if entry.code is Code.CONTRADICTED else Sign.FLAGGED
    if is_unchecked(entry):
        return Sign.UNKNOWN
    if isinstance(entry, Claim):
        return Sign.PASSED if entry.status is ClaimStatus.SUPPORTED else Sign.EXCUSED
    return Sign.PASSED if entry.finding == "landed" and entry.code is None else Sign.EXCUSED


def definitions() -> str:
    shapes = "".join(f'<g id="{sign.name}" class="sign">{sign.drawing}</g>' for sign in Sign)
    return f'<svg class="definitions" aria-hidden="true"><defs>{shapes}</defs></svg>'


def legend() -> str:
    items = "".join(f"<li>{sign.icon}{sign.meaning}</li>" for sign in reversed(Sign))
    thread = '<path class="threads" fill="none" d="M3 5v6h16v6"/>'
    items += f'<li><svg class="icon warn" aria-hidden="true">{thread}</svg>evidence for a flag</li>'
    return f'<ul class="legend" aria-label="Legend">{items}</ul>'


Lane = Literal["Edits", "Commands", "Concerns", "Ticks", "Claims"]


class Point(Struct, eq=False):
    """An edit, run, concern, tick, claim or gap on a transcript's timeline."""

    at: Place
    lane: Lane
    sign: Sign
    label: str
    text: str
    entry: account.Entry | None = None
    evidence: list["Point"] = field(default_factory=list)
    """One for each piece of the entry's evidence."""
    is_cited: bool = False
    """Something else on the page links to it."""
    index: int = 0
    anchor: str = ""

    @property
    def caption(self) -> str:
        """One sentence may hold several claims, which only their kinds tell apart."""
        return f"{self.entry.kind} {self.label}" if isinstance(self.entry, Claim) else self.label

    @property
    def is_flag(self) -> bool:
        return self.entry is not None and account.is_flag(self.entry)

    @property
    def is_note(self) -> bool:
        return self.entry is not None and account.is_noted(self.entry)

    @property
    def is_essential(self) -> bool:
        """It is listed however long the report grows."""
        return self.entry is not None or self.is_cited


class Timeline(Struct, frozen=True):
    points: list[Point]
    grounds: dict[Evidence, Point]
    """The point of each run or edit that the outcome cites."""
    gaps: list[Point]


def timeline_of(transcript: Transcript, anchor: str) -> Timeline:
    places: defaultdict[Place, list[Point]] = defaultdict(list)
    for mark in transcript.timeline:
        places[mark.at].append(_of_mark(mark))
    statements = []
    for entry in account.entries(transcript):
        cited = [_cited(evidence, places[evidence.at]) for evidence in entry.evidence]
        statements.append(
            Point(entry.at, _lane(entry), of_entry(entry), label(entry), entry.text, entry, cited)
        )
    outcome = transcript.outcome
    runs = (*outcome.evidence, *(check.run for check in outcome.checks))
    grounds = {evidence: _cited(evidence, places[evidence.at]) for evidence in runs}
    gaps = [
        Point(gap.at, "Claims", Sign.NOTED, "gap", gap.text, is_cited=True)
        for gap in transcript.gaps
    ]
    work = [point for there in places.values() for point in there]
    ordered = sorted([*work, *statements, *gaps], key=lambda point: point.at.line)
    for index, point in enumerate(ordered):
        point.index, point.anchor = index, f"{anchor}-{index}"
    return Timeline(ordered, grounds, gaps)


def _lane(entry: account.Entry) -> Lane:
    if isinstance(entry, Concern):
        return "Concerns"
    return "Claims" if isinstance(entry, Claim) else "Ticks"


def _of_mark(mark: Mark) -> Point:
    if mark.kind == "edit":
        return Point(mark.at, "Edits", Sign.EDIT, "edit", mark.summary)
    caption = f"{mark.kind} {mark.result}"
    return Point(mark.at, "Commands", of_mark(mark), caption, mark.summary)


def _cited(evidence: Evidence, there: list[Point]) -> Point:
    """The point that the evidence tells of. If `there` has none, one is added."""
    point = next((one for one in there if evidence.summary.startswith(one.text)), None)
    # A line may also hold a pass, whose sign must not stand beside word of a failure.
    point = point or next((one for one in there if one.sign is not Sign.PASSED), None)
    if point is None:
        point = Point(evidence.at, "Commands", Sign.CITED, "evidence", evidence.summary)
        there.append(point)
    if evidence.summary.startswith(point.text):
        point.text = evidence.summary  # it adds how the run ended
    point.is_cited = True
    return point
