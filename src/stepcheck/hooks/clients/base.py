"""What the clients have in common: a transcript file, and one shape of answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stepcheck.hooks.moment import Finished, Json, Moment

if TYPE_CHECKING:
    from stepcheck.audit.actions import Action
    from stepcheck.audit.events import Event, Place
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.jsonl import LineReader
    from stepcheck.hooks.follow import Follower
    from stepcheck.hooks.state import SessionState


class BaseClient(ABC):
    name: str

    @abstractmethod
    def moment(self, payload: Json) -> Moment | None:
        """None if the payload can lead to no remark."""

    def context(self, moment: Moment, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": moment.event, "additionalContext": text}}

    def send_back(self, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def warning(self, text: str) -> Json:
        return {"systemMessage": text}

    def acknowledgement(self) -> Json:
        """What every answer carries, even one with no remark."""
        return {}


class PayloadClient(BaseClient):
    """Its history comes in the payload."""

    @abstractmethod
    def catch_up(self, moment: Moment, follower: Follower) -> dict[str, Finished] | None:
        """Feed the record up to this moment, and return the payload's calls by their ids in it.

        None if the record could not be read to its end.
        """


class FileClient(BaseClient):
    """Its history is in a transcript file, which lags behind the payload."""

    @abstractmethod
    def reader(self, path: Path) -> LineReader[Any]: ...

    @abstractmethod
    def action(self, call: Finished, cwd: str) -> Action: ...

    @abstractmethod
    def outcome(self, call: Finished, action: Action, at: Place) -> Iterable[Event]:
        """Its `Reply`, and its `PlanChange` if it made one."""

    def opened(self, moment: Moment) -> IO[bytes]:
        from stepcheck.hooks.transcript import opened

        return opened(moment)

    def namesakes(self, call: Finished, reader: Any) -> list[str]:
        """For a call without an id: the transcript's calls that ask the same, latest first."""
        return []

    def last_words(self, moment: Moment, watch: Watch) -> str:
        """The agent's final message, by the payload."""
        return moment.message

    def is_own(self, watch: Watch) -> bool:
        """Whether a call that the transcript lacks can be taken for this agent's."""
        return True

    def logged(self, state: SessionState) -> list[tuple[int, Finished]]:
        """Calls that the transcript never gets, each with the file's size when it ended."""
        return []
