"""Flows that a program runs, resumes and answers."""

import asyncio
import dataclasses
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import need
from support import cli

from stepcheck import InputError, answer_question, resume_run, run_flow

GREET = """\
flow: greet
params:
  name: {type: string}
steps:
  - id: write
    run: echo ${{ params.name }} >> log
    expect:
      - file: log
  - id: count
    python: {call: "json:loads", with: {s: "3"}}
    effect: readonly
outputs:
  count: ${{ steps.count.output.value }}
"""
ASK = """\
flow: ask
steps:
  - id: write
    run: echo once >> log
    expect:
      - file: log
  - id: choose
    human: Which version?
    input: {type: [string, integer]}
  - id: approve
    human: Ship it?
outputs:
  version: ${{ steps.choose.output }}
"""
SIGNALLED = """\
flow: signalled
steps:
  - id: stall
    run: echo began >> log; kill -<NAME> "$CALLER"; sleep 60
    expect:
      - file: log
"""
CALLER = """
import os, signal, stepcheck
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["CALLER"] = str(os.getpid())
{before}
try:
    print(stepcheck.run_flow("flow.yaml").status)
except KeyboardInterrupt as error:
    print(error)
"""


def saved(text, name="flow.yaml"):
    (path := Path(name)).write_text(text)
    return path


def log():
    return Path("log").read_text().split()


def test_a_run_gives_its_outputs_and_prints_nothing(capfd):
    run = run_flow(saved(GREET), {"name": "a;b"}, run_id="first")
    assert (run.id, run.status, run.outputs) == ("first", "passed", {"count": 3})
    assert {step.path: step.verdict for step in run.steps} == {"write": "pass", "count": "pass"}
    assert log() == ["a;b"]
    assert capfd.readouterr() == ("", "")
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.status = "failed"


def test_a_failed_run_is_a_result_and_no_exception():
    run = run_flow(saved(GREET.replace("file: log", "file: absent")), {"name": "a"})
    assert (run.status, run.steps[1].state) == ("failed", "blocked")


def test_answers_are_taken_as_they_are():
    run = run_flow(saved(ASK))
    assert (run.status, run.questions[0].text) == ("waiting", "Which version?")
    assert answer_question(run.questions[0].id, "2").questions == ()
    (question,) = resume_run(run.id).questions
    with pytest.raises(InputError, match="does not answer"):
        answer_question(question.id, "perhaps")
    answer_question(question.id, True)
    run = resume_run(run.id)
    assert (run.status, run.outputs, log()) == ("passed", {"version": "2"}, ["once"])


def test_an_edit_is_repeated_only_with_consent():
    run = run_flow(saved(GREET), {"name": "a"})
    edited = saved(GREET.replace("echo", "echo again"), "edited.yaml")
    held = resume_run(run.id, flow=edited)
    assert (held.status, [one.path for one in held.consent], log()) == ("waiting", ["write"], ["a"])
    assert held.to_dict() == cli("resume", run.id, "--flow", edited, "--json").json
    assert resume_run(run.id, flow=edited, repeat=["write"]).status == "passed"
    assert log() == ["a", "again", "a"]


@pytest.mark.parametrize(("flow", "params"), [(GREET, {"name": "a"}), (ASK, None)])
def test_a_result_is_the_json_of_the_command_line(flow, params):
    run = run_flow(saved(flow), params)
    assert run.to_dict() == cli("resume", run.id, "--json").json


