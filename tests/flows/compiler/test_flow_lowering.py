"""What each sentence of the YAML becomes in the IR, and what is said when it is wrong."""

import json
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from test_flow_yaml import plain

from stepcheck.flows.compiler.codes import LOWERING_CODES
from stepcheck.flows.compiler.compiling import compile_flow
from stepcheck.flows.compiler.document.parser import parse
from stepcheck.flows.compiler.lowering import keys, lower
from stepcheck.flows.compiler.lowering.schema import yaml_schema
from stepcheck.flows.ir.wire import to_json
from stepcheck.flows.providers.contracts import contracts

SCHEMA = Draft202012Validator(yaml_schema())
CALLEE = "flow: sub\nparams: {tag: {type: string, default: x}}\nsteps: [{id: a, let: {b: 1}}]"
START = "flow: f\nparams: {v: {type: string}, n: {type: integer}}\nsteps:\n"
V = {"ref": "params.v"}
BACKOFF = {"initial": 1000, "factor": 2, "max": 30000}

EVERYTHING = """
flow: release
description: Uses every head.
strict: true
params:
  version: {type: string}
  hosts: {type: array, items: {type: string}, default: [a, b]}
outputs:
  tag: ${{ vars.tag }}
  code: {from: "${{ steps.build.output.exit_code }}", schema: {type: integer}}
on_drift: {repair: ./sub.yaml, max: 2}
steps:
  - id: names
    let: {tag: "v${{ params.version }}", both: {z: "${{ params.version }}", a: [1, true]}}
  - id: build
    run: make ${{ vars.tag }} ${{ secrets.KEY }}
    env: {Z: "${{ secrets.Z }}", A: "${{ secrets.A }}", Y: "${{ vars.tag }}", B: b}
    cwd: src
    timeout: 5m
    retry: {attempts: 3, backoff: {initial: 2s, factor: 1.5, max: 9000}}
    fallback: [{python: {call: "m:f", with: {b: 1, a: "${{ vars.tag }}"}}}]
    preflight: [{file: Makefile, contains: all}]
    done_if: [{run: ./built.sh}]
    expect:
      - {http: "http://127.0.0.1/", status: [200, 204], within: 60s, every: 2s}
      - {id: clean, expr: "${{ steps.build.output.exit_code == 0 }}"}
    on_error: [{retry: 2, classes: [action_failed_final]}, {ask: Broken}]
    on_fail: {ask: "Is ${{ vars.tag }} built?"}
  - {id: approve, human: "Ship ${{ vars.tag }}?", show: ["${{ params.hosts }}"]}
  - id: each
    foreach: ${{ params.hosts }}
    as: host
    parallel: 4
    do: [{id: sub, call: ./sub.yaml, with: {tag: "${{ iter.host }}"}}]
  - id: branch
    if: ${{ params.version == '1' }}
    then: [{id: page, browser: {read: h1}}]
    else: [{id: notes, agent: {prompt: Write, command: [cat]}, expect: [{python: "m:ok"}]}]
  - {id: healthy, assert: [{browser: h1, text: Up}], from: build, which: before}
"""


def compiled(text):
    files = {"f.yaml": text, "sub.yaml": CALLEE}

    def read(path):
        if path not in files:
            raise FileNotFoundError(path)
        return files[path].encode()

    return compile_flow("f.yaml", read, contracts())


def data(text):
    return plain(parse("f.yaml", text.encode()).root)


def ir(text):
    result = compiled(text)
    assert result.flow, result.diagnostics
    SCHEMA.validate(data(text))
    return to_json(result.flow)


def one_step(text):
    return f"{START}  - id: s\n{indent(text, '    ')}\n"


def step(text):
    return ir(one_step(text))["body"][0]


def lits(**values):
    return {name: {"lit": value} for name, value in values.items()}


