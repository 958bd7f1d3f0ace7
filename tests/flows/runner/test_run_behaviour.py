"""The seven kinds of step, their verdicts, and the status of a run."""

import json
from pathlib import Path

import pytest
from running import (
    ALSO_ON_CLUSTER,
    FAILED,
    PASSED,
    UNKNOWN,
    WAITING,
    effects,
    lines,
    save,
    touch,
    until,
)

pytestmark = ALSO_ON_CLUSTER

CHECKS = {"pass": "exit 0", "fail": "exit 1", "unknown": "exit 127"}


def test_actions_of_each_provider_pass_their_outputs_on(runner, serve):
    server = serve(lambda request: (200, b'{"n": 20}'))
    Path("sums.py").write_text("def double(n):\n    return 2 * n\n")
    flow = """
    params: {url: {type: string}}
    steps:
      - id: fetch
        http: ${{ params.url }}
      - id: double
        python: {call: "sums:double", with: {n: "${{ steps.fetch.output.json.n }}"}}
        effect: readonly
      - id: write
        file: {write: out/n.txt, content: "n=${{ steps.double.output.value }}"}
        expect: [{file: out/n.txt, contains: n=40}]
      - id: read
        run: cat ${{ steps.write.output.path }}
        effect: readonly
    outputs:
      text: ${{ steps.read.output.stdout }}
    """
    result = runner.run(flow, url=server.url)
    assert (result.end, result.outputs) == (PASSED, {"text": "n=40"})
    assert result.verdicts == dict.fromkeys(("fetch", "double", "write", "read"), "pass")
    assert (result.schema, result.run, result.questions) == (1, "trial", [])
    assert runner.show().steps == result.steps


@pytest.mark.parametrize("first", CHECKS)
@pytest.mark.parametrize("second", CHECKS)
def test_checks_fold_into_the_step_and_the_run(runner, first, second):
    flow = f"""
    on_unknown: continue
    steps:
      - id: act
        run: echo act >> effects
        expect: [{{run: {CHECKS[first]}}}, {{run: {CHECKS[second]}; true}}]
      - {{id: next, run: echo next >> effects}}
    """
    verdict = min(first, second, key=["fail", "unknown", "pass"].index)
    result = runner.run(flow)
    assert result.end == {"pass": PASSED, "fail": FAILED, "unknown": UNKNOWN}[verdict]
    assert result.verdicts == {
        "act": verdict,
        "next": "blocked" if verdict == "fail" else "finished",
    }
    assert effects() == (["act"] if verdict == "fail" else ["act", "next"])
    assert runner.show().end == (result.status, 0)


def test_a_check_that_cannot_be_worked_out_is_unknown_and_a_person_is_asked(runner):
    flow = """
    params: {zero: {type: integer, default: 0}}
    steps:
      - {id: check, assert: ["${{ 1 / params.zero == 1 }}"]}
      - {id: next, run: echo next >> effects}
    """
    assert (runner.run(flow).end, effects()) == (WAITING, [])
    assert runner.show().verdicts["check"] == "unknown"
    assert (runner.reply("pass").end, effects()) == (PASSED, ["next"])


@pytest.mark.parametrize(
    "step",
    [
        "run: echo ${{ params.any.missing.x + 1 }} >> effects",
        "if: '${{ params.any.n }}', then: [{id: in, run: echo in >> effects}]",
        "foreach: '${{ params.any.n }}', as: x, do: [{id: in, run: echo in >> effects}]",
        "let: {x: '${{ params.any.n / 0 }}'}",
        "human: 'Is ${{ params.any.n / 0 }} right?'",
        "call: ./sub.yaml, with: {n: '${{ params.any.n }}'}",
    ],
    ids=lambda step: step.partition(":")[0],
)
def test_a_step_whose_inputs_are_wrong_fails_before_it_acts(runner, step):
    save("params: {n: {type: string}}\nsteps: [{id: in, run: echo in >> effects}]", "sub.yaml")
    entry = f"id: bad\n    {step}" if step.startswith("run") else f"{{id: bad, {step}}}"
    schema = "{type: object, properties: {n: {}, missing: {properties: {x: {}}}}}"
    result = runner.run(f"params: {{any: {schema}}}\nsteps:\n  - {entry}", any={"n": 1})
    assert (result.end, result.verdicts, effects()) == (FAILED, {"bad": "fail"}, [])


