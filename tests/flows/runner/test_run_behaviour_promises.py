"""Twelve things that a durable runner easily gets wrong, a test for each."""

import json
import time
from contextlib import closing
from hashlib import sha256

import pytest
from running import ALSO_ON_CLUSTER, FAILED, PASSED, PAUSE, UNKNOWN, WAITING, effects, touch

from stepcheck.ledger.opening import open_ledger

pytestmark = ALSO_ON_CLUSTER


def stored(run="trial"):
    with closing(open_ledger()) as ledger:
        return [bytes(entry.body) for entry in ledger.entries(run)]


def test_01_a_crash_after_the_action_settled_never_fires_it_twice(runner):
    runner.crash(f"steps: [{{id: a, run: echo a >> effects, expect: [{{run: '{PAUSE}'}}]}}]")
    result = runner.resume()
    assert (result.end, result.verdicts, effects()) == (PASSED, {"a": "pass"}, ["a"])


def test_02_editing_a_flow_with_an_open_loop_repeats_nothing_without_consent(runner):
    flow = """
    steps:
      - id: each
        foreach: [a, b, c]
        as: x
        do:
          - {id: act, run: "echo ${{ iter.x }} >> effects"}
          - {id: check, assert: ["${{ iter.x != 'b' }}"]}
    """
    assert (runner.run(flow).end, effects()) == (FAILED, ["a", "b"])
    longer = flow.replace("c]", "c, d]")
    for edited in (flow, longer):
        refused = runner.resume(edited.replace("echo", "echo new"))
        assert list(refused.causes) == ["each[0]/act", "each[1]/act"]
    assert (runner.resume(longer).end, effects()) == (FAILED, ["a", "b"])
    assert (runner.resume(flow.replace("'b'", "'z'")).end, effects()) == (PASSED, ["a", "b", "c"])


def test_03_resuming_a_failed_run_judges_afresh_and_never_steps_over_the_failure(runner):
    flow = """
    steps:
      - {id: a, run: echo a >> effects, expect: [{file: ready}]}
      - {id: b, run: echo b >> effects}
    """
    assert runner.run(flow).verdicts == {"a": "fail", "b": "blocked"}
    assert (runner.resume().exit, effects()) == (3, ["a"])
    touch("ready")
    assert (runner.resume().end, effects()) == (PASSED, ["a", "b"])


@pytest.mark.parametrize("is_answered", [False, True])
@pytest.mark.parametrize("edit", [("Ship", "Drop"), ("v1", "v2")], ids=["prompt", "value"])
def test_04_a_changed_prompt_or_value_voids_the_answer_or_request(runner, edit, is_answered):
    flow = """
    steps:
      - {id: names, let: {tag: v1}}
      - {id: ask, human: "Ship ${{ vars.tag }}?"}
      - {id: act, run: echo act >> effects}
    """
    old = runner.run(flow).question
    if is_answered:
        runner.answer(old, "yes")
    new = runner.resume(flow.replace(*edit)).question
    assert new["id"] != old["id"] and new["text"] == old["text"].replace(*edit)
    assert runner.answer(old, "yes").is_refusal()
    assert (runner.resume().end, effects()) == (WAITING, [])


@pytest.mark.parametrize("hook", ["on_fail", "on_unknown"])
def test_05_a_human_fail_consults_on_fail_and_a_time_out_on_unknown(runner, hook):
    flow = f"""
    steps:
      - id: ask
        human: Go?
        timeout: {"1h" if hook == "on_fail" else "1ms"}
        on_fail: {{ask: on_fail}}
        on_unknown: {{ask: on_unknown}}
    """
    runner.run(flow)
    time.sleep(0.002)
    assert (runner.reply("no") if hook == "on_fail" else runner.resume()).question["text"] == hook


@pytest.mark.parametrize("parallel", [1, 3])
def test_06_let_inside_foreach_works_in_every_round(runner, parallel):
    flow = """
    steps:
      - id: each
        foreach: [1, 2, 3]
        as: n
        parallel: MOST
        do:
          - {id: bind, let: {twice: "${{ iter.n * 2 }}"}}
          - {id: act, run: "echo ${{ vars.twice }} >> effects"}
    """
    assert runner.run(flow.replace("MOST", str(parallel))).end == PASSED
    assert sorted(effects()) == ["2", "4", "6"]


