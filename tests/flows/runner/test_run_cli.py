"""The commands for runs, as a script or CI sees them."""

import base64
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import cli, process

from stepcheck.flows.views.commands import Commands

GATED = """
  - {id: build, run: echo built >> log, expect: [{file: log}]}
  - {id: ship, human: Ship it?}
  - {id: tag, run: echo tagged >> log}
"""
ROUNDS = """
  - id: each
    foreach: ${{ params.items }}
    as: item
    do:
      - {id: send, run: echo one >> log}
"""
ITEMS = "params: {items: {type: array, default: [1, 2, 3, 4, 5]}}\n"
SLEEPER = "\n  - {id: nap, run: touch began; sleep 60}\n"


def flow(steps, head="", name="flow"):
    Path(f"{name}.yaml").write_text(f"flow: {name}\n{head}steps:{steps}")
    return f"{name}.yaml"


def edit(old, new):
    Path("flow.yaml").write_text(Path("flow.yaml").read_text().replace(old, new))


def offered(text, *words):
    """The first command in the text that has all these words, as a shell would split it."""
    lines = (shlex.split(line) for line in text.splitlines() if line.startswith("      stepcheck "))
    return next(line[1:] for line in lines if set(words) <= set(line))


def log():
    return Path("log").read_text().split()


@pytest.fixture
def sleeping():
    command = [sys.executable, "-m", "stepcheck", "run", flow(SLEEPER)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as driver:
        while not Path("began").exists():
            assert driver.poll() is None
            time.sleep(0.02)
        yield driver
        driver.terminate()


def test_a_run_waits_and_the_commands_that_it_prints_finish_it():
    waiting = cli("run", flow(GATED), "--ledger", "it's mine.db")
    assert waiting.status == 3
    assert "run r1: starting" in waiting.err
    assert "question q1: Ship it?" in waiting.out
    assert "1 of 3 steps verified" in waiting.out
    assert "not reached: tag" in waiting.out
    answered = cli(*offered(waiting.out, "answer", "yes"))
    assert (answered.status, log()) == (0, ["built"])
    done = cli(*offered(answered.out, "resume"))
    assert (done.status, log()) == (0, ["built", "tagged"])
    assert done.out == "passed: run r1: 2 of 3 steps verified\n  = unverified: tag\n"


def test_json_is_alone_on_standard_output_and_show_agrees():
    found = cli("run", flow(GATED), "--json", "--run-id", "mine", "-v").json
    assert (found["schema"], found["run"], found["status"]) == (1, "mine", "waiting")
    assert [(s["path"], s["verdict"]) for s in found["steps"]] == [
        ("build", "pass"),
        ("ship", None),
    ]
    assert (found["questions"][0]["text"], found["not_reached"]) == ("Ship it?", ["tag"])
    shown = cli("show", "mine", "--json")
    assert (shown.status, shown.json) == (0, found | {"live": False})


@pytest.mark.parametrize(
    "words",
    [
        ("--supervise", "flow.yaml"),
        ("flow.yaml", "--supervise"),
        ("--supervise", "all", "flow.yaml"),
    ],
)
def test_supervision_is_carried_by_the_command_to_go_on(words):
    flow(GATED)
    waiting = cli("run", *words)
    assert (waiting.status, Path("log").exists()) == (3, False)
    answered = cli(*offered(waiting.out, "proceed"))
    assert offered(answered.out, "--supervise") == offered(waiting.out, "--supervise")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--param", "item=[]"), "did you mean `items`?"),
        (("--param", "items=one"), "param `items`"),
        (("--params", "absent.json"), "absent.json: no such file"),
        (("--params", "twice.json"), "same key twice"),
        (("--params", "flow.yaml"), "not valid JSON"),
        (("--run-id", "a b"), "cannot be a run's id"),
        (("--supervise", "al"), "did you mean `all`?"),
    ],
)
def test_a_wrong_call_runs_nothing_and_makes_no_ledger(words, said, home):
    Path("twice.json").write_text('{"items": [], "items": []}')
    refused = cli("run", flow(ROUNDS, ITEMS), *words)
    assert (refused.status, refused.out) == (2, "")
    assert said in refused.err
    assert not Path("log").exists()
    assert not list(home.rglob("*.sqlite"))


@pytest.mark.parametrize(
    "words", [("show", "r1"), ("resume", "r1"), ("cancel", "r1"), ("answer", "q1", "y")]
)
def test_looking_for_what_is_not_there_makes_no_ledger(words, home):
    assert cli(*words).status == 2
    assert cli("runs", "--json").json["runs"] == []
    assert not list(home.rglob("*.sqlite"))


