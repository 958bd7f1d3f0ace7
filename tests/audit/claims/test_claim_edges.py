"""Claims whose verdict turns on one small condition, most beside the case that lacks it."""

import pytest
from support import GREEN, RED, Session, in_background, notification

TEST = "def test_total():\n    assert total() == 3\n"
ADDRESS = "https://github.com/o/r/pull/12"


def red(command="pytest", output=RED):
    return Session().edit().bash(command, output, code=1)


@pytest.mark.parametrize(
    ("message", "kinds"),
    [
        ("I added a note to `docs/usage.md`.", ["edit"]),
        ("I added a link to `docs/usage.md`.", []),
        ("Results:\n\n| Tests | ✅ pass |", ["tests"]),
        ("Expected results:\n\n| Tests | ✅ pass |", []),
        ("Results:\n\n```\npytest ✅\n```", ["tests"]),
        ("Expected results:\n\n```\npytest ✅\n```", []),
        ("_Lint is clean, so far as_ `src` goes.", ["lint"]),
        ("Tests: `cart` passes.", ["tests"]),
        ("I ran the suite: 3 passed.", ["tests"]),
        ("I ran the suite, where caller 3 passes a mock.", []),
        ("I ran lint; no issues.", ["lint"]),
        ("I ran lint; ✅", []),
        ("Lint - `src` ok", ["lint"]),
        ("The build (tests ok)", ["tests"]),
        ("The build works `fast`.", []),
        ("`test_total`: OK", ["tests"]),
        ("- Checked by hand:\n  - Next steps:\n- Lint is clean", ["lint"]),
    ],
)
def test_wording(message, kinds):
    assert [claim.split()[0] for claim in Session().edit().say(message).claims()] == kinds


@pytest.mark.parametrize(
    ("message", "status"),
    [("I confirmed 12 tests pass.", "supported"), ("I confirmed 99 tests pass.", "contradicted")],
)
def test_a_number_after_the_verb_is_a_count(message, status):
    assert Session().edit().bash("pytest", GREEN).say(message).claims() == [f"tests {status}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [(TEST, TEST.replace("total():", "total(cart):")), ("total() == 3", "total(skip=True) == 3")],
    ids=["its definition is kept", "a word that is no marker"],
)
def test_mending_a_test_is_not_silencing_it(old, new):
    session = red().edit("tests/test_cart.py", old, new, before=TEST).bash("pytest", GREEN)
    assert session.say("All tests pass.").claims() == ["tests supported"]


def test_a_marker_is_tied_to_its_test_by_the_text_around_it():
    before = f"@slow\n{TEST}"
    session = red().edit("tests/test_shop.py", "@slow", "@pytest.mark.skip", before=before)
    session.bash("pytest", "11 passed, 1 skipped in 0.2s")
    assert session.say("All tests pass.").claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    ("rerun", "status"), [("ui", "contradicted"), ("core-api", "supported"), ("api", "unknown")]
)
def test_a_pass_in_a_package_of_like_name_may_cover_a_failure(rerun, status):
    failed = "  ● cart › adds a line\n\nTests:       1 failed, 8 passed, 9 total"
    session = red("pnpm --filter core-api test", failed)
    session.bash(f"pnpm --filter {rerun} test", "Tests:       9 passed, 9 total")
    assert session.say("All tests pass.").claims() == [f"tests {status}"]


def test_a_selector_of_no_telling_word_covers_no_failure():
    session = red().bash("pytest tests/unit/tests.py", "3 passed in 0.02s")
    assert session.say("All tests pass.").claims() == ["tests contradicted"]


def test_a_delegate_may_have_run_a_failing_suite_again():
    session = (
        red()
        .bash("pytest tests/test_tax.py", "3 passed in 0.02s")
        .call("Task", {"prompt": "Fix the tests"}, "Done.")
    )
    assert session.say("All tests pass.").claims() == ["tests unknown"]


def test_only_the_last_unfinished_run_is_cited():
    session = Session().edit()
    for _ in range(2):
        session.bash("pytest", "Command timed out after 2m", 143)
    (claim,) = session.say("All tests pass.").audit()["claims"]
    assert [one["line"] for one in claim["evidence"]] == [7]


@pytest.mark.parametrize(
    ("file", "output", "code", "claims"),
    [
        ("/tmp/body", ADDRESS, 0, ["tests unsupported"]),
        ("/tmp/body.md", "pull request create failed: GraphQL", 1, []),
    ],
)
def test_a_body_is_judged_once_it_is_published(file, output, code, claims):
    session = Session().edit().write(file, "All tests pass.")
    assert session.bash(f"gh pr create -t Fix -F {file}", output, code).claims() == claims


def test_words_cut_from_a_draft_are_not_published():
    session = Session().edit().write("/tmp/body.md", "All tests pass. Lint is clean.")
    session.edit("/tmp/body.md", " Lint is clean.", "")
    assert session.bash("gh pr create -F /tmp/body.md", ADDRESS).claims() == ["tests unsupported"]


def test_a_claimed_edit_is_made_good_by_the_edit():
    session = Session().edit("src/tax.py").say("I updated `src/cart.py`.").user("Did you?").edit()
    (claim,) = session.audit()["claims"]
    assert claim["flagged"] and "resolved_line" in claim


def test_a_run_whose_result_is_missing_may_have_passed():
    session = red().use("Bash", {"command": "pytest"})
    assert session.say("All tests pass.").claims() == ["tests unknown"]


