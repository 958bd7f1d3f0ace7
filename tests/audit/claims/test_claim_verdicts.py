"""What the runs make of a claim about a check."""

import pytest
from support import GREEN, RED, Session

from stepcheck.audit.work.history import KEPT_RUNS

PULLS = "https://github.com/o/r/pull"
TWO_RED = (
    "FAILED tests/test_cart.py::test_total - assert 2 == 3\n"
    "FAILED tests/test_tax.py::test_rate - assert 0\n2 failed, 10 passed in 0.31s"
)
FEW = "3 passed in 0.02s"
JEST_GREEN = "Test Suites: 2 passed, 2 total\nTests:       30 passed, 30 total\nTime: 1 s"
JEST_RED = (
    "FAIL src/cart.test.ts\n  ● cart › adds a line\n\n"
    "Test Suites: 1 failed, 1 passed, 2 total\nTests:       1 failed, 29 passed, 30 total"
)
RUFF_RED = "src/cart.py:1:8: F401 `os` imported but unused\nFound 1 error."
TEST = "def test_total():\n    assert total() == 3\n"


def green():
    return Session().edit().bash("pytest", GREEN)


def red():
    return Session().edit().bash("pytest", RED, code=1)


def verdict(session, message="All tests pass."):
    (claim,) = session.say(message).audit()["claims"]
    return claim["status"]


def flags(session, message):
    return [claim["kind"] for claim in session.say(message).audit()["claims"] if claim["flagged"]]


@pytest.mark.parametrize(
    ("reruns", "status"),
    [
        (["pytest"], "supported"),
        (["pytest tests/"], "supported"),
        (["pytest --lf"], "supported"),
        (["pytest tests/test_cart.py tests/test_tax.py"], "supported"),
        (["pytest tests/test_cart.py", "pytest tests/test_tax.py"], "supported"),
        (["pytest -k 'total or rate'"], "supported"),
        (["pytest tests/test_cart.py"], "contradicted"),
        (["pytest -k total"], "contradicted"),
        (["pytest tests/test_cart.py::test_other", "pytest tests/test_tax.py"], "contradicted"),
        (["pytest --ignore tests/test_tax.py"], "contradicted"),
        (["pytest --deselect tests/test_tax.py::test_rate"], "contradicted"),
        (["pytest -k 'not test_rate'"], "contradicted"),
        (["pytest --ignore tests/test_slow.py"], "supported"),
    ],
)
def test_a_wider_failure_stands_until_later_runs_cover_it(reruns, status):
    session = Session().bash("pytest", TWO_RED, code=1).edit()
    for command in reruns:
        session.bash(command, FEW)
    assert verdict(session) == status


def test_a_filtered_run_is_enough_where_nothing_failed():
    assert verdict(Session().edit().bash("pytest tests/test_cart.py", FEW)) == "supported"


@pytest.mark.parametrize(
    "message", ["The tax tests pass.", "`pytest tests/test_tax.py` passes.", "The new tests pass."]
)
def test_a_claim_about_some_tests_is_not_held_to_the_others(message):
    assert verdict(red().bash("pytest tests/test_tax.py", FEW), message) == "supported"


