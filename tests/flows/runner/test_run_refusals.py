"""What is refused, and what is said of it."""

import os
from functools import partial
from itertools import permutations
from pathlib import Path

import pytest
from running import FAILED, PASSED, WAITING, effects, save, touch
from support import process

FAILING = "steps: [{id: send, run: 'echo sent >> effects; test -e mended'%s}]"
KINDS = {
    "loop": "foreach: [1], do: [{id: inner, run: 'false'}]",
    "branch": "if: '${{ true }}', then: [{id: inner, run: 'false'}]",
    "call": "call: ./other.yaml",
}


def test_a_refused_resume_shows_the_steps_as_the_ledger_has_them(runner):
    flow = "steps: [{id: each, foreach: [1], do: [{id: send, run: ls, expect: [{file: no}]}]}]"
    failed, refused = runner.run(flow), runner.resume()
    assert (failed.end, refused.end) == (FAILED, WAITING)
    assert refused.step("each[0]/send")["state"] == "finished"
    assert (refused.steps, refused.counts) == (failed.steps, failed.counts)


def test_a_failure_that_will_need_consent_gives_the_command_that_works(runner):
    assert "stepcheck resume trial --repeat send\n" in runner.run(FAILING % "").err
    touch("mended")
    assert runner.repeat(None, "send").end == PASSED
    assert effects() == ["sent", "sent"]


@pytest.mark.parametrize("more", [", idempotent: true", ", done_if: [{file: mended}]"])
def test_no_repeat_is_offered_where_none_is_needed(runner, more):
    failed = runner.run(FAILING % more)
    assert failed.end == FAILED
    assert "--repeat" not in failed.err


@pytest.mark.parametrize(("before", "after"), list(permutations(KINDS, 2)))
def test_an_unfinished_step_may_be_edited_into_another_kind(runner, before, after):
    save("steps: [{id: inner, run: 'false'}]", "other.yaml")
    first = "{id: first, run: 'echo %s >> effects'}"
    assert runner.run(f"steps: [{first % 1}, {{id: it, {KINDS[before]}}}]").end == FAILED
    edited = f"steps: [{first % 2}, {{id: it, {KINDS[after]}}}]"
    assert runner.preview(edited).fates["it"] == "again"
    assert runner.resume(edited).end == WAITING
    assert effects() == ["1"]


@pytest.mark.parametrize("form", ["", ", input: {type: string}", ", input: {enum: [a, b]}"])
def test_an_answer_that_holds_a_secret_is_refused_and_not_quoted(runner, monkeypatch, form):
    monkeypatch.setenv("TOKEN", "swordfish")
    use = "{id: use, run: ls, env: {T: '${{ secrets.TOKEN }}'}}"
    waiting = runner.run(f"steps: [{{id: ask, human: Which{form}}}, {use}]")
    refused = runner.answer(waiting.question, "swordfish")
    assert refused.is_refusal("holds the secret `TOKEN`")
    assert "swordfish" not in refused.out + refused.err


def test_a_param_that_holds_a_secret_is_not_quoted(runner, monkeypatch):
    monkeypatch.setenv("TOKEN", "swordfish")
    use = "{id: use, run: ls, env: {T: '${{ secrets.TOKEN }}'}}"
    refused = runner.run(f"params: {{p: {{enum: [a, b]}}}}\nsteps: [{use}]", p="swordfish")
    assert refused.is_refusal("holds the secret `TOKEN`")
    assert "swordfish" not in refused.out + refused.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": 1, "a": 2}', "same key twice"),
        ('{"a": ' + "[" * 50_000 + "]" * 50_000 + "}", " deep"),
    ],
    ids=["twice", "deep"],
)
def test_params_that_cannot_be_read_are_refused(runner, text, words):
    Path("params.json").write_text(text)
    flow = f"params: {{a: {{}}}}\n{FAILING % ''}"
    assert runner.run(flow, "--params", "params.json").is_refusal(words)


ASKING = "steps: [{id: ask, human: 'Go on?'}, {id: later, run: ls}]"


@pytest.mark.parametrize("command", ["resume", "show", "cancel"])
def test_a_lost_id_is_met_with_the_latest_runs(runner, command):
    assert runner.text(command).is_refusal("id is missing", "this project has no runs")
    question = runner.run(ASKING).question["id"]
    assert runner.text(command).is_refusal("id is missing", "trial (flow, waiting)")
    assert runner.text(command, "1").is_refusal("no run `1`", "trial (flow, waiting)")
    assert runner.text(command, question).is_refusal("a question, not a run", "run `trial`")