def test_a_run_keeps_to_its_own_folder_and_ledger():
    (folder := Path("elsewhere")).mkdir()
    run = run_flow(saved(ASK), folder=folder, ledger=Path("own.sqlite"))
    assert (folder / "log").exists() and not Path("log").exists()
    with pytest.raises(InputError, match="there is no run"):
        resume_run(run.id)
    answer_question(run.questions[0].id, 2, ledger="own.sqlite")
    assert resume_run(run.id, ledger="own.sqlite").questions[0].text == "Ship it?"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: run_flow("absent.yaml"), "absent.yaml: no such file"),
        (lambda: run_flow("-"), "-: no such file"),
        (lambda: run_flow(None), "`path` is not a path"),
        (lambda: run_flow("a\0"), "`path` is not a path"),
        (lambda: run_flow(saved(GREET.replace("params.name", "params.nme"))), "flow.yaml:6:"),
        (lambda: run_flow("flow.yaml"), "needs the param `name`"),
        (lambda: run_flow("flow.yaml", ["name"]), "`params` is of type `list`"),
        (lambda: run_flow("flow.yaml", {"name": 1}), "param `name`"),
        (lambda: run_flow("flow.yaml", {"name": Path("a")}), "not a value that JSON can hold"),
        (lambda: run_flow("flow.yaml", {"name": "a"}, run_id=7), "`run_id` holds"),
        (lambda: run_flow("flow.yaml", {"name": "a"}, folder="absent"), "is not a folder"),
        (lambda: run_flow("flow.yaml", {"name": "a"}, ledger=""), "`ledger` is not a path"),
        (lambda: resume_run("r\ud800"), "there is no run"),
        (lambda: resume_run("r1", repeat="write"), "`repeat` is not a list"),
        (lambda: answer_question("q1", True), "there is no question"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(call, words, home):
    saved(GREET)
    with pytest.raises(InputError) as raised:
        call()
    assert words in raised.value.message and raised.value.help
    assert not Path("log").exists() and not list(home.rglob("*.sqlite"))


def test_runs_go_side_by_side_on_threads():
    flow, names = saved(GREET), list("abcd")
    with ThreadPoolExecutor(len(names)) as pool:
        runs = list(pool.map(lambda name: run_flow(flow, {"name": name}), names))
    assert {run.status for run in runs} == {"passed"}
    assert (len({run.id for run in runs}), sorted(log())) == (len(names), names)


def test_it_works_inside_a_running_event_loop():
    async def main():
        return run_flow(saved(GREET), {"name": "a"})

    assert asyncio.run(main()).status == "passed"


def test_nothing_is_left_behind():
    need(sys.platform == "linux", "descriptors and children are read from /proc")

    def held():
        tasks = Path("/proc/self/task").iterdir()
        children = {pid for task in tasks for pid in (task / "children").read_text().split()}
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        files = {path.name for path in Path("/proc/self/fd").iterdir()}
        return children, handlers, files, set(threading.enumerate())

    before = held()
    run_flow(saved(GREET), {"name": "a"})
    waiting = run_flow(saved(ASK))
    answer_question(waiting.questions[0].id, 2)
    resume_run(waiting.id)
    with pytest.raises(InputError, match="is taken") as kept_with_its_frames:
        run_flow("flow.yaml", run_id=waiting.id)
    assert held() == before, kept_with_its_frames


@pytest.mark.parametrize(
    ("name", "before", "status", "printed"),
    [
        ("INT", "", 0, "run `r1` was interrupted\n"),
        ("TERM", "", -signal.SIGTERM, ""),
        ("TERM", "signal.signal(signal.SIGTERM, lambda *_: os._exit(7))", 7, ""),
    ],
)
def test_a_signal_is_recorded_and_then_reaches_the_caller(name, before, status, printed):
    need(os.name == "posix", "scripts need Linux or macOS")
    saved(SIGNALLED.replace("<NAME>", name))
    command = [sys.executable, "-c", CALLER.format(before=before)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=50)
    assert (done.returncode, done.stdout, done.stderr) == (status, printed, "")
    assert [step["state"] for step in cli("show", "r1", "--json").json["steps"]] == ["unfinished"]
    assert ([one.purpose for one in resume_run("r1").questions], log()) == (["doubt"], ["began"])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: run_flow(saved(GREET)), "in `params`"),
        (lambda: run_flow(saved(ASK), run_id="r1"), '`resume_run("r1")`'),
        (lambda: resume_run("r1", repeat=["absent"]), "`consent`"),
        (lambda: resume_run("r1", ledger="other.sqlite"), "give `ledger`"),
        (lambda: resume_run("r1", ledger="flow.yaml"), "give `ledger`"),
    ],
)
def test_help_speaks_of_calls_and_arguments(call, words):
    run_flow(saved(ASK))
    with pytest.raises(InputError) as raised:
        call()
    assert words in raised.value.help
    assert "--" not in raised.value.message + raised.value.help
