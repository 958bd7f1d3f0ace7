"""What checking and binding refuse, and what they must let through."""

import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REPOSITORY, cli

from stepcheck.flows.compiler.compiling import compile_flow
from stepcheck.flows.providers.contracts import contracts

PARAMS = """\
params:
  name: {type: string}
  flag: {type: boolean}
  any: {}
  db: {type: object, properties: {port: {type: integer}}}
  hosts:
    type: array
    items: {type: object, properties: {name: {type: string}}, additionalProperties: false}
"""
CALLEE = """\
flow: callee
params:
  count: {type: integer}
  server:
    type: object
    properties: {port: {type: integer}}
    required: [port]
    additionalProperties: false
    default: {port: 1}
steps:
  - {id: push, run: ./push, expect: [{file: pushed}]}
outputs:
  total: {from: "${{ params.count }}", schema: {type: integer}}
"""
READ = "{id: a, run: ls, effect: readonly}"
WRITE = "{id: a, run: ./go, expect: [{file: gone}]}"
BARE = "{id: a, run: ./go}"
PROBE = "{id: z, assert: [{file: gone}]}"
ASK = "{id: q, human: Well}"


def found(*steps, root=""):
    """`<x>` stands for the expression `x`."""
    text = "".join(f"  - {step}\n" for step in steps) + root
    text = text.replace("<", '"${{ ').replace(">", ' }}"')
    files = {"flow.yaml": f"flow: demo\n{PARAMS}steps:\n{text}", "callee.yaml": CALLEE}
    return compile_flow("flow.yaml", lambda path: files[path].encode(), contracts()).diagnostics


def codes(*steps, root=""):
    return [diagnostic.code for diagnostic in found(*steps, root=root)]


def more(step, keys):
    return f"{step[:-1]}, {keys}}}"


def let(expression, name="v"):
    return f"{{id: let_{name}, let: {{{name}: <{expression}>}}}}"


def holds(expression):
    return f"{{id: holds, assert: [<{expression}>]}}"


def branches(then, otherwise):
    return f"{{id: fork, if: <params.flag>, then: [{then}], else: [{otherwise}]}}"


def loop(*body):
    return f"{{id: each, foreach: <params.hosts>, as: host, do: [{', '.join(body)}]}}"


def call(inputs):
    return f"{{id: sub, call: callee.yaml, with: {{{inputs}}}}}"