def test_a_flow_with_errors_is_refused_as_flow_check_refuses_it():
    file = flow("\n  - {id: a, rum: ls}\n")
    assert cli("run", file) == cli("flow", "check", file)
    assert cli("run", file, "--json") == cli("flow", "check", file, "--json")
    assert cli("run", file).status == 2


def test_params_come_from_a_file_and_the_flag_wins():
    Path("p.json").write_text('{"a": "file", "b": "file"}', "utf-16")
    file = flow(GATED, "params: {a: {type: string}, b: {type: string}}\n")
    found = cli("run", file, "--params", "p.json", "--param", "b=flag", "--json").json
    assert found["params"] == {"a": "file", "b": "flag"}


@pytest.mark.parametrize(
    ("words", "stdin"), [(("-5",), b""), (("--", "-5"), b""), (("-",), b"-5\r\n")]
)
def test_an_answer_may_be_negative_or_piped(words, stdin):
    steps = "\n  - {id: ask, human: How many?, input: {type: number}}\n"
    cli("run", flow(steps + "outputs: {n: '${{ steps.ask.output }}'}"))
    assert process("answer", "q1", *words, stdin=stdin).status == 0
    assert "output n: -5\n" in cli("resume", "r1").out


def test_a_failure_in_a_call_shows_the_innermost_step():
    flow("\n  - id: make\n    run: echo tried\n    expect: [{file: made}]\n", name="inner")
    failed = cli("run", flow("\n  - {id: outer, call: inner.yaml}\n  - {id: later, run: ls}\n"))
    assert failed.status == 1
    assert failed.out.split("\n\n")[0].splitlines() == [
        "error: step `outer/make` failed",
        " --> inner.yaml:3:5",
        "3 |   - id: make",
        "4 |     run: echo tried",
        "5 |     expect: [{file: made}]",
        "  |",
        "  = expected: made exists",
        "  = observed: made does not exist",
        "  = stdout: tried",
    ]
    assert "0 of 2 steps verified" in failed.out
    assert "check c1: fail" in cli(*offered(failed.out, "show")).out
    Path("made").touch()
    assert cli(*offered(failed.out, "resume")).status == 0


def test_rounds_that_never_ran_are_not_reached():
    failed = cli("run", flow(ROUNDS.replace("echo one >> log", "exit 7"), ITEMS))
    assert "0 of 5 steps verified" in failed.out
    assert "not reached: each[*]/send (4 rounds)" in failed.out


def test_unknown_is_shown_as_neither_pass_nor_fail():
    unknown = cli(
        "run", flow("\n  - {id: slow, run: sleep 9, timeout: 100ms, on_unknown: continue}\n")
    )
    assert unknown.status == 4
    assert "the result of step `slow` is unknown" in unknown.out
    for text in (unknown.out, unknown.err, cli("show", "r1").out, cli("runs").out):
        assert "unknown" in text
        assert "pass" not in text
        assert "fail" not in text


def test_a_failed_preflight_says_what_it_needs():
    held = cli("run", flow("\n  - {id: go, run: ls, preflight: [{file: ready}]}\n"))
    assert held.status == 3
    assert "3 |   - {id: go" in held.out
    assert "expected: ready exists" in held.out
    Path("ready").touch()
    assert cli(*offered(held.out, "resume")).status == 0


def test_an_edit_is_previewed_and_needs_the_consent_that_it_prints():
    cli("run", flow(ROUNDS, ITEMS))
    edit("one", "two")
    kept = cli("resume", "r1")
    assert "flow.yaml has changed" in kept.err
    before = cli("show", "r1", "--events").out
    preview = cli("resume", "r1", "--flow", "flow.yaml", "--preview")
    assert preview.status == 0
    assert "run again  each[*]/send (5 rounds)  it was edited" in preview.out
    refused = cli("resume", "r1", "--flow", "flow.yaml")
    assert (refused.status, "nothing was changed" in refused.out) == (3, True)
    assert (log(), cli("show", "r1", "--events").out) == (["one"] * 5, before)
    command = offered(refused.out, "resume")
    assert command == ["resume", "r1", "--flow", "flow.yaml", "--repeat", "send"]
    assert cli(*command).status == 0
    assert log() == ["one"] * 5 + ["two"] * 5
    assert "has changed" not in cli("resume", "r1").err


def test_retries_are_told_and_output_only_when_asked_for():
    step = """
  - id: flaky
    run: echo hi; test -e f || ! touch f
    effect: readonly
    retry: 2
"""
    quiet = cli("run", flow(step))
    assert (quiet.status, "retry  flaky  try 2" in quiet.err) == (0, True)
    assert "flaky | hi" not in quiet.err
    assert "flaky | hi\n" in cli("run", "flow.yaml", "-v").err


