"""`stepcheck grade`, its targets and its manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from model_server import http
from support import REPOSITORY, cli, process

from stepcheck.items.grading.model import CRITERIA
from stepcheck.items.grading.plans import read_plan
from stepcheck.items.lists.reading import read_list

MANUAL = (REPOSITORY / "docs" / "reference" / "items.md").read_text("utf-8")
PLAN = (REPOSITORY / "examples" / "plan.md").read_text("utf-8")
GOOD = {
    "id": "good",
    "source": {"raw_input": "the cart has no test; they live in tests/test_cart.py"},
    "candidate": {
        "next_action": "Add a test to tests/test_cart.py",
        "done_condition": "The new test passes",
    },
    "expected": {"grade": "pass"},
}
VAGUE = GOOD | {"id": "vague", "candidate": {"next_action": "Improve it", "done_condition": ""}}
LINES = f"{json.dumps(GOOD)}\n{json.dumps(VAGUE)}\n"


def grade(content, *flags):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("grade", "input", "--json", *flags)


def grades(outcome):
    return {row["id"]: row["grade"] for row in map(json.loads, outcome.out.splitlines())}


@pytest.mark.parametrize(
    "saved",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        json.dumps([GOOD, VAGUE]),
        f"```jsonl\n{LINES}```\n",
        json.dumps([GOOD, VAGUE], indent=2),
        json.dumps(GOOD, indent=2) + "\n" + json.dumps(VAGUE, indent=2),
    ],
    ids=["clean", "windows", "utf-16", "array", "fenced", "pretty array", "pretty"],
)
def test_rows_as_people_save_them(saved):
    outcome = grade(saved)
    assert (outcome.status, grades(outcome)) == (1, {"good": "pass", "vague": "fail"})


@pytest.mark.parametrize(
    "bad",
    ['{"id": "cut', "words", "{}", "[1]", json.dumps(GOOD | {"id": "x" * 140_000})],
    ids=lambda text: text[:10],
)
def test_a_bad_row_names_its_line_and_the_others_are_graded(bad):
    outcome = grade(LINES.replace("\n", f"\n{bad}\n", 1))
    assert (outcome.status, list(grades(outcome))) == (2, ["good", "vague"])
    assert "line 2:" in outcome.err


def test_a_row_from_stdin_with_no_id_gets_its_line():
    outcome = process("grade", "-", "--json", stdin=f"\n{json.dumps(GOOD | {'id': None})}".encode())
    assert (outcome.status, grades(outcome)) == (0, {"2": "pass"})


def test_expect_compares_with_the_label():
    assert grade(json.dumps(VAGUE), "--expect").json["miss"] == "expected a pass"
    assert grade(json.dumps(VAGUE | {"expected": {"grade": "fail"}}), "--expect").status == 0


def test_a_skipped_row_is_neither_a_pass_nor_a_fail(model):
    server = model(http(500))
    outcome = grade(json.dumps(GOOD), "--expect")
    assert (outcome.status, grades(outcome)) == (2, {"good": "skipped"})
    assert '"expected"' not in server.prompts[0]


def test_only_the_vague_step_of_a_plan_fails():
    assert grades(grade(PLAN)) == {"9": "pass", "10": "pass", "12": "fail", "13": "pass"}


def test_step_headings_are_not_held_up_by_a_wait_for_something_else():
    plan = "## Notes\n- We are waiting for legal.\n## Step 1: Run `make`\n- it is slow\n"
    assert grades(grade(plan)) == {"3": "pass"}


def test_a_steps_source_does_not_grow_with_the_plan():
    steps = [f"- Add a test for case {number} of the cart\n" for number in range(499)]
    lines = ["- Deploy the cart test\n", *steps, "# Notes\n", "The cart deploy test is on hold\n"]
    sources = [row.submission.source.raw_input for row in read_plan(map(str.encode, lines))]
    assert len(sources) == 500 and max(map(len, sources)) < 4_500
    assert "on hold" in sources[0]


ADD, BLUR = "Add a test for the empty cart", "Improve things"


@pytest.mark.parametrize(
    "plan",
    [
        f"• Updated Plan\n  └ ✔ Look around\n    □ {ADD}\n    □ {BLUR}\n",
        f"☒ Look around\n1. ✅ Tidy\n- {ADD}\n- {BLUR}\n- ~~Polish~~\n",
        f"| # | Task |\n|-|-|\n| 1 | {ADD} |\n| 2 | {BLUR} |\n",
        "|Step|Work|Done when|\n|-|-|-|\n|1|Sort x.csv by id|x.csv runs upwards|\n|2|Cope|\n",
        f"```markdown\n# Plan\n1. {ADD}\n2. {BLUR}\n```\n",
        f"    Plan:\n\n    1. {ADD}\n    2. {BLUR}\n",
        f"Plan:\n\n\x1b[32m- {ADD}\x1b[0m\n\x1b[1m-\x1b[0m {BLUR}\n",
        f"## Verification\n\n- {ADD}\n- {BLUR}\n- All tests should still pass\n",
    ],
    ids=["drawn", "ticked", "table", "numbered table", "fenced", "indented", "coloured", "checks"],
)
def test_plans_as_agents_write_them_and_people_copy_them(plan):
    assert grades(grade(plan)) == {"3": "pass", "4": "fail"}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Escape user names so that names are escaped in the HTML output", "pass"),
        ("Disable the button so that the button is disabled while saving", "pass"),
        ("Add a docstring to `parse` so that it is easier to read", "pass"),
        ("Ensure `npm run build` succeeds", "pass"),
        ("Run `echo Done: fine`", "pass"),
        ("**Tidy the shelf** (done when it holds 3 books)", "pass"),
        ("Cache the config so that the config is cached", "fail"),
        ("Split it up so that it is easier to read", "fail"),
    ],
)
def test_a_steps_own_clause_is_judged_by_what_it_adds(step, expected):
    assert grades(grade(f"- {step}")) == {"1": expected}


@pytest.mark.parametrize("text", ["", "Only prose.", "- a\n" * 501], ids=len)
def test_a_plan_with_no_steps_or_too_many_is_refused(text):
    assert grade(text)[:2] == (2, "")


def test_open_boxes_leave_out_code_comments_and_ticks():
    text = "- [ ] a\n  b\n  - Done: c\n  - [ ] d\n1. [x] e\n```\n- [ ] f\n```\n<!--\n- [ ] g\n-->"
    found = read_list(text)
    tasks = [(task.line, task.text) for task in found.tasks if task.is_open]
    assert (tasks, found.unread) == ([(1, "a b\n- Done: c"), (4, "d")], [7, 10])


def test_the_manual_states_the_criteria():
    stated = MANUAL.split("<!-- criteria -->")[1].split("<!-- /criteria -->")[0]
    assert re.findall(r"\d\. `(.*?)`: (.*)", stated) == list(CRITERIA.items())


def test_the_rule_grader_meets_its_targets(shared):
    command = [sys.executable, REPOSITORY / "benchmarks" / "clarify_accuracy.py", shared, "--json"]
    figures = json.loads(subprocess.run(command, capture_output=True).stdout)["figures"]
    assert len(figures) == 8
    assert [figure for figure in figures if not figure["met"]] == []
