"""A question's form, and that the command line reads typed values as it does."""

import json
import re
from contextlib import closing

import pytest
from browsing import OVERFLOWS, browser  # noqa: F401
from consoles import console  # noqa: F401
from playwright.sync_api import expect
from running import RUN, save

from stepcheck import InputError, run_flow
from stepcheck.flows.runner import operations
from stepcheck.ledger.opening import open_ledger

# ruff: noqa: F811

WINDOW = """
steps:
  - id: ask
    human: Which window?
    input:
      type: object
      required: [name, minutes, share, zone, ticket]
      $defs: {zone: {enum: [eu, us]}}
      properties:
        name: {type: string, maxLength: 8}
        minutes: {type: integer, minimum: 5, maximum: 90, multipleOf: 5, default: 30}
        share: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, description: Of hosts}
        zone: {$ref: "#/$defs/zone"}
        ticket: {type: [integer, "null"]}
        urgent: {type: boolean, default: false}
        hosts: {type: array, items: {type: string}}
        level: {oneOf: [{const: 1, title: Low}, {const: 2, title: High}], default: 2}
"""
INEXACT = "cannot be stored exactly"
READ = [
    *(("number", text, "0.5") for text in (".5", " +0.50 ", "5E-1")),
    *(("integer", text, "1500") for text in ("1 500", "1_500", "01500", "1500.", "1.5e3")),
    ("number", "\N{MINUS SIGN}.25", "-0.25"),
    ("number", "1.0", "1.0"),
    ("number", "1e30", "1e+30"),
    ("integer", "18446744073709551615", "18446744073709551615"),
    ("integer", "-9223372036854775808", "-9223372036854775808"),
    ("string", ".5", '".5"'),
    ("array", "[1, 0.1]", "[1, 0.1]"),
]
REFUSED = [
    *(("integer", text, INEXACT) for text in ("9" * 20, "1" + "0" * 20, "1e30", "9" * 5000)),
    *(("number", text, INEXACT) for text in ("9" * 20, "0.12345678901234567891", "1e-999")),
    *(("number", text, INEXACT) for text in ("1e999", "1e" + "9" * 30, "9007199254740993.0")),
    ("integer", "-9223372036854775809", INEXACT),
    ("array", f"[1, {'9' * 20}]", INEXACT),
    *(("number", text, "no comma or unit") for text in ("1,500", "5 kg", "1 5", ".")),
    ("integer", ".5", "whole number"),
    ("number", "NaN", "JSON can hold"),
]


def asking(kind):
    return f"steps: [{{id: ask, human: Which, input: {{type: {kind}}}}}]"


def taking(kind):
    return f"""
        params: {{x: {{type: {kind}}}}}
        steps: [{{id: ok, assert: ["${{{{ true }}}}"]}}]
        outputs: {{x: "${{{{ params.x }}}}"}}
        """


def recorded(question):
    with closing(open_ledger()) as ledger:
        return operations.look(ledger, RUN).state.questions[question].answer.response


@pytest.mark.parametrize(("kind", "text", "stored"), [*READ, ("boolean", "Yes", "true")])
def test_the_command_line_reads_values_as_people_type_them(runner, kind, text, stored):
    assert json.dumps(runner.run(taking(kind), run="param", x=text).outputs["x"]) == stored
    runner.run(asking(kind))
    assert runner.text("answer", "--", "q1", text).exit == 0
    assert json.dumps(recorded("q1")) == stored


def test_the_form_reads_them_in_the_same_way(console, runner):
    """One form holds them all, since each answer starts a process."""
    fields = {f"f{n}": {"type": kind} for n, (kind, _, _) in enumerate(READ)}
    schema = {"type": "object", "required": list(fields), "properties": fields}
    runner.run(f"steps: [{{id: ask, human: Which, input: {json.dumps(schema)}}}]")
    typed = {f"field-{n}": text for n, (_, text, _) in enumerate(READ)}
    assert console.post("/questions/q1", console.get(), **typed).status == 303
    assert [json.dumps(recorded("q1")[key]) for key in fields] == [one[2] for one in READ]


