"""How checks fold into a step's verdict, and steps' verdicts into a flow's."""

from collections.abc import Sequence

from msgspec.structs import replace

from stepcheck.flows.ir.envelope import Flow
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import Check, Verdict
from stepcheck.flows.machine.instances import Instance

_WORDS = {"fail": "failed", "unknown": "could not tell"}


def of_checks(checks: Sequence[Check], *, degraded: bool = False) -> Verdict:
    for status in ("fail", "unknown"):
        if found := [check for check in checks if check.result == status]:
            names = ", ".join(f"`{check.id}`" for check in found)
            summary = f"check{'s' * (len(found) > 1)} {names} {_WORDS[status]}"
            return Verdict(status, summary, tuple(checks))
    return Verdict("pass", "", tuple(checks), degraded or any(check.degraded for check in checks))


def under_policy(verdict: Verdict, flow: Flow) -> Verdict:
    if verdict.degraded and verdict.status == "pass" and flow.verdict_policy == "strict":
        summary = "it passed on weaker evidence, which `strict` does not accept"
        return replace(verdict, status="unknown", summary=summary)
    return verdict


class Tally:
    """The verdicts of one flow's steps. A call's stands for all that is in it."""

    def __init__(self) -> None:
        self.unverified = 0
        self._first: dict[str, str] = {}
        self._is_degraded = False

    def add(self, it: Instance) -> None:
        self.unverified += it.unverified
        if it.verdict:
            self._first.setdefault(it.verdict.status, it.key)
            self._is_degraded |= it.verdict.degraded
        elif it.kind == "action":
            self.unverified += 1

    def verdict(self, flow: Flow) -> Verdict | None:
        if key := self._first.get("fail"):
            return Verdict("fail", f"step `{keys.shown(key)}` failed")
        if key := self._first.get("unknown"):
            return Verdict("unknown", f"the result of step `{keys.shown(key)}` is unknown")
        if self.unverified and flow.verdict_policy == "strict":
            steps = "a step is" if self.unverified == 1 else f"{self.unverified} steps are"
            return Verdict("unknown", f"{steps} unverified, which `strict` does not accept")
        return Verdict("pass", degraded=self._is_degraded) if self._first else None
