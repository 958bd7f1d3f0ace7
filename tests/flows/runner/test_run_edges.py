"""The machine's rarer paths. They do not depend on who drives it, so they run locally only."""

import json
import tracemalloc

import pytest
from running import FAILED, GATE, PASSED, RUN, UNKNOWN, WAITING, act, effects, flow, save, until

from stepcheck.flows.ir.hashes import rehashed
from stepcheck.flows.ir.wire import from_json, to_json

BAD = "{id: bad, assert: ['${{ 1 == 2 }}']}"
RETRY = "{attempts: 2, backoff: 1ms}"
DOUBTED = f"id: a, run: echo a >> effects; false, retry: {RETRY}, done_if: [{{run: sh probe}}]"
"""It fails after it has acted, and `probe_says` decides what `done_if` finds."""


def probe_says(project, status):
    (project / "probe").write_text(f"exit {status}")


def box(*steps, more=""):
    return f"{{id: box, if: '${{{{ true }}}}', then: [{', '.join(steps)}], {more}}}"


def rounds(*steps):
    return f"{{id: each, foreach: [0, 1], as: n, parallel: 2, do: [{', '.join(steps)}]}}"


def test_a_declared_fallback_follows_a_failure_unasked(runner):
    step = "{id: a, run: echo a >> effects; false, fallback: [{run: echo b >> effects}]}"
    assert (runner.run(flow(step)).end, effects()) == (PASSED, ["a", "b"])


@pytest.mark.parametrize(
    ("answer", "status", "end", "acts"), [("adopt", 1, PASSED, 1), ("redo", 0, FAILED, 2)]
)
def test_an_answer_to_a_doubt_outranks_a_later_look(runner, project, answer, status, end, acts):
    probe_says(project, 127)
    assert "`done_if` cannot tell" in runner.run(flow(f"{{{DOUBTED}}}")).question["reason"]
    probe_says(project, status)
    assert (runner.reply(answer).end, effects()) == (end, ["a"] * acts)


@pytest.mark.parametrize(
    ("answer", "end", "asked"), [("pass", PASSED, []), ("fail", WAITING, ["doubt"])]
)
def test_on_drift_may_ask_about_a_doubt_but_never_repeats(runner, project, answer, end, asked):
    probe_says(project, 127)
    waiting = runner.run(flow(f"{{{DOUBTED}, on_drift: {{ask: 'Sent?'}}}}"))
    assert waiting.question["text"] == "Sent?"
    result = runner.reply(answer)
    assert (result.end, [one["purpose"] for one in result.questions]) == (end, asked)
    assert effects() == ["a"]


@pytest.mark.parametrize(
    ("said", "value", "done"),
    [
        ("old", "${{ steps.ask.output.stdout }}", ["old"]),
        ("new", "${{ steps.ask.output.stdout }}", ["old", "new"]),
        ("old", "old", ["old", "old"]),
    ],
    ids=["the same", "other values", "edited"],
)
def test_done_if_adopts_only_what_the_same_action_made(runner, said, value, done):
    def steps(script, value):
        more = f"env: {{X: '{value}'}}, idempotent: true, done_if: [{{file: effects}}]"
        return flow(f"{{id: ask, run: {script}, effect: readonly}}", act("a", more, said="$X"))

    runner.run(steps("printf old", "${{ steps.ask.output.stdout }}"))
    assert (runner.resume(steps(f"printf %s {said}", value)).end, effects()) == (PASSED, done)


def test_a_step_that_only_looked_needs_no_consent_once_it_acts(runner):
    runner.run(flow("{id: a, run: 'true', effect: readonly, idempotent: true}"))
    assert (runner.resume(flow(act("a"))).end, effects()) == (PASSED, ["a"])


def test_a_branch_that_became_an_action_leaves_its_steps_orphaned(runner):
    runner.run(flow(box(act("a"))))
    preview = runner.preview(flow(act("box")))
    assert (preview.fates, preview.causes) == ({"box": "again", "box/a": "orphaned"}, {})


def test_a_step_that_was_blocked_is_new(runner):
    runner.run(flow(BAD, act("a")))
    assert runner.preview().fates == {"bad": "again", "a": "new"}