@pytest.mark.parametrize(
    ("text", "name", "effect", "args"),
    [
        ("run: make\ncwd: src", "shell.run", "mutating", lits(script="make", cwd="src")),
        ("run: true\neffect: readonly", "shell.run", "readonly", lits(script="true")),
        ("http: http://h", "http.request", "readonly", lits(url="http://h")),
        (
            "http: {url: 'http://h', method: head, status: 404}",
            *("http.request", "readonly", lits(url="http://h", method="HEAD", status=404)),
        ),
        (
            "http: {url: 'http://h', json: {on: no}}",
            *("http.request", "mutating", lits(url="http://h", method="POST", json={"on": "no"})),
        ),
        (
            "http: http://h\nmethod: ${{ params.v }}",
            *("http.request", "mutating", lits(url="http://h") | {"method": V}),
        ),
        ("file: a", "files.read", "readonly", lits(path="a")),
        (
            "file: {write: a, content: 1.10}",
            "files.write",
            "mutating",
            lits(path="a", content="1.10"),
        ),
        ("file: {copy: a, to: 010}", "files.copy", "mutating", lits(path="a", to="010")),
        ("file: {move: a, to: b}", "files.move", "mutating", lits(path="a", to="b")),
        ("file: {delete: a}", "files.delete", "mutating", lits(path="a")),
        (
            "python: m:f\nwith: {a: 1}",
            "python.call",
            "mutating",
            lits(call="m:f", **{"with": {"a": 1}}),
        ),
        ("browser: http://h", "browser.goto", "mutating", lits(url="http://h")),
        ("browser: {click: a}", "browser.click", "mutating", lits(css="a")),
        ("browser: {fill: a, value: 1e3}", "browser.fill", "mutating", lits(css="a", value="1e3")),
        ("browser: {read: a}", "browser.read", "readonly", lits(css="a")),
        (
            "agent: {prompt: Go, command: [a, 1.10]}\noutput_schema: {type: object}",
            "agent.run",
            "mutating",
            lits(prompt="Go", command=["a", "1.10"], output_schema={"type": "object"}),
        ),
    ],
)
def test_each_action_is_one_attempt(text, name, effect, args):
    found = step(text)
    [attempt] = found["binding"]["attempts"]
    assert (attempt["actionName"], found["effect"], attempt["args"]) == (name, effect, args)
    assert attempt["provider"] == name.split(".")[0]
    assert attempt["channel"] == ("dom" if name.startswith("browser") else "api")
    assert found["idempotent"] is (effect == "readonly")
    assert "outputSchema" not in found
    not_null = {"fn": "ne", "args": [{"ref": "steps.s.output"}, {"lit": None}]}
    checks = [assertion["predicate"]["expr"] for assertion in found["assertions"]]
    assert checks == ([not_null] if effect == "readonly" else [])


def test_values_reach_a_script_as_data_and_secrets_only_by_name():
    text = "run: go ${{ params.v }} ${{ secrets.A }}\nenv:\n  T: x-${{ secrets.B }}\n  M: 010"
    args = step(text)["binding"]["attempts"][0]["args"]
    pairs = args["env"]["args"]
    env = {name["lit"]: value for name, value in zip(pairs[::2], pairs[1::2], strict=True)}
    assert env.pop("M") == {"lit": "010"}
    [(variable, value)] = env.items()
    in_script, in_env = args["secrets"]["lit"]
    assert (value, in_script["name"]) == (V, "A")
    assert args["script"]["lit"] == f'go "${{{variable}}}" "${{{in_script["env"]}}}"'
    assert in_env == {"name": "B", "env": "T", "prefix": "x-"}


def test_a_secret_leaves_the_headers():
    text = "http: {url: 'http://h', headers: {Authorization: 'Bearer ${{ secrets.T }}'}}"
    secret = {"name": "T", "header": "Authorization", "prefix": "Bearer "}
    assert step(text)["binding"]["attempts"][0]["args"] == lits(url="http://h", secrets=[secret])


