"""Which entries fail an audit, and which a report lists."""

from typing import Literal

from msgspec import Struct

from stepcheck.audit.findings import Claim, Code, Reason, Step, is_doubted, is_unchecked, stands
from stepcheck.audit.reports.wording import UNFLAGGED, label

ANY, NEVER = "any", "never"
FAIL_ON = (ANY, NEVER, "claims", "ticks", "steps", *Code, *UNFLAGGED, *Reason)
Level = Literal["error", "warning", "note"]


class Focus(Struct, frozen=True):
    fail_on: frozenset[str] = frozenset({ANY})
    verbose: bool = False

    def fails(self, entry: Step | Claim) -> bool:
        return not self.fail_on.isdisjoint(_names(entry))

    def shows(self, entry: Step | Claim) -> bool:
        return self.verbose or stands(entry) or self.fails(entry) or is_doubted(entry)

    def level(self, entry: Step | Claim) -> Level:
        return "error" if self.fails(entry) else "warning" if stands(entry) else "note"


def _names(entry: Step | Claim) -> set[str]:
    """The words of `FAIL_ON` that choose this entry."""
    if stands(entry):
        return {
            ANY,
            *(["claims"] if isinstance(entry, Claim) else ["ticks", "steps"]),
            label(entry),
        }
    # A code chooses only a flag that stands, not an excused step with the same finding.
    names = {label(entry)} & UNFLAGGED.keys()
    if entry.reason:
        names.add(entry.reason)
    return names | {"unknown"} if is_unchecked(entry) else names