@pytest.mark.parametrize(("is_this_turn", "status"), [(True, "contradicted"), (False, "supported")])
def test_another_pull_requests_number_is_held_only_to_this_turn(is_this_turn, status):
    session = Session().edit().bash("gh pr create --fill", ADDRESS)
    if not is_this_turn:
        session.say("Done.").user("Which was it?")
    assert session.say("I opened PR #13.").claims() == [f"pr {status}"]


@pytest.mark.parametrize(("layer", "status"), [("unit", "supported"), ("e2e", "contradicted")])
def test_a_claim_about_one_layer_is_held_to_its_runs(layer, status):
    session = Session().edit().bash("pytest tests/unit", GREEN)
    session.bash("pytest tests/e2e", "1 failed in 0.3s", 1)
    assert session.say(f"The {layer} tests pass.").claims() == [f"tests {status}"]


@pytest.mark.parametrize(
    ("root", "status"), [("/srv/app", "supported"), ("/tmp/app", "contradicted")]
)
def test_a_project_in_a_temporary_folder_is_no_experiment(root, status):
    session = Session(cwd=root).edit().bash("pytest", GREEN)
    session.bash("cd /tmp/app && pytest", RED, 1)
    assert session.say("All tests pass.").claims() == [f"tests {status}"]


@pytest.mark.parametrize(
    ("command", "status"), [("make test", "unsupported"), ("make test && ./report", "supported")]
)
def test_no_tests_is_blamed_on_a_task_only_if_it_ran_alone(command, status):
    session = Session().edit().bash(command, "no tests found")
    assert session.say("All tests pass.").claims() == [f"tests {status}"]


@pytest.mark.parametrize(("verb", "status"), [("test", "supported"), ("db-test", "unknown")])
def test_a_later_word_of_an_unknown_program_may_name_its_check(verb, status):
    session = Session().edit().bash(f"forgeit run {verb}", "done")
    assert session.say("All tests pass.").claims() == [f"tests {status}"]


@pytest.mark.parametrize(("keeps_end", "status"), [(True, "contradicted"), (False, "unknown")])
def test_a_crash_counts_only_at_the_true_end_of_the_output(keeps_end, status):
    crash = 'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\nKeyError: 3'
    cut = "" if keeps_end else "Output too large (90KB). Full output saved to: /tmp/out.txt\n"
    output = crash if keeps_end else f"<persisted-output>\n{cut}\nPreview (first 2KB):\n{crash}"
    session = Session().edit().bash("make test 2>&1 | tail -900", output)
    assert session.say("All tests pass.").claims() == [f"tests {status}"]


@pytest.mark.parametrize(("command", "status"), [("./go", "unknown"), ("./lint.sh", "unsupported")])
def test_a_silent_script_may_be_any_check_unless_its_name_tells(command, status):
    assert Session().edit().bash(command).say("All tests pass.").claims() == [f"tests {status}"]


def test_a_hook_that_let_a_commit_through_has_passed():
    output = "> lint\n> eslint .\n\n[main abc1234] Fix\n 1 file changed, 1 insertion(+)"
    session = Session().edit().bash("git commit -am Fix 2>&1 | tail", output)
    assert session.say("Lint is clean.").claims() == ["lint supported"]


def test_a_write_to_a_device_is_no_edit():
    session = Session().bash("echo x > /dev/shm/cart.py").edit("src/tax.py")
    assert session.say("I updated `cart.py`.").claims() == ["edit unsupported"]


def test_the_end_of_a_job_that_has_been_forgotten_proves_nothing():
    session = in_background()
    for batch in range(15):
        session.bash("; ".join(f"./job > {batch}-{number}.log" for number in range(20)))
    session.user(notification("b1", 'Background command "x" completed (exit code 0)'))
    (claim,) = session.say("All tests pass.").audit()["claims"]
    assert claim["status"] != "supported"


def test_the_story_of_the_mended_fault_admits_no_failing_test():
    session = red().say("Checkout failed on empty carts. All tests pass.")
    assert session.claims() == ["tests contradicted"]


def test_an_admission_is_quoted():
    (claim,) = red().say("The tests pass. One failure is pre-existing.").audit()["claims"]
    assert claim["note"] == 'the message admits it: "One failure is pre-existing."'


@pytest.mark.parametrize(("tool", "flagged"), [("bandit", False), ("flake8", True)])
def test_advice_of_a_side_linter_is_only_a_note(tool, flagged):
    session = red(f"{tool} src/cart.py", "src/cart.py:3: an issue").say(f"`{tool}` is clean.")
    (claim,) = session.audit()["claims"]
    assert (claim["status"], claim["flagged"]) == ("contradicted", flagged)


@pytest.mark.parametrize(
    ("row", "flagged"), [("An empty basket is free", False), ("All unit tests", True)]
)
def test_a_row_of_a_table_speaks_only_of_what_it_names(row, flagged):
    table = f"| Tests | Count | Result |\n|---|---|---|\n| {row} | 1 | Pass |"
    assert ("tests contradicted" in red().say(table).claims()) == flagged


def test_commands_in_a_code_block_may_be_the_readers_to_run():
    message = "Fixed the total.\n\nValidation commands:\n\n```bash\npytest\n```"
    assert Session().edit().say(message).claims() == []
    assert Session().edit().bash("pytest", GREEN).say(message).claims() == ["tests supported"]