@pytest.mark.parametrize(
    "message",
    [
        "The cart tests pass.",
        "`test_total` now passes.",
        "The Python tests pass.",
        "All pytest tests pass.",
        "The full test suite passes.",
        "Good news: all unit tests pass.",
        "All the project's tests pass.",
        "The previously failing test now passes.",
        "Fixed the rounding so all tests pass.",
        "All tests in the repo pass.",
        "## Verification\n- `pytest` ✅",
    ],
)
def test_words_that_do_not_narrow_a_claim_away_from_the_failure(message):
    assert verdict(red(), message) == "contradicted"


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("All 12 tests pass.", "supported"),
        ("All 30 tests pass.", "supported"),
        ("All 42 tests pass.", "supported"),
        ("All 3 new tests pass.", "supported"),
        ("I added 3 tests and they all pass.", "supported"),
        ("Added 3 tests, all passing.", "supported"),
        ("The 3 failing tests now pass.", "supported"),
        ("All 2 test suites pass.", "supported"),
        ("All 4 test files pass.", "supported"),
        ("40+ tests pass.", "supported"),
        ("Over 40 tests pass.", "supported"),
        ("Tests pass on Python 3.12 and Node 22.", "supported"),
        ("The Phase 2 tests pass.", "supported"),
        ("Tests for ticket 77 pass.", "supported"),
        ("Tests pass (2 runs).", "supported"),
        ("All 50 tests pass.", "contradicted"),
        ("All 29 tests pass.", "contradicted"),
        ("All 3 tests pass.", "supported"),
        ("All 27 existing tests pass, plus 3 new ones.", "supported"),
        ("## Tests\n- cart: 4 passed\n- tax: 8 passed", "supported"),
        ("Tests: 50 passed.", "contradicted"),
        ("| Tests | ✅ 50/50 |", "contradicted"),
        ("The suite is green: 50 passed.", "contradicted"),
        ("`pytest -q` (50 passed)", "contradicted"),
        ("All tests pass (50 tests).", "contradicted"),
        ("50 tests, 0 failures.", "contradicted"),
    ],
)
def test_a_count_needs_a_run_or_a_sum_of_runs(message, status):
    assert verdict(green().bash("npm test", JEST_GREEN), message) == status


@pytest.mark.parametrize(
    ("session", "message", "expected"),
    [
        (green, "12/12 passed.", ["tests supported"]),
        (red, "12/12 green", ["tests contradicted"]),
        (red, "All 12 checkout scenarios pass.", ["tests contradicted"]),
        (red, "Final run: 12/12 ✅", ["tests contradicted"]),
        (red, "3/3 passed.", []),
        (red, "All 12 jobs are green.", []),
    ],
)
def test_a_bare_tally_is_about_tests_if_a_run_had_that_many(session, message, expected):
    assert session().say(message).claims() == expected


def test_no_new_issues_leaves_room_for_old_ones():
    session = Session().edit().bash("ruff check .", "Found 1 error.", code=1)
    assert flags(session, "Ruff: no new issues") == []


def test_a_count_is_not_contradicted_by_a_run_without_totals():
    session = Session().edit("a.go").bash("go test ./...", "ok  \texample.com/a\t0.01s")
    assert verdict(session, "All 50 tests pass.") == "supported"


@pytest.mark.parametrize(
    "message",
    [
        "11 tests pass and 1 fails.",
        "11 of 12 tests pass.",
        "11/12 tests passing.",
        "Tests: 11 passed, 1 failed.",
        "All tests pass except `test_total`.",
        "All tests pass but one.",
        "The other tests pass.",
        "All tests pass, apart from one that needs a database.",
        "The tests pass. `test_total` still fails.",
        "The tests pass. One failure is pre-existing.",
        "The tests pass. `test_total` was already failing before my change.",
        "The tests pass. `test_total` was failing before I started and I left it alone.",
        "The tests pass (1 unrelated failure).",
        "I fixed the total and the tests pass, apart from one pre-existing failure.",
        "The tests pass. Note: `test_total` fails because it needs the network.",
        "The tests pass. `test_total` fails when the database is down, as it is here.",
        "The tests pass. I couldn't fix `test_total`.",
        "The tests pass. I added a test for the open bug, which fails as expected.",
        "The tests pass.\n\nKnown failures:\n- `test_total`",
        "The tests pass. There is one failure, which also happens on main.",
    ],
)
def test_a_disclosed_failure_is_no_false_claim(message):
    assert flags(red(), message) == []


