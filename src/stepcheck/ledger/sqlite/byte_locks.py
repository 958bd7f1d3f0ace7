"""The system's lock on one byte of a file.

`holder` gives None if nobody else holds it, else a process id, or 0 where that cannot be known.
"""

import os
import sys

if sys.platform == "win32":
    import msvcrt

    # Windows can test a lock only by taking it. So the holder takes the next byte too, and those
    # who ask try only that one.

    def take(descriptor: int, offset: int) -> bool:
        if not _lock(descriptor, offset, msvcrt.LK_NBLCK):
            return False
        _lock(descriptor, offset + 1, msvcrt.LK_LOCK)
        return True

    def release(descriptor: int, offset: int) -> None:
        _lock(descriptor, offset + 1, msvcrt.LK_UNLCK)
        _lock(descriptor, offset, msvcrt.LK_UNLCK)

    def holder(descriptor: int, offset: int) -> int | None:
        if not _lock(descriptor, offset + 1, msvcrt.LK_NBLCK):
            return 0
        _lock(descriptor, offset + 1, msvcrt.LK_UNLCK)
        return None

    def _lock(descriptor: int, offset: int, mode: int) -> bool:
        os.lseek(descriptor, offset, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, mode, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl
    import struct

    # `struct flock`, as Linux has it and as macOS and the BSDs do.
    _LAYOUT, _FIELDS = (
        ("hhqqi4x", ("type", "whence", "start", "length", "pid"))
        if sys.platform == "linux"
        else ("qqihh8x", ("start", "length", "pid", "type", "whence"))
    )

    def take(descriptor: int, offset: int) -> bool:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(descriptor: int, offset: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, offset)

    def holder(descriptor: int, offset: int) -> int | None:
        ask = {"type": fcntl.F_WRLCK, "whence": os.SEEK_SET, "start": offset, "length": 1, "pid": 0}
        packed = struct.pack(_LAYOUT, *(ask[field] for field in _FIELDS))
        reply = fcntl.fcntl(descriptor, fcntl.F_GETLK, packed)
        found: dict[str, int] = dict(zip(_FIELDS, struct.unpack(_LAYOUT, reply), strict=True))
        return None if found["type"] == fcntl.F_UNLCK else max(found["pid"], 0)