def test_checks_become_probes_and_polls():
    found = step(
        "run: a\npreflight: [{file: a, absent: true}]\ndone_if: [{run: b, timeout: 1.5s}]\n"
        "expect:\n- http: http://h\n  within: 1m\n- {id: named, file: b}\n- ${{ true }}"
    )
    polled, named, bare = found["assertions"]
    assert polled["poll"] == {"timeoutMs": 60_000, "intervalMs": 1_000}
    assert polled["predicate"]["args"] == lits(url="http://h", timeout=30_000)
    assert (named["predicate"]["actionName"], named["verifyVia"]) == ("files.check", ["api"])
    assert (bare["predicate"], bare["verifyVia"]) == ({"type": "expr", "expr": {"lit": True}}, [])
    assert found["doneIf"][0]["predicate"]["args"] == lits(script="b", timeout=1_500)
    every = [*found["assertions"], *found["preflight"], *found["doneIf"]]
    assert [check["assertId"] for check in every] == ["c1", "named", "c3", "c4", "c5"]


@pytest.mark.parametrize(
    ("text", "on", "backoff"),
    [
        ("retry: 3\ndone_if: [{file: a}]", ["action_failed_retryable"], BACKOFF),
        ("retry: 3\nidempotent: true", ["action_failed_retryable", "action_timed_out"], BACKOFF),
        (
            "retry: {attempts: 3, backoff: 2s, on: [target_stale, action_timed_out]}\n"
            "effect: readonly",
            *(["action_timed_out", "target_stale"], 2_000),
        ),
        (
            "retry: {attempts: 3, backoff: {initial: 1m}, on: action_timed_out}\neffect: readonly",
            *(["action_timed_out"], {"initial": 60_000, "factor": 2, "max": 60_000}),
        ),
    ],
)
def test_retry(text, on, backoff):
    assert step(f"run: a\n{text}")["retry"] == {
        "maxAttempts": 3,
        "retryOn": on,
        "backoffMs": backoff,
    }


def test_handlers_come_in_the_order_in_which_they_are_consulted():
    found = step(
        "file: a\non_drift: {repair: sub.yaml}\non_unknown: {retry: 2, max: 3}\n"
        "on_fail: {ask: 'Is ${{ params.v }} there?'}\n"
        "on_error: [{continue: true, classes: [action_failed_final]}, {ask: Why}]"
    )["handlers"]
    assert [(h["hook"], h["action"]["kind"], h["maxTriggers"]) for h in found] == [
        ("onError", "continue", 1),
        ("onError", "escalate", 1),
        ("onFail", "escalate", 1),
        ("onError", "escalate", 1),
        ("onUnknown", "retry", 3),
        ("onResumeDrift", "repair", 1),
    ]
    assert found[0]["errorClasses"] == ["action_failed_final"]
    asked = found[2]["action"]["human"]
    assert (asked["stepId"], asked["mode"], asked["presents"]) == (
        "s:onFail:escalate",
        "judge",
        [V],
    )


@pytest.mark.parametrize(("root", "kind"), [("", "escalate"), ("on_unknown: continue", "continue")])
def test_a_flow_asks_about_an_unknown_unless_it_opts_out(root, kind):
    [handler] = ir(one_step("file: a\non_unknown: {ask: Well}") + root)["handlers"]
    assert (handler["hook"], handler["action"]["kind"]) == ("onUnknown", kind)


@pytest.mark.parametrize(
    ("more", "mode", "on_unknown"),
    [
        ("", "confirm", ["abort"]),
        ("on_unknown: continue", "confirm", ["continue"]),
        ("mode: judge", "judge", []),
        ("mode: repair", "repairWorld", []),
        ("input: {type: string}", "provideInput", []),
    ],
)
def test_people(more, mode, on_unknown):
    found = step("human: Ship ${{ params.v }}?\nshow: [no]\n" + more)
    assert (found["mode"], found["prompt"]) == (mode, "Ship ${{ params.v }}?")
    assert (found["presents"], found["timeoutMs"]) == ([V, {"lit": "no"}], 604_800_000)
    assert found.get("decisions") == (["yes", "no"] if mode == "confirm" else None)
    assert [handler["action"]["kind"] for handler in found.get("handlers", [])] == on_unknown


