"""Resume after a failure, a crash and an edit: what is kept, and what needs consent."""

import time
from pathlib import Path

import pytest
from running import (
    ALSO_ON_CLUSTER,
    FAILED,
    FLOW,
    GATE,
    PASSED,
    PAUSE,
    UNKNOWN,
    WAITING,
    act,
    effects,
    flow,
    lines,
    save,
    touch,
)

pytestmark = ALSO_ON_CLUSTER


def cut_off(more=""):
    return flow(f"{{id: a, run: 'echo a >> effects; {PAUSE}', {more}}}", act("b"))


def test_a_finished_run_is_not_run_again_and_needs_neither_its_file_nor_the_folder_as_current(
    runner, monkeypatch, tmp_path_factory, project
):
    runner.run(flow(act("a"), GATE, act("b")))
    Path(FLOW).unlink()
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert runner.reply("yes").end == runner.resume().end == PASSED
    assert lines(project / "effects") == ["a", "b"]


def test_a_preview_gives_every_class_and_changes_nothing(runner):
    looks = "effect: readonly"
    before = flow(
        act("same"), act("checked"), act("gone"), act("edited", looks), act("late", looks)
    )
    after = flow(
        act("same", "preflight: [{file: missing}], timeout: 1m"),
        act("checked", "expect: ['${{ steps.checked.output.exit_code == 0 }}']"),
        act("edited", looks, said="anew"),
        act("late", looks),
        act("added"),
    )
    runner.run(before)
    shown, done = runner.show().out, effects()
    preview = runner.preview(after)
    assert preview.fates == {
        "same": "kept",
        "checked": "rejudged",
        "gone": "orphaned",
        "edited": "again",
        "late": "again",
        "added": "new",
    }
    assert all(step["why"] for step in preview.plan)
    assert (runner.show().out, effects()) == (shown, done)
    result = runner.resume(after)
    assert (result.end, effects()) == (PASSED, [*done, "anew", "late", "added"])
    assert result.verdicts["checked"] == "pass" and "gone" not in result.verdicts


def test_a_preview_runs_no_probe(runner):
    runner.run(flow(act("a")))
    assert runner.preview(flow(act("a", "expect: [{run: touch looked}]"))).fates == {
        "a": "rejudged"
    }
    assert not Path("looked").exists()


def test_a_changed_check_is_judged_on_the_archive(runner):
    runner.run(flow(act("a", "expect: [{file: effects}, '${{ 1 == 2 }}']"), act("b")))
    Path("effects").unlink()
    result = runner.resume(flow(act("a", "expect: [{file: effects}]"), act("b")))
    assert (result.end, result.step("a")["degraded"], effects()) == (PASSED, False, ["b"])


@pytest.mark.parametrize(("strict", "end"), [("false", PASSED), ("true", UNKNOWN)])
def test_a_new_probe_looks_now_and_its_pass_is_degraded(runner, strict, end):
    head = f"strict: {strict}\non_unknown: continue"
    runner.run(flow(act("a"), head=head))
    result = runner.resume(flow(act("a", "expect: [{file: effects}]"), head=head))
    assert (result.end, result.step("a")["degraded"], effects()) == (end, True, ["a"])


@pytest.mark.parametrize(
    ("edited", "causes", "repeated"),
    [
        ([act("a"), act("b", said="B")], {"b": "mutatingReexec"}, "B"),
        ([act("a", said="A"), act("b")], {"a": "mutatingReexec", "b": "positionalReplay"}, "Ab"),
        ([act("a"), act("n"), act("b")], {"b": "positionalReplay"}, "nb"),
        ([act("b"), act("a")], {"a": "orderInvalidated"}, "a"),
    ],
    ids=["edited", "after an edit", "after a new step", "reordered"],
)
def test_a_repeat_needs_consent_for_each_step(runner, edited, causes, repeated):
    runner.run(flow(act("a"), act("b"), GATE))
    shown, edited = runner.show().out, flow(*edited)
    assert runner.preview(edited).causes == causes
    refused = runner.resume(edited)
    assert (refused.end, refused.causes) == (WAITING, causes)
    assert runner.repeat(edited, *list(causes)[1:]).causes.keys() == {next(iter(causes))}
    assert runner.repeat(edited, "*").is_refusal("--repeat")
    assert (runner.show().out, effects()) == (shown, ["a", "b"])
    assert (runner.repeat(edited, *causes).end, "".join(effects())) == (PASSED, f"ab{repeated}")