def test_a_step_whose_inputs_failed_is_tried_again(runner):
    step = "{id: a, let: {x: '${{ 1 / params.n }}'}}"
    assert runner.run(flow(step, head="params: {n: {type: number}}"), n=0).end == FAILED
    assert runner.preview().fates == {"a": "again"}


def test_a_handler_added_after_a_failure_lets_the_flow_go_on_once(runner):
    failing = "id: a, run: echo a >> effects; false"
    runner.run(flow(f"{{{failing}}}", act("b")))
    excused = flow(f"{{{failing}, on_fail: continue}}", act("b"))
    assert runner.preview(excused).fates == {"a": "continued", "b": "new"}
    assert (runner.resume(excused).end, effects()) == (FAILED, ["a", "b"])
    assert runner.preview().fates == {"a": "kept", "b": "kept"}


def test_an_edited_handler_asks_its_new_question(runner):
    def asking(text):
        return flow(act("a", f"expect: [{{file: missing}}], on_fail: {{ask: {text}}}"))

    old = runner.run(asking("Old")).question
    assert runner.resume(asking("New")).question["text"] == "New"
    assert runner.answer(old, "pass").is_refusal()


def test_a_persons_verdict_keeps_the_checks_that_led_to_it(runner):
    runner.run(flow(act("a", "expect: [{file: nowhere}], on_fail: {ask: Well}")))
    runner.reply("fail")
    assert [check["result"] for check in json.loads(runner.show("a").out)["step"]["checks"]] == [
        "fail"
    ]


def test_a_resume_gives_a_failed_container_no_further_retries(runner):
    save(flow(act("a", "idempotent: true"), BAD), "sub.yaml")
    retry = "on_fail: {retry: {attempts: 1, backoff: 1ms}}"
    runner.run(flow(f"{{id: sub, call: ./sub.yaml, {retry}}}"))
    assert (runner.resume().end, effects()) == (FAILED, ["a", "a"])


def test_a_preflight_added_to_a_finished_step_is_not_probed(runner):
    runner.run(flow(box(act("a"))))
    assert runner.resume(flow(box(act("a"), more="preflight: [{file: missing}]"))).end == PASSED


def test_what_a_timed_out_branch_left_undone_stays_so(runner):
    slow = "{id: slow, run: sleep 60, effect: readonly, on_fail: continue, on_unknown: continue}"
    late = box(slow, act("late"), more="timeout: 50ms, on_fail: continue")
    runner.run(flow(late, act("b"), GATE))
    assert runner.preview().fates["box"] == "kept"
    assert (runner.reply("yes").end, effects()) == (FAILED, ["b"])


def test_a_steps_own_time_out_holds_inside_a_longer_one(runner):
    slow = "{id: slow, run: sleep 5; echo slow >> effects, timeout: 50ms, on_unknown: continue}"
    assert (runner.run(flow(box(slow, more="timeout: 1h"))).end, effects()) == (UNKNOWN, [])


def test_what_follows_parallel_rounds_follows_their_resume_point(runner):
    runner.run(flow(rounds(act("a")), act("b")))
    edited = flow(rounds(act("a"), act("added")), act("b"))
    assert runner.preview(edited).causes == {"b": "positionalReplay"}


def test_a_parallel_round_that_was_waiting_finishes_after_another_has_failed(runner):
    first, second = runner.run(flow(rounds(GATE, act("a")))).questions
    runner.answer(first, "no")
    runner.answer(second, "yes")
    assert (runner.resume().end, effects()) == (FAILED, ["a"])


def test_an_abort_waits_for_the_actions_at_work(runner):
    script = f"test $N = 1 && touch begun && exec sleep 0.3; {until('begun')}; false"
    more = "env: {N: '${{ iter.n }}'}, on_fail: abort"
    assert runner.run(flow(rounds(f"{{id: a, run: '{script}', {more}}}"))).end == FAILED
    assert "succeeded" in runner.show("each[1]/a", "--events").out


@pytest.mark.parametrize(
    ("check", "why"), [("'${{ true }}'", "on the archive it passes"), ("{file: a}", "look now")]
)
def test_a_preview_tells_what_a_changed_check_is_judged_on(runner, check, why):
    runner.run(flow(act("a")))
    (step,) = runner.preview(flow(act("a", f"expect: [{check}]"))).plan
    assert why in step["why"]