def test_a_list_that_holds_expressions_is_built_at_run_time():
    found = step("foreach: [1, {k: '${{ params.v }}'}]\nparallel: 1\ndo: [{id: a, file: a}]")
    pair = {"fn": "object", "args": [{"lit": "k"}, V]}
    assert found["items"] == {"fn": "list", "args": [{"lit": 1}, pair]}
    assert (found["as"], "parallel" in found) == ("item", False)


def test_the_envelope():
    flow = ir(EVERYTHING)
    assert (flow["provider"]["name"], flow["verdictPolicy"]) == ("shell", "strict")
    params = [(each["name"], each["required"], each.get("default")) for each in flow["params"]]
    assert params == [("hosts", False, ["a", "b"]), ("version", True, None)]
    assert [each["schema"] for each in flow["outputs"]] == [{"type": "integer"}, True]
    assert flow["subflows"] == {"sub": flow["body"][3]["body"][0]["flowRef"]}
    assert flow["body"][-1]["observe"] == {"fromStep": "build", "which": "before"}
    assert "Uses every head" not in json.dumps(flow)


@settings(max_examples=15)
@given(st.randoms(use_true_random=False), st.sampled_from([None, 1, 4]))
def test_key_order_and_layout_never_change_the_hash(random, width):
    def shuffled(value):
        if isinstance(value, dict):
            return {key: shuffled(value[key]) for key in random.sample(list(value), len(value))}
        return [shuffled(item) for item in value] if isinstance(value, list) else value

    rewritten = "# a comment\n" + json.dumps(shuffled(data(EVERYTHING)), indent=width)
    assert compiled(rewritten).flow.ir_hash == compiled(EVERYTHING).flow.ir_hash


def test_aliases_and_descriptions_never_change_the_hash():
    written_out = one_step("run: a\npreflight: [{file: a}]\nexpect: [{file: a}]")
    aliased = one_step("run: a\ndescription: Hi\npreflight: &same [{file: a}]\nexpect: *same")
    assert ir(aliased)["irHash"] == ir(written_out)["irHash"]


