"""Starts a call's process, streams its output, and ends it."""

import errno
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from stepcheck.errors import cause_of
from stepcheck.flows.providers.calls import Call
from stepcheck.flows.providers.processes import process_tree
from stepcheck.flows.providers.processes.process_tree import Note

Sink = Callable[[bytes], None]
PIPE_BYTES = 64 * 1024
_POLL_INTERVAL_S = 0.05  # between looks at the stop
_INTERRUPT_TIMEOUT_S = 5
_DRAIN_TIMEOUT_S = 0.1  # for the last output of a helper, as in `exec > >(tee log)`
# The command starts once a line arrives. If the driver dies first, the pipe closes instead.
_GATE = 'read -r _ && exec "$@" '
# With these, the caller's own shell would decide how a script behaves.
_NOT_INHERITED = ("BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT", "BASH_XTRACEFD")
_REMEDIES: dict[int | None, str] = {
    errno.EMFILE: "lower `parallel`, or raise the limit with `ulimit -n`",
    errno.EAGAIN: "lower `parallel`, or raise the limit with `ulimit -u`",
}


class NotStartedError(Exception):
    """A process could not be started, so nothing was run."""

    @classmethod
    def of(cls, task: str, error: OSError) -> "NotStartedError":
        where = f" ({error.filename})" if error.filename else ""
        help = f"; {_REMEDIES[error.errno]}" if error.errno in _REMEDIES else ""
        return cls(f"{task}: {cause_of(error)}{where}{help}")


def _inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