def test_an_unset_secret_is_named_before_the_first_step():
    steps = "\n  - {id: a, run: ls}\n  - {id: b, run: ls, env: {T: '${{ secrets.NOT_SET }}'}}\n"
    said = cli("run", flow(steps)).err
    assert said.index("`NOT_SET` is not set") < said.index("run r1")


def test_no_text_can_drive_the_terminal_or_a_ci_runner():
    steps = """
  - {id: say, run: 'printf %s "${{ params.text }}"'}
  - {id: ask, human: '${{ params.text }}'}
"""
    text = "text=\x1b[2J\x1b]0;title\x07\x9b1m\u202e\n::error::x\r##[error]y"
    file = flow(steps, "params: {text: {type: string}}\n")
    commands = [("run", file, "-v", "--param", text), ("show", "r1"), ("show", "r1", "say")]
    for words in (*commands, ("show", "r1", "--events")):
        _, out, err = cli(*words)
        assert "::error::x" in out
        for line in (out + err).split("\n"):
            assert line.isprintable()
            assert not line.lstrip().startswith("::")
            assert "##[" not in line


def test_evidence_is_raw_in_a_pipe_and_found_by_name_or_hash():
    cli("run", flow("\n  - {id: talk, run: 'seq 3000; printf \"\\033[1m\"'}\n"))
    (kept,) = cli("show", "r1", "talk", "--json").json["step"]["evidence"]
    raw = process("show", "r1", "talk", "--evidence", kept["name"]).out
    assert json.loads(raw)["stdout"].endswith("3000\n\x1b[1m")
    by_hash = cli("show", "r1", "--evidence", kept["hash"][7:19], "--json").json["evidence"]
    assert base64.b64decode(by_hash["base64"]).decode() == raw
    assert cli("show", "r1", "--evidence", "absent").status == 2


def test_an_id_of_several_rounds_is_not_guessed_at():
    cli("run", flow(ROUNDS, ITEMS))
    assert "more than one step" in cli("show", "r1", "send").err
    assert "input script: echo one >> log" in cli("show", "r1", "each[3]/send").out


def test_runs_are_listed_newest_first():
    cli("run", flow(GATED))
    cli("run", "flow.yaml")
    assert cli("cancel", "r1").status == 0
    assert cli("resume", "r1").status == 1

    def ids(*words):
        return [run["run"] for run in cli("runs", "--json", *words).json["runs"]]

    assert (ids(), ids("--limit", 1), ids("--status", "cancelled")) == (
        ["r2", "r1"],
        ["r2"],
        ["r1"],
    )


def test_a_live_run_is_told_from_one_whose_driver_died(sleeping):
    assert "at work now" in cli("runs").out
    sleeping.kill()
    assert "run r1" in sleeping.communicate()[1]
    assert "its process died" in cli("runs").out
    assert "cut off: nap" in cli("show", "r1").out
    assert cli("cancel", "r1").status == 0  # which also ends the step


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_the_command_to_go_on(sleeping, number):
    sleeping.send_signal(number)
    out, _ = sleeping.communicate()
    assert sleeping.returncode == 128 + number
    assert out.startswith("interrupted: run r1")
    assert offered(out) == ["resume", "r1"]


def test_cancel_stops_a_live_driver(sleeping):
    assert cli("cancel", "r1", "--json").json["status"] == "cancelled"
    assert sleeping.wait() == 1


@pytest.mark.parametrize("redirection", ["", ">&- 2>&-"])
def test_a_run_outlives_its_readers(redirection):
    reader, writer = os.pipe()
    os.close(reader)
    script = f'exec "$0" -m stepcheck run {flow(ROUNDS, ITEMS)} -v {redirection}'
    done = subprocess.run(["sh", "-c", script, sys.executable], stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, len(log())) == (0, 5)


@pytest.mark.parametrize("word", ["a b", "it's", "$(ls)", "a\nb\x1bc", "é\t##[x]"])
def test_a_printed_command_means_the_same_to_a_shell(word):
    command = Commands("r1").answer("q1", word)
    script = f'stepcheck() {{ printf %s "$3"; }}; {command}'
    assert command.isprintable()
    assert subprocess.check_output(["bash", "-c", script]).decode() == word


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter@2@db/x", "postgresql://me@db/x?password=hunter"]
)
def test_a_printed_command_holds_no_password(url):
    command = Commands("r1", url).resume()
    assert "postgresql://me@db/x" in command
    assert "hunter" not in command
