"""Scripts, run by a real bash through the dispatcher."""

import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from dispatching import Bench, alive, bench, driver, eventually, on_linux, pids  # noqa: F401
from support import cli

from stepcheck.flows.calls import cut_mark
from stepcheck.flows.providers.processes import process_tree

# ruff: noqa: F811
ESCAPES = """
stay='echo $$ >> pids; exec sleep 60'
sh -c "$stay" &
setsid sh -c "$stay" &
(setsid sh -c "$stay" &)
(env -i sh -c "$stay" &)
setsid env -i sh -c "$stay" &
timeout 60 sh -c "$stay" &
set -m
sh -c "$stay" &
until [ "$(wc -l < pids)" = 7 ]; do sleep 0.01; done 2> /dev/null
echo $$ > ready
sleep 60
touch went-on
"""


def test_a_script_gets_its_values_and_its_folder(bench):
    (bench.folder / "sub").mkdir()
    script = 'cat; echo "$A|$B|${PWD##*/}|$STEPCHECK_IDEMPOTENCY_KEY $STEPCHECK_RUN_ID"\n'
    script += 'echo "$STEPCHECK_STEP" >&2'
    outcome = bench.run(script, env={"A": "$(exit 1) é", "B": {"b": [True, None]}}, cwd="sub")
    stdout = '$(exit 1) é|{"b":[true,null]}|sub|key1 r1\n'
    assert outcome.output == {"exit_code": 0, "stdout": stdout, "stderr": "each[0]/step\n"}
    assert stdout in "".join(bench.shown)
    bench.dispatcher.close()
    assert not bench.scratch.exists()


@pytest.mark.parametrize(
    ("script", "code", "message"),
    [
        ("seq 9 >&2; exit 3", 3, "exited with status 3\n5\n6\n7\n8\n9"),
        ("false | true; echo no", 1, "exited with status 1"),
        ("kill -9 $$", 137, "was killed by SIGKILL"),
    ],
)
def test_a_failure_is_retryable(bench, script, code, message):
    outcome = bench.run(script)
    assert (outcome.error, outcome.sent) == ("action_failed_retryable", True)
    assert (outcome.output["exit_code"], outcome.message) == (code, message)


@pytest.mark.parametrize(
    ("script", "holds"),
    [
        *(("true", True), ("false", False), ("exit 255", False), ("/dev/null", None)),
        *(("no-such-command", None), ("kill $$", None), ("sh -c 'kill $$'", None)),
    ],
)
def test_a_probe_has_three_answers(bench, script, holds):
    outcome = bench.perform("shell.check", {"script": f"echo looked; {script}"})
    assert (outcome.output["holds"] if outcome.status == "succeeded" else None) is holds
    assert bench.evidence(outcome)["stdout"] == "looked\n"


def test_a_probe_has_its_own_time_out(bench):
    outcome = bench.perform("shell.check", {"script": "sleep 60", "timeout": 50}, None)
    assert (outcome.status, outcome.gone) == ("timedOut", True)


def test_a_script_may_be_longer_than_an_argument(bench):
    assert bench.run(f"#{'x' * 3_000_000}\necho $LINENO").output["stdout"] == "2\n"


def test_the_callers_shell_settings_are_not_inherited(bench, monkeypatch):
    (bench.folder / "rc").write_text("echo from rc")
    monkeypatch.setenv("BASH_ENV", "./rc")
    monkeypatch.setenv("SHELLOPTS", "noexec")
    monkeypatch.setenv("odd-name", "kept")
    assert bench.run("printenv odd-name").output["stdout"] == "kept\n"
    assert bench.run(":", env={"BASH_ENV": "./rc", "PATH": ""}).output["stdout"] == "from rc\n"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"env": {"BIG": "x" * 3_000_000}}, "`BIG`, has 3000000 bytes"),
        ({"env": {"A": "a\0"}}, "`A` holds a NUL"),
        ({"cwd": "nowhere"}, "there is no folder"),
        ({"cwd": "x" * 5000}, "there is no folder"),
    ],
)
def test_what_cannot_start_is_not_sent(bench, args, said):
    outcome = bench.run("touch ran", **args)
    assert (outcome.status, outcome.sent) == ("failed", False)
    assert said in outcome.message
    assert not (bench.folder / "ran").exists()


def test_nothing_runs_unless_its_note_is_written(bench):
    bench.scratch.write_text("in the way")
    outcome = bench.run("touch ran")
    assert (outcome.sent, "cannot write in" in outcome.message) == (False, True)
    assert not (bench.folder / "ran").exists()


def test_long_output_keeps_its_ends_even_if_it_is_not_text(bench):
    zeros = "head -c 40000000 /dev/zero"
    output = bench.run(f"printf a; {zeros}; printf z; {zeros} | tr '\\0' '\\377' >&2").output
    kept = "\0" * (512 * 1024 - 1)
    assert output["stdout"] == f"a{kept}{cut_mark(40_000_002 - 2**20)}{kept}z"
    assert output["stderr"].count("\ufffd") == 2**20
    assert sum(map(len, bench.shown)) < 35_000_000