OK = "\nexpect: [{file: a}]"
# The editor's schema refuses these too.
MISSHAPEN = [
    ("run: a\nexpct: [{file: a}]", "unknown-key", "expct", "did you mean `expect`?"),
    ("rnu: a" + OK, "unknown-key", "rnu", "did you mean `run`?"),
    ("shell: a" + OK, "unknown-key", "shell", "did you mean `run`?"),
    ("command: a" + OK, "unknown-key", "command", "did you mean `run`?"),
    ("foreach: [1]\nbody: [{id: a, file: a}]", "unknown-key", "body", "`do`"),
    ("zzz: a", "unknown-key", "zzz", "`run`"),
    ("http: {ulr: 'http://h'}", "unknown-key", "ulr", "`url`"),
    ("foreach: [1]\nsteps: [{id: a, file: a}]", "unknown-key", "steps", "`do`"),
    ("timeout: 1s", "no-head", "id", "`run`"),
    ("run: a\nexpect: [{within: 1s}]", "no-head", "within", "`file`"),
    ("run: a\nhuman: b", "two-heads", "human", "keep one"),
    ("if: true\nrun: a", "two-heads", "run", "`then`"),
    ("human: a\nretry: 2", "misplaced-key", "retry", "on_fail"),
    ("http: {url: 'http://h', timeout: 1s}", "misplaced-key", "timeout", "beside"),
    ("assert: [{expr: true, within: 1s}]", "misplaced-key", "within", "remove"),
    ("if: true", "missing-key", "if", "`then`"),
    ("file: {content: a}", "missing-key", "file", "below"),
    ("file: {read: a, delete: b}", "conflicting-keys", "delete", "a step for each"),
    ("let: {my-tag: 1}", "bad-name", "my-tag", "`my_tag`"),
    ("run:" + OK, "wrong-value", "run", "write its value"),
    ("file: a\ntimeout: 30", "wrong-value", "30", "`30s`"),
    ("run: a\nidempotent: yes\nretry: 2", "wrong-value", "yes", "`true`"),
    ("run: a\neffect: read-only\nretry: 2", "wrong-value", "read-only", "`readonly`"),
    ("file: a\nretry: 0", "wrong-value", "0", "number"),
    ("run: a\nexpect: [test -f a]", "wrong-value", "test -f a", "`run: test -f a`"),
    ("run: a\nexpect: [a.txt]", "wrong-value", "a.txt", "`file: PATH`"),
    ("run: a\nexpect: [params.n > 0]", "wrong-value", "params.n > 0", "`${{ params.n > 0 }}`"),
    ("run: a\nshell: bash" + OK, "unknown-key", "shell", "always run in bash"),
    ("run: a\ncontinue-on-error: true" + OK, "unknown-key", "continue-on-error", "on_fail"),
    ("run: a\ntimeout-minutes: 3" + OK, "unknown-key", "timeout-minutes", "3m"),
    ("file: a\non_fail: retry", "wrong-value", "retry", "{retry: 3}"),
    ("if: params.n == 1\nthen: [{id: a, file: a}]", "wrong-value", "params.n == 1", "{{ params"),
    ("agent: {prompt: a, command: b c}" + OK, "wrong-value", "b c", "list the program"),
    ("human: a\ninput: string", "wrong-value", "string", "{type: string}"),
    ("assert: []", "wrong-value", "[]", "add a check"),
]
MISTAKEN = [
    ("file: {write: a}" + OK, "missing-key", "write", "`content`"),
    ("file: a\ncontent: b", "misplaced-key", "content", "write:"),
    ("agent: Go" + OK, "missing-key", "agent", "command"),
    ("assert: [{file: a, every: 1s}]", "missing-key", "every", "within"),
    ("assert: [true]\nwhich: before", "missing-key", "which", "from"),
    ("http: {url: 'http://h', json: 1, body: b}" + OK, "conflicting-keys", "body", "remove"),
    ("file: a\nidempotent: false", "conflicting-keys", "false", "mutating"),
    ("human: a\nmode: judge\ninput: true", "conflicting-keys", "input", "`mode`"),
    ("assert:\n- ${{ params.n }} > 1", "wrong-value", "${{ params.n }} > 1", "inside one"),
    ("call: ${{ params.v }}", "wrong-value", "${{ params.v }}", "`if`"),
    ("call: sub.yaml\nwith: {tag: 1.10}", "wrong-value", "1.10", '"1.10"'),
    ("let: {a: .inf}", "wrong-value", ".inf", "text"),
    ("let: {a: 1.10}", "ambiguous-number", "1.10", '"1.10"'),
    ("let: {a: [010]}", "ambiguous-number", "010", "`10`"),
    ("foreach: [1e3]\ndo: [{id: a, file: a}]", "ambiguous-number", "1e3", "`1000.0`"),
    ("file: a-$V1", "unexpanded-variable", "$V1", "declare it"),
    ("file: ${{ params.v }}/$V1", "unexpanded-variable", "$V1", "declare it"),
    ("run: a\ncwd: ~/a" + OK, "unexpanded-variable", "~", "folder"),
    ("run: git tag v$V $V" + OK, "unset-variable", "$V", "`${{ params.v }}`"),
    ("human: Is ${{ secrets.A }} it", "secret-not-allowed", "${{ secrets.A }}", "`env`"),
    ("http: http://h/${{ secrets.A }}", "secret-not-allowed", "${{ secrets.A }}", "`headers`"),
    (
        "run: a\nenv: {A: '${{ secrets.A }}x'}" + OK,
        "secret-not-allowed",
        "${{ secrets.A }}",
        "Bearer",
    ),
]


def said(text):
    lines = text.split("\n")
    return [
        (each.code, lines[each.span.line - 1][each.span.column - 1 : each.span.end_column - 1])
        for each in compiled(text).diagnostics
    ]


@pytest.mark.parametrize(("text", "code", "shown", "help"), MISSHAPEN + MISTAKEN)
def test_one_cause_gives_one_message(text, code, shown, help):
    assert said(one_step(text)) == [(code, shown)]
    result = compiled(one_step(text))
    assert help in result.diagnostics[0].help
    assert (result.flow is not None) is (code == "ambiguous-number" or "variable" in code)


