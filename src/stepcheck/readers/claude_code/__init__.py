"""Claude Code's session files."""

from typing import Any

from stepcheck.readers.claude_code.places import discover, is_subagent_file
from stepcheck.readers.claude_code.reader import Reader
from stepcheck.readers.fields import mapping
from stepcheck.readers.format import Format

# A session in which nothing was said holds only records such as these.
_OWN_RECORDS = (
    ("summary", "leafUuid"),
    ("file-history-snapshot", "snapshot"),
    ("queue-operation", "operation"),
    ("permission-mode", "permissionMode"),
    *((name, "sessionId") for name in ("last-prompt", "ai-title", "custom-title", "mode")),
)


def _recognises(value: Any) -> bool:
    record = mapping(value)
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return "content" in mapping(record.get("message"))
    return any(kind == name and key in record for name, key in _OWN_RECORDS)


FORMATS = (
    Format(
        name="claude-code",
        title="Claude Code sessions",
        recognises=_recognises,
        line_reader=Reader,
        discover=discover,
        found_in="~/.claude/projects (CLAUDE_CONFIG_DIR)",
        is_part=is_subagent_file,
    ),
)
