"""Tells messages and calls apart where a tool that hides secrets has masked their ids."""

from collections import deque

_MOST_WAITING = 1_000


def real_id(name: str | None) -> str:
    """The id, or nothing if it is a mask such as `REDACTED`, which many records share."""
    return "" if not name or "redacted" in name.lower() or "***" in name else name


class MaskedCalls:
    """Names the calls whose ids are masked, and pairs them with their results in order."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING)
        self._count = 0

    def asked(self, name: str) -> str:
        """The id for a new call."""
        if not name or real_id(name):
            return name
        self._count += 1
        self._waiting.append(f"masked {self._count}")
        return self._waiting[-1]

    def in_line(self, name: str) -> str:
        """The id of the call that a record is about, if that call still waits for its result."""
        return self._waiting[0] if self._waiting and name and not real_id(name) else name

    def answered(self, name: str) -> str:
        """The id of the call that a result belongs to."""
        call = self.in_line(name)
        return call if call == name else self._waiting.popleft()

    def give_up(self) -> None:
        """Forgets the calls that got no result, so that they do not take later ones."""
        self._waiting.clear()
