import json

import pytest

from stepcheck.items.grading.model import Candidate, Exchange, Submission, TaskSource
from stepcheck.items.grading.rules import lint, one_question


def linted(action, said="sync loses batches", done="The log shows a retry", **source):
    return lint(Submission(Candidate(action, done), TaskSource(raw_input=said, **source)))


def test_every_finding_is_given_in_order_with_one_question():
    grade = linted("The sync fixes in src/ghost.ts", "why? it fails?", done=" \n")
    codes = [finding.partition(":")[0] for finding in grade.reason.split("; ")]
    assert codes == ["missing-done-condition", "not-a-verb", "unsourced-reference"]
    assert grade.request.gap_type == "missing-success-criteria"
    assert one_question(grade.request.text)


@pytest.mark.parametrize(
    "action", ["", "Fixing the sync", "Maybe fix it", "Nightly sync retries", "Sync is broken"]
)
def test_what_is_no_order(action):
    assert linted(action).failed_criteria == ("concrete-verb",)


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("Edit a.py", "fix data.py"),
        (r"Open C:\Users\me\plans", "open the plans"),
        ("Attach figures.xlsx", "send the figures"),
        ("Run `cachectl flush`", "try cachectl status"),
        ("Run cachectl flush", "clear the cache"),
        ("Apply Decision 92", "see decision 192"),
        ("Finish Action wire-the-flux", "finish Action wire-the-flux-module"),
    ],
)
def test_references_need_a_source(action, said):
    grade = linted(action, said)
    assert grade.failed_criteria == ("no-invented-facts",)
    assert grade.request.gap_type == "missing-definition"
    assert linted(action, action) is None


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("String the lights", "lights"),
        ("Pick client and/or server", "rendering"),
        ("Edit ./src/Sync.py", "see src/sync.py:12."),
        ("Edit sync.py", r"see src\sync.py"),
        ("Apply Decision 92", "decision-0092"),
        ("`cachectl flush --all` in the checkout", "use cachectl flush"),
        ("Read https://example.com/docs/a.html", "read the guide"),
    ],
)
def test_what_passes(action, said):
    assert linted(action, said) is None


def test_an_invention_never_vouches_for_itself():
    assert "ghost" not in linted("Edit src/ghost.ts").request.text
    asked = (Exchange("Is it src/ghost.ts?", "no"),)
    assert linted("Edit src/ghost.ts", exchanges=asked) is not None


def test_golden_rows(shared):
    for line in (shared / "clarify/golden.jsonl").read_text().splitlines():
        row = json.loads(line)
        said = " ".join(text for name, text in row["source"].items() if name != "question")
        grade = linted(row["candidate"]["next_action"], said, row["candidate"]["done_condition"])
        expected = row["expected"]["failedCriteria"] if row["id"].startswith("fail-") else []
        assert set(grade.failed_criteria if grade else ()) == set(expected), row["id"]
