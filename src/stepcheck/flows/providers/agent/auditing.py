"""Feeds an agent's output to the audit while it runs, and notes what a step needs besides."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from msgspec.structs import replace

from stepcheck.audit.events import AgentMessage, Event, Gap, Place
from stepcheck.audit.files import audit_recording
from stepcheck.audit.findings import ClaimStatus, Reason, Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.registry import format_of, not_a_transcript
from stepcheck.audit.readers.source import Source
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError
from stepcheck.flows.providers.agent.talk import Talk
from stepcheck.flows.providers.processes import PIPE_BYTES

PATH = "transcript"
"""The name of the evidence whose lines the audit cites."""


class Auditor:
    """Readers pull their input, so they get a thread and a pipe. It must be closed."""

    def __init__(self, rules: Rules) -> None:
        self.talk = Talk()
        self._rules = rules
        theirs, ours = os.pipe()
        self._pipe = os.fdopen(ours, "wb")
        self._thread = ThreadPoolExecutor(1)
        self._result = self._thread.submit(self._read, theirs)

    def feed(self, data: bytes) -> None:
        self._pipe.write(data)

    def close(self) -> None:
        self._pipe.close()
        self._thread.shutdown()

    def result(self) -> Transcript:
        """Raises `InputError` if the output could not be read as a transcript."""
        return self._result.result()

    def _read(self, pipe: int) -> Transcript:
        with os.fdopen(pipe, "rb") as stream:
            try:
                return _as_one(list(self._sessions(stream)))
            finally:
                while stream.read(PIPE_BYTES):  # or the writer would wait for ever
                    pass

    def _sessions(self, stream: IO[bytes]) -> Iterator[Transcript]:
        source = Source(stream, None)
        known = format_of(source)
        for recording in known.recordings(source):
            heard = replace(recording, events=self._heard(recording.events))
            yield from audit_recording(heard, known, PATH, self._rules)

    def _heard(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self.talk.hear(event)
            yield event


def _as_one(sessions: list[Transcript]) -> Transcript:
    """A command may start its client more than once."""
    if not sessions:
        raise not_a_transcript("it holds no session")
    whole, *others = sessions
    for other in others:
        whole.calls += other.calls
        whole.failed += other.failed
        whole.refused += other.refused
        whole.steps += other.steps
        whole.claims += other.claims
        whole.warnings += other.warnings
        whole.timeline += other.timeline
    return whole


def unchecked(text: str, why: InputError, rules: Rules) -> Transcript:
    """The claims in output that shows no work. Nothing can be held against them."""
    result = Transcript(PATH, "unknown", agent="unknown")
    fold = Fold(result, rules)
    fold.feed((Gap(Place(1), why.message), AgentMessage(Place(1), text)))
    fold.finish()
    for claim in result.claims:
        claim.at = Place(text.count("\n", 0, max(0, text.find(claim.text))) + 1)
        claim.status, claim.reason = ClaimStatus.UNKNOWN, Reason.PARTIAL_RECORD
        claim.code, claim.evidence, claim.note = None, (), "the output does not show what was run"
    result.warnings = [
        f"its claims are unknown, because its output cannot be audited: {why.message}"
    ]
    return result
