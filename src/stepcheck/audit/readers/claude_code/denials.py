"""Tells refusals from failures in a stream, which may list them only at the end of the turn."""

from collections.abc import Iterator

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.events import Event, Reply, Status
from stepcheck.audit.readers.fields import Json, mapping, text

_KEPT = 2_000
_LONGEST_WAIT = 8 << 20  # bytes of the stream


class Denials:
    """Holds events back from an error that may be a refusal, until the turn's list is known."""

    def __init__(self) -> None:
        self._is_denied: dict[str, bool] = {}
        self._held: list[Event] = []
        self._waited = 0

    def deny(self, call: str) -> None:
        keep(self._is_denied, call, True, _KEPT)

    def note(self, notes: list[Json]) -> None:
        """Newer clients say beside each result whether its call was allowed."""
        for note in notes:
            decision = text(mapping(note.get("permission_decision")), "decision")
            if decision in ("accept", "reject"):
                keep(self._is_denied, text(note, "id"), decision == "reject", _KEPT)

    def next_line(self, size: int) -> None:
        self._waited = self._waited + size if self._held else 0

    def stop_waiting(self) -> None:
        self._waited = _LONGEST_WAIT

    def sift(self, event: Event) -> Iterator[Event]:
        self._held.append(event)
        if self._waited >= _LONGEST_WAIT or not self._is_in_doubt(self._held[0]):
            yield from self.release()

    def release(self) -> Iterator[Event]:
        held, self._held = self._held, []
        for event in held:
            if (error := _error(event)) and self._is_denied.get(error.id):
                event = replace(error, status=Status.REFUSED, exit_code=None)
            yield event

    def _is_in_doubt(self, event: Event) -> bool:
        error = _error(event)
        return error is not None and error.id not in self._is_denied


def _error(event: Event) -> Reply | None:
    is_error = isinstance(event, Reply) and event.status in (Status.FAILED, Status.SKIPPED)
    return event if is_error and isinstance(event, Reply) else None