def test_a_failed_step_that_is_removed_and_put_back_is_not_repeated_unasked(runner):
    failing = flow("{id: a, run: echo a >> effects; false}")
    runner.run(failing)
    runner.resume(flow(GATE))
    assert (runner.resume(failing).question["purpose"], effects()) == ("doubt", ["a"])


def test_after_a_repair_done_if_looks_again(runner, project):
    probe_says(project, 127)
    save(flow("{id: fix, run: echo exit 0 > probe}"), "fix.yaml")
    result = runner.run(flow(f"{{{DOUBTED}, on_drift: {{repair: ./fix.yaml}}}}"))
    assert (result.end, effects()) == (PASSED, ["a"])


def test_another_rounds_news_does_not_cut_a_backoff_short(runner):
    retry = "idempotent: true, retry: {attempts: 2, backoff: 1h}"
    script = f"test $N = 0 && echo a >> effects && exit 1; {until('effects')}; sleep 0.2"
    waits = f"{{id: a, run: '{script}', env: {{N: '${{{{ iter.n }}}}'}}, {retry}}}"
    ends = "{id: ends, run: 'false', on_fail: abort}"
    assert (runner.run(flow(rounds(waits, ends))).end, effects()) == (FAILED, ["a"])


def test_an_assert_that_now_fails_is_the_resume_point(runner):
    runner.run(flow(BAD.replace("2", "1"), act("a")))
    assert runner.preview(flow(BAD, act("a"))).causes == {"a": "positionalReplay"}


def test_an_unchanged_branch_is_kept(runner):
    runner.run(flow(box(act("a"))))
    assert runner.preview().fates == {"box": "kept", "box/a": "kept"}


def test_a_loop_that_never_had_its_list_is_passed_by_on_a_resume(runner):
    loop = "{id: each, foreach: '${{ params.list }}', as: n, do: [DO], on_fail: continue}"
    runner.run(flow(loop.replace("DO", act("a")), GATE, head="params: {list: {}}"), list=1)
    assert (runner.reply("yes").end, effects()) == (FAILED, [])


def test_a_preview_tells_an_abort_from_a_failure(runner):
    runner.run(flow("{id: a, run: 'false', effect: readonly, on_fail: abort}"))
    assert runner.preview().plan[0]["why"] == "it aborted the run"


def test_an_edited_repair_starts_afresh(runner):
    def repaired(said):
        save(flow(act("fix", "idempotent: true", said), GATE), "fix.yaml")
        return flow("{id: a, assert: [{file: missing}], on_fail: {repair: ./fix.yaml}}")

    old = runner.run(repaired("old")).question
    assert runner.resume(repaired("new")).question["id"] != old["id"]
    assert effects() == ["old", "new"]


def test_an_edit_that_ends_a_repair_withdraws_its_question(runner):
    save(flow(GATE), "fix.yaml")
    repair = "{id: a, call: ./sub.yaml, on_fail: {repair: ./fix.yaml}}"
    save(flow(BAD), "sub.yaml")
    runner.run(flow(repair, GATE))
    save(flow(act("b")), "sub.yaml")
    assert runner.resume(flow(repair, GATE)).question["path"] == "gate"


@pytest.mark.parametrize(("answer", "end", "acts"), [("yes", PASSED, 2), ("no", FAILED, 1)])
def test_a_person_may_mend_the_world_or_end_the_run(runner, project, answer, end, acts):
    more = "idempotent: true, expect: [{file: ready}], on_fail: {ask: Mend it}"
    compiled = json.loads(runner.command("flow", "compile", save(flow(act("a", more)))).out)
    compiled["body"][0]["handlers"][0]["action"]["human"]["mode"] = "repairWorld"  # only in IR
    (project / "ir.json").write_text(json.dumps(to_json(rehashed(from_json(compiled)))))
    runner.run(project / "ir.json")
    (project / "ready").touch()
    assert (runner.reply(answer).end, effects()) == (end, ["a"] * acts)


def test_a_call_that_is_mended_gives_its_outputs(runner, project):
    save(flow("{id: a, assert: [{file: ready}]}", head="outputs: {n: 1}"), "sub.yaml")
    head = "outputs: {n: '${{ steps.sub.output.n }}'}"
    assert runner.run(flow("{id: sub, call: ./sub.yaml}", head=head)).end == FAILED
    (project / "ready").touch()
    assert runner.resume().outputs == {"n": 1}