@on_linux
def test_a_daemon_outlives_its_step_and_its_driver_and_can_print(project):
    script = "(until [ -e go ]; do sleep 0.01; done; seq 99999; seq 99999 >&2; touch printed) &"
    with driver(f"print(bench.run({script!r}).status); bench.dispatcher.close()") as process:
        assert process.stdout.read() == b"succeeded\n"
    assert Bench(project).dispatcher.reap()
    (project / "go").touch()
    eventually((project / "printed").exists)


@on_linux
def test_a_stop_ends_all_that_the_step_started(bench):
    bench.stop_at("ready")
    outcome = bench.run(ESCAPES)
    assert (outcome.status, outcome.sent, outcome.gone) == ("lost", True, True)
    assert not any(map(alive, pids(bench.folder / "pids", 7)))
    assert not (bench.folder / "went-on").exists()


@on_linux
def test_term_comes_first_and_kill_follows(bench, monkeypatch):
    monkeypatch.setattr(process_tree, "_TERM_TIMEOUT_S", 0.5)
    bench.stop_at("pids")
    outcome = bench.run("trap 'echo warned' TERM; echo $$ > pids; while :; do sleep 9 || :; done")
    assert (outcome.gone, bench.evidence(outcome)["stdout"]) == (True, "warned\n")
    assert not alive(*pids(bench.folder / "pids"))


@on_linux
def test_where_environments_are_hidden_the_session_is_ended(bench, monkeypatch):
    def denied(process):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "environ", denied)
    bench.stop_at("pids")
    assert bench.run("sleep 60 & echo $! > pids; wait").gone
    assert not alive(*pids(bench.folder / "pids"))


@on_linux
def test_reap_ends_a_killed_drivers_step_and_spares_a_finished_steps_daemon(bench):
    with driver(f"bench.run('sleep 60 & echo $! > daemon'); bench.run({ESCAPES!r})") as process:
        started = pids(bench.folder / "ready") + pids(bench.folder / "pids", 7)
        process.kill()
    [daemon] = pids(bench.folder / "daemon")
    assert all(map(alive, started))
    assert bench.dispatcher.reap()
    assert not any(map(alive, started))
    assert alive(daemon)
    os.kill(daemon, signal.SIGKILL)
    assert not list(bench.scratch.iterdir())


@on_linux
def test_a_driver_killed_before_its_note_leaves_a_child_that_does_nothing(bench):
    code = """
from stepcheck.flows.providers.processes import launching
def die(scratch, tree, call):
    print(tree.leader, flush=True)
    os.kill(os.getpid(), 9)
launching.Note = die
bench.run("touch ran")"""
    with driver(code) as process:
        child = int(process.stdout.read())
    eventually(lambda: not alive(child))
    assert not (bench.folder / "ran").exists()
    assert bench.dispatcher.reap()
    assert not bench.scratch.exists()


@on_linux
@pytest.mark.parametrize("change", [{"born": "1"}, {"boot": "earlier"}, {}])
def test_reap_spares_a_stranger_with_the_same_id(bench, change):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        tree = process_tree.tree_of(stranger.pid, "token")
        note = {name: getattr(tree, name) for name in tree.__struct_fields__} | change
        bench.scratch.mkdir()
        (bench.scratch / "token.process").write_text("0".ljust(20) + json.dumps(note))
        (bench.scratch / "unfinished.process").touch()
        assert bench.dispatcher.reap()
        assert alive(stranger.pid) is bool(change)
        stranger.kill()


@on_linux
def test_a_start_time_is_the_kernels_as_stored_whatever_the_clock_says(monkeypatch):
    stored = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    assert process_tree.start_time(os.getpid()) == stored
    before_the_clock_was_set, boot_time = [psutil.boot_time() - 3_600], psutil.boot_time()
    monkeypatch.setattr(
        psutil, "boot_time", lambda: (before_the_clock_was_set or [boot_time]).pop()
    )
    assert not process_tree.has_ended(os.getpid(), stored)


@on_linux
def test_a_note_with_a_date_ends_no_stranger_and_leaves_doubt(bench):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as process:
        born, boot = "Thu Jan  1 00:00:00 2026", process_tree.boot_id()
        note = {"leader": process.pid, "born": born, "boot": boot, "token": "token"}
        bench.scratch.mkdir()
        (bench.scratch / "token.process").write_text("0".ljust(20) + json.dumps(note))
        reaped, lives = bench.dispatcher.reap(), alive(process.pid)
        process.kill()
    assert (reaped, lives, bench.dispatcher.reap()) == (False, True, True)


def test_an_ignored_sigchld_turns_no_failure_into_success(bench):
    Path("f.yaml").write_text("flow: a\nsteps:\n  - id: a\n    run: exit 3\n")
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        within_a_program = bench.run("exit 3")
        by_command = cli("run", "f.yaml")
    finally:
        signal.signal(signal.SIGCHLD, before)
    assert "ignores SIGCHLD" in within_a_program.message and not within_a_program.sent
    assert by_command.status == 1 and "status 3" in by_command.out + by_command.err