@pytest.mark.parametrize(("quick", "taken", "other"), [(True, "a", "b"), (False, "b", "a")])
def test_a_branch_runs_one_side_and_later_steps_see_both(runner, quick, taken, other):
    flow = """
    params: {quick: {type: boolean}}
    steps:
      - id: pick
        if: ${{ params.quick }}
        then: [{id: a, run: printf a | tee -a effects}, {id: x, let: {side: a}}]
        else: [{id: b, run: printf b | tee -a effects}, {id: y, let: {side: b}}]
    outputs:
      said: ${{ coalesce(steps.a.output.stdout, steps.b.output.stdout) }}
      side: ${{ vars.side }}
    """
    result = runner.run(flow, quick=quick)
    assert (result.outputs, effects()) == ({"said": taken, "side": taken}, [taken])
    assert (result.verdicts[f"pick/{other}"], result.step("pick")["verdict"]) == ("skipped", None)


def test_nested_rounds_run_in_order_and_an_empty_loop_passes(runner):
    flow = """
    steps:
      - id: outer
        foreach: [[a, b], [], [c]]
        as: row
        do:
          - id: inner
            foreach: ${{ iter.row }}
            as: cell
            do:
              - id: act
                run: echo ${{ iter.cell }} | tee -a effects
                outputs: {said: "${{ steps.act.output.stdout }}"}
    outputs:
      rounds: ${{ steps.outer.output }}
    """
    result = runner.run(flow)
    a, b, c = ({"act": {"said": f"{cell}\n"}} for cell in "abc")
    assert result.outputs["rounds"] == [{"inner": [a, b]}, {"inner": []}, {"inner": [c]}]
    assert (result.end, effects()) == (PASSED, ["a", "b", "c"])
    assert result.step("outer[2]/inner[0]/act")["kind"] == "action"


def test_a_failed_round_starts_no_more(runner):
    flow = """
    steps:
      - id: each
        foreach: [1, 2, 3]
        as: n
        do:
          - id: act
            run: echo ${{ iter.n }} >> effects
            expect: ["${{ iter.n != 2 }}"]
          - {id: rest, run: echo rest >> effects}
      - {id: after, run: echo after >> effects}
    """
    result = runner.run(flow)
    assert (result.end, effects()) == (FAILED, ["1", "rest", "2"])
    assert result.verdicts["each[1]/rest"] == result.verdicts["after"] == "blocked"


@pytest.mark.parametrize(
    ("verdict", "end"), [("pass", PASSED), ("fail", FAILED), ("unknown", UNKNOWN)]
)
def test_a_call_takes_values_and_gives_its_outputs_and_verdict(runner, verdict, end):
    callee = """
    on_unknown: continue
    params: {name: {type: string}, greeting: {type: string, default: hello}}
    steps:
      - id: act
        run: echo ${{ params.greeting }} ${{ params.name }} >> effects
        expect: [{run: CHECK}]
    outputs:
      size: ${{ len(params.name) }}
    """
    save(callee.replace("CHECK", CHECKS[verdict]), "sub.yaml")
    flow = """
    on_unknown: continue
    steps: [{id: sub, call: ./sub.yaml, with: {name: wörld}}]
    outputs: {size: "${{ steps.sub.output.size }}"}
    """
    result = runner.run(flow)
    assert (result.end, result.verdicts) == (end, {"sub": verdict, "sub/act": verdict})
    assert (result.outputs, effects()) == ({} if end == FAILED else {"size": 5}, ["hello wörld"])


@pytest.mark.parametrize(
    ("form", "answer", "end", "output"),
    [
        ("", "yes", PASSED, {"decision": "yes"}),
        ("", "no", FAILED, {"decision": "no"}),
        ("mode: judge", "pass", PASSED, {"status": "pass"}),
        ("mode: judge", "fail", FAILED, {"status": "fail"}),
        ("mode: judge", "unknown", UNKNOWN, {"status": "unknown"}),
        ("mode: repair", "done", PASSED, {"decision": "done"}),
        ("mode: repair", "cannotRepair", FAILED, {"decision": "cannotRepair"}),
        ("input: {type: integer}", "12", PASSED, 12),
        ("input: {type: string}", "1.10", PASSED, "1.10"),
    ],
)
def test_an_answer_gives_the_verdict_and_the_output(runner, form, answer, end, output):
    flow = """
    on_fail: continue
    on_unknown: continue
    params: {version: {type: string, default: "1.4"}}
    steps:
      - id: ask
        human: Ship ${{ params.version }}?
        FORM
    outputs:
      answer: ${{ steps.ask.output }}
    """
    waiting = runner.run(flow.replace("FORM", form))
    assert (waiting.end, waiting.question["text"]) == (WAITING, "Ship 1.4?")
    assert runner.resume().question == waiting.question
    result = runner.reply(answer)
    assert (result.end, result.outputs, result.questions) == (end, {"answer": output}, [])