def _spawn(
    argv: Sequence[str], cwd: Path, env: dict[str, str], files: Sequence[int], one_stream: bool
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            executable=program(argv[0]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
            cwd=cwd,
            env={name: _encoded(value) for name, value in env.items()},
            pass_fds=files,
            start_new_session=True,
        )
    except OSError as error:
        if error.errno == errno.E2BIG:
            name, size = max(((n, len(_encoded(v))) for n, v in env.items()), key=lambda p: p[1])
            raise NotStartedError(
                f"its values are too large for a process's environment (the largest, `{name}`, has "
                f"{size} bytes); write it to a file with a `file` step, and pass the path"
            ) from None
        raise NotStartedError.of(f"cannot start {argv[0]}", error) from None


def _encoded(value: str) -> bytes:
    """Encodes a variable's value, in UTF-8 if the locale's encoding cannot hold it."""
    try:
        return os.fsencode(value)
    except UnicodeEncodeError:
        return value.encode(errors="surrogateescape")


def program(name: str) -> str:
    """Finds a program on the driver's PATH, which a step's `env` and `cwd` do not change."""
    for folder in os.get_exec_path():
        path = Path(folder, name)
        if os.access(path, os.X_OK) and path.is_file():
            return str(path.absolute())
    raise NotStartedError(f"cannot find `{name}`; install it, or add its folder to PATH")


def variables(call: Call) -> dict[str, str]:
    """The environment variables that tell a process about its call."""
    return {
        "STEPCHECK_IDEMPOTENCY_KEY": call.idempotency_key,
        "STEPCHECK_RUN_ID": call.run_id,
        "STEPCHECK_STEP": call.path,
    }


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


def run(
    call: Call,
    scratch: Path,
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdout: Sink,
    stderr: Sink,
    stdin: bytes | None = None,
    files: Mapping[int, int] | None = None,
    interrupts: bool = False,
) -> tuple[int | None, bool]:
    """Runs a command. Returns its exit status (None if cut short) and whether it is surely gone.

    `env` is added to the driver's. `files` gives the command descriptors: its number for each,
    and ours. What the command leaves running when it exits by itself is left alone. With
    `interrupts`, a command that is cut short first gets SIGINT, and a moment to wind up.
    """
    files = files or {}
    redirections = [f"{theirs}<&{ours}-" for theirs, ours in files.items()]
    redirections += ["</dev/null"] if stdin is None else []
    # With `-p` and `--norc`, bash reads no start-up file before the gate.
    gate = ["bash", "--norc", "-p", "-c", _GATE + " ".join(redirections), "stepcheck"]
    env = {**env, **variables(call)}
    process = Process(scratch, [*gate, *argv], cwd, env, call=0, files=list(files.values()))
    try:
        process.stream(stdout, stderr)
        process.send(b"\n" + (stdin or b""), last=True)
        while process.status() is None and not call.is_over():
            process.pump(call)
        if (status := process.status()) is None:
            if interrupts:
                process.interrupt()
            process.end()
        process.drain()
    except BaseException:
        process.end()
        raise
    finally:
        process.close()
    return status, process.gone


class Process:
    """A child process, with its pipes and its note.

    The command must do nothing until it is sent something, since its note is written only once it
    has started.
    """

    def __init__(
        self,
        scratch: Path,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        *,
        call: int | None,
        files: Sequence[int] = (),
        one_stream: bool = False,
    ) -> None:
        if os.name != "posix":
            raise NotStartedError("steps that start a process need Linux or macOS; try WSL")
        if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
            # The system then discards each exit status, and the library reports 0 in its place.
            raise NotStartedError(
                "this program ignores SIGCHLD, which hides how a process ends; "
                "call `signal.signal(signal.SIGCHLD, signal.SIG_DFL)` before the run"
            )
        self.gone = True
        token = os.urandom(8).hex()
        self._marks = f"{os.environ.get(process_tree.MARKS, '')} {token}.".lstrip()
        # Some programs trust PWD over their true folder, and would work in the driver's.
        env = {**_inherited(), "PWD": str(cwd), **env, process_tree.MARKS: f"{self._marks}0"}
        self._child = _spawn(argv, cwd, env, files, one_stream)
        self._call = call
        try:
            self._tree = process_tree.tree_of(self._child.pid, token)
            self._note = Note(scratch, self._tree, call)
        except BaseException as error:
            with self._child:
                self._child.kill()
            if isinstance(error, OSError) and error.errno in _REMEDIES:
                raise NotStartedError.of(f"cannot start {argv[0]}", error) from None
            if isinstance(error, OSError):
                cause = f"cannot write in {scratch}: {cause_of(error)}"
                raise NotStartedError(f"{cause}; make room there, or mend its rights") from None
            raise
        self._input = _number(self._child.stdin)
        os.set_blocking(self._input, False)
        self._unsent, self._last = memoryview(b""), False
        self._sinks: dict[int, Sink] = {}
        self._poll = select.poll()
        self._exit = _exit_watch(self._child.pid)
        if self._exit is not None:
            self._poll.register(self._exit, select.POLLIN)

    def set_call(self, call: int | None) -> dict[str, str]:
        """Notes which call a long-lived process serves. Returns variables that it must set."""
        self._note.set_call(call)
        self._call = call
        return {process_tree.MARKS: f"{self._marks}{call}"}

    def stream(self, stdout: Sink, stderr: Sink | None = None) -> None:
        self.listen(_number(self._child.stdout), stdout)
        if stderr:
            self.listen(_number(self._child.stderr), stderr)

    def listen(self, pipe: int, sink: Sink) -> None:
        self._sinks[pipe] = sink
        self._poll.register(pipe, select.POLLIN)

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Writes to its standard input. What does not fit in the pipe is left for `pump`."""
        self._unsent, self._last = memoryview(data), last
        if not self._write():
            self._poll.register(self._input, select.POLLOUT)

    def status(self) -> int | None:
        return self._child.poll()

    def pump(self, call: Call) -> None:
        """Waits a moment at most, and passes on what has arrived."""
        left = call.seconds_left()
        tick = _POLL_INTERVAL_S if self._sinks or self._exit is not None else 0.002
        self.exchange(tick if left is None else min(left, tick))

    def exchange(self, seconds: float) -> bool:
        ready = self._poll.poll(seconds * 1000)
        for pipe, _ in ready:
            if pipe in self._sinks:
                if data := os.read(pipe, PIPE_BYTES):
                    self._sinks[pipe](data)
                    continue
                del self._sinks[pipe]
            elif pipe == self._input and not self._write():
                continue
            self._poll.unregister(pipe)
        return bool(ready)

    def drain(self) -> None:
        """Reads what an ended process wrote, without waiting for others who hold its pipes."""
        until = time.monotonic() + _DRAIN_TIMEOUT_S
        while self._sinks and (left := until - time.monotonic()) > 0:
            self.exchange(left)
        # A slow sink may have used the time up. No pipe holds more than this.
        for _ in range(16):
            if not self.exchange(0):
                break

    def interrupt(self) -> None:
        """Sends SIGINT to its process group, as Ctrl-C would, and waits a moment for its exit."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGINT)
        until = time.monotonic() + _INTERRUPT_TIMEOUT_S
        while self.status() is None and time.monotonic() < until:
            self.exchange(_POLL_INTERVAL_S)

    def end(self) -> None:
        """Ends it, with all that the present call started, and waits for that."""
        self.gone = process_tree.end(self._tree, self._call, is_child=True)
        if self.gone:
            self._child.wait()

    def close(self) -> None:
        self._note.close(gone=self.gone)
        for output in (self._child.stdout, self._child.stderr):
            if output and output.fileno() in self._sinks:
                _discard(output.fileno())
        for pipe in (self._child.stdin, self._child.stdout, self._child.stderr):
            if pipe:
                pipe.close()
        if self._exit is not None:
            os.close(self._exit)

    def _write(self) -> bool:
        """Writes what fits in the pipe, and returns whether all is now sent."""
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return False
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if self._last and not self._unsent and self._child.stdin:
            self._child.stdin.close()
        return not self._unsent


def _number(pipe: IO[bytes] | None) -> int:
    assert pipe
    return pipe.fileno()


def _exit_watch(pid: int) -> int | None:
    """A descriptor that is ready once the process has exited, where the system has such."""
    try:
        return os.pidfd_open(pid)
    except (AttributeError, OSError):
        return None


def _discard(pipe: int) -> None:
    """Gives a pipe a reader that lasts as long as its writers, so that a daemon can still print."""
    with suppress(OSError):
        subprocess.run(
            ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"],
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
            start_new_session=True,
        )
