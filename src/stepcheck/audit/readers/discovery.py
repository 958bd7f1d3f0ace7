"""Finds the transcripts that the agent clients on this machine have written."""

from contextlib import suppress
from pathlib import Path

from stepcheck.audit.readers.registry import formats
from stepcheck.audit.readers.source import Wanted


def recent(wanted: Wanted) -> list[Path]:
    """Oldest first, so that the newest ends up nearest to the prompt."""
    project, since, _ = wanted
    found: list[tuple[float, Path]] = []
    for known in formats():
        for path in known.discover(project):
            try:
                status = path.stat()
            except OSError:  # clients prune their files
                continue
            written = status.st_mtime
            with suppress(OSError):  # a database's latest writes are in its log
                written = max(written, path.with_name(f"{path.name}-wal").stat().st_mtime)
            if status.st_size and (since is None or written >= since):
                found.append((written, path))
    found.sort()
    return [path for _, path in found]
