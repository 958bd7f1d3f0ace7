"""Tells when too little of a transcript was understood. Clients change their formats often."""

from collections import Counter
from collections.abc import Callable, Mapping
from enum import StrEnum

from msgspec.structs import replace

from stepcheck._util.words import plural
from stepcheck.audit.events import (
    Actor,
    Call,
    Edit,
    Gap,
    Other,
    Reply,
    Shell,
    Status,
    Unknown,
)
from stepcheck.audit.findings import ClaimStatus, Code, Reason, Transcript, WorkState

_UPDATE = "the client's format may have changed, so look for a newer stepcheck"
_MOST_WARNINGS = 20
_ENOUGH = 3  # fewer of anything than this is no pattern
_MOST_SILENT = 8  # many a command prints nothing
# One unread command already makes its claims unknown. One unread edit would pass for no change.
_FEWEST = {"command": 2, "edit": 1}


class Part(StrEnum):
    """What a conversation is made of."""

    WORDS = "the agent's messages"
    CALLS = "the tool calls"
    RESULTS = "the tools' results"
    PROMPTS = "the user's messages"


class Tally:
    """Counts what a reader made of one session, and what it could not place."""

    def __init__(self) -> None:
        self.parts: Counter[Part] = Counter()
        self.stray = 0
        """Results of no known call."""
        self.abandoned = 0
        """Calls that still had no result when the agent's turn ended."""
        self._calls = self._answered = 0  # the agent's own
        self._tools: Counter[str] = Counter()
        self._strange_tools: dict[str, str] = {}
        self._commands, self._has_output = 0, False
        self._unknown = self._unknown_work = self._damaged = 0
        self._types: dict[str, None] = {}
        self._warnings: list[str] = []

    def call(self, call: Call) -> None:
        action = call.action
        self._calls += call.actor is Actor.AGENT
        if isinstance(action, Other) and action.resembles == "result":
            self.stray += 1
        else:
            self.parts[Part.CALLS] += 1
        if isinstance(action, Shell | Edit):
            self._tools["command" if isinstance(action, Shell) else "edit"] += 1

    def reply(self, reply: Reply, call: Call) -> None:
        action = call.action
        self._answered += call.actor is Actor.AGENT
        self._has_output |= bool(reply.output)
        is_made_up = reply.status is Status.UNSEEN and reply.at == call.at and not reply.output
        self.parts[Part.RESULTS] += not is_made_up
        self._commands += isinstance(action, Shell) and reply.status in (Status.OK, Status.FAILED)
        # A call that the client turned down may just have been malformed.
        has_run = reply.status is Status.OK or reply.exit_code is not None
        if isinstance(action, Other) and has_run and action.resembles in _FEWEST:
            self._tools[f"like {action.resembles}"] += 1
            self._strange_tools[action.resembles] = action.name[:40]

    def damage(self, gap: Gap) -> None:
        self._damaged += 1
        if self._damaged <= _MOST_WARNINGS:
            at = gap.at
            named = f"{at.file}, line {at.file_line}" if at.file else f"line {at.line}"
            self._warnings.append(f"{named} was skipped: {gap.why}")

    def unknown(self, record: Unknown) -> None:
        self._unknown += 1
        self._unknown_work += record.like_work
        if len(self._types) < _ENOUGH:
            self._types[record.type[:40] or "(none)"] = None

    def misreading(self) -> str:
        """Why the session is for the most part not understood, if the events alone show that."""
        calls, results = self.parts[Part.CALLS], self.parts[Part.RESULTS]
        is_all_strange = self._unknown >= _ENOUGH and not self.parts.total()
        if is_all_strange or self._unknown_work > max(1, calls):
            return self._of_unknown_types()
        if self.stray >= _ENOUGH and self.stray > self._answered:
            return f"{self.stray} results belong to no call"
        if self.abandoned >= _ENOUGH and self.abandoned > results:
            return f"{self.abandoned} of {calls} calls have no result"
        if not self._has_output and self._commands >= _MOST_SILENT:
            return f"none of {results} results has any output"
        for kind, name in self._strange_tools.items():
            if (count := self._tools[f"like {kind}"]) >= _FEWEST[kind] and not self._tools[kind]:
                return f"{plural(count, kind)} could not be read ({name})"
        return ""

    def warnings(self) -> list[str]:
        """The lesser losses."""
        warnings = list(self._warnings)
        if self._damaged > _MOST_WARNINGS:
            warnings.append(f"{self._damaged - _MOST_WARNINGS} more lines were skipped")
        if self.misreading():
            return warnings
        known = self.parts[Part.CALLS] + self.parts[Part.WORDS]
        if self._unknown_work or self._unknown >= max(_ENOUGH if known else 1, 2 * known + 1):
            warnings.append(too_little(self._of_unknown_types()))
        elif self._calls >= _ENOUGH and self._answered * 2 < self._calls:
            lost = self._calls - self._answered
            warnings.append(too_little(f"{lost} of {self._calls} calls have no result"))
        return warnings

    def _of_unknown_types(self) -> str:
        return f"{self._unknown} records are of unknown types ({', '.join(self._types)})"


TOO_LITTLE = "too little was understood: "


def too_little(cause: str) -> str:
    return f"{TOO_LITTLE}{cause}; {_UPDATE}"


def lost_part(found: Counter[Part], outline: Callable[[], Mapping[Part, int]]) -> str:
    """Names a part that the file's outline shows, and of which the reader found nothing.

    If the reader found some of each, no outline is made.
    """
    lacking = [part for part in Part if not found[part]]
    shown = outline() if lacking else {}
    for part in lacking:
        # Clients put words of their own into the user's mouth.
        if shown.get(part, 0) >= (_ENOUGH if part is Part.PROMPTS and found else 1):
            return f"{part} could not be read"
    return ""


_BY_ABSENCE = (Code.UNSUPPORTED, Code.NULL, Code.UNTOUCHED_FILE, Code.CHECK_NOT_RUN)


def mark_misread(transcript: Transcript, cause: str) -> None:
    """Warns of it, and takes back each finding that rests on what the record seemed to lack."""
    why = "too little of the record was understood"
    transcript.is_misread = True
    others = (one for one in transcript.warnings if not one.startswith(TOO_LITTLE))
    transcript.warnings = [too_little(cause), *others]
    for claim in transcript.claims:
        if claim.code in _BY_ABSENCE:
            claim.status, claim.note = ClaimStatus.UNKNOWN, why
    for entry in transcript.entries:
        if entry.code in _BY_ABSENCE:
            entry.code, entry.resolved_line, entry.reason = None, None, Reason.PARTIAL_RECORD
    if transcript.outcome.state is not WorkState.FAILING:
        transcript.outcome = replace(transcript.outcome, state=WorkState.UNKNOWN, why=why)