def test_consent_is_spent_by_one_repeat(runner, project):
    probe_says(project, 1)
    assert runner.run(flow(f"{{{DOUBTED}}}")).end == FAILED
    probe_says(project, 0)
    assert (runner.repeat(None, "a").end, effects()) == (PASSED, ["a"] * 3)


def test_a_preflight_added_to_a_step_that_has_acted_is_not_probed(runner):
    asks = "expect: [{file: missing}], on_fail: {ask: Well}"
    runner.answer(runner.run(flow(act("a", asks))).question, "pass")
    assert runner.resume(flow(act("a", f"{asks}, preflight: [{{file: missing}}]"))).end == PASSED


@pytest.mark.parametrize(("names", "words"), [("a", "a step is"), ("ab", "2 steps are")])
def test_strict_counts_the_unverified_steps(runner, names, words):
    result = runner.run(flow(*map(act, names), head="strict: true"))
    assert result.end == UNKNOWN and result.message.startswith(f"{words} unverified")


def test_a_resume_does_not_skip_a_branch_a_second_time(runner):
    runner.run(flow(box(act("a"), more=f"else: [{act('b')}]"), GATE))
    runner.reply("yes")
    assert runner.text("show", "trial", "--events").out.count("stepPassedOver") == 1


def test_an_answer_about_a_doubt_outlives_a_passing_preflight(runner, project):
    probe_says(project, 127)
    step = "id: a, run: echo a >> effects; false, done_if: [{run: sh probe}]"
    runner.run(flow(f"{{{step}, preflight: [{{file: probe}}], on_drift: {{ask: 'Sent?'}}}}"))
    assert runner.resume().question["text"] == "Sent?"
    assert (runner.reply("pass").end, effects()) == (PASSED, ["a"])


def test_a_retried_branch_enters_the_steps_that_its_time_out_blocked(runner):
    slow = "{id: slow, run: sleep 60, effect: readonly, on_fail: continue, on_unknown: continue}"
    retry = "timeout: 50ms, on_fail: {retry: {attempts: 1, backoff: 1ms}}"
    steps = flow(
        box(slow, "{id: late, let: {x: 1}}", more=retry), head="outputs: {x: '${{ vars.x }}'}"
    )
    assert runner.run(steps).outputs == {"x": 1}


def test_a_resume_records_only_the_steps_whose_fate_changed(runner):
    runner.run(flow(act("a"), BAD))
    runner.resume(flow(act("a"), BAD.replace("2", "1"), act("b")))
    events = runner.text("show", "trial", "--events").out.splitlines()
    (aligned,) = (line for line in events if "runAligned" in line)
    assert "again" in aligned and "kept" not in aligned


def test_an_action_is_kept_when_a_verdict_that_it_read_is_judged_anew(runner):
    reads = act("b", "env: {V: '${{ steps.a.verdict }}'}", said="$V")
    runner.run(flow(act("a", "expect: ['${{ false }}'], on_fail: continue"), reads))
    result = runner.resume(flow(act("a", "expect: ['${{ true }}'], on_fail: continue"), reads))
    assert (result.end, effects()) == (PASSED, ["a", "fail"])


def test_an_unedited_call_needs_no_consent_for_an_action_that_it_no_longer_has(runner):
    call = "{id: sub, call: ./sub.yaml}"
    save(flow(act("a"), BAD), "sub.yaml")
    runner.run(flow(call))
    save(flow("{id: a, assert: [{file: effects}]}"), "sub.yaml")
    assert runner.resume(flow(call)).end == PASSED
    assert runner.preview(flow(act("first"), call)).causes == {}


def test_show_holds_only_the_long_outputs_that_it_prints(runner):
    loud = "{id: loud, run: 'seq -f %0999g 500'}"
    each = f"{{id: each, foreach: {list(range(40))}, as: n, do: [{loud}]}}"
    assert runner.run(flow(each, "{id: bad, run: 'seq 70000; echo oops >&2; false'}")).end == FAILED
    assert runner.show("each[3]/loud").out.count("0" * 996) == 500
    tracemalloc.start()
    try:
        shown = runner.text("show", RUN)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "69999" in shown.out
    assert peak < 40 * 500_000 / 2