def test_only_the_first_valid_answer_counts_and_it_runs_nothing(runner):
    flow = """
    steps:
      - {id: ask, human: "How many?", input: {type: integer, minimum: 1}}
      - id: act
        run: echo ${{ steps.ask.output }} >> effects
    """
    question = runner.run(flow).question
    assert runner.answer(question, "0").is_refusal()
    assert runner.answer(question, "many").is_refusal()
    assert runner.answer({"id": "q999"}, "1").is_refusal("q999")
    assert (runner.answer(question, "2").exit, effects()) == (0, [])
    assert runner.answer(question, "3").is_refusal("already")
    assert runner.answer(question, "many").is_refusal("already")
    assert (runner.resume().end, effects()) == (PASSED, ["2"])
    again = runner.text("answer", question["id"], "2")
    assert again.exit == 0 and "has since finished" in again.out and "resume" not in again.out


@pytest.mark.parametrize(("which", "verdict"), [("before", "pass"), ("after", "fail")])
def test_an_assert_from_an_action_reads_its_archive_and_not_the_world(runner, which, verdict):
    flow = """
    steps:
      - id: act
        run: rm here
        preflight: &probe [{file: here}]
        expect: *probe
        on_fail: continue
      - {id: undo, run: WORLD}
      - {id: then, assert: *probe, from: act, which: WHICH}
    """
    touch("here")
    world = "touch here" if verdict == "fail" else "rm -f here"
    result = runner.run(flow.replace("WHICH", which).replace("WORLD", world))
    assert result.verdicts["then"] == verdict


def test_a_probe_is_polled_until_it_passes(runner):
    flow = """
    steps:
      - id: act
        run: echo act >> effects
        expect:
          - {run: "echo >> looks; test $(wc -l < looks) = 3", within: 20s, every: 5ms}
    """
    assert (runner.run(flow).end, effects(), len(lines("looks"))) == (PASSED, ["act"], 3)


@pytest.mark.parametrize(("verdict", "end"), [("fail", FAILED), ("unknown", UNKNOWN)])
def test_at_the_end_of_polling_the_last_result_stands(runner, verdict, end):
    probe = f"{{run: 'echo >> looks; {CHECKS[verdict]}', within: 100ms, every: 20ms}}"
    result = runner.run(f"on_unknown: continue\nsteps: [{{id: wait, assert: [{probe}]}}]")
    assert result.end == end and 1 <= len(lines("looks")) <= 7


def test_parallel_rounds_fill_their_cap_and_outputs_follow_the_index(runner):
    # Rounds 0 to 2 wait for one another, and the first ends last.
    flow = f"""
    steps:
      - id: each
        foreach: [0, 1, 2, 3, 4, 5]
        as: n
        parallel: 3
        do:
          - id: act
            env: {{N: "${{{{ iter.n }}}}"}}
            run: |
              echo 1 >> effects; touch in$N
              {until("in0")}; {until("in1")}; {until("in2")}
              if test $N = 0; then {until("out5")}; fi
              printf $N; echo -1 >> effects; touch out$N
    outputs:
      rounds: ${{{{ steps.each.output }}}}
    """
    result = runner.run(flow)
    assert [one["act"]["stdout"] for one in result.outputs["rounds"]] == list("012345")
    assert list(result.verdicts) == ["each", *(f"each[{n}]/act" for n in range(6))]
    changes = list(map(int, effects()))
    assert max(sum(changes[:end]) for end in range(13)) == 3


def test_after_a_halting_failure_running_rounds_finish_and_none_start(runner):
    flow = f"""
    steps:
      - id: each
        foreach: [0, 1, 2, 3]
        as: n
        parallel: 2
        do:
          - id: act
            env: {{N: "${{{{ iter.n }}}}"}}
            run: |
              if test $N = 0; then touch failing; exit 1; fi
              {until("failing")}; sleep 0.3
          - id: rest
            run: echo ${{{{ iter.n }}}} >> effects
    """
    result = runner.run(flow)
    assert (result.end, effects()) == (FAILED, ["1"])
    assert not any(path.startswith(("each[2]", "each[3]")) for path in result.verdicts)


