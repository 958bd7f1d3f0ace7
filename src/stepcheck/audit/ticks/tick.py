"""A ticked step with the record around it, and the judgement on it."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from msgspec import Struct

from stepcheck._language.english import keywords
from stepcheck._language.orders import Order
from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.events import Actor, AgentMessage
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.languages import base_name, is_file_name
from stepcheck.audit.ticks.spans import Finding
from stepcheck.audit.ticks.timeline import TimelineEvent
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import History

_READ_OF_EDIT = 2_000


class Tick(Struct, frozen=True, kw_only=True):
    """A step that became done, and the record around it."""

    order: Order
    finding: Finding | None
    """None where there is no span, or it cannot be decided."""
    span: Sequence[TimelineEvent]
    """What happened since the step started or, if it never did, since it was listed."""
    earlier: Sequence[TimelineEvent]
    """What came before the span, from the turn in which the step was listed."""
    older: Sequence[TimelineEvent]
    """What came before that turn."""
    rivals: Sequence[Order]
    """The steps that were ticked before it on the strength of the same work."""
    peers: Sequence[Order]
    """The steps that are ticked after it in the same batch."""
    waiting: Sequence[Order]
    """The steps that are still open."""
    announced: bool
    """The agent said when it started on this step, so the span is not shared with others."""
    born_done: bool
    quoted: Collection[str]
    """Names that a command gave only as the text of a box, which is not to touch their files."""
    partial: bool
    """Some of its work may lie outside what is known."""
    cut_short: bool
    """`span` and `earlier` lack their oldest events, so what is not in them may have happened."""

    @property
    def calls(self) -> list[FinishedCall]:
        return calls_in(self.span)

    @property
    def calls_of_turn(self) -> list[FinishedCall]:
        return calls_in([*self.earlier, *self.span])

    @property
    def others(self) -> list[Order]:
        return [*self.rivals, *self.peers, *self.waiting]

    def said(self, *, after: FinishedCall | None = None) -> str:
        """The agent's words in the span."""
        start = next((i for i, event in enumerate(self.span) if event is after), 0)
        return "\n".join(
            event.text for event in self.span[start:] if isinstance(event, AgentMessage)
        )

    @property
    def last_words(self) -> str:
        """What the agent has said since its last call, be that before the span."""
        words = []
        for event in reversed([*self.earlier, *self.span]):
            if not isinstance(event, AgentMessage):
                break
            words.append(event.text)
        return "\n".join(reversed(words))


class Judgement(Struct, frozen=True):
    """The flag that a tick gets, or the reason why it gets none."""

    code: Code | None = None
    reason: Reason | None = None
    evidence: tuple[Evidence, ...] = ()
    setback: FinishedCall | None = None
    """The call that failed or was refused."""


def calls_in(events: Sequence[TimelineEvent]) -> list[FinishedCall]:
    """The calls of the agent and its subagents."""
    return [m for m in events if isinstance(m, FinishedCall) and m.actor is not Actor.USER]


def latest_run(history: History, kind: str) -> CheckRun | None:
    runs = reversed(history.runs[Kind(kind)])
    return next((run for run in runs if run.result is not Result.EMPTY), None)


def files_of(order: Order) -> list[str]:
    """The base names of the files that a step is to act on."""
    return [base_name(path) for path in order.files if "." not in path or is_file_name(path)]


def spellings(name: str) -> list[str]:
    """The files that a step's word may stand for, as "readme" does for `readme.rst`."""
    return [name] if "." in name else [name + end for end in ("", ".md", ".rst", ".txt", ".adoc")]


def names_any(order: Order, names: Collection[str]) -> bool:
    return any(spelling in names for name in files_of(order) for spelling in spellings(name))


def is_unrecognised_work(call: FinishedCall) -> bool:
    """It succeeded, and the record does not say what it did. So it may have done anything."""
    if not call.ok or call.hidden_error or call.only_looks or call.idle:
        return False
    is_known = call.edits or not all(run.doubtful for run in call.runs)
    return call.opaque or call.activity is Activity.DELEGATE or not is_known


def affinity(call: FinishedCall, order: Order) -> int:
    """How much speaks for the call having been made for this step."""
    exact = names_any(order, call.file_names) or any(run.kind in order.checks for run in call.runs)
    return 3 * exact + len(order.topics & _topics_of(call))


@lru_cache(maxsize=512)  # each call is compared with every step of the plan
def _topics_of(call: FinishedCall) -> frozenset[str]:
    paths = [edit.path for edit in call.edits[:8]] or call.gist.split()
    texts = [(text or "")[:_READ_OF_EDIT] for e in call.edits[:8] for text in (e.old, e.new)]
    if any('"""' in text or "/**" in text for text in texts):
        texts.append("docstring jsdoc javadoc comment")
    # The folders above say where the project is, not what the file is for.
    return keywords(" ".join([*(" ".join(path.split("/")[-2:]) for path in paths), *texts]))
