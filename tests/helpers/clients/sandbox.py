"""Calls a function in a process with no network but loopback, and an empty /tmp.

Where `unshare` is not allowed, the process only has the given environment.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

_HELPERS = Path(__file__).parents[1]
# The process namespace ends whatever daemons a client leaves.
_UNSHARE = "unshare --map-root-user --net --mount --pid --fork --mount-proc --kill-child".split()
_LOOPBACK_UP = "ip link set lo up".split()
_SYSTEM = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_SECONDS = 300


@cache
def can_unshare():
    with suppress(FileNotFoundError):
        trial = subprocess.run([*_UNSHARE, *_LOOPBACK_UP], env=_SYSTEM, capture_output=True)
        return trial.returncode == 0
    return False


def call(function, *, folders, environment):
    """`function` and its result are pickled. `folders` stay in sight even under /tmp."""
    needed = [*folders, _HELPERS.parents[1], sys.prefix, sys.base_prefix]
    job = pickle.dumps((function, can_unshare(), needed, environment))
    command = [*(_UNSHARE if can_unshare() else ()), sys.executable, "-m", __name__]
    with (
        TemporaryFile() as result,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=result,
            cwd=_HELPERS,
            env=_SYSTEM,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(job, timeout=_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0, "the sandboxed process failed; see its standard error"
        result.seek(0)
        return pickle.load(result)


def _empty_tmp(but):
    folders = {Path(folder).resolve() for folder in but}
    kept = {one: os.open(one, os.O_PATH) for one in sorted(folders) if Path("/tmp") in one.parents}
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/tmp"], check=True)
    for folder, handle in kept.items():
        folder.mkdir(parents=True, exist_ok=True)
        bind = ["mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{handle}", folder]
        subprocess.run(bind, pass_fds=[handle], check=True)


def _main():
    function, is_unshared, folders, environment = pickle.load(sys.stdin.buffer)
    if is_unshared:
        subprocess.run(_LOOPBACK_UP, check=True)
        _empty_tmp(but=folders)
    os.environ.clear()
    os.environ.update(environment)
    pickle.dump(function(), sys.stdout.buffer)


if __name__ == "__main__":
    _main()
