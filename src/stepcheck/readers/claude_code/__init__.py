"""Claude Code's session files."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from stepcheck.readers.claude_code.places import discover, is_subagent_file
from stepcheck.readers.claude_code.reader import Reader
from stepcheck.readers.fields import mapping
from stepcheck.readers.format import Format, Recording
from stepcheck.readers.source import Source

# A session in which nothing was said holds only records such as these.
_OWN_RECORDS = (
    ("summary", "leafUuid"),
    ("file-history-snapshot", "snapshot"),
    ("queue-operation", "operation"),
    ("permission-mode", "permissionMode"),
    ("last-prompt", "sessionId"),
)


def _recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return "content" in mapping(record.get("message"))
    return any(kind == name and key in record for name, key in _OWN_RECORDS)


def _read(source: Source) -> Iterator[Recording]:
    reader = Reader(source.path)
    yield Recording(chain(reader.read(source.lines()), reader.finish()))


FORMAT = Format(
    name="claude-code",
    recognises=_recognises,
    read=_read,
    discover=discover,
    is_part=is_subagent_file,
)
