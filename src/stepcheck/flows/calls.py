"""What the runner asks of a provider, and what comes back. Outcomes are stored in the ledger."""

from typing import Any, Literal

from msgspec import UNSET, Struct

from stepcheck._util.patterns import lazy
from stepcheck.flows.ir.model import ErrorClass, ExecutionMode
from stepcheck.ledger.model import Attachment, Stored

_CUT = " bytes were cut here by stepcheck]"
CUT_MARK = lazy(rf"\[[0-9]+{_CUT}")
ELEMENT_CHECK = "browser.element"
"""How an element predicate is put to the browser. No contract offers it, so no flow can name it."""
SNAPSHOTS = {when: f"{when}.page.json" for when in ("before", "after", "look")}
"""The names of a page's snapshots: around an action, and as a check saw it."""


class Request(Struct, frozen=True, kw_only=True):
    """One action or probe that the machine wants performed."""

    call_id: str
    """Unique in its run."""
    path: str
    provider: str
    action: str
    args: dict[str, Any]
    timeout_ms: int | None = None
    idempotency_key: str = ""
    """The same for every try of a step. A probe has none."""
    channel: str = "api"
    lane: str = ""
    """The innermost parallel round that holds its step. Each has a page of its own."""
    ended_lanes: tuple[str, ...] = ()
    snapshot: Attachment | None = None
    """For a check of a page: judge this, and do not look at the page."""


class Outcome(Stored, frozen=True):
    """How a call ended. A plug-in makes one with `succeeded`, `failed`, `seen` or `timed_out`."""

    status: Literal["succeeded", "failed", "timedOut", "cancelled", "lost"]
    """`lost`: nobody saw how it ended, because the driver was killed or interrupted."""
    output: Any = UNSET
    """After a failure, its details. A probe's is `{"holds": ...}`."""
    message: str = ""
    """What went wrong, or what a probe saw. It is short, and fit to be shown."""
    error: ErrorClass | None = None
    """Why it `failed`."""
    sent: bool = True
    """False only with proof that nothing can have been changed."""
    gone: bool = True
    """False if it may still be at work, and so may yet act."""
    mode: ExecutionMode | None = None
    evidence: tuple[Attachment, ...] = ()


def cut_mark(size: int) -> str:
    """Stands in the middle of a text that was too long to keep."""
    return f"\n[{size}{_CUT}\n"


def is_cut(value: object) -> bool:
    return isinstance(value, str) and _CUT in value