def test_an_edited_step_that_was_cut_off_needs_consent(runner):
    runner.crash(cut_off())
    edited = flow(act("a", said="A"), act("b"))
    assert (runner.resume(edited).causes, effects()) == ({"a": "frontierUnknown"}, ["a"])
    assert (runner.repeat(edited, "a").end, effects()) == (PASSED, ["a", "A", "b"])


def test_a_step_that_now_fails_its_checks_is_not_repeated_unasked(runner):
    runner.run(flow(act("a"), GATE, act("b")))
    refused = runner.resume(flow(act("a", "expect: ['${{ 1 == 2 }}']"), GATE, act("b")))
    assert (refused.exit, list(refused.causes), effects()) == (3, ["a"], ["a"])


def test_a_failed_action_may_have_acted_and_consent_lasts_one_resume(runner):
    assert runner.run(flow("{id: a, run: echo a >> effects; test -e mended}", act("b"))).exit == 1
    assert (list(runner.resume().causes), effects()) == (["a"], ["a"])
    assert (runner.repeat(None, "a").end, effects()) == (FAILED, ["a", "a"])
    touch("mended")
    assert (runner.resume().exit, effects()) == (3, ["a", "a"])
    assert (runner.repeat(None, "a").end, effects()) == (PASSED, ["a", "a", "a", "b"])


@pytest.mark.parametrize(
    ("probe", "words", "acts"), [("true", (), 1), ("false", (), 2), ("true", ("--repeat=a",), 2)]
)
def test_done_if_settles_a_failed_action_unless_consent_does(runner, probe, words, acts):
    step = f"{{id: a, run: echo a >> effects; test -e mended, done_if: [{{run: '{probe}'}}]}}"
    runner.run(flow(step))
    touch("mended")
    assert (runner.resume(None, *words).end, effects()) == (PASSED, ["a"] * acts)


def test_a_repeat_survives_being_removed_and_put_back(runner):
    runner.run(flow(act("a"), GATE))
    runner.resume(flow(GATE))
    assert (runner.resume(flow(act("a"), GATE)).exit, effects()) == (3, ["a"])


def test_an_edit_of_a_branch_or_its_condition(runner):
    def branch(cond, *then):
        return f"{{id: if, if: '${{{{ {cond} }}}}', then: [{', '.join(then)}], else: [{act('c')}]}}"

    runner.run(flow(branch("true", act("a"))))
    assert runner.resume(flow(branch("true", act("a"), act("b")))).end == PASSED
    assert list(runner.resume(flow(branch("1 == 1", act("a"), act("b")))).causes) == [
        "if/a",
        "if/b",
    ]
    assert effects() == ["a", "b"]


def test_an_unfinished_call_is_aligned_inside_and_a_finished_one_restarts_whole(runner):
    root = flow("{id: sub, call: ./sub.yaml}")
    save(flow(act("a"), "{id: b, assert: ['${{ 1 == 2 }}']}"), "sub.yaml")
    assert runner.run(root).end == FAILED
    save(flow(act("a"), act("c")), "sub.yaml")
    assert (runner.resume(root).end, effects()) == (PASSED, ["a", "c"])
    save(flow(act("renamed", said="a")), "sub.yaml")
    assert (list(runner.resume(root).causes), effects()) == (["sub"], ["a", "c"])
    assert (runner.repeat(root, "sub").end, effects()) == (PASSED, ["a", "c", "a"])


