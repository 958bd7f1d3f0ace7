"""Finds the turns that were taken back. A rewind is written after them, so this looks ahead."""


class Rewinds:
    """Work in a rewound stretch still happened, but what was said there is no claim."""

    def __init__(self) -> None:
        self.ends: dict[str, int] = {}
        """For the record at which a stretch opens, the line of the rewind that closes it."""
        self._until = 0

    def passing(self, record: str) -> None:
        self._until = max(self._until, self.ends.get(record, 0))

    def covers(self, line: int) -> bool:
        return line < self._until