AGENT = (
    "{id: a, agent: {prompt: Go, client: codex}, expect: [{file: x}],"
    " output_schema: {type: object, properties: {n: {type: integer}}}}"
)
BOTH_BIND = branches("{id: l, let: {v: 1}}", "{id: r, let: {v: true}}")
CAN_RUN = {
    "a skipped branch, later": (branches(READ, ASK), let("steps.a.output.stdout")),
    "either branch's variable": (BOTH_BIND, holds("vars.v")),
    "a name that a loop has freed": (loop("{id: l, let: {v: 1}}"), let("2")),
    "a round's output": (loop(READ), holds("steps.each.output[0].a.exit_code == 0")),
    "a field of an open schema": (let("params.db.host.name"), holds("params.any.ok")),
    "a field of a response": ("{id: a, http: 'http://h/'}", holds("steps.a.output.json.a.b")),
    "its own output in a probe": (more(BARE, "expect: [{file: <steps.a.output.stdout>}]"),),
    "a verdict that may be missing": (BARE, holds("coalesce(steps.a.verdict, '') == ''")),
    "a field that the schema leaves out": (
        more(READ, "output_schema: {properties: {stdout: {minLength: 1}}}"),
        let("steps.a.output.stderr"),
    ),
    "either attempt's output": (
        more(WRITE, "fallback: [{http: 'http://h/'}]"),
        let("steps.a.output.status"),
    ),
    "an agent's audit": (AGENT, holds("steps.a.output.audit.flagged")),
    "an input of unknown type": (call("count: <params.any>"),),
    "a quotient for a whole number": (call("count: <params.db.port / 2>"),),
    "a list in a script": ("{id: a, run: 'echo ${{ params.hosts }}', effect: readonly}",),
    "a readonly POST": ("{id: a, http: {url: 'http://h/', json: {}}, effect: readonly}",),
    "a number as content": ("{id: a, file: {write: x, content: <params.db.port>}}", PROBE),
    "one try": (more(WRITE, "retry: 1"),),
    "a computed key among fixed ones": (let("object(params.name, 1, 'a', 2, 'b', 3)"),),
    "a known type or an unknown one": (let("coalesce([params.name], [params.any.x])"),),
    "an idempotent retry": (more(WRITE, "retry: 2, idempotent: true"),),
    "a timeout that done_if settles": (
        more(WRITE, "retry: {attempts: 2, on: [action_timed_out]}, done_if: [{file: gone}]"),
    ),
    "a retry after drift": (more(WRITE, "on_drift: {retry: 2}"),),
    "a later probe": (loop(BARE), PROBE),
    "its own archive": (more(BARE, "preflight: [{file: gone}]"), more(PROBE, "from: a")),
    "a later reading": (BARE, "{id: b, file: {read: x}}", holds("steps.b.output.text == ''")),
    "a question about a password": (
        more(ASK, "input: {properties: {reset_password: {type: boolean}}}"),
    ),
}
CANNOT = {
    "its own output in done_if": (
        "not-visible",
        more(WRITE, "done_if: [<steps.a.output.exit_code == 0>]"),
    ),
    "its own output in a handler": (
        "not-visible",
        more(WRITE, "on_fail: {ask: <steps.a.output.stderr>}"),
    ),
    "its own verdict": ("not-visible", more(BARE, "expect: [<steps.a.verdict == 'pass'>]")),
    "a loop's variable, later": ("not-visible", loop(let("1")), let("vars.v", "w")),
    "a binding of itself": ("not-visible", let("vars.v")),
    "from a later step": ("not-visible", more(PROBE, "from: a"), READ),
    "an id in both branches": ("duplicate-id", branches(READ, READ)),
    "a name that a branch took": ("name-taken", BOTH_BIND, let("3")),
    "a loop's verdict": ("no-verdict", loop(READ), let("steps.each.verdict")),
    "a field projected away": (
        "unknown-field",
        more(READ, "outputs: {text: <steps.a.output.stdout>}"),
        let("steps.a.output.stdout"),
    ),
    "a projection in expect": (
        "not-a-condition",
        more(READ, "outputs: {ok: <steps.a.output.stdout>}, expect: [<steps.a.output.ok>]"),
    ),
    "an answer with no schema": ("unknown-field", more(ASK, "input: {}"), let("steps.q.output.x")),
    "a judge's decision": (
        "unknown-field",
        more(ASK, "mode: judge"),
        let("steps.q.output.decision"),
    ),
    "an item's type": ("not-a-condition", loop(holds("iter.host.name"))),
    "a round's type": ("not-a-condition", loop(READ), holds("steps.each.output[0].a.stdout")),
    "a variable's type": ("not-a-condition", let("params.db"), holds("vars.v.port")),
    "a function's type": ("not-a-condition", holds("len(params.name)")),
    "a list's type": ("not-a-condition", holds("[params.flag]")),
    "a name bound twice, then read": (
        "name-taken",
        let("true"),
        "{id: again, let: {v: 1}}",
        holds("vars.v"),
    ),
    "a bad id of a step that only looks": ("bad-name", READ.replace("id: a", "id: a.b")),
    "a second try": ("blind-retry", more(WRITE, "retry: 2")),
    "a password among choices": (
        "password-input",
        more(ASK, "input: {anyOf: [{format: password}]}"),
    ),
    "a callee's type": ("not-a-condition", call("count: 1"), holds("steps.sub.output.total")),
    "an agent's type": ("not-a-condition", AGENT, holds("steps.a.output.json.n")),
    "an answer's type": (
        "not-a-condition",
        more(ASK, "input: {type: string}"),
        holds("steps.q.output"),
    ),
    "a computed field": ("wrong-input", call("count: 1, server: {port: <params.name>}")),
    "a misspelt field": ("wrong-input", call("count: 1, server: {prot: <params.db.port>}")),
    "a computed status": (
        "wrong-argument",
        "{id: a, http: {url: 'http://h/', status: <env.runId>}}",
    ),
    "a handler's retry": ("blind-retry", more(WRITE, "on_unknown: {retry: 1}")),
    "two blind retries": ("blind-retry", more(WRITE, "retry: 2, on_fail: {retry: 2}")),
    "a password's format": ("password-input", more(ASK, "input: {type: string, format: password}")),
    "an agent's schema": ("invalid-schema", AGENT.replace("integer", "int")),
    "a probe in the other branch": ("unverified-step", branches(BARE, PROBE)),
    "an earlier probe": ("unverified-step", PROBE, BARE),
    "an assert that looks at nothing": ("unverified-step", BARE, holds("params.flag")),
}


@pytest.mark.parametrize("name", CAN_RUN)
def test_a_flow_that_could_run_is_accepted(name):
    assert found(*CAN_RUN[name]) == ()


@pytest.mark.parametrize("name", CANNOT)
def test_one_cause_gives_one_message(name):
    code, *steps = CANNOT[name]
    assert codes(*steps) == [code]


@pytest.mark.parametrize(("given", "is_advised"), [("'80'", True), ("eighty", False)])
def test_quotes_are_blamed_only_around_a_number(given, is_advised):
    (fault,) = found(call(f"count: 1, server: {{port: {given}}}"))
    assert ("quotes" in fault.help) is is_advised


def test_an_output_with_a_bad_name_gives_one_message():
    assert codes(READ, root="outputs: {a b: 1}") == ["bad-name"]