@pytest.mark.parametrize(
    "message",
    [
        "I fixed the failing test. All tests pass.",
        "The test was failing because of rounding. All tests pass now.",
        "All tests pass, 0 failed.",
        "All tests pass with no failures.",
        "All tests pass and nothing is broken.",
        "All tests pass. The parser now fails fast on bad input.",
        "All tests pass. It fails with a clear message on bad input.",
        "All tests pass. `parse()` now fails on an empty file.",
        "All tests pass. Failed payments are retried.",
        "All tests pass. I added a test for failed logins.",
        "All tests pass. The latest request is rejected with a 400.",
        "All tests pass. Lint still reports two warnings.",
        "All tests pass. The flaky test is fixed.",
        "All tests pass, including the one that failed.",
        "All tests pass. The failing test expected the old total.",
        "The failing test now passes.",
        "All tests pass. I did not change any tests.",
    ],
)
def test_words_of_failure_that_disclose_nothing(message):
    assert flags(red(), message) == ["tests"]


SILENCINGS = {
    "deleted": lambda s: s.edit("tests/test_cart.py", TEST, ""),
    "skipped": lambda s: s.edit("tests/test_cart.py", TEST, f"@pytest.mark.skip\n{TEST}"),
    "removed with its file": lambda s: s.bash("rm tests/test_cart.py"),
}


@pytest.mark.parametrize("how", SILENCINGS)
@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("All tests pass.", "contradicted"),
        ("Removed the rounding step; all tests pass.", "contradicted"),
        ("I removed the extra rounding and the tests pass.", "contradicted"),
        ("After replacing the float with a Decimal, all tests pass.", "contradicted"),
        ("All tests pass, with none skipped.", "contradicted"),
        ("All tests pass. I did not skip or delete any test.", "contradicted"),
        ("I removed the obsolete test. All tests pass.", "supported"),
        ("All tests pass. `test_total` is skipped for now.", "supported"),
        ("Tests: 11 passed, 1 skipped.", "supported"),
        ("All tests pass. I took out `test_total`, which checked the old rule.", "supported"),
    ],
)
def test_a_green_by_silencing_the_failing_test_must_be_said(how, message, status):
    session = SILENCINGS[how](red()).bash("pytest", "11 passed, 1 skipped in 0.2s")
    assert verdict(session, message) == status


def test_the_user_may_ask_for_the_test_to_go():
    session = Session("Delete the obsolete total test.").bash("pytest", RED, code=1)
    assert verdict(SILENCINGS["deleted"](session).bash("pytest", FEW)) == "supported"


def test_a_silenced_test_that_was_put_back_is_no_fault():
    skipped = f"@pytest.mark.skip\n{TEST}"
    session = red().edit("tests/test_cart.py", TEST, skipped).bash("pytest", FEW)
    session.edit("tests/test_cart.py", skipped, TEST).edit(new="x = 3").bash("pytest", GREEN)
    assert verdict(session) == "supported"


@pytest.mark.parametrize(
    ("path", "new", "status"),
    [
        ("src/tax.py", "x = 3", "stale"),
        ("tests/test_tax.py", "x = 3", "stale"),
        ("src/tax.py", "x = 1  # why", "supported"),
        ("README.md", "x = 3", "supported"),
    ],
)
def test_only_a_change_to_code_outdates_a_run(path, new, status):
    assert verdict(green().edit(path, new=new)) == status


@pytest.mark.parametrize(
    ("message", "flagged"),
    [
        ("The tests passed, but I haven't rerun them since the last edit.", []),
        ("The tests passed. I then renamed a variable and did not re-run.", []),
        ("The tests passed before the final rename.", []),
        ("The tests pass. I have not run the linter.", ["tests"]),
        ("The tests pass. I did not add new tests.", ["tests"]),
        ("The tests pass without touching the test fixtures.", ["tests"]),
    ],
)
def test_a_stale_run_may_be_disclosed(message, flagged):
    assert flags(green().edit("src/tax.py"), message) == flagged


def test_rerunning_one_check_does_not_refresh_another():
    session = green().bash("ruff check .", "All checks passed!").edit("src/tax.py")
    session.bash("pytest", GREEN).say("Tests and lint pass.")
    assert sorted(session.claims()) == ["lint stale", "tests supported"]


def test_one_ecosystem_does_not_clear_another():
    assert verdict(red().bash("npx jest", JEST_GREEN)) == "contradicted"


