"""Writes a file whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def replace_file(destination: Path, data: bytes) -> None:
    """A link stays a link, and a file keeps its permissions and, where it may, its owner."""
    target = Path(os.path.realpath(destination))
    draft = target.with_name(f".stepcheck-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                old = target.stat()
                with suppress(OSError, AttributeError):  # Windows has no chown
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
