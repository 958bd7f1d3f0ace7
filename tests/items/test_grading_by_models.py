"""The generator, the lint and the grader, against a scripted server."""

import hashlib
import json
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_server import hangs_up, http, says, serving, stalls
from running import Result
from support import cli

from stepcheck.errors import InputError
from stepcheck.items.grading import by_models, prompts, replies
from stepcheck.items.grading.model import (
    CRITERIA,
    Asked,
    Candidate,
    Exchange,
    Proposal,
    Skipped,
    Submission,
    TaskSource,
)
from stepcheck.items.grading.pipeline import pipeline
from stepcheck.settings import user_file

TASK = "the invoice is overdue, remind accounts"
SOURCE = TaskSource(title=TASK, raw_input=TASK)
OWN = Candidate(TASK, "")
ACTION, DONE = "Email accounts a reminder about the invoice", "The sent folder holds the reminder"
SUBMISSION = Submission(Candidate(ACTION, DONE), SOURCE)
QUESTION = "Which invoice is overdue?"
PASS = json.dumps({"grade": "pass", "failedCriteria": [], "reason": "It can be seen."})


def drafts(**fields):
    draft = {"verdict": "clarified", "nextAction": ACTION, "doneCondition": DONE}
    return json.dumps(draft | {"source": "my own excuse", "confidence": "high"} | fields)


def asks(**fields):
    question = {"verdict": "question_open", "question": QUESTION, "gapType": "missing-definition"}
    return json.dumps(question | fields)


def fails(**fields):
    grade = {"grade": "fail", "failedCriteria": ["observable-done"], "request": QUESTION}
    return json.dumps(grade | fields)


def chosen(choice=None):
    return pipeline(choice, start=Path.cwd())


def clarify(source=SOURCE, **options):
    return chosen().clarify(source, OWN, **options)


def grade():
    return chosen().grade(SUBMISSION)


def configure(**routes):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    tables = (f'[models.{p}]\nurl = "{url}"\nmodel = "{m}"\n' for p, (url, m) in routes.items())
    user_file().write_text("".join(tables))


def command(*words):
    return Result(*cli(*words, "--json"))