@pytest.mark.parametrize(
    "text",
    [
        "run: echo $V\nenv: {V: a}",
        "run: for n in 1 2; do echo $n; done",
        "run: read -r V; echo $V",
        "run: echo ${V:?} $V",
        "run: . ./settings; echo $V",
        "run: awk '{print $n}' \\$V $OTHER",
        "run: |\n  a # not $V",
        "http: http://h/Users?$filter=a",
        "file: Outer$Inner.class",
        "file: ${{ '$' }}HOME",
        "file: ${{ '$HOME' }}",
    ],
)
def test_a_variable_that_may_be_meant_is_left_alone(text):
    assert said(one_step(text + OK)) == []


@pytest.mark.parametrize(("key", "help"), [("on", "triggers"), ("env", "param"), ("jobs", "steps")])
def test_a_key_of_a_ci_workflow_is_explained(key, help):
    (found,) = compiled(f"{key}: {{a: b}}\n{one_step('file: a')}").diagnostics
    assert (found.code, help in found.help) == ("unknown-key", True)


def test_a_script_is_told_from_a_flow():
    (found,) = compiled("#!/bin/sh\nset -e\necho a: b: c\n").diagnostics
    assert found.message == "this is a script, not a flow"
    assert compiled("#!/usr/bin/env -S stepcheck run\n" + one_step("file: a")).flow


@pytest.mark.parametrize("text", [case[0] for case in MISSHAPEN])
def test_the_schema_refuses_what_is_misshapen(text):
    assert not SCHEMA.is_valid(data(one_step(text)))


def test_the_schema_describes_every_key_of_a_step():
    Draft202012Validator.check_schema(yaml_schema())
    kinds = yaml_schema()["$defs"]["step"]["anyOf"]
    described = {
        key for kind in kinds for key, of in kind["properties"].items() if of["description"]
    }
    assert described == set(keys.STEP.names)


def test_every_code_is_explained():
    assert {code.name for code in LOWERING_CODES} == {case[1] for case in MISSHAPEN + MISTAKEN}


def test_one_pass_reports_each_independent_error_and_no_other():
    text = """flow: f
parms:
  a: string
  b: {type: string, default: 1.10}
steps:
  - id: one
    lett: {x: "${{ params.a }}"}
  - {id: two, zzz: 1}
  - {id: three, call: gone.yaml}
  - file: a
  - id: four
    run: |
      echo ${{ vars.x }} ${{ steps.two.output.y }} ${{ steps.three.output.z }}
      echo é ${{ params.b }} ${{ steps.nine.verdict }}
    effect: readonly
"""
    found = [shown for _, shown in said(text)]
    assert found[:-1] == ["parms", "string", "1.10", "lett", "zzz", "gone.yaml", "file"]
    assert "nine" in found[-1]


def test_names_that_are_bound_in_the_wrong_shape_are_still_known():
    text = START + "- {id: a, let: [x: 1]}\n- {id: b, file: '${{ vars.x }}'}"
    assert said(text) == [("wrong-value", "[x: 1]")]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@settings(max_examples=300)
@given(
    st.sampled_from(list(places(data(EVERYTHING)))[1:]),
    st.sampled_from(
        [..., None, "", "a b", "${{", "${{ 1 }}", 0, 1.5, True, [], [[]], {}, {"a": 1}]
    ),
)
def test_a_damaged_flow_compiles_or_is_told_why_in_the_words_of_the_yaml(path, other):
    flow = owner = data(EVERYTHING)
    for key in path[:-1]:
        owner = owner[key]
    if other is ...:
        del owner[path[-1]]
    else:
        owner[path[-1]] = other
    result = compiled(json.dumps(flow))
    assert not [each for each in result.diagnostics if each.code.startswith("ir-")]
    if result.flow:
        SCHEMA.validate(flow)
    else:
        assert result.diagnostics


def test_what_is_not_yaml_gives_no_draft():
    assert lower(parse("f.yaml", b"["), lambda path, span: None, {}) == (None, [])
