"""What the clients have in common: a transcript file, and one shape of answer."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stepcheck._util.text import text_of
from stepcheck.errors import InputError
from stepcheck.hooks.payload import CallPayload, HookInput, Json

if TYPE_CHECKING:
    from stepcheck.audit.events import Action, Event, Place
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.jsonl import LineReader
    from stepcheck.hooks.follow import Follower
    from stepcheck.hooks.state import SessionState

MAX_BEHIND_S = 2.0  # the wait for a record that cannot be judged at all until it has caught up


class BaseClient(ABC):
    """Reads one client's payloads, and words the answers in its shape."""

    name: str
    is_borrowed = False
    """The client has called the hook that was installed for another."""
    part = ""
    """The subagent that the payload is about, if it shares its parent's transcript."""

    @abstractmethod
    def parse(self, payload: Json) -> HookInput | None:
        """What the payload is about, or None if it can lead to no remark."""

    def context(self, hook: HookInput, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": hook.event, "additionalContext": text}}

    def send_back(self, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def warning(self, text: str) -> Json:
        return {"systemMessage": text}

    def acknowledgement(self) -> Json:
        """What every answer carries, even one with no remark."""
        return {}


class PayloadClient(BaseClient):
    """A client that sends the session's history in the payload."""

    @abstractmethod
    def catch_up(self, hook: HookInput, follower: Follower) -> dict[str, CallPayload] | None:
        """Feed the record up to this moment, and return the payload's calls by their ids in it.

        None if the record could not be read to its end.
        """


class FileClient(BaseClient):
    """A client whose history is in a transcript file, which lags behind the payload."""

    @abstractmethod
    def reader(self, path: Path) -> LineReader[Any]: ...

    def action(self, call: CallPayload, cwd: str) -> Action:
        """What a call that the transcript lacks asked for, in a client that has such calls."""
        raise NotImplementedError

    def result_events(self, call: CallPayload, action: Action, at: Place) -> Iterable[Event]:
        """The `Reply` to a call that `parse` passed on, and its `PlanChange` if it made one."""
        raise NotImplementedError

    def is_behind(self, reader: Any) -> bool:
        """Whether the record still lacks something that the payload cannot make up for."""
        return False

    def open_transcript(self, hook: HookInput) -> IO[bytes]:
        return open_transcript(hook)

    def calls_like(self, call: CallPayload, reader: Any) -> list[str]:
        """For a call without an id: the transcript's calls that ask the same, latest first."""
        return []

    def last_words(self, hook: HookInput, watch: Watch) -> str:
        """The agent's final message, by the payload."""
        return hook.message

    def is_own(self, watch: Watch) -> bool:
        """Whether a call that the transcript lacks can be taken for this agent's."""
        return True

    def logged(self, state: SessionState) -> list[tuple[int, CallPayload]]:
        """Calls that the transcript never gets, each with the file's size when it ended."""
        return []


_OPENING = 4_096


def open_transcript(
    hook: HookInput, parts: Callable[[bytes], Iterable[bytes]] | None = None
) -> IO[bytes]:
    """Opens the payload's transcript as lines of UTF-8, with a record on each.

    It is the file itself, or else a converted copy, which does not grow. `parts` splits a record
    that holds a whole session.
    """
    path = Path(hook.transcript)
    if not hook.transcript or not path.is_file():
        raise InputError(f"the payload names no transcript that exists: {hook.transcript!r}")
    with path.open("rb") as file:
        first = file.readline(_OPENING)
    is_plain = text_of(first).lstrip("{ ").startswith('"') and 0 not in first
    if is_plain and not (parts and b'"messages"' in first):
        return path.open("rb")
    from stepcheck.audit.readers.transcript_file import TranscriptFile, record_lines

    with TranscriptFile.open(path) as source:
        if not source.start.strip():
            return path.open("rb")
        lines = record_lines(source)
        return io.BytesIO(b"".join(p for line in lines for p in (parts(line) if parts else [line])))
