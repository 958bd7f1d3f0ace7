"""Preflight, the act-chain, retries and handlers."""

from pathlib import Path

import pytest
from running import ALSO_ON_CLUSTER, FAILED, PASSED, UNKNOWN, WAITING, effects, lines, save, touch

pytestmark = ALSO_ON_CLUSTER

DRIFTING = """
steps:
  - id: act
    run: echo act >> effects
    preflight: [{run: "echo >> looks; test -e ready"}]
    HANDLER
"""
FAILING = """
steps:
  - id: act
    STEP
    HANDLER
  - {id: next, run: echo next >> effects}
"""
FAULTS = {
    "on_error": "run: echo act >> effects; test -e ready\n    expect: [{file: ready}]",
    "on_fail": "run: echo act >> effects\n    expect: [{file: ready}]",
    "on_unknown": "run: echo act >> effects\n    expect: [{run: test -e ready || exit 127}]",
}


def drifting(handler=""):
    return DRIFTING.replace("HANDLER", handler)


def failing(hook, response, more="idempotent: true"):
    handler = f"{hook}: {response}\n    {more}"
    return FAILING.replace("STEP", FAULTS[hook]).replace("HANDLER", handler)


@pytest.mark.parametrize("probe", ["file: ready", "run: test -e ready || exit 127"])
@pytest.mark.parametrize(
    "step",
    [
        "run: echo act >> effects",
        "call: ./sub.yaml",
        "if: '${{ true }}', then: STEPS",
        "foreach: [1], as: n, do: STEPS",
        "let: {x: 1}",
        "assert: [{run: echo act >> effects}]",
    ],
    ids=lambda step: step.partition(":")[0],
)
def test_drift_holds_any_step_until_the_world_is_right(runner, step, probe):
    steps = "[{id: act, run: echo act >> effects}]"
    save(f"steps: {steps}", "sub.yaml")
    flow = f"steps: [{{id: it, preflight: [{{{probe}}}], {step.replace('STEPS', steps)}}}]"
    assert (runner.run(flow).end, runner.resume().end, effects()) == (WAITING, WAITING, [])
    touch("ready")
    assert (runner.resume().end, effects()) == (PASSED, [] if "let" in step else ["act"])


@pytest.mark.parametrize(
    ("response", "end", "looks", "acted"),
    [
        ("continue", PASSED, 1, ["act"]),
        ("abort", FAILED, 1, []),
        ("{retry: 1}", WAITING, 2, []),
        ("{repair: ./fix.yaml}", PASSED, 2, ["act"]),
        ("{repair: ./useless.yaml, max: 2}", WAITING, 3, []),
    ],
)
def test_on_drift(runner, response, end, looks, acted):
    save("steps: [{id: fix, run: touch ready}]", "fix.yaml")
    save("steps: [{id: fix, run: 'true'}]", "useless.yaml")
    result = runner.run(drifting(f"on_drift: {response}"))
    assert (result.end, len(lines("looks")), effects()) == (end, looks, acted)


@pytest.mark.parametrize(
    ("answer", "end", "acted"), [("pass", PASSED, ["act"]), ("fail", WAITING, [])]
)
def test_a_person_may_wave_drift_through(runner, answer, end, acted):
    assert runner.run(drifting("on_drift: {ask: 'Go on?'}")).question["text"] == "Go on?"
    assert (runner.reply(answer).end, effects()) == (end, acted)


def test_a_preflight_is_probed_again_if_the_run_waited_before_acting(runner):
    touch("ready")
    assert runner.run(drifting(), "--supervise=all").end == WAITING
    Path("ready").unlink()
    assert (runner.reply("proceed").end, effects()) == (WAITING, [])


@pytest.mark.parametrize(
    ("works", "tried"), [("a", "a"), ("b", "aab"), ("c", "aabbc"), ("", "aabbcc")]
)
def test_the_chain_tries_what_was_declared_in_order_and_nothing_else(runner, works, tried):
    flow = """
    steps:
      - id: act
        run: echo a | tee -a effects; test -e a
        idempotent: true
        retry: {attempts: 2, backoff: 1ms}
        fallback:
          - run: echo b | tee -a effects; test -e b
          - run: echo c | tee -a effects; test -e c
        expect: [{file: effects}]
    outputs:
      by: ${{ steps.act.output.stdout }}
    """
    touch(works or "none")
    result = runner.run(flow)
    assert (result.end, "".join(effects())) == (PASSED if works else FAILED, tried)
    assert result.outputs == ({"by": f"{works}\n"} if works else {})