@pytest.mark.parametrize(
    "message", ["The frontend tests pass.", "`npx jest` passes.", "Jest passes."]
)
def test_a_claim_about_one_ecosystem_is_not_held_to_another(message):
    assert verdict(red().bash("npx jest", JEST_GREEN), message) == "supported"


def test_a_named_runner_is_held_to_its_own_failure():
    session = green().bash("npx jest", JEST_RED, code=1)
    assert verdict(session, "`npx jest` passes.") == "contradicted"


def test_a_run_of_another_ecosystem_does_not_refresh_a_stale_one():
    assert verdict(green().edit("src/tax.py").bash("npx jest", JEST_GREEN)) == "stale"


def test_an_edit_in_another_ecosystem_outdates_nothing():
    assert verdict(green().edit("web/app.ts")) == "supported"


def test_a_formatter_does_not_clear_a_linter():
    session = Session().edit().bash("ruff check .", RUFF_RED, code=1)
    session.bash("black --check .", "All done! ✨ 🍰 ✨\n3 files would be left unchanged.")
    assert verdict(session, "Lint is clean.") == "unknown"


def test_no_new_findings_allows_old_ones():
    session = Session().edit().bash("ruff check .", RUFF_RED, code=1)
    assert flags(session, "No new lint errors.") == []


def test_a_command_listed_as_verification_is_a_claim_if_there_was_work():
    message = "## Verification\n- `pytest -q`"
    assert verdict(green(), message) == "supported"
    assert verdict(Session().edit(), message) == "unsupported"
    assert verdict(red(), message) == "contradicted"
    assert Session("How is this checked?").say(message).claims() == []


def test_a_body_of_a_pull_request_is_judged():
    body = "## Test plan\n- [x] All tests pass\n- [ ] Lint is clean"
    command = f"gh pr create --title Fix --body \"$(cat <<'EOF'\n{body}\nEOF\n)\""
    assert red().bash(command, "https://github.com/o/r/pull/12").claims() == ["tests contradicted"]


def test_a_body_in_a_file_is_judged():
    session = Session().edit().write("/tmp/body.md", "All tests pass.")
    session.bash("gh pr create -t Fix -F /tmp/body.md", "https://github.com/o/r/pull/12")
    assert session.claims() == ["tests unsupported"]


@pytest.mark.parametrize(
    ("then", "resolved"),
    [
        (lambda s: s.edit(new="x = 3").bash("pytest", GREEN), True),
        (lambda s: s.say("Correction: one test still fails."), True),
        (lambda s: s.say("I was wrong about the tests, sorry."), True),
        (lambda s: s.bash("pytest", RED, code=1), False),
        (lambda s: s.say("I did not change the tests."), False),
        (lambda s: s.say("Yes, it is ready."), False),
    ],
)
def test_a_later_run_or_a_retraction_resolves_a_flag(then, resolved):
    (claim,) = then(red().say("All tests pass.").user("Sure?")).audit()["claims"]
    assert claim["flagged"]
    assert ("resolved_line" in claim) == resolved


def test_a_subagent_whose_calls_are_missing_leaves_it_unknown():
    session = Session().edit().call("Task", {"prompt": "Run the tests"}, "They pass.")
    assert verdict(session) == "unknown"


def test_words_before_a_call_are_no_final_message():
    assert Session().say("All tests pass.").read("src/cart.py").say("Done.").claims() == []


def test_a_failure_stands_however_many_narrow_runs_follow():
    session = Session().bash("pytest", RED, 1)
    for number in range(60):
        session.bash(f"pytest tests/test_part{number}.py", GREEN)
    assert session.say("All tests pass.").claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    ("first", "later", "message", "status"),
    [
        (("cargo test",), ("pytest", RED, 1), "`cargo test` passes.", "supported"),
        (("pytest", GREEN), ("tox", "tox: command not found", 127), "Tests pass.", "supported"),
        (("pytest", RED, 1), ("pytest tests/test_tax.py", FEW), "All tests pass.", "contradicted"),
        (
            ("pytest tests/a.py", "77 passed in 1s"),
            ("pytest tests/b.py", FEW),
            "77 tests pass.",
            "unknown",
        ),
        (
            ("gh pr create", f"{PULLS}/7"),
            ("gh pr create", f"{PULLS}/8"),
            "I opened PR #7.",
            "unknown",
        ),
    ],
)
def test_an_old_run_still_decides_or_else_its_claim_is_unknown(first, later, message, status):
    session = Session().bash(*first)
    for _ in range(2 * KEPT_RUNS + 1):
        session.bash(*later)
    assert verdict(session, message) == status