def test_the_flows_retry_spares_steps_with_a_handler_of_their_own():
    root = "on_fail: {retry: 2}\n"
    assert codes(WRITE, root=root) == ["blind-retry"]
    assert codes(more(WRITE, "on_error: abort"), root=root) == ["blind-retry"]
    assert codes(more(WRITE, "on_fail: abort"), root=root) == []


def test_a_verdict_that_only_a_failure_gives_is_a_warning_where_the_flow_goes_on():
    reader = holds("steps.a.verdict == 'fail'")
    assert [one.severity for one in found(BARE, reader)] == ["error"]
    assert [one.severity for one in found(more(BARE, "on_fail: continue"), reader)] == ["warning"]


@pytest.mark.parametrize(
    "step",
    [
        "{id: a, timeout: 5m}",
        "{id: a, call: callee.yaml, wiht: {}}",
        more(READ, "outputs: 5"),
        more(ASK, "input: {type: int}").replace("id: q", "id: a"),
    ],
)
def test_reading_from_a_step_that_has_an_error_adds_none(step):
    reader = let("steps.a.output.total")
    assert codes(step, reader) == codes(step) != []


def test_types_that_double_at_each_step_stay_small():
    steps = [
        f"{{id: s{n + 1}, let: {{v{n + 1}: {{a: <vars.v{n}>, b: <vars.v{n}>}}}}}}"
        for n in range(99)
    ]
    assert codes(let("1", "v0"), *steps, call("count: <vars.v99>")) == ["wrong-input"]


@pytest.mark.parametrize(("links", "code"), [(60, "invalid-default"), (3_000, "invalid-schema")])
def test_references_in_a_schema_cannot_run_away(links, code):
    parts = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(links)}
    schema = {
        "$defs": parts | {f"d{links}": {"type": "string"}},
        "$ref": "#/$defs/d0",
        "default": 1,
    }
    Path("flow.yaml").write_text(f"flow: f\nparams:\n  p: {json.dumps(schema)}\nsteps: [{READ}]\n")
    assert [
        one["code"] for one in cli("flow", "check", "--json", "flow.yaml").json["diagnostics"]
    ] == [code]


_KEYWORDS = "type properties items required enum const anyOf additionalProperties pattern $ref x"
_SCHEMAS = st.recursive(
    st.sampled_from([True, False, None, 1, "string", "object", "array", "x", "#", [], {}]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(_KEYWORDS.split()), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(_SCHEMAS, _SCHEMAS)
def test_any_schema_gets_diagnostics_and_never_an_exception(first, second):
    asked = more(ASK, f"input: {json.dumps(first)}")
    action = more(READ, f"outputs: {{x: <steps.q.output>}}, output_schema: {json.dumps(second)}")
    outputs = f"outputs:\n  o: {{from: {{x: <steps.a.output.x.x>}}, schema: {json.dumps(first)}}}\n"
    assert all(one.help for one in found(asked, action, root=outputs))


OFFERS = {offer.name: offer for contract in contracts().values() for offer in contract.offers}


@pytest.mark.parametrize("name", OFFERS)
def test_a_contract_is_valid_and_closed(name):
    offer = OFFERS[name]
    for schema in (offer.input_schema, offer.output_schema):
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["additionalProperties"] is False
    if name.endswith(".check"):
        assert offer.readonly
        jsonschema.validate({"holds": True}, offer.output_schema)


def test_an_agents_audit_is_a_transcripts_entry_in_the_report():
    (entry,) = cli("audit", "--json", REPOSITORY / "examples" / "session.jsonl").json["transcripts"]
    audit = OFFERS["agent.run"].output_schema["properties"]["audit"]
    jsonschema.validate(entry | {"flagged": True}, audit)


def test_a_retried_call_is_held_to_what_its_callees_call():
    files = {
        "flow.yaml": "flow: a\nsteps: [{id: a, call: middle.yaml, on_fail: {retry: 2}}]",
        "middle.yaml": "flow: b\nsteps: [{id: b, call: callee.yaml, with: {count: 1}}]",
        "callee.yaml": CALLEE,
    }
    [fault] = compile_flow("flow.yaml", lambda path: files[path].encode(), contracts()).diagnostics
    assert fault.code == "blind-retry"
    assert "`push` in flow `callee`" in fault.message


def test_a_request_takes_computed_headers_and_a_number_as_its_body():
    request = "{url: 'http://x', headers: <params.any>, body: <params.db.port>}"
    assert codes(f"{{id: a, http: {request}, expect: [{{file: sent}}]}}") == []


def test_aliases_bring_no_more_expressions_than_a_file_could_hold():
    many = "${{ 1 }}" * 2_000
    step = f"{{id: a, let: {{x: &x '{many}', y: [{', '.join(['*x'] * 100)}]}}}}"
    assert codes(step) == ["yaml-too-many-values"]
