"""Whether a client's stream ends in an error. Some clients exit with 0 all the same."""

from contextlib import suppress

from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.jsonl import values_in

_LAST_LINES = 50


def error_ending(transcript: bytes) -> str | None:
    """An error that the client got over is followed by a good ending."""
    for line in reversed(transcript.rsplit(b"\n", _LAST_LINES)[-_LAST_LINES:]):
        with suppress(RecursionError):
            for row in map(mapping, values_in(line)):
                match row:
                    case {"type": "error", "severity": "warning"}:  # Gemini CLI
                        continue
                    case (
                        {"type": "result", "is_error": True}  # Claude Code
                        | {"type": "result", "status": "error"}  # Gemini CLI
                        | {"type": "turn.failed" | "error"}  # Codex, OpenCode
                    ):
                        return _cause(row)
                    case {"type": "result", "subtype": str(how)} if how.startswith("error"):
                        return _cause(row)  # out of turns, say, where `is_error` may be false
                    case {"type": "result" | "turn.completed" | "step_finish"}:
                        return None
    return None


def _cause(row: Json) -> str:
    error = mapping(row.get("error"))
    listed = row["errors"] if isinstance(row.get("errors"), list) else ()
    return (
        text(mapping(error.get("data")), "message")
        or text(error, "message", "name")
        or text(row, "message", "result", "error")
        or "; ".join(one for one in listed if isinstance(one, str))
        or text(row, "subtype")
        or "it gave no cause"
    )
