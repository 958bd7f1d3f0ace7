"""Formats that are known by sight and not read yet, so that the error can name them."""

from typing import Any

from stepcheck.audit.readers.fields import Json, mapping, mappings
from stepcheck.errors import InputError, NotATranscriptError

_HELP = "give the agent's own transcript, or convert this one to ATIF or to a list of messages"
_SPAN_IDS = frozenset({"spanId", "span_id"})
_ARCHIVES = (  # each with its mark, and where that is
    ("a zip", b"PK\x03\x04", 0),
    ("an xz", b"\xfd7zXZ", 0),
    ("a bzip2", b"1AY&SY", 4),
    ("a tar", b"ustar\0", 257),
    ("a tar", b"ustar  \0", 257),
)


def refuse_archive(start: bytes) -> None:
    for kind, mark, offset in _ARCHIVES:
        if start.startswith(mark, offset):
            message = f"not a transcript: it is {kind} archive"
            raise NotATranscriptError(message, "unpack it, and give the file or the folder")


def refuse_by_name(value: Any) -> None:
    for record in mappings(value[:20] if isinstance(value, list) else [value]):
        if _is_trace(record):
            raise InputError("OpenTelemetry traces are not read yet", _HELP)
        if any({"action", "observation"} <= step.keys() for step in _steps(record)):
            raise InputError("SWE-agent trajectories are not read yet", _HELP)


def _steps(record: Json) -> list[Json]:
    """Other programs log actions and observations, too."""
    steps = mappings(record.get("trajectory"))[:1]
    return steps if "history" in record or any("thought" in step for step in steps) else []


def _is_trace(record: Json) -> bool:
    if "resourceSpans" in record or "resource_spans" in record:
        return True
    if any("resource" in batch for batch in mappings(record.get("batches"))[:1]):
        return True
    return any(
        "attributes" in span and _SPAN_IDS & {*span, *mapping(span.get("context"))}
        for span in (record, *mappings(record.get("spans"))[:1])
    )
