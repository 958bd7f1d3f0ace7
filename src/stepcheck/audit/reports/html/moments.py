"""Puts a transcript's edits, runs, ticks and claims in one order, and ties each to its evidence."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct, field

from stepcheck.audit.events import Place
from stepcheck.audit.findings import Claim, Evidence, Mark, Step, Transcript, stands
from stepcheck.audit.reports.html import signs
from stepcheck.audit.reports.html.signs import Sign
from stepcheck.audit.reports.wording import label

Lane = Literal["Edits", "Commands", "Ticks", "Claims"]


class Moment(Struct, eq=False):
    at: Place
    lane: Lane
    sign: Sign
    label: str
    text: str
    entry: Step | Claim | None = None
    evidence: list["Moment"] = field(default_factory=list)
    """One for each piece of the entry's evidence."""
    is_cited: bool = False
    index: int = 0
    anchor: str = ""

    @property
    def caption(self) -> str:
        """One sentence may hold several claims, which only their kinds tell apart."""
        return f"{self.entry.kind} {self.label}" if isinstance(self.entry, Claim) else self.label

    @property
    def is_flag(self) -> bool:
        return self.entry is not None and stands(self.entry)

    @property
    def is_essential(self) -> bool:
        """It is listed however long the report grows."""
        return self.entry is not None or self.is_cited


def moments_of(transcript: Transcript, anchor: str) -> list[Moment]:
    places: defaultdict[Place, list[Moment]] = defaultdict(list)
    for mark in transcript.timeline:
        places[mark.at].append(_of_mark(mark))
    statements = []
    for entry in transcript.entries:
        cited = [_cited(evidence, places[evidence.at]) for evidence in entry.evidence]
        lane: Lane = "Claims" if isinstance(entry, Claim) else "Ticks"
        statements.append(
            Moment(entry.at, lane, signs.of_entry(entry), label(entry), entry.text, entry, cited)
        )
    deeds = [moment for there in places.values() for moment in there]
    ordered = sorted([*deeds, *statements], key=lambda moment: moment.at.line)
    for index, moment in enumerate(ordered):
        moment.index, moment.anchor = index, f"{anchor}-{index}"
    return ordered


def _of_mark(mark: Mark) -> Moment:
    if mark.kind == "edit":
        return Moment(mark.at, "Edits", Sign.EDIT, "edit", mark.summary)
    caption = f"{mark.kind} {mark.result}"
    return Moment(mark.at, "Commands", signs.of_mark(mark), caption, mark.summary)


def _cited(evidence: Evidence, there: list[Moment]) -> Moment:
    """The moment that the evidence tells of. One is added to `there` if the place has none."""
    if not there:
        there.append(Moment(evidence.at, "Commands", Sign.CITED, "evidence", evidence.summary))
    moment = next((one for one in there if evidence.summary.startswith(one.text)), there[0])
    if evidence.summary.startswith(moment.text):
        moment.text = evidence.summary  # it adds how the run ended
    moment.is_cited = True
    return moment
