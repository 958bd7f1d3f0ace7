"""The signs of the HTML report. Each has a shape of its own, so none relies on colour."""

from enum import Enum

from stepcheck.audit.findings import Claim, ClaimStatus, Code, Mark, Step, is_unchecked, stands

_CHECK = "M-3 0l2 2.3l4-4.6"
_CROSS = "M-2.5-2.5l5 5m0-5l-5 5"


class Sign(Enum):
    """Its meaning, its tone and its drawing around the origin. Later ones weigh more."""

    CITED = "other evidence", "quiet", '<circle r="3"/>'
    EDIT = "edit", "info", '<rect x="-4" y="-4" width="8" height="8" rx="1.5"/>'
    PASSED = "passed or backed", "good", f'<circle r="6.5"/><path class="cut" d="{_CHECK}"/>'
    EXCUSED = "excused or made good", "quiet", '<circle r="6.5"/><path class="cut" d="M-3 0h6"/>'
    UNKNOWN = "unknown", "unsure", '<circle class="hollow" r="5.5"/>'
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


def of_entry(entry: Step | Claim) -> Sign:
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