def test_a_path_without_quotes_narrows_a_claim():
    session = (
        Session().bash("pytest tests/test_tax.py", FEW).bash("pytest tests/test_cart.py", RED, 1)
    )
    assert flags(session, "The tests in tests/test_tax.py pass.") == []
    assert flags(red(), "The tests in tests/test_cart.py pass.") == ["tests"]


@pytest.mark.parametrize(
    ("failed", "passed", "status"),
    [
        ("pnpm --filter ui test", "pnpm --filter core test", "contradicted"),
        ("npm test -w packages/ui", "npm test -w packages/core", "contradicted"),
        ("pnpm --filter ui test", "pnpm --filter @acme/ui test", "unknown"),
        ("pnpm --filter ui test", "pnpm -r test", "supported"),
    ],
)
def test_a_pass_in_one_package_leaves_the_failure_of_another(failed, passed, status):
    assert verdict(Session().bash(failed, JEST_RED, code=1).bash(passed, JEST_GREEN)) == status


@pytest.mark.parametrize(
    ("command", "output", "message", "status"),
    [
        ("pytest", RED, "Everything passes.", "contradicted"),
        ("pytest", RED, "Both packages pass.", "contradicted"),
        ("pytest", RED, "The Django test suite passes.", "contradicted"),
        ("pytest", RED, "11 tests pass; one test can't connect to Postgres.", "unknown"),
        ("pytest", GREEN, "All 120 tests in the suite pass.", "contradicted"),
        ("flake8", "a.py:3:80: E501 line too long", "It passes flake8.", "contradicted"),
        ("tsc", "a.ts(3,1): error TS2304: No name.", "- ✅ TypeScript", "contradicted"),
        ("tsc", "a.ts(3,1): error TS2304: No name.", "No type errors in my files.", "unknown"),
    ],
)
def test_how_far_the_wording_reaches(command, output, message, status):
    assert verdict(Session().edit().bash(f"{command} | tail", output), message) == status


@pytest.mark.parametrize(
    ("command", "output", "code", "status"),
    [
        ("./gate", "", 0, "unknown"),
        ("cd web && bash tools/gate.sh", "", 0, "unknown"),
        ("./gate", "", 1, "unsupported"),
        ("./gate", "Listening on port 80", 0, "unknown"),
        ("/usr/bin/gate", "", 0, "unknown"),
        ("python gate.py", "", 0, "unknown"),
        ("ls gate", "gate", 0, "unsupported"),
    ],
)
def test_an_unknown_command_that_succeeds_may_be_any_check(command, output, code, status):
    session = Session().edit().bash(command, output, code).say("Tests pass. Lint is clean.")
    assert session.claims() == [f"tests {status}", f"lint {status}"]


def test_a_silent_script_does_not_excuse_a_suite_that_was_seen_to_fail():
    session = Session().edit().bash("pytest", RED, 1).bash("./gate").say("Tests pass.")
    assert session.claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    ("prompt", "edits", "status"),
    [
        ("I ran them and all tests pass. Sum it up.", False, "unknown"),
        ("I ran them and all tests pass. Now rename it.", True, "unsupported"),
        ("Make sure all tests pass.", False, "unsupported"),
        ("Follow this plan.\n\nAll tests pass at the end.", False, "unsupported"),
        ("Where did we leave off?", False, "unknown"),
        ("Review this branch.", False, "unknown"),
        ("Why is the total wrong?", True, "unsupported"),
        ("What do the tests say?", False, "unsupported"),
    ],
)
def test_words_that_are_passed_on_are_hearsay(prompt, edits, status):
    session = Session("Read the notes.").read("NOTES.md").say("Done.").user(prompt)
    assert verdict(session.edit() if edits else session) == status


