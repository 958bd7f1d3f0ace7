"""Names a process so that another, on any machine, can tell whether it is known to be dead."""

import os
import socket
from contextlib import suppress

import msgspec
from msgspec import Struct

from stepcheck._util.folders import state_folder
from stepcheck.flows.providers.processes import process_tree


class Identity(Struct, frozen=True):
    """Identifies a driver or a worker. It is stored, so a new field needs a default."""

    host: str
    pid: int
    born: str
    realm: str
    """Processes with the same one can see each other. It is empty where that cannot be told."""
    notes: str
    """The folder in which it notes the processes that it starts."""

    @classmethod
    def own(cls) -> "Identity":
        pid, notes = os.getpid(), os.fsencode(state_folder() / "live").decode(errors="replace")
        return cls(socket.gethostname(), pid, process_tree.start_time(pid), _realm(), notes)

    @classmethod
    def parse(cls, text: str) -> "Identity":
        return msgspec.json.decode(text, type=cls)

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def name(self) -> str:
        return f"{self.pid}@{self.host}"

    def is_dead(self) -> bool:
        """Whether the process is known to have ended. False if that cannot be told from here."""
        return (
            bool(self.realm)
            and self.realm == _realm()
            and process_tree.has_ended(self.pid, self.born)
        )


def _realm() -> str:
    with suppress(OSError):
        return f"{process_tree.boot_id()}/{os.stat('/proc/self/ns/pid').st_ino}/{os.getuid()}"  # noqa: PTH116
    return ""