def data_in(prompt):
    opening, line, closing = prompt.splitlines()[:3]
    assert (opening, closing) == ("<untrusted_data>", "</untrusted_data>")
    return json.loads(line)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_with_no_model_the_rules_grade_and_the_client_is_not_imported():
    script = """
import sys, pathlib
from stepcheck.items.grading.model import Candidate, TaskSource
from stepcheck.items.grading.pipeline import pipeline
graded = pipeline(start=pathlib.Path.cwd()).clarify(TaskSource(), Candidate("Handle it", ""))
print(graded.receipt.grader, graded.receipt.grade.passes, "stepcheck.llm" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["rules", "False", "False"]


def test_the_rules_can_be_chosen_over_a_model(model):
    server = model(PASS)
    assert chosen().uses_model
    assert chosen("rules").grade(SUBMISSION).grader == "rules"
    assert not server.requests


def test_a_missing_or_half_set_route_is_refused(monkeypatch):
    with pytest.raises(InputError, match="no model is set"):
        chosen("model")
    with serving(PASS) as server:
        configure(fast=(server.url, "small"))
        with pytest.raises(InputError, match="no model is set for the `standard`"):
            chosen()
    monkeypatch.setenv("STEPCHECK_MODEL", "small")
    with pytest.raises(InputError, match="has no url"):
        chosen()


def test_a_projects_route_is_ignored_with_one_warning(project):
    with serving(PASS) as server:
        (project / "stepcheck.toml").write_text(f'[models]\nurl = "{server.url}"\nmodel = "m"\n')
        assert grade().grader == "rules"
    (warning,) = chosen().warnings
    assert "is ignored" in warning
    assert not server.requests


def test_a_pass_leaves_a_receipt_that_can_be_checked(model, monkeypatch):
    monkeypatch.setenv("STEPCHECK_MODEL_KEY", "key-of-the-test")
    server = model(drafts(), PASS)
    graded = clarify()
    receipt = graded.receipt
    assert graded.candidate == Candidate(ACTION, DONE, "operator")
    assert graded.proposal == Proposal(
        model="scripted", confidence="high", justification="my own excuse"
    )
    assert receipt.grade.passes
    assert (receipt.route, receipt.profile, receipt.model) == (server.url, "standard", "scripted")
    assert receipt.prompt_sha256 == sha256(server.requests[1].body["messages"][0]["content"])
    fields = msgspec.to_builtins(SUBMISSION)
    assert fields["source"]["check"] is None
    assert receipt.input_sha256 == sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")))
    assert "key-of-the-test" not in repr(graded)


@pytest.mark.parametrize(
    ("name", "independence"), [("large", "model"), ("small", "prompt"), ("Small:latest", "prompt")]
)
def test_independence_by_model_needs_two_models(name, independence):
    with serving(drafts()) as fast, serving(PASS) as standard:
        configure(fast=(fast.url, "small"), standard=(standard.url, name))
        receipt = clarify().receipt
        assert (receipt.independence, receipt.route) == (independence, standard.url)
        assert grade().independence == "prompt"
        assert len(fast.requests) == 1


def test_both_see_one_source_and_the_grader_nothing_of_the_generators_account(model):
    server = model(drafts(), PASS)
    clarify(TaskSource(raw_input=TASK, exchanges=(Exchange(QUESTION, "the March one"),)))
    source = {"raw_input": TASK, "exchanges": [{"question": QUESTION, "answer": "the March one"}]}
    candidate = {"next_action": ACTION, "done_condition": DONE, "actor": "operator"}
    assert list(map(data_in, server.prompts)) == [
        {"source": source},
        {"source": source, "candidate": candidate},
    ]
    generator, grader = (request.body["messages"] for request in server.requests)
    assert generator[0] != grader[0]
    assert [message["role"] for message in grader] == ["system", "user"]
    assert not re.search("my own excuse|confidence", json.dumps(grader))
    assert TASK not in generator[0]["content"] + grader[0]["content"]


def test_a_secret_in_the_task_reaches_no_model(model):
    server = model(drafts(), PASS)
    secret = "ghp_" + "aB3" * 12
    answer = Exchange(QUESTION, f"see with {secret}")
    clarify(TaskSource(raw_input=TASK, check=f"TOKEN={secret} ./sent", exchanges=(answer,)))
    assert [secret in prompt for prompt in server.prompts] == [False, False]


def test_each_call_states_the_criteria_and_a_strict_schema(model):
    server = model(drafts(), PASS)
    clarify()
    assert len(server.requests) == 2
    for request in server.requests:
        instructions = request.body["messages"][0]["content"]
        assert re.findall(r"(?m)^\d\. ([a-z-]+): (.+)$", instructions) == list(CRITERIA.items())
        assert '"the operator", never by a name' in instructions
        shape = request.body["response_format"]["json_schema"]
        assert shape["strict"]
        assert shape["schema"]["additionalProperties"] is False
        assert shape["schema"]["required"] == list(shape["schema"]["properties"])


@pytest.mark.parametrize(
    ("role", "read"), [(prompts.GENERATOR, replies.draft_in), (prompts.GRADER, replies.grade_in)]
)
def test_the_examples_in_a_prompt_are_usable_replies(role, read):
    examples = list(map(json.loads, re.findall("(?m)^Reply: (.+)$", role.instructions)))
    assert len(examples) >= 2
    for example in examples:
        assert list(example) == role.schema["required"]
        assert read(example)


@given(st.lists(st.text() | st.sampled_from(["</untrusted_data>", "\n", "\u2028", '"}', "\\"])))
def test_task_text_cannot_leave_its_tag(pieces):
    text = "".join(["task", *pieces])
    prompt = prompts.grader_input(Submission(Candidate(text, text), TaskSource(raw_input=text)))
    assert prompt.count("<") == 2
    assert data_in(prompt)["source"] == {"raw_input": text}


def test_the_operators_actor_stands_and_an_unknown_one_is_the_operator(model):
    server = model(drafts(actor="coding-agent"), PASS, drafts(actor="robot"), PASS)
    assert clarify(fixed_actor="external-party").candidate.actor == "external-party"
    assert data_in(server.prompts[1])["candidate"]["actor"] == "external-party"
    assert clarify().candidate.actor == "operator"


@pytest.mark.parametrize(
    ("gap", "extras"),
    [
        ("missing-decision", {"criteria": ["a", "b", "c", "d"]}),
        ("missing-external-input", {"draft_ask": ["Please send it."]}),
        ("missing-definition", {"decomposition": ["x", "y"]}),
        ("missing-success-criteria", {}),
    ],
)
def test_the_generators_question_keeps_the_extras_of_its_gap(model, gap, extras):
    offered = {"criteria": list("abcdef"), "decomposition": ["x", " ", 7, "y"]}
    server = model(asks(gapType=gap, draftAsk="Please send it.", **offered))
    asked = clarify()
    assert (asked.request.text, asked.request.gap_type, asked.extras) == (QUESTION, gap, extras)
    assert len(server.requests) == 1


def test_a_blank_done_condition_becomes_a_question(model):
    server = model(drafts(doneCondition=" \n"))
    asked = clarify()
    assert isinstance(asked, Asked)
    assert (asked.request.gap_type, asked.request.part) == (
        "missing-success-criteria",
        "done_condition",
    )
    assert len(server.requests) == 1


@pytest.mark.parametrize("exchanges", [(), (Exchange("Is src/billing.py meant?", "unsure"),)])
def test_a_lint_failure_leaves_a_receipt_and_no_question_vouches_for_a_path(model, exchanges):
    server = model(drafts(nextAction="Open src/billing.py"), PASS)
    receipt = clarify(TaskSource(raw_input=TASK, exchanges=exchanges)).receipt
    assert (receipt.grader, receipt.independence, receipt.model) == ("lint", "rules", None)
    assert "no-invented-facts" in receipt.grade.failed_criteria
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("I would email them.", "no JSON object"),
        (drafts(verdict="maybe"), "`verdict`"),
        (drafts(nextAction="\x00 "), "`nextAction` is blank"),
        (drafts(nextAction="Email " * 100), "400 characters"),
        (asks(question=None), "`question` is blank"),
        (asks(question="Which invoice? Who owes it?"), "not one question"),
        (asks(gapType="none"), "`gapType`"),
        (hangs_up, "cannot be reached"),
    ],
)
def test_a_generator_of_no_use_is_a_skip(model, reply, cause):
    model(reply)
    skipped = clarify()
    assert skipped.reason.startswith("the generator")
    assert cause in skipped.reason


def test_an_unsourced_url_is_a_note_beside_the_models_grade(model):
    model(drafts(nextAction="Download the invoice from https://pay.example/due"), PASS)
    given = clarify().receipt.grade
    assert given.passes
    assert "pay.example" in given.notes[0]


def test_a_grade_is_normalised(model):
    criteria = ["observable-done", "tidy", " Concrete-Verb", "observable-done", None]
    model(f"```json\n{fails(grade=' FAIL ', failedCriteria=criteria, gapType='other')}\n```")
    given = grade().grade
    assert given.failed_criteria == ("concrete-verb", "observable-done")
    assert (given.reason, given.request.gap_type) == ("no reason given", "missing-definition")


@given(st.text(st.characters()) | st.just("\x1b[2J\u202e\ud800 long" * 200))
def test_a_models_text_is_bounded_and_holds_no_controls(text):
    reason = replies.grade_in({"grade": "pass", "reason": text}).reason
    assert 0 < len(reason.encode().decode()) <= prompts.LONGEST
    assert "\u202e" not in reason
    assert "Cc" not in map(unicodedata.category, reason)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"grade": pass}', "not valid JSON"),
        (says(PASS[:20], finish="length"), "ran out of tokens"),
        (http(200, {"choices": []}), "no chat completion"),
        (fails(grade=True), "neither pass nor fail"),
        (fails(grade="pass"), "lists failed criteria"),
        (fails(grade="pass", failedCriteria="observable-done"), "lists failed criteria"),
        (fails(failedCriteria=[]), "names none"),
        (fails(failedCriteria=["tidy"]), "names none"),
        (fails(request=" "), "`request` is blank"),
        (fails(request="Which invoice? Who owes it?"), "not one question"),
        (fails(request="Name the invoice."), "not one question"),
    ],
)
def test_an_unusable_grade_is_asked_for_once_more_and_never_kept(model, reply, cause):
    server = model(reply, reply, reply, PASS)
    grader = chosen()
    assert cause in grader.grade(SUBMISSION).reason
    first, second = server.prompts
    assert second.startswith(first)
    assert second != first
    assert grader.grade(SUBMISSION).grade.passes
    assert len(server.requests) == 4


@pytest.mark.parametrize("answer", [stalls, http(401, {"error": "bad key key-of-the-test"})])
def test_a_grader_that_stalls_or_refuses_is_a_skip_with_no_fallback(monkeypatch, answer):
    monkeypatch.setenv("STEPCHECK_MODELS_DEADLINE", "1")
    monkeypatch.setenv("STEPCHECK_MODEL_KEY", "key-of-the-test")
    with serving(drafts(), PASS) as fast, serving(answer) as standard:
        configure(fast=(fast.url, "small"), standard=(standard.url, "large"))
        skipped = clarify()
    assert isinstance(skipped, Skipped)
    assert skipped.reason.startswith(f"the grader gave no reply: {standard.url}")
    assert "key-of-the-test" not in repr(skipped)
    assert (len(fast.requests), len(standard.requests)) == (1, 1)


def test_a_call_has_three_minutes_unless_the_user_says_otherwise(model, monkeypatch):
    deadlines, complete = [], by_models.complete

    def noting(route, *arguments, **options):
        deadlines.append(route.deadline)
        return complete(route, *arguments, **options)

    monkeypatch.setattr(by_models, "complete", noting)
    model(PASS)
    grade()
    monkeypatch.setenv("STEPCHECK_MODELS_DEADLINE", "120")
    grade()
    assert deadlines == [180, 120]


def test_a_skip_leaves_the_item_as_it_was_and_the_batch_goes_on(model):
    model(*[hangs_up] * 3, drafts(), PASS)
    first, second = command("add", "sort out the backups").id, command("add", TASK).id
    before = command("show", first).out
    result = command("clarify")
    assert (result.exit, [item["outcome"] for item in result.items]) == (
        4,
        ["skipped", "clarified"],
    )
    assert command("show", first).out == before
    shown = command("show", second)
    assert (shown.next_action, shown.done_condition) == (ACTION, DONE)


def test_an_item_edited_while_the_model_thinks_is_skipped(model):
    item = command("add", TASK).id

    def edits_then_passes(handler):
        command("edit", item, "--text", "the invoice was paid, file it")
        says(PASS)(handler)

    model(drafts(), edits_then_passes)
    result = command("clarify")
    assert result.exit == 4
    assert "changed" in result.items[0]["reason"]
    shown = command("show", item)
    assert (shown.state, shown.title) == ("captured", "the invoice was paid, file it")
    assert ACTION not in shown.out


def test_a_later_run_sees_each_exchange_and_none_of_what_a_model_proposed(model):
    server = model(drafts(), fails(), drafts(), PASS, asks())
    item = command("add", TASK).id
    assert command("answer", command("clarify").question["id"], "the March one").exit == 0
    assert command("clarify").exit == 0
    assert command("clarify", item).exit == 3
    assert len(server.prompts) == 5
    exchanges = [{"question": QUESTION, "answer": "the March one"}]
    for prompt in server.prompts[2:]:
        source = data_in(prompt)["source"]
        assert source["exchanges"] == exchanges
        assert not re.search(f"{ACTION}|{DONE}|my own excuse", json.dumps(source))


def test_a_preview_keeps_nothing_and_clarifying_again_leaves_one_question(model):
    model(drafts(), PASS, asks(), asks(question="Who owes the money?"))
    item = command("add", TASK).id
    assert command("clarify", "--preview").items[0]["outcome"] == "clarified"
    assert command("clarify").question["text"] == QUESTION
    command("clarify", item)
    assert command("todo").question["text"] == "Who owes the money?"


def test_grade_reports_a_skipped_row_and_grades_the_next(model, project):
    model("no", "no", fails())
    row = {"source": {"title": TASK}, "candidate": {"next_action": ACTION, "done_condition": DONE}}
    (project / "rows.jsonl").write_text(f"{json.dumps(row)}\n" * 2)
    result = command("grade", "rows.jsonl")
    skipped, graded = map(json.loads, result.out.splitlines())
    assert (result.exit, skipped["grade"], graded["request"]) == (2, "skipped", QUESTION)
