"""Reads an agent's output while it runs: for the audit, for its final message, and to show it."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import IO, Any, assert_never

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from stepcheck._terminal.escaping import one_line
from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit import events as actions
from stepcheck.audit.events import (
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    Place,
    PlanChange,
    Reply,
    Status,
    StepStatus,
)
from stepcheck.audit.files import audit_source
from stepcheck.audit.findings import ClaimStatus, Reason, Transcript, WorkOutcome, WorkState
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.jsonl import LineReader, values_in
from stepcheck.audit.readers.registry import format_of, formats
from stepcheck.audit.readers.transcript_file import TranscriptFile
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError
from stepcheck.flows.providers.processes import PIPE_BYTES, Sink

_MOST_OPEN = 1_000
_MOST_NAMED = 3
_WIDTH = 200
# Refusals that look like failures: a sandbox fails a write, and Gemini CLI withholds a tool.
_HINDERED = lazy(r'(?i)read-only (?:file system|sandbox)|\ATool "\w+" not found')


class Activity:
    """Gathers from an agent's events its final message and the calls that it was refused."""

    def __init__(self) -> None:
        self.refusals = 0
        self.refused: list[str] = []
        """The first few."""
        self.final_message = ""
        """Empty if the agent went on working after its last words."""
        self._open: dict[str, str] = {}

    def take(self, event: Event) -> str:
        """Gives a line for whoever watches, if the event is worth one."""
        match event:
            case AgentMessage() if event.text.strip():
                self.final_message = event.text
                return f"says: {one_line(event.text, _WIDTH)}"
            case Call() if what := one_line(_described(event.action), _WIDTH):
                if event.actor is Actor.AGENT:
                    self.final_message = ""
                keep(self._open, event.id, what, _MOST_OPEN)
                return what
            case Reply() if what := self._open.pop(event.id, ""):
                return self._reply(event, what)
            case PlanChange():
                done = sum(step.status is StepStatus.DONE for step in event.steps)
                return f"updates its plan: {done} of {len(event.steps)} done" if event.whole else ""
        return ""

    def _reply(self, reply: Reply, what: str) -> str:
        has_failed = reply.status in (Status.FAILED, Status.SKIPPED)
        if reply.status is Status.REFUSED or (has_failed and _HINDERED.search(reply.output)):
            self.refusals += 1
            if len(self.refused) < _MOST_NAMED:
                self.refused.append(what)
            return f"refused: {what}"
        return "" if reply.status in (Status.OK, Status.UNSEEN) else f"{reply.status}: {what}"


def _described(action: actions.Action) -> str:
    match action:
        case actions.Shell():
            return f"run {action.command}"
        case actions.Edit():
            return f"edit {', '.join(edit.path for edit in action.edits)}"
        case actions.Look():
            return f"look at {action.path or action.query}"
        case actions.Delegate():
            return f"delegate: {action.brief}"
        case actions.Publish():
            return f"publish: {', '.join(action.what)}"
        case actions.Other():
            return f"use {action.name} {action.detail}".rstrip()
        case actions.Bookkeeping():
            return ""
        case _:
            assert_never(action)


PATH = "transcript"
"""The name of the evidence whose lines the audit cites."""


class Auditor:
    """Audits an agent's output as it is fed.

    Readers pull their input, so they get a thread and a pipe. It must be closed.
    """

    def __init__(self, rules: Rules) -> None:
        self.activity = Activity()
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
                return _as_one(self._sessions(stream))
            finally:
                while stream.read(PIPE_BYTES):  # or the writer would wait for ever
                    pass

    def _sessions(self, stream: IO[bytes]) -> list[Transcript]:
        source = TranscriptFile(stream, None)
        source.is_from_start = True
        known = format_of(source)
        heard = (replace(one, events=self._heard(one.events)) for one in known.recordings(source))
        return audit_source(source, replace(known, read=lambda _: heard), PATH, self._rules)

    def _heard(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self.activity.take(event)
            yield event


def _as_one(sessions: list[Transcript]) -> Transcript:
    """A command may start its client more than once."""
    whole, *others = sessions
    for other in others:
        whole.calls += other.calls
        whole.failed += other.failed
        whole.refused += other.refused
        whole.steps += other.steps
        whole.claims += other.claims
        whole.concerns += other.concerns
        whole.gaps += other.gaps
        whole.outcome = _after(whole.outcome, other.outcome)
        whole.warnings += other.warnings
        whole.is_misread |= other.is_misread
        whole.timeline += other.timeline
    return whole


def _after(first: WorkOutcome, then: WorkOutcome) -> WorkOutcome:
    """The worse of two sessions' outcomes, since neither's tests are held to the other's edits."""
    worse = min(then, first, key=lambda outcome: list(WorkState).index(outcome.state))
    return replace(worse, files=tuple(dict.fromkeys(first.files + then.files)))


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
    result.concerns = []
    result.warnings = [
        f"its claims are unknown, because its output cannot be audited: {why.message}"
    ]
    return result


class StoredAudit(Struct, frozen=True, tag_field="schema", tag=1):
    """The evidence named `audit`: the findings with their timeline."""

    transcript: Transcript


def encode_audit(transcript: Transcript) -> bytes:
    return msgspec.json.encode(StoredAudit(transcript))


def decode_audit(content: bytes) -> Transcript | None:
    """None if the content is no stored audit, as another provider's evidence of that name is."""
    try:
        fields = msgspec.json.decode(content)["transcript"]
        if "outcome" not in fields:  # version 0.1 worked out none, and named a field otherwise
            fields["outcome"] = {"state": "unknown", "why": "this audit did not look at the state"}
            for entry in (*fields["steps"], *fields["claims"]):
                entry["evidence"] = [one | {"text": one["summary"]} for one in entry["evidence"]]
        return msgspec.convert(fields, Transcript)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


_FIRST_LINES = 400


class LiveView:
    """Shows an agent's output as it arrives: a line for each event, or else the text.

    It has a reader of its own, since the audit's reads far ahead before it chooses a format.
    """

    def __init__(self, show: Callable[[str], None], plain: Sink) -> None:
        self._show, self._plain = show, plain
        self._activity = Activity()
        self._reader: LineReader[Any] | None = None
        self._tries = _FIRST_LINES

    def feed(self, data: bytes) -> None:
        """Takes whole lines."""
        lines = BytesIO(data)
        try:
            while self._reader is None and self._tries and (line := lines.readline()):
                self._tries -= 1
                if reader := _reader_for(line):
                    self._reader = reader
                    lines.seek(-len(line), 1)
                else:
                    self._plain(line)
            if self._reader is None:
                self._plain(lines.read())
                return
            for event in self._reader.read(lines):
                if told := self._activity.take(event):
                    self._show(f"{told}\n")
        except (InputError, RecursionError):  # the audit will say what is wrong
            self._reader, self._tries = None, 0


def _reader_for(line: bytes) -> LineReader[Any] | None:
    for value in values_in(line) if line.startswith(b"{") else ():
        for known in formats():
            if known.line_reader and known.recognises(value):
                return known.line_reader(None)
    return None
