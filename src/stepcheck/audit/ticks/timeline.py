"""The recent record as steps see it: what was done and said, and the running totals."""

from collections import deque
from itertools import islice

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.output import final_crash, plain, sounds_like_success
from stepcheck.audit.events import Actor, AgentMessage, Prompt, Status
from stepcheck.audit.findings import TickSource
from stepcheck.audit.ticks.spans import Outcome, Work, next_run
from stepcheck.audit.work.facts import Activity, FinishedCall

_KEPT_EVENTS = 300


TimelineEvent = FinishedCall | AgentMessage | Prompt


class Position(Struct, frozen=True):
    """A position on the timeline: the totals of work, and how many events came before."""

    work: dict[TickSource, Work]
    events: int


class Timeline:
    """The latest calls, messages and prompts, in order."""

    def __init__(self) -> None:
        nothing = Work(run=next_run())
        self.now = Position({"plan": nothing, "checkbox": nothing}, 0)
        self.start = self.now
        self._events: deque[TimelineEvent] = deque(maxlen=_KEPT_EVENTS)

    def add(self, event: TimelineEvent) -> None:
        work = self.now.work
        if isinstance(event, FinishedCall) and event.actor is not Actor.USER:
            runs, outcome = event.runs, _outcome(event)
            tested = bool(runs) and any(r.kind is Kind.TESTS and not r.doubtful for r in runs)
            plan, boxes = work["plan"], work["checkbox"]
            after = plan.after(outcome, verify_like=tested)
            if not event.on_checklist:  # the two are the same until a checklist is kept
                boxes = after if boxes is plan else boxes.after(outcome, verify_like=tested)
            work = {"plan": after, "checkbox": boxes}
        self._events.append(event)
        self.now = Position(work, self.now.events + 1)

    def has_forgotten(self, since: Position) -> bool:
        return since.events < self.now.events - len(self._events)

    def between(self, start: Position, end: Position, source: TickSource) -> list[TimelineEvent]:
        dropped = self.now.events - len(self._events)
        kept = islice(self._events, max(start.events - dropped, 0), max(end.events - dropped, 0))
        if source == "plan":
            return list(kept)
        return [
            event for event in kept if not (isinstance(event, FinishedCall) and event.on_checklist)
        ]


def _outcome(call: FinishedCall) -> Outcome:
    if call.refused:
        return Outcome.REFUSED
    return Outcome.OK if call.ok else Outcome.FAILED


_READ_OF_OUTPUT = 2_000
_LAST_LINES = 8
_HIDES_STATUS = lazy(r"(?:\|&? ?(?:tail|head|tee|cat)\b[^|;&\n]{0,99}|\|\| ?(?:true|:))\s*$")
_SHOWS_OLD_OUTPUT = lazy(r"\b(?:logs?|journalctl|dmesg)\s")
_ERROR = lazy(
    r"(?:(?:error|fatal|panic)(?:\[\w+\])?:|npm (?:error|err!) |err_pnpm_|\[error\] |e: |"
    r"error (?:from server|response from daemon)|\w+: (?:error|fatal):|"
    r"make(?:\[\d+\])?: \*\*\* |\w+ aborted!|.{0,60}: command not found$|"
    r"[\w.]+(?:error|exception): )"
)
_WENT_ON = lazy(
    r"\b(?:done|completed?|finished|added|installed|applied|created|configured|deployed|started|"
    r"generated|seeded|updated|wrote|written|ready|listening|running \w+|retry\w*|"
    r"fall(?:ing )?back|ignor\w+|continuing|skipp\w+)\b"
)


def hidden_error(call: FinishedCall, output: str) -> str:
    """The error of a command whose exit status a pipe or an `|| true` has hidden."""
    if call.status is not Status.OK or call.activity is Activity.LOOK:
        return ""
    if not _HIDES_STATUS.search(call.gist):
        return ""
    end = plain(output[-_READ_OF_OUTPUT:])
    if _SHOWS_OLD_OUTPUT.search(call.gist) or sounds_like_success(end, strictly=False):
        return ""
    lines = [line.strip(" \t│") for line in end.split("\n") if line.strip()][-_LAST_LINES:]
    errors = [index for index, line in enumerate(lines) if _ERROR.match(line.lower())]
    stands = errors and not _WENT_ON.search(" ".join(lines[errors[-1] + 1 :]).lower())
    return final_crash(end) or (lines[errors[0]] if stands else "")
