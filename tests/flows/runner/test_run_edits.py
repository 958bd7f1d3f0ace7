"""An edit repeats no effect unasked, and what is asked to be done again is done again."""

from pathlib import Path

import pytest
from running import ALSO_ON_CLUSTER, FAILED, GATE, PASSED, WAITING, act, effects, flow, save, touch


def mail(people="[ann, bob]", loop="each", step="send", item="who", more=""):
    send = act(step, "expect: [{file: effects}]", said=f"${{{{ iter.{item} }}}}")
    return f"{{id: {loop}, foreach: {people}, as: {item}, {more} do: [{send}]}}"


def wrapped(*steps):
    return f"{{id: guard, if: '${{{{ true }}}}', then: [{', '.join(steps)}]}}"


@pytest.mark.parametrize(
    "edited",
    [
        mail(step="send_mail"),
        mail(loop="everyone"),
        mail(item="person"),
        mail(loop="everyone", step="send_mail", item="person", more="parallel: 2,"),
        wrapped(mail()),
        wrapped(mail(step="send_mail")),
    ],
)
def test_a_renamed_or_wrapped_step_keeps_its_result_and_so_do_those_after_it(runner, edited):
    runner.run(flow(mail(), act("log"), GATE))
    edited = flow(edited, act("log"), GATE)
    assert not {"again"} & set(runner.preview(edited).fates.values())
    assert (runner.resume(edited).end, effects()) == (WAITING, ["ann", "bob", "log"])
    result = runner.reply("yes")
    assert (result.end, result.counts["verified"], effects()) == (PASSED, 3, ["ann", "bob", "log"])
    assert runner.resume(flow(mail(), act("log"), GATE)).end == PASSED
    assert effects() == ["ann", "bob", "log"] and runner.command("ledger", "verify").exit == 0


@ALSO_ON_CLUSTER
@pytest.mark.parametrize(
    ("people", "sent"),
    [("[bob, ann]", []), ("[cat, ann, bob]", ["cat"]), ("[bob, ann, ann]", ["ann"])],
)
def test_rounds_are_matched_by_their_items(runner, people, sent):
    runner.run(flow(mail(), GATE))
    runner.resume(flow(mail(people), GATE))
    assert (runner.reply("yes").end, effects()) == (PASSED, ["ann", "bob", *sent])
    assert (runner.resume().end, effects()) == (PASSED, ["ann", "bob", *sent])


def test_an_item_that_is_taken_out_and_put_back_is_asked_about(runner):
    runner.run(flow(mail()))
    assert runner.resume(flow(mail("[bob]"))).end == PASSED
    waiting = runner.resume(flow(mail("[bob, cat, ann]")))
    assert "step `each[0]/send` did the same" in waiting.question["reason"]
    assert (runner.reply("adopt").end, effects()) == (PASSED, ["ann", "bob", "cat"])


def test_consent_is_asked_in_the_order_of_the_list_as_it_now_is(runner):
    runner.run(flow(mail(), act("log"), GATE))
    runner.resume(flow(mail("[cat, ann, bob]"), act("log"), GATE), "--repeat", "log")
    assert effects() == ["ann", "bob", "log", "cat", "log"]
    rounds = [f"each[{index}]/send" for index in range(3)]
    again = flow(mail("[cat, ann, bob]").replace("echo", "echo to"), act("log"), GATE)
    refused = runner.resume(again)
    assert [*refused.causes] == [*rounds, "log"]
    assert [*runner.preview(again).fates] == ["each", *rounds, "log", "gate"]


def test_later_steps_read_a_renamed_steps_output(runner):
    def steps(name):
        use = f"{{id: use, run: 'echo ${{{{ steps.{name}.output.stdout }}}} >> effects'}}"
        return [f"{{id: {name}, run: 'echo made >> effects; printf 7'}}", use]

    runner.run(flow(*steps("make")))
    head = "outputs: {id: '${{ steps.create.output.stdout }}'}"
    result = runner.resume(flow(*steps("create"), head=head))
    assert (result.end, result.outputs, effects()) == (PASSED, {"id": "7"}, ["made", "7"])