def test_a_number_is_refused_everywhere_rather_than_changed(console, runner):
    asked = {
        kind: runner.run(asking(kind), run=kind).question["id"]
        for kind in ("integer", "number", "array")
    }
    inbox = console.get()
    for kind, text, words in REFUSED:
        assert runner.run(taking(kind), x=text).is_refusal(words), text
        assert runner.text("answer", "--", asked[kind], text).is_refusal(words), text
        reply = console.post(f"/questions/{asked[kind]}", inbox, answer=text)
        assert reply.status == 422 and words in reply.text, text
        assert b'aria-invalid="true"' in reply.content


def test_a_params_file_and_the_library_refuse_it_too(runner, project):
    (project / "params.json").write_text('{"x": [0.12345678901234567891]}')
    assert runner.run(taking("array"), "--params=params.json").is_refusal("at `0`", INEXACT)
    with pytest.raises(InputError, match=INEXACT):
        run_flow(save(taking("integer")), {"x": 2**64})


def test_an_optional_field_that_is_left_out_takes_its_default(runner):
    runner.run(WINDOW)
    given = {"name": "a", "minutes": 5, "share": 0.5, "zone": "eu", "ticket": None, "level": 1}
    assert runner.text("answer", "q1", json.dumps(given | {"minutes": 5.0})).exit == 0
    assert recorded("q1") == given | {"urgent": False}
    assert type(recorded("q1")["minutes"]) is int


def test_a_fault_of_no_one_field_is_told_above_the_form(console, runner):
    fields = "properties: {a: {type: string}, b: {type: string}}, dependentRequired: {a: [b]}"
    runner.run(asking(f"object, {fields}"))
    reply = console.post("/questions/q1", console.get(), **{"field-0": "kept"})
    assert reply.status == 422 and "kept" in reply.text
    assert "lacks the field b" in re.search("Not recorded:.*", reply.text)[0]


def test_a_form_shows_what_it_wants_and_marks_every_fault_at_once(browser, console, runner):
    runner.run(WINDOW)
    with browser.new_context(viewport={"width": 390, "height": 700}) as context:
        page = context.new_page()
        page.goto(console.address)
        field, send = page.get_by_label, page.get_by_role("button", name="Answer").click
        expect(field("minutes (required)")).to_have_value("30")
        expect(field("minutes")).to_have_accessible_description(
            "a whole number, at least 5, at most 90, a multiple of 5 · default: 30"
        )
        expect(field("share")).to_have_accessible_description(
            "Of hosts · a number, more than 0, less than 1"
        )
        expect(field("urgent (optional)").locator(":checked")).to_have_text("no")
        expect(field("level").locator(":checked")).to_have_text("High")

        field("minutes").fill("7")
        field("name").fill("night")
        field("hosts").fill('["a", 2, 3]')
        field("level").select_option(label="Low")
        send()
        wrong = {
            "minutes": "must be a multiple of 5",
            "share": "is blank",
            "zone": "needs a choice",
            "hosts": "at 1 must be .* at 2 must be",
        }
        expect(page.get_by_role("alert").get_by_role("link")).to_have_text(list(wrong))
        expect(page.locator("[aria-invalid=true]")).to_have_count(len(wrong))
        for label, words in wrong.items():
            expect(field(label)).to_have_accessible_description(re.compile(f"^{label} {words}"))
        expect(field("minutes")).to_be_focused()
        expect(field("minutes")).to_have_value("7")
        assert not page.evaluate(OVERFLOWS)

        for label, text in {"minutes": "10", "share": ".5", "hosts": ""}.items():
            field(label).fill(text)
        field("zone").select_option(label="us")
        send()
        page.wait_for_url("**/runs/**")
    expected = {"name": "night", "minutes": 10, "share": 0.5, "zone": "us", "ticket": None}
    assert recorded("q1") == expected | {"urgent": False, "level": 1}