@pytest.mark.parametrize("words", [["resume"], ["show"], ["cancel"], ["answer", "yes"]])
def test_an_id_that_is_not_utf8_is_just_not_found(runner, words):
    runner.run(ASKING)
    assert runner.text(words[0], "r\udcff", *words[1:]).is_refusal("there is no", "r\\udcff")


def test_a_step_that_was_not_reached_is_told_from_one_that_does_not_exist(runner):
    runner.run(ASKING)
    assert runner.show("later").is_refusal("has not reached step `later`")
    assert runner.show("latr").is_refusal("did you mean `later`?")


def test_an_agent_step_cannot_cancel_a_run(runner, monkeypatch):
    runner.run(ASKING)
    monkeypatch.setenv("STEPCHECK_AGENT_STEP", "trial/agent")
    assert runner.cancel().is_refusal("only a person can cancel")
    assert runner.show().status == "waiting"


def test_a_failure_in_a_subfolder_says_where_the_steps_work(runner, monkeypatch):
    flow = save("steps: [{id: test, run: ./test.sh}]")
    assert "its steps work in" not in runner.text("run", flow).out
    (folder := Path("src").resolve()).mkdir()
    monkeypatch.chdir(folder)
    said = runner.text("run", f"../{flow}").out
    assert f"its steps work in {folder}" in said
    assert "script line 1: ./test.sh: No such file" in said
    assert f"--flow {folder.parent / flow}\n" in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_params_on_standard_input_are_read_as_they_were_saved(encoding):
    flow = save("params: {name: {type: string}}\nsteps: [{id: a, assert: [{file: .}]}]")
    data = '{\r\n"name": "Zoë"}\r\n'.encode(encoding)
    done = process("run", flow, "--params", "-", "--json", stdin=data)
    if encoding == "latin-1":
        assert done.status == 2
        assert "line 2 of standard input is not valid UTF-8" in done.err
    else:
        assert done.json["params"] == {"name": "Zoë"}


def test_a_value_reaches_a_script_in_a_locale_that_lacks_its_letters(runner):
    flow = save("steps: [{id: a, run: 'echo $A > out', env: {A: Zoë}}]")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert runner.spawn("run", flow, env=os.environ | plain).wait().end == PASSED
    assert Path("out").read_bytes() == "Zoë\n".encode()


def test_running_out_of_descriptors_names_the_remedy(runner):
    resource = pytest.importorskip("resource")
    step = "{id: a, run: sleep 1, effect: readonly}"
    flow = save(f"steps: [{{id: each, foreach: {[0] * 20}, as: n, parallel: 20, do: [{step}]}}]")
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (48, 48))
    result = runner.spawn("run", flow, preexec_fn=limit).wait()
    assert result.end == FAILED
    assert "lower `parallel`" in result.out and "Bad file descriptor" not in result.out


def test_a_script_is_shown_with_its_values_and_the_names_of_its_secrets(runner, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter22")
    runner.run("steps: [{id: a, run: ': ${{ secrets.TOKEN }} ${{ env.runId }}', env: {B: c}}]")
    said = runner.text("show", "trial", "a").out
    assert 'input script: : "${TOKEN}" "trial"\n' in said
    assert 'input env: {"B": "c"}\n' in said


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("assert: [{run: 'echo A$?; echo B$? >&2; false'}]", "|   A0\n  |   B0\n"),
        ("assert: [{run: sleep 9, timeout: 100ms}]", "its timeout is 0.1s"),
        ("assert: [{run: yes | grep -q y}]", "set +o pipefail"),
        ("run: yes | head -1", "set +o pipefail"),
    ],
)
def test_a_script_that_does_not_pass_is_explained(runner, step, words):
    assert words in runner.text("run", save(f"steps: [{{id: a, {step}}}]")).out


def test_a_refused_request_shows_what_the_server_said(runner, serve):
    server = serve(lambda request: (401, b"bad token"))
    flow = save(f"steps: [{{id: a, http: '{server.url}'}}]")
    assert "= response: bad token" in runner.text("run", flow).out
