"""Finds every process that one call started, and no other, and ends them.

On Linux a process is known by its session, by its parent, or by the mark that it inherited in its
environment. Elsewhere there is only the process group.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

MARKS = "STEPCHECK_MARKS"
"""A variable with one mark for each run that a process is within."""
_GRACE = 2.0  # seconds from TERM to KILL
_PATIENCE = 5.0  # and from KILL to giving up
_HAS_PROC = sys.platform == "linux"


class Family(Struct, frozen=True):
    """It is stored. A later driver reads it, so a new field needs a default."""

    leader: int
    born: str
    boot: str
    token: str
    """With a call's number after it, it is that call's mark."""


class _Entry(NamedTuple):
    parent: int
    session: int
    born: str
    dead: bool


def family_of(leader: int, token: str) -> Family:
    return Family(leader, birth_of(leader), this_boot(), token)


def end(family: Family, call: int | None, *, is_child: bool) -> bool:
    """Ends the leader and what that call started, but not what its other calls left running.

    With no call under way, only the leader is ended.
    `is_child` says that the leader is this process's child, or was a moment ago, so that its id
    cannot have been given to another. The result is whether they are surely gone.
    """
    if family.boot != this_boot():
        return True
    search = (_Search if _HAS_PROC else _GroupSearch)(family, call, is_child)
    began, pause = time.monotonic(), 0.001
    warned = False
    while members := search.members():
        waited = time.monotonic() - began
        if waited > _GRACE + _PATIENCE:
            return False
        for pid in members:
            with suppress(ProcessLookupError, PermissionError):
                if waited > _GRACE:
                    os.kill(pid, signal.SIGKILL)
                elif not warned:  # later ones may be the clean-up that TERM set off
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)
        warned = True
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return not search.in_doubt


class _Search:
    def __init__(self, family: Family, call: int | None, is_child: bool) -> None:
        self.in_doubt = False
        self._family = family
        self._mark = f"{family.token}.{call}"
        self._is_idle = call is None
        self._owns_session = is_child
        self._known = {(family.leader, family.born)}  # they stay known once they are orphans

    def members(self) -> list[int]:
        """One may fork and exit while the table is read, so an empty answer is checked."""
        return self._look() or self._look()

    def _look(self) -> list[int]:
        family = self._family
        if self._is_idle:
            leader = _entry(family.leader)
            return [family.leader] * bool(leader and leader.born == family.born and not leader.dead)
        table = {
            int(name): entry
            for name in os.listdir("/proc")  # noqa: PTH208
            if name.isdigit() and (entry := _entry(int(name)))
            if int(entry.born) >= int(family.born or 0)
        }
        children: dict[int, list[int]] = {}
        for pid, entry in table.items():
            children.setdefault(entry.parent, []).append(pid)
        marks = {pid: _mark(pid, family.token) for pid in table}
        ours = {
            pid
            for pid, entry in table.items()
            if (pid, entry.born) in self._known or marks[pid] == self._mark
        }
        # The number 0 is what a leader that serves many calls has itself, and so its forks have.
        others = {pid for pid in table if marks[pid] not in ("", f"{family.token}.0")} - ours
        spared = _with_descendants(others, children)
        session = {pid for pid, entry in table.items() if entry.session == family.leader}
        # An id is not given out again while a session has it. But once the session is over, a
        # stranger may get the id, and start a session with it.
        self._owns_session |= any(pid in ours or marks[pid] for pid in session)
        if self._owns_session:
            ours |= session - spared
        elif family.leader not in table:
            self.in_doubt = any(not table[pid].dead for pid in session)
        ours |= _with_descendants(ours, children) - spared
        self._known.update((pid, table[pid].born) for pid in ours)
        # Parents come first, lest a script go on to its next line when its command dies.
        living = (pid for pid in ours if not table[pid].dead and pid != os.getpid())
        return sorted(living, key=lambda pid: (int(table[pid].born), pid))


class _GroupSearch:
    def __init__(self, family: Family, call: int | None, is_child: bool) -> None:
        self._group = family.leader
        self._is_idle = call is None
        born = family.born if is_child else birth_of(family.leader)
        self._is_ours = born == family.born
        self.in_doubt = not (born or self._is_ours or self._is_idle) and self._lives()

    def members(self) -> list[int]:
        target = self._group if self._is_idle else -self._group
        return [target] if self._is_ours and self._lives() else []

    def _lives(self) -> bool:
        column = "pid=" if self._is_idle else "pgid="
        rows = (row.split() for row in _ps("-A", "-o", column, "-o", "stat=").splitlines())
        return any(int(group) == self._group and state[0] != "Z" for group, state in rows)


def _with_descendants(roots: set[int], children: dict[int, list[int]]) -> set[int]:
    found, waiting = set(), list(roots)
    while waiting:
        if (pid := waiting.pop()) not in found:
            found.add(pid)
            waiting += children.get(pid, ())
    return found


def _entry(pid: int) -> _Entry | None:
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    if not fields:
        return None
    # A process whose first thread has ended shows as a zombie while the others work.
    dead = fields[0] in b"ZX" and int(fields[17]) <= 1
    return _Entry(int(fields[1]), int(fields[3]), fields[19].decode(), dead)


def _mark(pid: int, token: str) -> str:
    variable = (b"\0" + _read(f"/proc/{pid}/environ")).partition(f"\0{MARKS}=".encode())[2]
    marks = variable.partition(b"\0")[0].decode(errors="replace").split()
    return next((mark for mark in marks if mark.startswith(f"{token}.")), "")


def has_ended(pid: int, birth: str) -> bool:
    entry = _entry(pid)
    return entry is None or entry.dead or entry.born != birth


def birth_of(pid: int) -> str:
    """With its id, this names one process for as long as the machine is up."""
    if not _HAS_PROC:
        return _ps("-o", "lstart=", "-p", str(pid)).strip()
    entry = _entry(pid)
    return entry.born if entry else ""


@cache
def this_boot() -> str:
    """Without /proc a birth is a date, which tells one boot from another by itself."""
    return _read("/proc/sys/kernel/random/boot_id").decode().strip()


def _ps(*arguments: str) -> str:
    env = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
    return subprocess.run(["ps", *arguments], capture_output=True, text=True, env=env).stdout


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:  # it has gone, or is another user's
        return b""
