"""Diagnostics that turn on one small condition, most beside the case that lacks it."""

import json
from pathlib import Path

import pytest
from running import flow, save
from support import cli
from test_flow_checks import PROBE, READ, codes, found, let, more

from stepcheck.flows.ir.hashes import rehashed
from stepcheck.flows.ir.wire import from_json, to_json


def compiled(step):
    return cli("flow", "compile", save(flow(step))).json


def checked(ir):
    """For what only a flow in JSON can say."""
    Path("ir.json").write_text(json.dumps(to_json(rehashed(from_json(ir)))))
    return cli("flow", "check", "--json", "ir.json").json["diagnostics"]


def test_a_binding_that_reads_itself_is_told_so():
    (fault,) = found(let("vars.v"), PROBE)
    assert "is bound by this same step" in fault.message


@pytest.mark.parametrize(("length", "expected"), [(4096, []), (4097, ["bad-pattern"])])
def test_a_pattern_may_be_as_long_as_its_limit(length, expected):
    assert codes(let(f"regexMatch(params.name, '{'a' * length}')"), PROBE) == expected


@pytest.mark.parametrize(("files", "is_refused"), [("-", False), ("- log", True)])
def test_grep_prints_a_bare_count_for_one_file_only(files, is_refused):
    script = f'echo $(( $(echo "${{{{ params.name }}}}" | grep -c a {files}) + 1 ))'
    assert bool(codes(f"{{id: a, run: '{script}', effect: readonly}}")) == is_refused


@pytest.mark.parametrize(
    "step",
    [
        "{id: a, run: ls, effect: readonyl}",
        "{id: 'a b', run: ls, effect: readonly}",
        "{id: a, run: ./go, expcet: [{file: gone}]}",
        "{id: a, run: 'echo ${{ 1 + }}', effect: readonly}",
        "{id: a, human: 'Is ${{ 1 + }} ${{ params.nope }} right?'}",
        "{id: a, if: <1 +>, then: [{id: b, let: {x: 1}}]}",
        "{id: a, foreach: <1 +>, as: n, do: [{id: b, let: {x: <iter.n.name>}}]}",
    ],
)
def test_one_slip_in_a_step_is_one_error(step):
    assert len(codes(step, PROBE)) == 1


@pytest.mark.parametrize(
    "outputs",
    [
        "'a b': 1",
        "n: {from: <1 +>, schema: {type: integer}}",
        "n: {from: <params.name>, schema: {type: integer, minimum: .nan}}",
    ],
)
def test_one_slip_in_an_output_is_one_error(outputs):
    assert len(codes(PROBE, root=f"outputs: {{{outputs}}}")) == 1


def test_values_of_unlike_schemas_may_be_alternatives():
    assert codes(let("coalesce(params.db.undeclared, params.name)"), PROBE) == []


def test_a_step_that_only_looks_may_be_retried_without_being_idempotent():
    ir = compiled(more(READ, "retry: 2"))
    ir["body"][0]["idempotent"] = False
    assert checked(ir) == []


def test_a_probe_that_acts_is_offered_one_that_looks():
    ir = compiled(PROBE)
    probe = ir["body"][0]["assertions"][0]["predicate"]
    acts = compiled("{id: a, file: {delete: gone}}")["body"][0]["binding"]["attempts"][0]
    looks, probe["actionName"] = probe["actionName"], acts["actionName"]
    (fault,) = checked(ir)
    assert fault["code"] == "not-readonly" and f"`{looks}`" in fault["help"]
