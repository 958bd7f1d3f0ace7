"""Notices when a transcript was not understood well enough. Clients change their formats often."""

from stepcheck.audit.events import Gap, Place, Unknown

_MOST_WARNINGS = 20
_ENOUGH = 3  # fewer of anything than this is no pattern
_UPDATE = "the client's format may have changed, so look for a newer stepcheck"


class Understanding:
    def __init__(self) -> None:
        self.known = 0
        """The agent's messages and calls."""
        self.answered = 0
        self._unknown = 0
        self._unknown_work = 0
        self._types: dict[str, None] = {}
        self._damaged = 0
        self._warnings: list[str] = []

    def damage(self, gap: Gap) -> None:
        self._damaged += 1
        if self._damaged <= _MOST_WARNINGS:
            self._warnings.append(f"{_named(gap.at)} was skipped: {gap.why}")

    def unknown(self, record: Unknown) -> None:
        self._unknown += 1
        self._unknown_work += record.like_work
        if len(self._types) < _ENOUGH:
            self._types[record.type[:40] or "(none)"] = None

    def warnings(self, calls: int) -> list[str]:
        warnings = list(self._warnings)
        if self._damaged > _MOST_WARNINGS:
            warnings.append(f"{self._damaged - _MOST_WARNINGS} more lines were skipped")
        fewest = _ENOUGH if self.known else 1
        if self._unknown_work or (self._unknown >= fewest and self._unknown > 2 * self.known):
            types = ", ".join(self._types)
            cause = f"{self._unknown} records are of unknown types ({types})"
            warnings.append(f"too little was understood: {cause}; {_UPDATE}")
        elif calls >= _ENOUGH and self.answered * 2 < calls:
            cause = f"{calls - self.answered} of {calls} calls have no result"
            warnings.append(f"too little was understood: {cause}; {_UPDATE}")
        return warnings


def _named(at: Place) -> str:
    return f"{at.file}, line {at.file_line}" if at.file else f"line {at.line}"
