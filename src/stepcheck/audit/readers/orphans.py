"""Results whose calls are not in the record."""

from stepcheck.audit.actions import Other
from stepcheck.audit.events import Actor, Call, Place, Reply, Status

_LOST = Other("a call that is not in the record", opaque=True)


def orphan(at: Place, call: str, output: str) -> tuple[Call, Reply]:
    """Its output still shows what ran."""
    return Call(at, call, _LOST, actor=Actor.HARNESS), Reply(at, call, Status.OK, output)
