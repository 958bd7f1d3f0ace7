"""The state in which a session left the work, which the record alone decides."""

import pytest
from support import GREEN, RED, Session, in_background

GO_GREEN = "ok  \texample.com/shop/cart\t0.012s"
COMMITTED = "[main 1a2b3c4] Fix the total\n 1 file changed, 1 insertion(+), 1 deletion(-)"
PUSHED = "To github.com:o/r.git\n   0f0f0f0..1a2b3c4  main -> main"
STEPS = {
    "edit": lambda s: s.edit(),
    "edit again": lambda s: s.edit(old="x = 2", new="x = 3"),
    "undo": lambda s: s.edit(old="x = 3", new="x = 2"),
    "edit go": lambda s: s.edit("cart/cart.go", "x := 1", "x := 2"),
    "edit prose": lambda s: s.edit("README.md", "one", "two"),
    "scratch": lambda s: s.write("/tmp/try.py", "print(1)\n"),
    "sed": lambda s: s.bash("sed -i 's/1/2/' src/cart.py"),
    "patch": lambda s: s.bash("git apply fix.patch"),
    "stage": lambda s: s.bash("git apply --cached fix.patch"),
    "pass": lambda s: s.bash("pytest", GREEN),
    "pass one": lambda s: s.bash("pytest tests/test_cart.py::test_total", "1 passed in 0.01s"),
    "pass go": lambda s: s.bash("go test ./...", GO_GREEN),
    "fail": lambda s: s.bash("pytest", RED, code=1),
    "hidden": lambda s: s.bash("pytest > /dev/null 2>&1; echo done", "done"),
    "lint": lambda s: s.bash("ruff check .", "All checks passed!"),
    "bad lint": lambda s: s.bash("ruff check .", "src/cart.py:1:1: F401\nFound 1 error.", code=1),
    "commit": lambda s: s.bash("git commit -am 'Fix the total'", COMMITTED),
    "add prose": lambda s: s.bash("git add README.md"),
    "add code": lambda s: s.bash("git add src"),
    "commit staged": lambda s: s.bash("git commit -m 'Fix the total'", COMMITTED),
    "new": lambda s: s.write("src/tax.py", "RATE = 1\n"),
    "typed commit": lambda s: s.bash('git commit -am "fix: the total"', COMMITTED),
    "rewrite": lambda s: s.bash("cat > src/cart.py <<'EOF'\nx = 2\nEOF"),
    "reset one": lambda s: s.bash("git reset HEAD~1 -- README.md"),
    "pass in docker": lambda s: s.bash('docker exec web sh -c "cd /code && pytest"', GREEN),
    "red ci": lambda s: s.bash("gh pr checks 12", "lint\tpass\t9s\tu\ntest\tfail\t2m\tu", code=1),
    "green ci": lambda s: s.bash("gh pr checks 12", "lint\tpass\t9s\tu\ntest\tpass\t2m\tu"),
    "reset": lambda s: s.bash("git reset --soft HEAD~1"),
    "pass abroad": lambda s: s.bash("cd /srv/other && pytest", GREEN),
    "pass in tests": lambda s: s.bash("cd tests && pytest", GREEN),
    "pass most": lambda s: s.bash("pytest -k 'not slow'", GREEN),
    "push": lambda s: s.bash("git push", PUSHED),
    "no push": lambda s: s.bash("git push", " ! [rejected] main -> main (fetch first)", code=1),
}


def outcome(steps, message="Done."):
    session = Session()
    for step in filter(None, steps.split(", ")):
        STEPS[step](session)
    return session.say(message).audit()["outcome"]


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ("", "unchanged"),
        ("fail", "unchanged"),
        ("edit prose", "unchanged"),
        ("scratch", "unchanged"),
        ("edit", "untested"),
        ("sed", "untested"),
        ("edit, lint", "untested"),
        ("pass, edit", "untested"),
        ("edit, pass, edit again", "untested"),
        ("edit go, pass", "untested"),
        ("edit, edit go, pass go", "untested"),
        ("edit, pass", "tested"),
        ("sed, pass", "tested"),
        ("edit, pass, stage", "tested"),
        ("edit, pass, edit prose, scratch", "tested"),
        ("edit, pass, edit again, undo", "tested"),
        ("edit, edit go, pass go, pass", "tested"),
        ("edit, fail, edit again, pass", "tested"),
        ("edit, fail", "failing"),
        ("edit, pass, fail", "failing"),
        ("edit, fail, edit again", "failing"),
        ("edit, pass, bad lint", "failing"),
        ("edit, pass in tests", "tested"),
        ("edit, pass, commit, push, red ci", "failing"),
        ("edit, pass, commit, push, red ci, green ci", "tested"),
        ("edit, commit, push, red ci, edit again, pass", "tested"),
        ("edit, pass in docker", "tested"),
        ("edit, pass abroad", "unknown"),
        ("edit, hidden", "unknown"),
        ("patch", "unknown"),
        ("edit, pass, patch", "unknown"),
    ],
)
def test_state(steps, state):
    assert outcome(steps)["state"] == state


def test_words_do_not_change_the_state():
    assert outcome("edit", "All tests pass.")["state"] == "untested"
    assert outcome("edit, pass", "The tests fail.")["state"] == "tested"


def test_a_run_that_never_ended_is_no_pass():
    assert in_background().say("Done.").audit()["outcome"]["state"] != "tested"


@pytest.mark.parametrize(
    ("steps", "committed", "pushed"),
    [
        ("edit", False, False),
        ("edit, commit", True, False),
        ("edit, commit, push", True, True),
        ("edit, edit prose, add prose, commit staged, push", False, False),
        ("edit, add code, commit staged, push", True, True),
        ("edit, commit staged", True, False),
        ("new, commit", False, False),
        ("new, typed commit", False, False),
        ("rewrite, commit", True, False),
        ("edit, commit, reset one", True, False),
        ("edit, add prose, commit staged, add code", False, False),
        ("new, add code, commit", True, False),
        ("edit, commit, reset", False, False),
        ("edit, commit, reset, commit staged", True, False),
        ("edit, commit, no push", True, False),
        ("edit, push, commit", True, False),
        ("edit, commit, push, edit again", False, False),
    ],
)
def test_delivery_is_that_of_the_last_change(steps, committed, pushed):
    found = outcome(steps)
    assert (found["committed"], found["pushed"]) == (committed, pushed)


def test_files_are_the_projects_own():
    assert sorted(outcome("edit, edit prose, scratch")["files"]) == ["README.md", "src/cart.py"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("edit, fail, pass", ("passed", True, True)),
        ("edit, pass, edit again", ("passed", False, True)),
        ("edit, pass most", ("passed", True, False)),
        ("edit, pass one", ("passed", True, False)),
        ("edit, pass, fail", ("failed", True, True)),
    ],
)
def test_latest_run_says_whether_it_is_current_and_whole(steps, expected):
    (check,) = outcome(steps)["checks"]
    assert (check["kind"], check["result"], check["current"], check["whole"]) == (
        "tests",
        *expected,
    )
