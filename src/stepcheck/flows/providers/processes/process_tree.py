"""Finds every process that one call started, and no other, and ends them.

A process belongs to the call by its session, by its parent, or by the mark that it inherited in
its environment.
"""

import os
import signal
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil
from msgspec import Struct

MARKS = "STEPCHECK_MARKS"
"""A variable with one mark for each run that a process is within."""
_TERM_TIMEOUT_S = 2.0  # from TERM to KILL
_KILL_TIMEOUT_S = 5.0  # and from KILL to giving up
_NOTE_SUFFIX = ".process"
_WIDTH = 20  # of a note's first field, which is overwritten in place


class ProcessTree(Struct, frozen=True):
    """Identifies a process and all that it starts. It is stored: a new field needs a default."""

    leader: int
    born: str
    """The leader's `start_time`."""
    boot: str
    token: str
    """With a call's number after it, it is that call's mark."""


class _Entry(NamedTuple):
    parent: int
    session: int
    started: int
    dead: bool


def tree_of(leader: int, token: str) -> ProcessTree:
    return ProcessTree(leader, start_time(leader), boot_id(), token)


def end(tree: ProcessTree, call: int | None, *, is_child: bool) -> bool:
    """Ends the leader and what that call started, but not what its other calls left running.

    With no call under way, only the leader is ended.
    `is_child` says that the leader is this process's child, or was a moment ago, so that its id
    cannot have been given to another. The result is whether they are surely gone.
    """
    if tree.boot != boot_id():
        return True
    search = _Search(tree, call, is_child)
    began, pause = time.monotonic(), 0.001
    warned = False
    while members := search.members():
        waited = time.monotonic() - began
        if waited > _TERM_TIMEOUT_S + _KILL_TIMEOUT_S:
            return False
        for pid in members:
            with suppress(ProcessLookupError, PermissionError):
                if waited > _TERM_TIMEOUT_S:
                    os.kill(pid, signal.SIGKILL)
                elif not warned:  # later ones may be the clean-up that TERM set off
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)
        warned = True
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return not search.in_doubt


class _Search:
    def __init__(self, tree: ProcessTree, call: int | None, is_child: bool) -> None:
        self.in_doubt = False
        self._tree = tree
        self._mark = f"{tree.token}.{call}"
        self._is_idle = call is None
        self._owns_session = is_child
        # An earlier release stored a date outside Linux. That matches no process, so doubt remains.
        self._started = int(tree.born) if tree.born.isdecimal() else 0
        self._known = {(tree.leader, self._started)}  # they stay known once they are orphans

    def members(self) -> list[int]:
        """The living ones. It looks twice for none, as one may fork and exit during a look."""
        return self._look() or self._look()

    def _look(self) -> list[int]:
        tree = self._tree
        if self._is_idle:
            return [] if has_ended(tree.leader, tree.born) else [tree.leader]
        entries = _entries(psutil.pids())
        table = {pid: entry for pid, entry in entries.items() if entry.started >= self._started}
        children: dict[int, list[int]] = {}
        for pid, entry in table.items():
            children.setdefault(entry.parent, []).append(pid)
        marks = {pid: _mark(pid, tree.token) for pid in table}
        ours = {
            pid
            for pid, entry in table.items()
            if (pid, entry.started) in self._known or marks[pid] == self._mark
        }
        # The number 0 is what a leader that serves many calls has itself, and so its forks have.
        others = {pid for pid in table if marks[pid] not in ("", f"{tree.token}.0")} - ours
        spared = _with_descendants(others, children)
        session = {pid for pid, entry in table.items() if entry.session == tree.leader}
        # An id is not given out again while a session has it. But once the session is over, a
        # stranger may get the id, and start a session with it.
        self._owns_session |= any(pid in ours or marks[pid] for pid in session)
        if self._owns_session:
            ours |= session - spared
        elif tree.leader not in table or not self._started:
            self.in_doubt = any(not table[pid].dead for pid in session)
        ours |= _with_descendants(ours, children) - spared
        self._known.update((pid, table[pid].started) for pid in ours)
        # Parents come first, lest a script go on to its next line when its command dies.
        living = (pid for pid in ours if not table[pid].dead and pid != os.getpid())
        return sorted(living, key=lambda pid: (table[pid].started, pid))


