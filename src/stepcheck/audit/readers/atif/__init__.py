"""The Agent Trajectory Interchange Format, which Harbor writes for many agents."""

from collections.abc import Iterator
from typing import Any

from stepcheck.audit.capabilities import Missing
from stepcheck.audit.readers.atif.reader import Reader, agent_of, by_id
from stepcheck.audit.readers.documents import documents
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.lists import each_recording, wholes_in
from stepcheck.audit.readers.source import Source


def _steps_of(value: Any) -> list[Any] | None:
    whole = mapping(value)
    steps = whole.get("steps")
    is_atif = text(whole, "schema_version").startswith("ATIF")
    return steps if is_atif and isinstance(steps, list) else None


def _parent_of(trajectory: Json) -> str:
    return text(mapping(trajectory.get("parent_trajectory_ref")), "trajectory_id", "session_id")


def _recordings(value: Any) -> Iterator[tuple[Json, Recording]]:
    """A subagent's trajectory that is listed beside its parent's is read as a part of that."""
    trajectories = wholes_in(value, _steps_of)
    mains = by_id([one for one in trajectories if not _parent_of(one)])
    subagents = by_id([one for one in trajectories if _parent_of(one) in mains])
    for one in trajectories:
        if _parent_of(one) not in mains:
            yield one, Recording(Reader(one, subagents).events(), agent=agent_of(one) or None)


def _read(source: Source) -> Iterator[Recording]:
    return each_recording(documents(source), _recordings)


FORMATS = (
    Format(
        name="atif",
        title="ATIF trajectories (Harbor)",
        recognises=lambda value: bool(wholes_in(value, _steps_of)),
        read=_read,
        blind=frozenset({Missing.EXIT_CODES, Missing.REFUSALS}),
        has_lines=False,
    ),
)