WAITING_ROUNDS = """
    steps:
      - id: each
        foreach: [{id: ask}, {id: b, needs: [ask]}, {id: bad}, {id: d, needs: [bad]}, {id: e}]
        after: needs
        do:
          - id: asks
            if: ${{ iter.item.id == 'ask' }}
            then: [{id: gate, human: "Go on?"}]
          - id: ready
            run: test ${{ iter.item.id }} != bad -o -e mended
            effect: readonly
          - {id: act, run: "echo ${{ iter.item.id }} >> effects"}
    """


def test_with_after_a_round_holds_up_only_those_that_wait_for_it(runner):
    assert (runner.run(WAITING_ROUNDS).end, effects()) == (WAITING, ["e"])
    assert (runner.reply("yes").end, effects()) == (FAILED, ["e", "ask", "b"])
    touch("mended")
    assert (runner.resume().end, effects()) == (PASSED, ["e", "ask", "b", "bad", "d"])


@pytest.mark.parametrize("wrong", ["{id: b, needs: [e]}", "{id: ask}", "{id: b, needs: ask}"])
def test_with_after_no_round_begins_if_the_items_cannot_be_ordered(runner, wrong):
    result = runner.run(WAITING_ROUNDS.replace("{id: b, needs: [ask]}", wrong))
    assert (result.end, result.verdicts, effects()) == (FAILED, {"each": "fail"}, [])


def test_an_agent_works_in_its_cwd(runner):
    flow = "steps: [{id: work, agent: {command: [printenv, PWD], prompt: Go., cwd: app}}]"
    assert "there is no folder" in runner.run(flow).step("work")["summary"]
    Path("app").mkdir()
    assert runner.resume().end == PASSED
    assert json.loads(runner.show("work").out)["step"]["output"]["text"].strip() == str(
        Path("app").resolve()
    )


def test_rounds_that_ask_at_once_are_numbered_in_their_order(runner):
    flow = """
    params: {names: {type: array, items: {type: integer}}}
    steps:
      - id: each
        foreach: ${{ params.names }}
        as: name
        parallel: 30
        do: [{id: ask, human: "${{ iter.name }}?"}]
    """
    numbers = list(range(1, 31))
    asked = [(one["id"], one["text"]) for one in runner.run(flow, names=numbers).questions]
    assert asked == [(f"q{number}", f"{number}?") for number in numbers]


def test_parallel_rounds_ask_side_by_side(runner):
    flow = """
    steps:
      - id: each
        foreach: [a, b, c]
        as: name
        parallel: 2
        do:
          - {id: ask, human: "${{ iter.name }}?"}
          - {id: act, run: "echo ${{ iter.name }} >> effects"}
    """
    first, second = runner.run(flow).questions
    assert (first["text"], second["text"]) == ("a?", "b?")
    runner.answer(second, "yes")
    waiting = runner.resume()
    assert ([one["text"] for one in waiting.questions], effects()) == (["a?", "c?"], ["b"])
    for question in waiting.questions:
        runner.answer(question, "yes")
    assert (runner.resume().end, sorted(effects())) == (PASSED, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("strict", "expect", "end", "degraded"),
    [
        ("false", "expect: [{file: effects}]", PASSED, True),
        ("true", "expect: [{file: effects}]", UNKNOWN, True),
        ("false", "expect: [{file: other}]", FAILED, False),
        ("false", "", UNKNOWN, False),
    ],
)
def test_after_a_time_out_the_checks_decide(runner, strict, expect, end, degraded):
    flow = f"""
    strict: {strict}
    on_unknown: continue
    steps:
      - id: slow
        run: echo slow >> effects; sleep 60
        timeout: 500ms
        {expect}
    """
    result = runner.run(flow)
    assert (result.end, result.step("slow")["degraded"], effects()) == (end, degraded, ["slow"])