def test_a_renamed_call_and_a_renamed_answer_are_kept(runner):
    save(flow(act("a")), "sub.yaml")
    runner.run(flow("{id: sub, call: ./sub.yaml}", GATE))
    runner.reply("yes")
    result = runner.resume(flow("{id: other, call: ./sub.yaml}", GATE.replace("gate", "ok")))
    assert (result.end, [*result.verdicts], effects()) == (
        PASSED,
        ["other", "other/a", "ok"],
        ["a"],
    )


def test_a_renamed_step_that_failed_still_needs_consent(runner):
    def fails(name):
        return flow(f"{{id: {name}, run: 'echo a >> effects; test -e mended'}}")

    assert runner.run(fails("a")).end == FAILED
    touch("mended")
    assert ([*runner.resume(fails("b")).causes], effects()) == (["b"], ["a"])
    assert (runner.repeat(fails("b"), "b").end, effects()) == (PASSED, ["a", "a"])


@pytest.mark.parametrize(("answer", "done"), [("adopt", 1), ("redo", 2)])
@pytest.mark.parametrize(
    "edited",
    [
        ["{id: look, run: 'true', effect: readonly}", act("b", said="a")],
        ["{id: b, run: 'set -x; echo a >> effects'}"],
        ["{id: sub, call: ./sub.yaml}"],
        ["{id: each, foreach: [a], as: x, do: [{id: b, run: 'echo a >> effects'}]}"],
    ],
    ids=["after a new step", "edited too", "moved into a call", "moved into a loop"],
)
def test_a_match_that_is_not_certain_is_asked_about(runner, edited, answer, done):
    save(flow(act("inner", said="a")), "sub.yaml")
    runner.run(flow(act("a"), head="on_drift: continue"))
    waiting = runner.resume(flow(*edited, head="on_drift: continue"))
    assert (waiting.end, waiting.question["purpose"], effects()) == (WAITING, "doubt", ["a"])
    assert (runner.reply(answer).end, effects()) == (PASSED, ["a"] * done)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([act("a", said="ann"), act("b", said="bob")], [mail()]),
        ([mail()], [act("a", said="ann"), act("b", said="bob")]),
        ([mail()], [mail("[Ann, Bob]", loop="everyone")]),
    ],
    ids=["rolled into a loop", "unrolled", "items corrected"],
)
def test_so_is_each_round_that_may_be_an_old_step(runner, before, after):
    runner.run(flow(*before))
    assert runner.resume(flow(*after)).end == runner.reply("adopt").end == WAITING
    assert (runner.reply("adopt").end, effects()) == (PASSED, ["ann", "bob"])


def test_one_effect_is_not_handed_to_either_of_two_twins(runner):
    runner.run(flow(act("a")))
    assert runner.resume(flow(act("b", said="a"), act("c", said="a"))).question["path"] == "b"
    assert (runner.reply("adopt").end, effects()) == (PASSED, ["a", "a"])


def test_a_list_that_is_worked_out_anew_repeats_no_item_that_moved(runner):
    Path("people.py").write_text("def listed(): return open('people').read().split()")
    Path("people").write_text("ann")
    text = flow(
        "{id: list, python: 'people:listed', effect: readonly}",
        mail("'${{ steps.list.output.value }}'"),
    )
    runner.run(text)
    Path("people").write_text("cat ann")
    waiting = runner.resume(None, "--from", "list", "--repeat", "each[0]/send")
    assert (waiting.question["path"], effects()) == ("each[1]/send", ["ann", "cat"])


def test_an_idempotency_key_goes_with_its_step_and_is_new_for_a_wanted_repeat(runner):
    def keyed(name, *before):
        script = "echo $STEPCHECK_IDEMPOTENCY_KEY >> effects"
        return flow(*before, f"{{id: {name}, run: '{script}', idempotent: true}}")

    runner.run(keyed("a"))
    runner.resume(keyed("b", "{id: look, run: 'true', effect: readonly}"))
    runner.resume(None, "--from", "look")
    assert (len(effects()), len(set(effects()))) == (3, 1)
    runner.repeat(None, "b")
    runner.run(keyed("a"), run="other")
    assert (len(effects()), len(set(effects()))) == (5, 3)