def _with_descendants(roots: set[int], children: dict[int, list[int]]) -> set[int]:
    found, waiting = set(), list(roots)
    while waiting:
        if (pid := waiting.pop()) not in found:
            found.add(pid)
            waiting += children.get(pid, ())
    return found


def _entries(pids: list[int]) -> dict[int, _Entry]:
    """Looks up the processes, leaving out any that is gone or hidden."""
    while True:
        epoch, entries = _epoch(), {}
        for pid in pids:
            with suppress(psutil.Error, OSError):
                entries[pid] = _entry(psutil.Process(pid), epoch)
        if _epoch() == epoch:  # or the clock was set meanwhile, and the start times are off
            return entries


def _entry(process: psutil.Process, epoch: float) -> _Entry:
    with process.oneshot():
        ticks = os.sysconf("SC_CLK_TCK") if psutil.LINUX else 100
        started = round((process.create_time() - epoch) * ticks)
        # A process whose first thread has ended shows as a zombie while the others work.
        exited = process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
        session = os.getsid(process.pid) if psutil.POSIX else 0
        return _Entry(process.ppid(), session, started, exited and process.num_threads() <= 1)


def _epoch() -> float:
    """What start times count from. On Linux it is the boot, so setting the clock changes none."""
    return psutil.boot_time() if psutil.LINUX else 0


def _mark(pid: int, token: str) -> str:
    try:
        marks = psutil.Process(pid).environ().get(MARKS, "").split()
    except (psutil.Error, OSError):  # it has gone, or is another user's
        return ""
    return next((mark for mark in marks if mark.startswith(f"{token}.")), "")


def has_ended(pid: int, started: str) -> bool:
    entry = _entries([pid]).get(pid)
    return entry is None or entry.dead or str(entry.started) != started


def start_time(pid: int) -> str:
    """When a process started, in clock ticks. It tells apart two that were given the same id."""
    entry = _entries([pid]).get(pid)
    return str(entry.started) if entry else ""


@cache
def boot_id() -> str:
    """Names this boot on Linux. Elsewhere it is empty, as a start time there is a date."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


class Note:
    """A file for a running process, by which the next driver ends what a killed one left.

    It holds the number of the call under way, blank between calls, and then the tree as JSON.
    It is not synced: whatever loses a note that was written also ends its process.
    """

    def __init__(self, scratch: Path, tree: ProcessTree, call: int | None) -> None:
        scratch.mkdir(0o700, parents=True, exist_ok=True)
        self._path = scratch / f"{tree.token}{_NOTE_SUFFIX}"
        try:
            self._path.write_bytes(_field(call) + msgspec.json.encode(tree))
            self._file = os.open(self._path, os.O_WRONLY)
        except OSError:
            self._path.unlink(missing_ok=True)
            raise

    def set_call(self, call: int | None) -> None:
        os.pwrite(self._file, _field(call), 0)

    def close(self, *, gone: bool) -> None:
        os.close(self._file)
        if gone:
            with suppress(OSError):
                self._path.unlink()


def reap(scratch: Path) -> bool:
    """Ends what each note names. A note stays until its processes are surely gone."""
    try:
        notes = [path for path in scratch.iterdir() if path.suffix == _NOTE_SUFFIX]
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    gone = [_reap(path) for path in notes]
    return all(gone)


def _reap(path: Path) -> bool:
    try:
        data = path.read_bytes()
        call = int(data[:_WIDTH]) if data[:_WIDTH].strip() else None
        tree = msgspec.json.decode(data[_WIDTH:], type=ProcessTree)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    except (ValueError, msgspec.DecodeError):
        pass  # it was never finished, so its process was never let through the gate
    else:
        if not end(tree, call, is_child=False):
            return False
    with suppress(OSError):
        path.unlink()
    return True


def _field(call: int | None) -> bytes:
    return (b"" if call is None else b"%d" % call).ljust(_WIDTH)