@pytest.mark.parametrize(
    "head",
    [
        "if: '${{ true }}', then: STEPS",
        "foreach: [1, 2], as: n, do: STEPS",
        "foreach: [1, 2, 3], as: n, parallel: 2, do: STEPS",
        "call: ./sub.yaml",
    ],
    ids=["if", "foreach", "parallel", "call"],
)
def test_a_containers_time_out_ends_the_steps_in_it(runner, head):
    steps = "[{id: slow, run: sleep 600}, {id: late, run: echo late >> effects}]"
    save(f"on_unknown: continue\nsteps: {steps}", "sub.yaml")
    box = f"{{id: box, timeout: 100ms, {head.replace('STEPS', steps)}}}"
    result = runner.run(f"on_unknown: continue\nsteps: [{box}, {{id: next, run: echo >> effects}}]")
    assert (result.end, result.verdicts["box"], effects()) == (FAILED, "fail", [])


@pytest.mark.parametrize(
    ("more", "acted"),
    [
        ("retry: {attempts: 3, backoff: 20s}", ["act"]),
        ("on_fail: {retry: {attempts: 3, backoff: 20s}}", ["act"]),
        ("preflight: [{run: sleep 0.6}]", []),
    ],
    ids=["retry", "handler", "slow preflight"],
)
def test_nothing_is_dispatched_after_a_containers_time_out(runner, more, acted):
    step = f"{{id: act, run: echo act >> effects; false, idempotent: true, {more}}}"
    result = runner.run(f"steps: [{{id: box, timeout: 500ms, foreach: [1], as: n, do: [{step}]}}]")
    assert (result.end, effects()) == (FAILED, acted)


@pytest.mark.parametrize(
    ("probe", "end"), [("run: sleep 20", UNKNOWN), ("run: exit 1, within: 1h, every: 20ms", FAILED)]
)
def test_an_asserts_time_out_ends_its_probes(runner, probe, end):
    flow = f"on_unknown: continue\nsteps: [{{id: a, timeout: 500ms, assert: [{{{probe}}}]}}]"
    assert runner.run(flow).end == end


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("contains(OUT, 'first')", "pass"),
        ("!contains(OUT, 'last')", "fail"),
        ("contains(OUT, 'middle')", "unknown"),
        ("!contains(OUT, 'middle')", "unknown"),
        ("!regexMatch(OUT, 'middle')", "unknown"),
        ("regexMatch(OUT, '^first')", "pass"),
        ("regexMatch(OUT, 'LAST $ #end', 'ix')", "pass"),
        ("regexMatch(OUT, ' $', 'm')", "unknown"),
        ("regexMatch(OUT, '^ ', 'm')", "unknown"),
        ("regexMatch(OUT, '[0-9]+ bytes')", "unknown"),
        ("regexMatch(OUT, 'first[^m]*last')", "unknown"),
        ("contains(OUT, 'cut here')", "unknown"),
        ("contains(str(steps.long.output), 'bytes')", "unknown"),
        ("contains([OUT, 'a'], 'a')", "pass"),
        ("contains([OUT], steps.other.output.stdout)", "unknown"),
        ("len(OUT) < 1500000", "unknown"),
        ("OUT != ''", "pass"),
        ("vars.absent != null && contains(OUT, vars.absent)", "fail"),
        ("len(vars.both) < 1500000", "pass"),
        ("len(OUT) > 0", "pass"),
        ("len(steps.long.output.stderr) == 0", "pass"),
        ("contains(OUT, 'middle') == false", "unknown"),
        ("steps.long.output.exit_code == 0 || contains(OUT, 'middle')", "pass"),
        ("!contains(vars.kept, 'middle')", "unknown"),
        ("!contains(str(steps.long.output), 'middle')", "unknown"),
        ("steps.long.output == steps.other.output", "unknown"),
    ],
)
def test_a_condition_never_rests_on_the_part_of_an_output_that_was_cut(runner, condition, verdict):
    flow = """
    on_unknown: continue
    steps:
      - {id: long, run: "printf 'first%999999smiddle%999999slast' '' ''"}
      - {id: other, run: "printf 'first%999999sMIDDLE%999999slast' '' ''"}
      - {id: names, let: {kept: "${{ OUT }}", both: ["${{ OUT }}", a]}}
      - {id: more, let: {absent: "${{ jsonPath(vars.both, '$[5:]') }}"}}
      - {id: check, assert: ["${{ CONDITION }}"]}
    """
    flow = flow.replace("CONDITION", condition).replace("OUT", "steps.long.output.stdout")
    assert runner.run(flow).verdicts["check"] == verdict