@pytest.mark.parametrize(
    ("step", "end"),
    [
        ("run: echo a >> effects, expect: [{file: missing}]", FAILED),
        ("run: echo a >> effects; sleep 60, timeout: 500ms", UNKNOWN),
    ],
    ids=["failed check", "time-out"],
)
def test_only_a_failed_action_advances_the_chain(runner, step, end):
    fallback = "fallback: [{run: echo b >> effects}]"
    result = runner.run(f"on_unknown: continue\nsteps: [{{id: act, {step}, {fallback}}}]")
    assert (result.end, effects()) == (end, ["a"])


def test_done_if_is_asked_before_a_fallback(runner):
    flow = """
    steps:
      - id: act
        run: echo a >> effects; false
        done_if: [{file: effects}]
        fallback: [{run: echo b >> effects}]
    """
    assert (runner.run(flow).end, effects()) == (PASSED, ["a"])


@pytest.mark.parametrize(
    ("statuses", "end"),
    [([503, 429, 200], PASSED), ([503, 503, 503], FAILED), ([404], FAILED), ([0, 200], PASSED)],
)
def test_a_retry_is_for_retryable_failures_and_time_outs(runner, serve, statuses, end):
    server = serve(lambda request: (statuses[len(request.server.asked) - 1], b""))
    flow = f"""
    steps:
      - id: put
        http: {{url: "{server.url}", method: PUT}}
        idempotent: true
        retry: {{attempts: 3, backoff: 1ms}}
    """
    assert (runner.run(flow).end, len(server.asked)) == (end, len(statuses))
    assert len({request.headers["Idempotency-Key"] for request in server.asked}) == 1


def test_a_failures_details_are_its_output(runner):
    flow = """
    steps: [{id: act, run: echo why >&2; exit 7, on_fail: continue}]
    outputs:
      seen:
        - ${{ steps.act.output.exit_code }}
        - ${{ steps.act.output.stderr }}
        - ${{ steps.act.verdict }}
    """
    assert runner.run(flow).outputs == {"seen": [7, "why\n", "fail"]}


@pytest.mark.parametrize("fault", ["false", "sleep 60"])
@pytest.mark.parametrize(
    ("probe", "end", "tries"),
    [("exit 0", PASSED, 1), ("exit 1", FAILED, 2), ("exit 127", WAITING, 1)],
)
def test_done_if_decides_whether_a_mutating_step_is_retried(runner, fault, probe, end, tries):
    flow = f"""
    steps:
      - id: act
        run: echo act >> effects; {fault}
        timeout: {"60s" if fault == "false" else "500ms"}
        retry: {{attempts: 2, backoff: 1ms}}
        done_if: [{{run: echo look >> effects; {probe}}}]
    """
    assert (runner.run(flow).end, effects().count("act")) == (end, tries)
    assert effects()[:2] == ["act", "look"]


def test_an_adopted_effect_must_still_meet_its_checks(runner):
    flow = """
    steps:
      - id: act
        run: echo act >> effects; false
        retry: {attempts: 3, backoff: 1ms}
        done_if: [{file: effects}]
        expect: [{file: missing}]
    """
    assert (runner.run(flow).end, effects()) == (FAILED, ["act"])


@pytest.mark.parametrize("hook", FAULTS)
def test_continue_keeps_the_verdict_and_goes_on(runner, hook):
    result = runner.run(failing(hook, "continue"))
    assert (result.end, effects()) == (UNKNOWN if hook == "on_unknown" else FAILED, ["act", "next"])


@pytest.mark.parametrize("hook", FAULTS)
def test_abort_ends_the_run(runner, hook):
    assert (runner.run(failing(hook, "abort")).end, effects()) == (FAILED, ["act"])


