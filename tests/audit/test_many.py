"""Folders of transcripts: several processes, a stable order and a progress bar."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import GREEN, Session, process

from stepcheck.audit import pool
from stepcheck.cli.audits.selection import progress_bar


def test_any_number_of_processes_gives_the_same_report():
    for number in range(40):
        session = Session().edit()
        for _ in range(40 - number):  # the first files take the longest
            session.bash("pytest", GREEN) if number % 3 else session.read("a.py")
        session.say("All tests pass.").save(f"logs/{number % 4}/{number:02}.jsonl")
    Path("logs/notes.md").write_text("# Notes")
    Path("logs/cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    alone, together = (process("audit", "--json", "-j", jobs, "logs") for jobs in (1, 3))
    assert together == alone
    paths = [one["path"] for one in alone.json["transcripts"]]
    assert (len(paths), paths) == (40, sorted(paths))
    assert (alone.status, alone.json["skipped"], len(alone.json["errors"])) == (2, 1, 1)


@pytest.mark.parametrize(
    ("megabytes", "processes"), [([1, 1, 1], 1), ([90, 1], 1), ([5] * 4, 2), ([50] * 9, 4)]
)
def test_a_process_is_started_only_for_work_that_it_can_take(megabytes, processes, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(4), raising=False)
    assert pool.worthwhile([size << 20 for size in megabytes]) == processes


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_the_progress_bar_shows_only_on_a_terminal(monkeypatch, capsys):
    def work():
        with progress_bar() as show:
            later = time.monotonic() + 9
            monkeypatch.setattr(time, "monotonic", lambda: later)
            show(1, 4)

    monkeypatch.setenv("TERM", "xterm")
    work()
    assert capsys.readouterr().err == ""
    screen, terminal = os.openpty()
    with os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        work()
        assert b" 1/4 files" in os.read(screen, 2_000)
    os.close(screen)


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork has the script's function")
def test_no_worker_outlives_a_parent_that_is_killed():
    script = (
        "import os, time\n"
        "from stepcheck.audit import pool\n"
        "parent = os.getpid()\n"
        "def work(job):\n"
        "    os.kill(parent, 9)\n"
        "    time.sleep(600)\n"
        "list(pool.shared(work, [1, 2], [1, 1], 2))\n"
    )
    # It returns only when the last process that holds the pipes has ended.
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert ended.returncode == -9
