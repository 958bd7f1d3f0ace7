"""The IR's types and its printed schema accept the same flows, and refuse the same."""

import copy
import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from support import cli

from stepcheck.flows.ir.base import NO_HASH
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.wire import from_json, to_json

ASSERTION, ATTEMPT = "/body/0/assertions/0", "/body/0/binding/attempts/0"
# Each negative file's one fault: where it ends, and words of its message.
REASONS = {
    "act_chain_vision_channel": ("/channel", "cannot be `vision`"),
    "assert_step_empty_assertions": ("/assertions", "is empty"),
    "empty_attempts": ("/attempts", "is empty"),
    "error_classes_on_wrong_hook": ("/errorClasses", "only an `onError` handler"),
    "expr_predicate_with_observation_channel": ("/verifyVia", "must be `[]`"),
    "human_on_timeout_not_unknown": ("/onTimeout", "cannot be"),
    "invalid_hash_format": ("Hash", "is malformed"),
    "ir_version_2": ("/irVersion", "cannot be `2`"),
    "missing_checkpoint": ("/body/0", "missing field `checkpoint`"),
    "on_missing_input_not_unknown": ("/onMissingInput", "cannot be"),
    "protection_protected": ("/protection", "cannot be `protected`"),
    "provide_input_missing_output_schema": ("/mode", "needs an `outputSchema`"),
    "purefn_arity_mismatch": ("/args", "`not` takes 1 argument, not 2"),
    "ref_scope_out_of_bounds": ("/ref", "`secrets."),
    "step_unknown_field": ("/comment", "unknown field `comment`"),
    "verify_chain_coordinate": ("/verifyVia/0", "cannot be `coordinate`"),
    "visual_predicate_non_vision_chain": ("/verifyVia", 'must be `["vision"]`'),
}
SOURCE = """\
flow: additions
steps:
  - id: send
    run: ./send.sh
    retry: 2
    done_if: [{file: sent}]
    expect: [{file: sent, within: 5s}]
  - id: each
    foreach: [1, 2]
    as: n
    parallel: 2
    do: [{id: sum, let: {m: "${{ iter.n + 1 }}"}}]
"""
ODD = [None, True, 0, 1, 2, -1, 1.0, 0.5, "", "a\n", "a:b", "x" * 300, [], {}, ["api"], NO_HASH]


@cache
def printed_schema():
    schema = cli("flow", "schema", "ir").json
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def accepted(value):
    """The answer of the types, once the schema has agreed with it."""
    decoded = from_json(value)
    assert isinstance(decoded, Flow) == printed_schema().is_valid(value), decoded
    return isinstance(decoded, Flow)


def compiled():
    Path("flow.yaml").write_text(SOURCE)
    return cli("flow", "compile", "flow.yaml").json


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def put(value, pointer, new):
    *above, last = (int(key) if key.isdigit() else key for key in pointer.split("/")[1:])
    for key in above:
        value = value[key]
    value[last] = new


def test_the_positive_files_are_accepted_and_round_trip(shared):
    paths = list((shared / "flow/conformance/positive").glob("*.json"))
    assert len(paths) == 14
    for path in paths:
        value = json.loads(path.read_bytes())
        assert accepted(value)
        again = to_json(from_json(value))
        assert json.dumps(again, sort_keys=True) == json.dumps(value, sort_keys=True)
        assert cli("flow", "check", "--schema-only", path).status == 0


def test_every_negative_file_has_its_reason_here(shared):
    manifest = json.loads((shared / "flow/conformance/negative/manifest.json").read_bytes())
    assert {f"{name}.json" for name in REASONS} == set(manifest["cases"])


@pytest.mark.parametrize("name", REASONS)
def test_a_negative_file_is_refused_for_its_reason(shared, name):
    path = shared / f"flow/conformance/negative/{name}.json"
    value = json.loads(path.read_bytes())
    (fault,) = from_json(value)
    place, words = REASONS[name]
    assert fault.pointer.endswith(place) and words in fault.message
    # The schema objects to the same field, or to the object that holds it.
    errors, blamed = list(printed_schema().iter_errors(value)), set()
    for error in errors:
        errors += error.context
        blamed.add("".join(f"/{key}" for key in error.absolute_path))
    assert blamed & {fault.pointer, fault.pointer.rpartition("/")[0]}
    assert cli("flow", "check", "--schema-only", path).status == 2


def test_the_types_and_the_schema_agree_on_mutated_flows(shared):
    paths = sorted((shared / "flow/conformance/positive").glob("*.json"))
    flows = [compiled(), *(json.loads(path.read_bytes()) for path in paths)]
    fields = [(key, holder[key]) for holder, key in places(flows) if isinstance(key, str)]
    answers = set()

    @settings(max_examples=400)
    @given(st.randoms(use_true_random=True))
    def agree(random):
        flow = copy.deepcopy(random.choice(flows))
        holder, key = random.choice(list(places(flow)))
        namesakes = [value for name, value in fields if name == key]
        match random.choice(["drop", "odd", "swap", "swap", "add"]):
            case "drop":
                del holder[key]
            case "add" if isinstance(holder, dict):
                holder.update([random.choice(fields)])
            case "add":
                holder.append(holder[key])
            case way:
                holder[key] = random.choice(namesakes if way == "swap" and namesakes else ODD)
        answers.add(accepted(flow))

    agree()
    assert answers == {True, False}


@pytest.mark.parametrize(
    ("pointer", "value"),
    [
        (f"{ATTEMPT}/acceptExecutionModes", ["webSemantic"]),
        (f"{ASSERTION}/verifyVia", ["dom"]),
        (f"{ASSERTION}/visionPrompt", "Is it there?"),
        (f"{ASSERTION}/predicate", {"type": "elementState", "selector": {}, "state": "absent"}),
        ("/body/0/retry/retryOn", ["target_stale", "target_stale"]),
        ("/body/0/stepId", "send\n"),
        ("/body/0/timeoutMs", None),
        ("/body/0/timeoutMs", True),
        ("/body/1/parallel", 1),
        ("/body/1/items", {"lit": [], "ref": "vars.a"}),
        ("/body/1/body/0/bindings", {"not a name": {"lit": 1}}),
        ("/handlers/0/action/human/kind", "let"),
        ("/irVersion", True),
    ],
)
def test_both_refuse(pointer, value):
    flow = compiled()
    assert accepted(flow)
    put(flow, pointer, value)
    assert not accepted(flow)


def test_every_independent_fault_is_reported_and_a_misspelling_once():
    flow = compiled()
    flow["body"][0]["chekpoint"] = flow["body"][0].pop("checkpoint")
    flow["body"][1]["kind"] = "forEach"
    helps = [fault.help for fault in from_json(flow)]
    assert helps == ["did you mean `checkpoint`?", "did you mean `foreach`?"]
