"""Canonical JSON, the published vectors, and what an edit does to each hash."""

import json

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import cli

from stepcheck._util.canonical_json import canon, digest
from stepcheck.flows.compiler.compiling import compile_flow
from stepcheck.flows.ir.hashes import ir_hash, rehashed
from stepcheck.flows.ir.text import loads
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.ir.wire import from_json, to_json
from stepcheck.flows.providers.contracts import contracts

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)
WORDS = st.text("abcxyz", min_size=1, max_size=8)
ACTIONS = ("top", "in_branch", "in_round")
quick = settings(max_examples=25)


@pytest.fixture
def vectors(shared):
    return loads((shared / "flow/hash-vectors.json").read_text("utf-8"))


def source(scripts=None, files=None):
    def action(name):
        script, file = (scripts or {}).get(name, "0"), (files or {}).get(name, "0")
        env = {"B": "2", "A": "${{ params.tag }}"}
        return {"id": name, "run": f"make {script}", "env": env, "expect": [{"file": file}]}

    each = {"id": "each", "foreach": [1, 2], "as": "n", "do": [action("in_round")]}
    branch = {"id": "branch", "if": "${{ params.go }}", "then": [action("in_branch"), each]}
    names = {"id": "names", "let": {"one": "${{ params.tag }}-1", "two": {"b": 1, "a": 2}}}
    params = {"tag": {"type": "string", "default": "v1"}, "go": {"type": "boolean"}}
    outputs = {"first": "${{ vars.one }}", "second": "${{ vars.two }}"}
    steps = [action("top"), branch, names]
    return {"flow": "f", "params": params, "steps": steps, "outputs": outputs}


def hashes(flow, **callees):
    files = {"flow": flow, **callees}
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in files.items()}
    compiled = compile_flow("flow", lambda path: texts[path].encode(), contracts())
    assert compiled.flow, compiled.diagnostics
    found = {"flow": compiled.flow.ir_hash}
    for _, step in steps_of(compiled.flow):
        found[f"{step.step_id} effect"] = step.effect_hash
        found[f"{step.step_id} judge"] = step.judge_hash
    return found


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def shuffled(value, random):
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
    return [shuffled(item, random) for item in value] if isinstance(value, list) else value


def test_the_vectors_of_canonical_json_and_digests(vectors):
    for case in vectors["published"]["canonical"] + vectors["derived"]["canonical"]:
        assert canon(loads(case["json"])) == case["canonical"]
    for case in vectors["published"]["hashes"]:
        assert digest(case["tag"], case["value"]) == case["hash"]


def test_the_vectors_of_flows(vectors, shared):
    assert len(vectors["derived"]["fixtures"]) == 14
    for name, expected in vectors["derived"]["fixtures"].items():
        path = shared / "flow" / name
        flow = from_json(loads(path.read_text("utf-8")))
        assert ir_hash(flow) == expected["irHashAsStored"]
        pointers = {pointer: step.step_id for pointer, step in steps_of(flow)}
        assert pointers == {step["pointer"]: step["stepId"] for step in expected["steps"]}
        printed = cli("flow", "hash", path, "--json").json
        assert printed["irHash"] == expected["irHashResealed"]
        assert printed["steps"] == {
            step["stepId"]: {key: step[key] for key in ("effectHash", "judgeHash")}
            for step in expected["steps"]
        }


@pytest.mark.parametrize(
    ("step", "start"),
    [
        ("run: make, expect: [{run: 'true'}]", "6d212e879bdc54b7"),
        ("http: 'http://h/', expect: [{http: 'http://h/'}]", "3f15f8f439b15bcb"),
        (
            "file: {write: a, content: b}, fallback: [{file: {delete: a}}, {file: {read: a}}],"
            " expect: [{file: a}]",
            "2deeb228fcbd3e84",
        ),
        ("python: {call: 'm:f'}, expect: [{python: {call: 'm:g'}}]", "e7efc929ae5ddf24"),
        ("agent: {prompt: Go, client: codex}, expect: [{file: a}]", "093543c363303635"),
        ("browser: {click: '#a'}, expect: [{browser: '#b'}]", "e0411a0d464c16f0"),
    ],
)
def test_a_flow_hashes_as_it_did_when_released(step, start):
    """The hash covers the contracts that the flow uses. If one changes, saved IR stops running."""
    assert hashes(f"flow: f\nsteps: [{{id: a, {step}}}]")["flow"].startswith(f"sha256:{start}")


@given(VALUES)
def test_canonical_json_reads_back_as_the_same_value(value):
    assert json.dumps(json.loads(canon(value)), sort_keys=True) == json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("value", [float("nan"), 10**400, "\ud800", {"\ud800": 1}, {1: 1}, b""])
def test_what_json_cannot_hold_has_no_canonical_form(value):
    with pytest.raises(ValueError):
        canon(value)


def test_sets_in_the_ir_are_hashed_in_order_but_data_is_left_alone():
    text = "flow: f\nsteps: [{id: a, run: x, idempotent: true, retry: 2}, {id: b, let: {x: 1}}]"
    flow = to_json(compile_flow("f", lambda _: text.encode(), contracts()).flow)
    retry = flow["body"][0]["retry"]
    flow["body"][1]["bindings"]["x"] = {"lit": {"retryOn": list(retry["retryOn"])}}
    before = rehashed(from_json(flow)).ir_hash
    retry["retryOn"].reverse()
    assert rehashed(from_json(flow)).ir_hash == before
    flow["body"][1]["bindings"]["x"]["lit"]["retryOn"].reverse()
    assert rehashed(from_json(flow)).ir_hash != before


@quick
@given(st.randoms(use_true_random=True), st.sampled_from([True, False, None]), st.integers(2, 8))
def test_key_order_comments_and_layout_never_change_a_hash(random, style, indent):
    value = shuffled(source(), random)
    text = yaml.safe_dump(
        value, sort_keys=False, default_flow_style=style, indent=indent, width=9_999
    )
    remarks = ["", "  # why", "\n", "\n# a note"]
    text = "".join(f"{line}{random.choice(remarks)}\n" for line in text.splitlines())
    assert hashes(text) == hashes(source())


@quick
@given(st.sampled_from(ACTIONS), WORDS)
def test_editing_a_check_changes_only_that_steps_judge_hash(step, word):
    edited = hashes(source(files={step: word}))
    assert changed(hashes(source()), edited) == {"flow", f"{step} judge"}


@quick
@given(st.sampled_from(ACTIONS), WORDS)
def test_editing_an_action_changes_only_its_effect_hash(step, word):
    edited = hashes(source(scripts={step: word}))
    assert changed(hashes(source()), edited) == {"flow", f"{step} effect"}


@quick
@given(WORDS, WORDS)
def test_a_callee_is_pinned_by_its_content_not_its_path(one, other):
    assume(one != other)

    def caller(path):
        return {"flow": "main", "steps": [{"id": "sub", "call": path, "with": {"go": True}}]}

    before = hashes(caller("a"), a=source({"top": one}))
    assert hashes(caller("b"), b=source({"top": one})) == before
    assert changed(before, hashes(caller("a"), a=source({"top": other}))) == {"flow", "sub effect"}