@pytest.mark.parametrize(
    "step",
    [
        "if: CLEAN, then: [{id: act, run: echo act >> effects}]",
        "let: {clean: CLEAN}",
        "run: echo $X >> effects, env: {X: CLEAN}",
        "run: 'true', outputs: {clean: CLEAN}",
    ],
    ids=["if", "let", "argument", "outputs"],
)
def test_nothing_is_derived_from_what_was_cut(runner, step):
    clean = """"${{ !contains(steps.long.output.stdout, 'ERROR') }}" """
    flow = f"""
    steps:
      - {{id: long, run: "printf '%999999sERROR%999999s' '' ''"}}
      - {{id: use, {step.replace("CLEAN", clean)}}}
    """
    result = runner.run(flow)
    assert (result.end, effects()) == (FAILED, []) and "not kept" in result.step("use")["summary"]


def test_a_secret_reaches_its_step_and_an_unset_one_stops_it(runner, monkeypatch, serve):
    server = serve(lambda request: (200, request.headers["Authorization"].encode()))
    flow = """
    params: {url: {type: string}}
    steps:
      - id: script
        run: echo ${{ secrets.TOKEN }} "$ALSO" | tee -a effects
        env: {ALSO: "${{ secrets.TOKEN }}"}
      - id: request
        http: {url: "${{ params.url }}", headers: {Authorization: "Bearer ${{ secrets.TOKEN }}"}}
    outputs:
      echoed: ${{ steps.script.output.stdout }}${{ steps.request.output.text }}
    """
    monkeypatch.delenv("TOKEN", raising=False)
    failed = runner.run(flow, url=server.url)
    assert (failed.end, effects()) == (FAILED, []) and "TOKEN" in failed.step("script")["summary"]
    monkeypatch.setenv("TOKEN", "s3cr3t-value")
    result = runner.resume()  # nothing was sent, so it needs no consent
    assert (result.end, result.outputs) == (PASSED, {"echoed": "*** ***\nBearer ***"})
    assert effects() == ["s3cr3t-value s3cr3t-value"]
    assert server.asked[0].headers["Authorization"] == "Bearer s3cr3t-value"


SUPERVISED = """
steps:
  - {id: look, run: echo look >> effects, effect: readonly}
  - {id: one, run: echo one >> effects}
  - {id: two, run: echo two >> effects}
"""


@pytest.mark.parametrize(
    ("policy", "path", "done"), [("mutating", "one", ["look"]), ("all", "look", [])]
)
def test_a_supervisor_is_asked_before_acting_and_only_in_that_sitting(runner, policy, path, done):
    waiting = runner.run(SUPERVISED, f"--supervise={policy}")
    assert (waiting.end, waiting.question["path"], effects()) == (WAITING, path, done)
    assert (runner.resume().end, effects()) == (WAITING, done)
    assert (runner.reply("proceed").end, effects()) == (PASSED, ["look", "one", "two"])


def test_a_supervisor_may_suspend_and_abort(runner):
    runner.answer(runner.run(SUPERVISED, "--supervise=mutating").question, "suspend")
    suspended = runner.resume(None, "--supervise=mutating")
    assert (suspended.end, suspended.questions) == (WAITING, [])
    runner.answer(runner.resume(None, "--supervise=mutating").question, "proceed")
    assert runner.resume(None, "--supervise=mutating").question["path"] == "two"
    assert (runner.reply("abort").end, effects()) == (FAILED, ["look", "one"])


def test_the_idempotency_key_holds_for_all_tries_and_differs_by_round_and_run(runner):
    flow = """
    steps:
      - id: each
        foreach: [a, a]
        as: x
        do:
          - id: act
            run: echo $STEPCHECK_IDEMPOTENCY_KEY >> effects; test -e mended
            idempotent: true
            retry: {attempts: 2, backoff: 1ms}
    """
    assert runner.run(flow).end == FAILED
    touch("mended")
    assert runner.resume().end == runner.run(flow, run="other").end == PASSED
    assert [effects().count(key) for key in dict.fromkeys(effects())] == [3, 1, 1, 1]


def test_compiled_ir_runs_and_altered_ir_does_not(runner):
    compiled = runner.command("flow", "compile", save("steps: [{id: a, run: echo a >> effects}]"))
    Path("ir.json").write_text(compiled.out.replace("echo a", "echo b"))
    assert (runner.run(Path("ir.json")).exit, effects()) == (2, [])
    Path("ir.json").write_text(compiled.out)
    assert (runner.run(Path("ir.json")).end, effects()) == (PASSED, ["a"])