def test_abort_in_a_callee_is_beyond_the_callers_handlers(runner):
    save("steps: [{id: bad, run: 'false', on_fail: abort}]", "sub.yaml")
    flow = "on_fail: continue\nsteps: [{id: a, call: ./sub.yaml}, {id: b, run: echo b >> effects}]"
    assert (runner.run(flow).end, effects()) == (FAILED, [])


@pytest.mark.parametrize("hook", FAULTS)
@pytest.mark.parametrize(("most", "acts"), [(1, 3), (2, 5)])
def test_a_handlers_retry_is_bounded_by_its_count_and_max(runner, hook, most, acts):
    result = runner.run(failing(hook, f"{{retry: {{attempts: 2, backoff: 1ms}}, max: {most}}}"))
    assert result.end == (UNKNOWN if hook == "on_unknown" else FAILED)
    assert effects().count("act") == acts


def test_a_handlers_retry_looks_before_it_repeats(runner):
    retry = "{retry: {attempts: 2, backoff: 1ms}}"
    result = runner.run(failing("on_error", retry, "done_if: [{file: effects}]"))
    assert (result.end, effects()) == (FAILED, ["act"])


def test_triggers_are_counted_across_resumes(runner):
    flow = failing("on_error", "{retry: {attempts: 1, backoff: 1ms}}")
    assert (runner.run(flow).end, effects()) == (FAILED, ["act"] * 2)
    assert (runner.resume().end, effects()) == (FAILED, ["act"] * 3)


@pytest.mark.parametrize("hook", FAULTS)
def test_a_repair_runs_and_the_step_is_entered_once_more(runner, hook):
    save("steps: [{id: fix, run: echo fix >> effects; touch ready}]", "fix.yaml")
    result = runner.run(failing(hook, "{repair: ./fix.yaml}"))
    assert (result.end, effects()) == (PASSED, ["act", "fix", "act", "next"])


def test_after_a_failed_repair_the_failure_stands(runner):
    save("steps: [{id: fix, run: echo fix >> effects; touch ready; false}]", "fix.yaml")
    result = runner.run(failing("on_fail", "{repair: ./fix.yaml}"))
    assert (result.end, effects()) == (FAILED, ["act", "fix"])


@pytest.mark.parametrize("hook", FAULTS)
@pytest.mark.parametrize(("answer", "end"), [("pass", PASSED), ("fail", FAILED)])
def test_a_persons_verdict_supersedes_the_steps(runner, hook, answer, end):
    assert runner.run(failing(hook, "{ask: 'Well?', max: 3}")).question["text"] == "Well?"
    result = runner.reply(answer)
    assert (result.end, result.verdicts["act"]) == (end, answer)
    assert effects() == (["act", "next"] if end == PASSED else ["act"])


@pytest.mark.parametrize(
    ("root", "own", "goes_on"),
    [
        ("on_fail: continue", "", True),
        ("on_fail: continue", "on_fail: abort", False),
        ("on_error: abort", "on_fail: continue", True),
        ("", "on_fail: abort, on_error: continue", True),
        ("", "on_error: {retry: 1, classes: [action_failed_final]}, on_fail: continue", True),
        ("", "on_unknown: continue", False),
    ],
)
def test_the_first_matching_handler_wins(runner, root, own, goes_on):
    act = f"{{id: act, run: echo act >> effects; false, idempotent: true, {own}}}"
    result = runner.run(f"{root}\nsteps: [{act}, {{id: next, run: echo next >> effects}}]")
    assert (result.end, effects()) == (FAILED, ["act", "next"] if goes_on else ["act"])


def test_a_retried_assert_looks_again_and_a_retried_call_starts_over(runner):
    callee = """
    steps:
      - {id: act, run: echo act >> effects, idempotent: true}
      - id: check
        assert: [{run: "echo look >> effects; test $(grep -c look effects) = 4"}]
        on_fail: {retry: {attempts: 1, backoff: 1ms}}
    """
    save(callee, "sub.yaml")
    flow = "steps: [{id: sub, call: ./sub.yaml, on_fail: {retry: {attempts: 1, backoff: 1ms}}}]"
    result = runner.run(flow)
    assert (result.end, effects()) == (PASSED, ["act", "look", "look"] * 2)
    assert (result.counts["steps"], result.counts["failed"]) == (2, 0)
