"""Finds the snapshot of a page that a step left in the archive."""

from collections.abc import Iterable

from stepcheck.flows.calls import SNAPSHOTS, Outcome
from stepcheck.flows.machine.events import Observation
from stepcheck.flows.machine.instances import Instance
from stepcheck.ledger.stored import Attachment


def before(it: Instance) -> Attachment | None:
    return _last(_acted(it), "before") or _last(_looked(it.before), "look")


def after(it: Instance) -> Attachment | None:
    """What its checks last saw, since they may have waited for the page to settle."""
    return _last(_looked(it.after), "look") or _last(_acted(it), "after")


def _acted(it: Instance) -> list[Outcome]:
    return [last.outcome] if (last := it.last_try) and last.outcome else []


def _looked(observation: Observation) -> Iterable[Outcome]:
    return (sighting.outcome for sighting in observation.values() if not sighting.late)


def _last(outcomes: Iterable[Outcome], when: str) -> Attachment | None:
    found = [one for outcome in outcomes for one in outcome.evidence if one.name == SNAPSHOTS[when]]
    return found[-1] if found else None