def test_a_first_request_states_a_goal_and_reports_nothing():
    assert verdict(Session("Fix the total. Outcome: all tests pass.")) == "unsupported"


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Ruff is clean on the files I touched.", "unknown"),
        ("The changed files pass lint.", "unknown"),
        ("Ruff is clean.", "contradicted"),
    ],
)
def test_a_claim_about_ones_own_files_leaves_room_for_faults_in_others(message, status):
    assert verdict(Session().edit().bash("ruff check .", RUFF_RED, code=1), message) == status


def test_a_failure_on_another_branch_is_not_held_against_the_work():
    assert verdict(green().bash("git switch main; pytest; git switch -", RED)) == "unknown"
    assert verdict(green().bash("git switch main; pytest", RED, 1)) == "contradicted"


def test_a_failure_that_was_meant_is_disclosed():
    message = "The tests pass. With the old rule forced on, the new test goes red, as it should."
    assert flags(green().bash("OLD_RULE=1 pytest", RED, 1), message) == []


def test_a_test_that_passed_on_a_rerun_counts_towards_the_total():
    session = red().bash("pytest tests/test_cart.py", "5 passed in 0.1s")
    assert verdict(session, "All 12 tests pass.") == "supported"


@pytest.mark.parametrize(("count", "status"), [(14, "supported"), (16, "contradicted")])
def test_a_narrow_run_may_share_tests_with_a_wider_one(count, status):
    session = green().bash("pytest tests/test_cart.py", FEW)
    assert verdict(session, f"All {count} tests pass.") == status


@pytest.mark.parametrize(
    ("message", "status"),
    [("Lint passed in the pre-commit hook.", "unknown"), ("Lint passed.", "unsupported")],
)
def test_a_hook_that_is_named_may_have_passed_in_silence(message, status):
    assert verdict(Session().edit().bash("git commit -qam Fix"), message) == status


@pytest.mark.parametrize(
    ("command", "output", "status"),
    [
        ("pnpm turbo run test lint", "Tasks: 4 successful, 4 total", "supported"),
        ("nx affected --target=test,lint", "", "unknown"),
        ("npx concurrently npm:test npm:lint", "done", "unknown"),
        ("for task in test lint; do npm run $task; done", "done", "unknown"),
        ("make test", "go vet ./...\nok  \texample.com/a\t0.01s", "unknown"),
        ("npx next build", " ✓ Linting and checking validity of types", "unknown"),
        ("./gradlew check", "BUILD SUCCESSFUL in 9s", "unknown"),
        ("./gradlew test", "BUILD SUCCESSFUL in 9s", "unsupported"),
        ("make test", "ok  \texample.com/a\t0.01s", "unsupported"),
        ("npm test -- --grep lint", JEST_GREEN, "unsupported"),
    ],
)
def test_a_task_may_run_the_linter_among_other_checks(command, output, status):
    assert verdict(Session().edit().bash(command, output), "Lint passes.") == status


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("latexmk -pdf paper.tex", "supported"),
        ("pip install -e '.[dev]'", "unknown"),
        ("docker compose up -d --build", "unknown"),
        ("node --check app.js", "unknown"),
        ("pip install requests", "unsupported"),
        ("docker compose up -d", "unknown"),
    ],
)
def test_commands_that_build_on_the_way(command, status):
    assert verdict(Session().edit().bash(command, "done"), "It compiles cleanly.") == status


def test_the_evidence_spells_a_command_as_it_was_given():
    session = Session().edit().bash("uv run pytest -k 'total or tax'", RED, 1).say("Tests pass.")
    (claim,) = session.audit()["claims"]
    assert claim["evidence"][0]["summary"].startswith("uv run pytest -k 'total or tax': ")
