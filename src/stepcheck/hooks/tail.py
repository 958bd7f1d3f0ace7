"""Reads what was appended to a transcript file, and makes up for its lag from the payload."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from stepcheck._util.inputs import MAX_LINE, MIB
from stepcheck._util.sources import Prefix
from stepcheck.audit.events import AgentMessage, Call, Place
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.understanding import Part, lost_part, too_little
from stepcheck.errors import InputError
from stepcheck.hooks.clients.base import MAX_BEHIND_S, FileClient
from stepcheck.hooks.follow import Follower, Progress
from stepcheck.hooks.payload import CallPayload, HookInput

MAX_LAG_S = 0.4  # seconds; clients were seen to lag by up to 0.15
_POLL_INTERVAL_S = 0.02
_KEPT_OF_LONG_LINE = 200  # bytes


class _Mark(NamedTuple):
    offset: int = 0
    digest: bytes = b""
    """Of the file up to there."""
    logged: int = 0
    """How many of the logged calls have been entered."""


def catch_up(
    client: FileClient, hook: HookInput, follower: Follower
) -> dict[str, CallPayload] | None:
    """Feeds the transcript up to the payload, and returns its calls by their ids in it.

    None if they are not this agent's calls.
    """
    with client.open_transcript(hook) as file:
        tail = _Tail(client, hook, follower, Path(hook.transcript), file)
        is_read = tail.read()
        began = time.monotonic()
        while is_read and time.monotonic() < began + tail.patience():
            time.sleep(_POLL_INTERVAL_S)
            is_read = tail.read()
        follower.read.forget(str(Path(hook.transcript)))  # the mark speaks for that one
        follower.save()
        if not is_read:
            raise InputError("ran out of time in a long transcript; the next call reads on")
        if tail.is_behind():
            raise InputError(f"the record did not catch up with the hook: {hook.transcript!r}")
        return tail.add_what_lags()


def _next_line(file: IO[bytes]) -> tuple[bytes, int]:
    """A whole line, or nothing, and its length in the file.

    Of a line past the limit only the start is given, so it is read as one damaged record.
    """
    line = file.readline(MAX_LINE)
    if line.endswith(b"\n"):
        return line, len(line)
    start, length = line[:_KEPT_OF_LONG_LINE], len(line)
    while length >= MAX_LINE and (line := file.readline(MIB)):
        length += len(line)
        if line.endswith(b"\n"):
            return start + b"\n", length
    return b"", 0


class _Tail:
    def __init__(
        self, client: FileClient, hook: HookInput, follower: Follower, path: Path, file: IO[bytes]
    ) -> None:
        self._client, self._hook, self._follower, self._file = client, hook, follower, file
        self._prefix = Prefix(file)
        self._logged = client.logged(follower.state)
        self._place: Progress[LineReader[Any], _Mark] = follower.resume(
            self._fits, lambda: client.reader(path), _Mark()
        )
        self._watch: Watch = self._place.watch
        self._reader = self._place.reader

    def read(self) -> bool:
        """Whole lines only, with each logged call in its place. False if time ran out."""
        for size, call in self._logged[self._place.mark.logged :]:
            if not self._read_until(size):
                return False
            rank = self._place.mark.logged + 1
            self._enter(call, Place(self._reader.line, file_line=-rank), None)
            self._place.mark = self._place.mark._replace(logged=rank)
        return self._read_until(None)

    def is_behind(self) -> bool:
        return self._client.is_behind(self._reader)

    def patience(self) -> float:
        """How many seconds in all to wait for what the transcript still lacks."""
        return MAX_BEHIND_S if self.is_behind() else 0 if self._has_arrived() else MAX_LAG_S

    def _has_arrived(self) -> bool:
        """Whether the transcript has reached the payload's moment, so that nothing earlier lags."""
        hook, watch = self._hook, self._watch
        if not hook.calls:
            return not hook.message or watch.ends_with(hook.message)
        known = list(map(self._identify, hook.calls))
        if None in known:
            return False
        batches = {watch.calls[name].batch for name in known if name}
        return all(seen.batch in batches for seen in watch.open_calls.values()) or bool(
            self._logged
        )

    def add_what_lags(self) -> dict[str, CallPayload] | None:
        hook, watch = self._hook, self._watch
        # A last record that lacks only its newline is whole.
        self._file.seek(self._place.mark.offset)
        watch.feed(self._reader.read(filter(None, [self._file.read(MAX_LINE)])))
        if not (self._reader.line if hook.calls else watch.has_begun):
            # The work is not on record, which is not to say that there was none.
            raise InputError(f"the transcript holds no conversation: {hook.transcript!r}")
        if not hook.calls:
            watch.feed(self._reader.finish())
            if cause := lost_part(watch.tally.parts, self._outline):
                raise InputError(f"{too_little(cause)}: {hook.transcript!r}")
            self._add_last_words()
            return {}
        names = list(map(self._identify, hook.calls))
        if None in names and not self._client.is_own(watch):
            return None
        batch = next((watch.calls[name].batch for name in names if name), "the payload")
        calls = {
            name or call.id or f"after {self._reader.line}": call
            for name, call in zip(names, hook.calls, strict=True)
        }
        for rank, (name, call) in enumerate(calls.items(), 1):
            if name not in watch.calls:
                action = self._client.action(call, hook.cwd)
                watch.feed((Call(Place(self._reader.line + rank), name, action, batch),))
        for name, call in calls.items():
            if not call.id:
                self._follower.state.offer(self._key(call, name))
            if (action_of_open := watch.calls[name].action) is not None:
                at = watch.calls[name].at
                watch.feed(self._client.result_events(call._replace(id=name), action_of_open, at))
        return calls

    def _outline(self) -> Mapping[Part, int]:
        """Of what has been read alone, since the client may have written more by now."""
        from stepcheck.audit.readers.outline import outline_of_lines

        self._file.seek(0)
        return outline_of_lines(self._file.read(min(self._place.mark.offset, MIB))).parts

    def _identify(self, call: CallPayload) -> str | None:
        """The call's id in the transcript, if it is there yet."""
        known = self._watch.calls
        if call.id:
            return call.id if call.id in known else None
        alike = self._client.calls_like(call, self._reader)
        for name in alike:
            if name in known and known[name].action is not None:
                return name
        # One that has its result is this call, unless an earlier hook was about it.
        if alike and alike[0] in known and not self._follower.state.has(self._key(call, alike[0])):
            return alike[0]
        return None

    def _key(self, call: CallPayload, name: str) -> str:
        """Names a call by the one like it that came before, since it may have no id yet."""
        alike = self._client.calls_like(call, self._reader)
        earlier = alike[alike.index(name) + 1 :] if name in alike else alike
        return f"call {call.name} {call.given} after {earlier[:1]}"

    def _add_last_words(self) -> None:
        message = self._client.last_words(self._hook, self._watch)
        if message and not self._watch.ends_with(message):
            self._watch.feed((AgentMessage(Place(self._reader.line + 1), message),))

    def _enter(self, call: CallPayload, at: Place, batch: str | None) -> None:
        if call.id not in self._watch.calls:  # two installations each log the same call
            action = self._client.action(call, self._hook.cwd)
            self._watch.feed((Call(at, call.id, action, batch),))
            self._watch.feed(self._client.result_events(call, action, at))

    def _read_until(self, size: int | None) -> bool:
        offset, is_late = self._place.mark.offset, False

        def lines() -> Iterator[bytes]:
            nonlocal offset, is_late
            self._file.seek(offset)
            while not is_late:
                line, length = _next_line(self._file)
                if not line or (size is not None and offset + length > size):
                    return
                offset += length
                yield line
                is_late = self._follower.is_late

        self._watch.feed(self._reader.read(lines()))
        self._place.mark = self._place.mark._replace(
            offset=offset, digest=self._prefix.digest(offset)
        )
        return not is_late

    def _fits(self, mark: _Mark) -> bool:
        # A call that a parallel hook logged late cannot be entered behind what is read.
        in_order = all(size >= mark.offset for size, _ in self._logged[mark.logged :])
        is_whole = in_order and mark.logged <= len(self._logged)
        return is_whole and mark.digest == self._prefix.digest(mark.offset)