def test_each_parallel_round_has_its_own_resume_point(runner):
    text = """
    steps:
      - id: each
        foreach: [a, b]
        as: x
        parallel: 2
        do:
          - {id: ready, run: "test -e ${{ iter.x }}", effect: readonly}
          - {id: act, run: "echo ${{ iter.x }} >> effects"}
    """
    touch("b")
    assert (runner.run(text).end, effects()) == (FAILED, ["b"])
    touch("a")
    assert (runner.resume().end, effects()) == (PASSED, ["b", "a"])


def test_params_stay_as_logged(runner):
    said = '{id: a, run: "echo ${{ params.x }} >> effects"}'
    runner.run(flow(GATE, said, head="params: {x: {type: string, default: old}}"))
    assert runner.resume(flow(said, head="params: {x: {type: string}, y: {}}")).is_refusal("`y`")
    runner.resume(flow(said, head="params: {x: {type: string, default: new}}"))
    assert effects() == ["old"]


@pytest.mark.parametrize(
    ("more", "done"),
    [
        ("idempotent: true", "aab"),
        ("effect: readonly", "aab"),
        ("done_if: [{file: effects}]", "ab"),
        ("done_if: [{file: missing}]", "aab"),
        ("on_drift: continue, expect: [{file: effects}]", "ab"),
    ],
)
def test_a_step_in_doubt_is_settled_by_what_it_declares(runner, more, done):
    runner.crash(cut_off(more))
    assert (runner.resume().end, "".join(effects())) == (PASSED, done)


@pytest.mark.parametrize(
    ("more", "answer", "end", "done"),
    [
        ("", "adopt", PASSED, "ab"),
        ("expect: [{file: missing}]", "adopt", FAILED, "a"),
        ("done_if: [{run: exit 127}]", "redo", PASSED, "aab"),
        ("", "abort", FAILED, "a"),
    ],
)
def test_or_else_by_a_person(runner, more, answer, end, done):
    runner.crash(cut_off(more))
    waiting = runner.resume()
    assert (waiting.end, runner.resume().question, effects()) == (WAITING, waiting.question, ["a"])
    assert (runner.reply(answer).end, "".join(effects())) == (end, done)


def test_each_open_intent_is_reconciled_separately(runner):
    text = f"""
    steps:
      - id: each
        foreach: [a, b]
        as: x
        parallel: 2
        do:
          - id: act
            run: test ${{{{ iter.x }}}} = b || echo a >> effects; {PAUSE}; echo b >> effects
            done_if: [{{file: effects, contains: "${{{{ iter.x }}}}"}}]
    """
    runner.crash(text, count=2)
    assert (runner.resume().end, effects()) == (PASSED, ["a", "b"])


def test_a_cancelled_run_is_final(runner):
    question = runner.run(flow(GATE, act("a"))).question
    assert runner.cancel().status == "cancelled"
    assert runner.answer(question, "yes").is_refusal()
    assert runner.resume().end == runner.resume(flow(act("a"))).end == ("cancelled", 1)
    assert (runner.show().questions, effects()) == ([], [])


def test_a_finished_run_cannot_be_cancelled_and_its_id_cannot_be_taken(runner):
    runner.run(flow(act("a")))
    assert runner.cancel().is_refusal("finished") and runner.run(flow(act("a"))).is_refusal("taken")
    assert runner.resume(run="other").is_refusal("other") and runner.cancel("other").is_refusal()
    assert (runner.show().status, effects()) == ("passed", ["a"])


def test_a_question_expires_with_no_process_alive_and_silence_does_not_approve(runner):
    question = runner.run(flow("{id: gate, human: 'Go?', timeout: 400ms}", act("a"))).question
    time.sleep(max(0, question["deadline_ms"] / 1000 - time.time()) + 0.01)
    assert runner.answer(question, "yes").is_refusal()
    result = runner.resume()
    assert (result.end, result.verdicts["gate"], effects()) == (FAILED, "unknown", [])
