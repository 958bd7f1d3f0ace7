"""Pi and its fork Oh My Pi: their session files, and what `--mode json` prints."""

from typing import Any

from stepcheck.audit.readers.fields import mapping
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.pi import places
from stepcheck.audit.readers.pi.reader import Reader


def _recognises(value: Any) -> bool:
    record = mapping(value)
    is_entry = record.get("type") == "message" and "parentId" in record
    if is_entry or record.get("type") == "message_end":
        return mapping(record.get("message")).get("role") == "toolResult"  # it has lost its start
    return places.is_header(record)


FORMATS = (
    Format(
        name="pi",
        title="Pi and Oh My Pi sessions, and their `--mode json` output",
        newest_tried="1.12.0 (Oh My Pi 19.9.4)",
        recognises=_recognises,
        line_reader=Reader,
        discover=places.discover,
        found_in="~/.pi/agent/sessions, ~/.omp/agent/sessions "
        "(PI_CODING_AGENT_DIR, PI_CODING_AGENT_SESSION_DIR, PI_CONFIG_DIR, XDG_DATA_HOME)",
    ),
)
