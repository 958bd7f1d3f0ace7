"""Where Pi and Oh My Pi keep their sessions."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepcheck.audit.readers.fields import Json, text
from stepcheck.audit.readers.lookahead import first_records


def home() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi/agent").expanduser()


def is_header(record: Json) -> bool:
    """Whether it is the record that opens a session file, and a stream too."""
    return record.get("type") == "session" and record.keys() >= {"id", "timestamp", "cwd"}


def discover(project: Path | None) -> Iterator[Path]:
    """Oh My Pi's subagents have sessions of their own, in a folder beside their parent's."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    fork = Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp") / "agent"
    stores = [folder / "sessions" for folder in (home(), fork, data / "omp")]
    found = {path for store in stores for path in store.rglob("*.jsonl")}
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        found.update(Path(chosen).expanduser().glob("*.jsonl"))
    for path in sorted(found):
        header = next(filter(is_header, first_records(path, 2)), None)  # a title may come first
        if header and (project is None or Path(text(header, "cwd")).is_relative_to(project)):
            yield path
