"""A user's program sees the library's types."""

import os
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY

PROGRAM = """
from pathlib import Path
from typing import assert_type

import stepcheck
from stepcheck import Claim, Concern, Evidence, InputError, Monitor, Step, Transcript

monitor = Monitor(tools={"sandbox": "shell"}, config=Path("stepcheck.toml"))
assert_type(monitor.feed({"role": "user", "content": "Go."}), str | None)
assert_type(monitor.stop(), str | None)
assert_type(stepcheck.audit_file("a.jsonl"), list[Transcript])
assert_type(stepcheck.audit_messages([]).flagged, tuple[Step | Claim | Concern, ...])
assert_type(monitor.transcript().claims[0].evidence[0], Evidence)
assert_type(InputError("").help, str)
assert_type(stepcheck.run_flow(Path("a.yaml"), {"n": 1}).steps[0], stepcheck.RunStep)
assert_type(stepcheck.resume_run("r1", repeat=["a"]).consent[0], stepcheck.Repeat)
assert_type(stepcheck.answer_question("q1", True), stepcheck.Run)

# Under --strict, an ignore that is not needed is an error.
Monitor(tools={"sandbox": "shel"})  # type: ignore[dict-item]
monitor.transcript().calls = 0  # type: ignore[misc]
"""


def test_a_users_program_sees_the_types():
    Path("program.py").write_text(PROGRAM)
    # As an entry of the import path, the package counts as installed, so `py.typed` must be there.
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "src")}
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
