"""Holds a backlog's agents to its time and cost, and tells how long a rate limit lasts."""

import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

from stepcheck._util.patterns import lazy
from stepcheck.flows.providers.backlog.plan import Plan

LONGEST_WAIT_S = 12 * 3600
"""For one try, in all. A client's allowance is commonly renewed after five hours."""
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 2, 15 * 60
_LIMITED = lazy(
    # "Rate limit" alone may be what the task is about.
    r"(?i)\brate[ _-]?limit(?:ed\b|s?[ _]?(?:error|exceeded|reached|hit)\b)|\btoo many requests\b|"
    r"\b(?:exceed(?:ed|s)?|reached|hit|exhausted) (?:[\w.'-]+ ){0,4}"
    r"(?:rate[ -]limit|quota|capacity)|"
    r"\bquota (?:exceeded|reached)\b|\bat capacity\b|\bout of (?:extra )?usage\b|"
    r"\b(?:usage|session|weekly|hour) limit\b|\b(?:hit|reached) your (?:\w+ ){0,2}limit\b|"
    r"\bresource_exhausted\b|\boverloaded(?:_error)?\b|\b(?:error|status|code|http)\W{1,3}[45]29\b"
)
_FOR_GOOD = lazy(r"(?i)insufficient_quota|credit balance")
_UNPAID = lazy(r"(?i)\bbilling\b")
_PASSES = lazy(r"(?i)rate[ _-]?limit|resource_exhausted|\b(?:again|retry|resets?)\b")
"""Some speak of billing in a limit that passes, too."""
_AGAIN_IN = lazy(
    r"(?i)\b(?:again|retry|resets?)[ -](?:in|after):? (\d{1,6}(?:\.\d+)?) ?(ms|[smh])?"
)
_AGAIN_AT = lazy(r'(?:"resetsAt": ?|limit reached\|)(\d{10})\b')
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Allowance:
    """What is left of the limits. Each resume has the time anew, but not the money."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._lock = plan, Lock()
        self._costs = Path(plan.place, "costs")
        self.deadline = time.monotonic() + plan.most_ms / 1000 if plan.most_ms else float("inf")

    def spend(self, dollars: float) -> None:
        with self._lock, self._costs.open("a") as file:
            file.write(f"{dollars}\n")

    def why_used_up(self) -> str:
        """Why no more agents may start, or nothing."""
        if time.monotonic() >= self.deadline:
            return "the time limit was reached"
        spent = 0.0
        with self._lock, suppress(FileNotFoundError):
            spent = sum(map(float, self._costs.read_text().split()))
        if self._plan.most_cost is not None and spent >= self._plan.most_cost:
            return f"the cost limit was reached, at ${spent:,.2f}"
        return ""


def pause_after(failure: str, stream_end: str, earlier: int, now: float) -> float | None:
    """The seconds to wait if the failure is a rate limit, which `earlier` tries have met too."""
    if not _LIMITED.search(failure) or _FOR_GOOD.search(failure):
        return None
    if _UNPAID.search(failure) and not _PASSES.search(failure):
        return None
    least = min(_FIRST_PAUSE_S * 2.0 ** min(earlier, 20), _LONGEST_PAUSE_S)
    if stated := _AGAIN_IN.search(failure):
        return max(least, float(stated[1]) * _SECONDS[(stated[2] or "s").lower()])
    return max(
        [least, *(int(at) - now for at in _AGAIN_AT.findall(f"{stream_end}\n{failure}")[-1:])]
    )