def test_07_the_log_is_linear_in_rounds_for_a_run_and_its_resume(runner):
    flow = """
    params: {items: {type: array}}
    steps:
      - id: each
        foreach: ${{ params.items }}
        as: n
        do: [{id: read, file: {read: flow.yaml}}]
      - {id: gate, human: "Go?"}
    """
    sizes = []
    for run, rounds in (("few", 20), ("all", 200)):
        runner.run(flow, run=run, items=list(range(rounds)))
        waiting = len(stored(run))
        assert runner.reply("yes", run).end == PASSED
        sizes.append((sum(map(len, stored(run))), len(stored(run)) - waiting))
    assert sizes[1][0] <= 12 * sizes[0][0] and sizes[1][1] == sizes[0][1]


@pytest.mark.parametrize(
    ("head", "step", "end"),
    [
        ("", "run: 'true'", PASSED),
        ("strict: true", "run: 'true'", UNKNOWN),
        ("on_fail: continue", "run: 'false'", FAILED),
        ("on_unknown: continue", "assert: [{run: exit 127}]", UNKNOWN),
        ("on_unknown: abort", "assert: [{run: exit 127}]", FAILED),
        ("", "human: 'Go?'", WAITING),
        ("", "run: 'true', preflight: [{file: missing}]", WAITING),
    ],
)
def test_08_exit_0_is_only_for_a_finished_run_with_no_fail_and_no_unknown(runner, head, step, end):
    result = runner.run(
        f"{head}\nsteps: [{{id: a, assert: [{{file: flow.yaml}}]}}, {{id: b, {step}}}]"
    )
    assert result.end == end
    if step == "run: 'true'":
        assert (result.counts["verified"], result.counts["unverified"]) == (1, 1)
        assert result.step("b")["verdict"] is None
        assert "1 of 2 steps verified" in runner.text("show", "trial").out


@pytest.mark.parametrize(
    ("n", "end", "outputs"), [(2, PASSED, {"q": 6}), (12, FAILED, {}), (0, FAILED, {})]
)
def test_09_root_outputs_are_evaluated_validated_and_reported(runner, n, end, outputs):
    flow = """
    params: {n: {type: integer}}
    steps: [{id: a, let: {total: 12}}]
    outputs:
      q: {from: "${{ vars.total / params.n }}", schema: {minimum: 2}}
    """
    result = runner.run(flow, n=n)
    assert (result.end, result.outputs, runner.show().outputs) == (end, outputs, outputs)
    assert end == PASSED or "`q`" in result.message


@pytest.mark.parametrize(("said", "end"), [("12", PASSED), ("twelve", FAILED)])
def test_10_an_actions_output_schema_is_enforced(runner, said, end):
    flow = f"""
    steps:
      - id: a
        run: printf {said}
        output_schema: {{type: object, properties: {{stdout: {{pattern: "^[0-9]+$"}}}}}}
    """
    assert runner.run(flow).end == end


def test_11_parallel_rounds_comparison_arithmetic_secrets_and_polling(runner, monkeypatch):
    flow = """
    steps:
      - id: each
        foreach: [-1, 2]
        as: n
        parallel: 2
        do:
          - id: act
            run: echo ${{ secrets.TOKEN }} ${{ iter.n * 3 % 4 }} >> effects
            expect:
              - ${{ iter.n - 1 < iter.n && iter.n / 2 <= 1 }}
              - {run: "test $(wc -l < effects) = 2", within: 20s, every: 5ms}
    """
    monkeypatch.setenv("TOKEN", "hunter2")
    assert (runner.run(flow).end, sorted(effects())) == (PASSED, ["hunter2 1", "hunter2 2"])


def test_12_the_log_is_a_hash_chain(runner):
    """What a resume makes of a broken one is among the tests of faults."""
    runner.run("steps: [{id: a, run: echo a}, {id: gate, human: 'Go?'}]")
    runner.reply("yes")
    previous = None
    with closing(open_ledger()) as ledger:
        for seq, entry in enumerate(ledger.entries("trial"), 1):
            event = json.loads(entry.body)
            event.pop("hash", None)
            assert (event["seq"], event["prevHash"]) == (seq, previous)
            text = json.dumps(event, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
            previous = "sha256:" + sha256(f"stepcheck/1/event\n{text}".encode()).hexdigest()
            assert entry.hash == previous
    assert event["payload"]["type"] == "runFinished"