BUILD = "{id: build, run: cp source wheel, expect: [{file: wheel}]}"
SHIP = "{id: ship, run: cat wheel >> effects}"


@ALSO_ON_CLUSTER
@pytest.mark.parametrize("flag", ["--repeat", "--from"])
def test_a_kept_step_that_is_named_runs_again(runner, flag):
    Path("source").write_text("old\n")
    runner.run(flow(act("first"), BUILD, GATE, SHIP))
    Path("source").write_text("new\n")
    fates = runner.preview(None, flag, "build").fates
    assert fates == {"first": "kept", "build": "again", "gate": "again", "ship": "new"}
    assert runner.resume(None, flag, "build").end == WAITING
    assert (runner.reply("yes").end, effects()) == (PASSED, ["first", "new"])


def test_what_follows_it_needs_consent_and_an_idempotent_step_is_not_taken_as_done(runner):
    copy = "{id: copy, run: cp wheel copy, idempotent: true, done_if: [{file: copy}]}"
    Path("source").write_text("old\n")
    runner.run(flow(BUILD, copy, SHIP))
    Path("source").write_text("new\n")
    refused = runner.resume(None, "--from", "build")
    assert (refused.causes, effects()) == ({"ship": "positionalReplay"}, ["old"])
    assert "--from build --repeat ship" in refused.err
    assert runner.resume(None, "--from", "build", "--repeat", "ship").end == PASSED
    assert (Path("copy").read_text(), effects()) == ("new\n", ["old", "new"])


@pytest.mark.parametrize(
    ("more", "needs"), [("", ["each[2]/send", "last"]), ("parallel: 2,", ["last"])]
)
def test_a_round_is_followed_by_later_ones_unless_they_are_parallel(runner, more, needs):
    runner.run(flow(mail("[a, b, c]", more=more), act("last")))
    assert [*runner.repeat(None, "each[1]/send").causes] == needs
    result = runner.repeat(None, "each[1]/send", *needs)
    assert (result.end, effects()[4:]) == (PASSED, ["b", *["c"] * (not more), "last"])


@pytest.mark.parametrize(("more", "needs"), [("idempotent: true,", []), ("", ["up"])])
def test_a_later_step_that_failed_does_not_adopt_its_old_effect(runner, more, needs):
    up = f"{{id: up, run: cp wheel shipped; test -e go, {more} done_if: [{{file: shipped}}]}}"
    Path("source").write_text("old")
    assert runner.run(flow(BUILD, up)).end == FAILED
    Path("source").write_text("new")
    touch("go")
    assert [*runner.preview(None, "--from", "build").causes] == needs
    result = runner.resume(None, "--from", "build", *(f"--repeat={name}" for name in needs))
    assert (result.end, Path("shipped").read_text()) == (PASSED, "new")


def test_a_step_in_a_finished_call_and_a_whole_loop_can_be_started_from(runner):
    save(flow(act("a"), act("b")), "sub.yaml")
    runner.run(flow("{id: sub, call: ./sub.yaml}"))
    assert (runner.resume(None, "--from", "sub/b").end, effects()) == (PASSED, ["a", "b", "b"])
    runner.run(flow(mail()), run="other")
    assert runner.resume(None, "--from", "each", run="other").end == PASSED
    assert effects()[3:] == ["ann", "bob"] * 2


def test_consent_by_id_spares_the_rounds_that_went_well_and_says_so(runner):
    send = "{id: send, run: 'echo ${{ iter.x }} >> effects; test -e ${{ iter.x }}'}"
    touch("a")
    runner.run(flow(f"{{id: each, foreach: [a, b], as: x, do: [{send}]}}"))
    touch("b")
    result = runner.repeat(None, "send")
    assert (result.end, effects()) == (PASSED, ["a", "b", "b"]) and "--from send" in result.err


def test_from_skips_nothing_and_names_a_step_of_the_run(runner):
    runner.run(flow(act("build"), GATE, act("ship")))
    assert runner.resume(None, "--from", "ship").is_refusal("no such step")
    assert runner.resume(None, "--from", "biuld").is_refusal("`build`?")
    assert effects() == ["build"]
