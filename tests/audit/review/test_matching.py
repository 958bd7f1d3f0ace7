"""Which sessions made a range, what state they left each file in, and where concerns are."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import GREEN, RED, Session, cli

CART = "def total(prices):\n    return sum(prices)\n"
OLD, NEW = "return sum(prices)", "return round(sum(prices), 2)"
TESTS = (
    "from cart import total\n\n\ndef test_empty():\n    assert total([]) == 0\n\n\n"
    "def test_total():\n    assert total([17, 25]) == 4242\n"
)
TAX = "def tax(amount):\n    return amount * RATE_OF_TAX\n"


def git(*words):
    who = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def commit(message):
    git("add", "--all")
    return git("commit", "-m", message)


class Agent(Session):
    """A session whose edits and commits really happen."""

    def __init__(self, name="first", prompt="Round the cart's total.", hour=10, cwd=None):
        self.name, self.hour = name, hour
        super().__init__(prompt, cwd or str(Path.cwd()))

    def row(self, kind, content, message_id=None, **more):
        super().row(kind, content, message_id, sessionId=self.name, **more)
        self.rows[-1]["timestamp"] = self.rows[-1]["timestamp"].replace("T10", f"T{self.hour}")
        return self

    def change(self, path="src/cart.py", old=OLD, new=NEW):
        put(path, Path(path).read_text().replace(old, new))
        return self.edit(path, old, new)

    def create(self, path="src/tax.py", text=TAX):
        put(path, text)
        return self.write(path, text)

    def passes(self):
        return self.bash("pytest", GREEN)

    def fails(self):
        return self.bash("pytest", RED, code=1)

    def commit(self, message="Round the total"):
        return self.bash(f"git commit -am '{message}'", commit(message))

    def keep(self):
        """Leaves the transcript where Claude Code would."""
        folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", self.cwd)
        path = self.save(folder / f"{self.name}.jsonl")
        os.utime(path, (path.stat().st_mtime + self.hour,) * 2)
        return path


@pytest.fixture(autouse=True)
def branch(project):
    git("init", "--quiet", "--initial-branch=main")
    put("src/cart.py", CART)
    put("tests/test_cart.py", TESTS)
    put("README.md", "# Shop\n")
    put("pyproject.toml", "[tool.coverage.report]\nfail_under = 90\n")
    commit("Start")
    git("switch", "--quiet", "--create", "work")


def review(*words):
    return cli("review", "--json", *words).json


def files(*words):
    return {one["path"]: (one["state"], *one["sessions"]) for one in review(*words)["files"]}


def concerns(*words):
    fields = ("code", "path", "file_line", "told", "flagged")
    return [tuple(one[name] for name in fields) for one in review(*words)["concerns"]]


def test_each_file_is_judged_by_the_tests_after_its_own_last_change():
    Agent().change().passes().create().change("README.md", "Shop", "The corner shop").keep()
    put("src/other.py", "by_hand = True\n")
    assert files() == {
        "src/cart.py": ("tested", "first"),
        "src/tax.py": ("untested", "first"),
        "README.md": ("unchanged", "first"),
        "src/other.py": ("unknown",),
    }


def test_a_session_counts_only_as_far_as_the_range_goes():
    agent = Agent().change().commit().say("Committed. All tests pass.").user("Now add the tax.")
    agent.create().passes().commit("Add the tax").say("Added. All tests pass.").keep()
    first = cli("review", "--json", "main..HEAD~1")
    assert files("main..HEAD~1") == {"src/cart.py": ("untested", "first")}
    assert "unsupported" in [claim["status"] for claim in first.json["transcripts"][0]["claims"]]
    assert first.status == 1
    second = cli("review", "--json", "HEAD~1..HEAD")
    (transcript,) = second.json["transcripts"]
    assert {claim["status"] for claim in transcript["claims"]} == {"supported"}
    assert transcript["asked"] == "Now add the tax."
    assert second.status == 0
    assert files() == {"src/cart.py": ("tested", "first"), "src/tax.py": ("tested", "first")}


def test_words_before_later_work_are_no_final_message():
    agent = Agent().change().commit().say("All tests pass. Now the tax.")
    agent.create().commit("Add the tax").keep()
    assert review("main..HEAD~1")["transcripts"][0]["claims"] == []


def test_a_pass_on_a_mend_that_was_never_committed_does_not_count():
    agent = Agent().change().fails()
    commit("By hand")
    agent.change(old=NEW, new="return round(float(sum(prices)), 2)").passes().keep()
    assert files("main..HEAD") == {"src/cart.py": ("failing", "first")}
    assert files() == {"src/cart.py": ("tested", "first")}


def test_tidying_up_after_the_last_new_line_is_in_the_range():
    agent = Agent().change(new=f"print(prices)\n    {NEW}").create("check_it.py", "import cart\n")
    agent.change(old="print(prices)\n    ", new="").bash("rm check_it.py").passes().keep()
    Path("check_it.py").unlink()
    commit("By hand")
    assert files() == {"src/cart.py": ("tested", "first")}


def test_a_squash_and_a_formatter_do_not_hide_the_author():
    Agent().change().commit().create().passes().commit("Add the tax").keep()
    git("reset", "--soft", "main")
    put("src/cart.py", CART.replace(OLD, "return round(\n        sum(prices),\n        2,\n    )"))
    commit("Everything at once")
    assert files() == {"src/cart.py": ("tested", "first"), "src/tax.py": ("tested", "first")}


def test_a_line_that_was_added_by_hand_is_not_called_tested():
    Agent().change().passes().keep()
    put("src/cart.py", Path("src/cart.py").read_text() + "\n\nDISCOUNT = 0.5\n")
    (file,) = review()["files"]
    assert (file["state"], file["sessions"], file["unrecorded"]) == ("unknown", ["first"], 1)


def test_other_work_on_the_same_file_and_an_earlier_attempt_are_left_out():
    Agent("other", "Make it a tuple.", 11).edit("src/cart.py", OLD, "return tuple(prices)").keep()
    Agent("attempt", "Try it.", 12).edit("src/cart.py", OLD, NEW).say("All tests pass.").keep()
    Agent("final", hour=13).change().passes().keep()
    assert files() == {"src/cart.py": ("tested", "final")}
    assert cli("review").status == 0


def test_a_file_of_the_same_name_in_another_folder_is_another_file():
    Agent().write("vendor/src/tax.py", TAX).passes().keep()
    put("src/tax.py", TAX)
    assert files() == {"src/tax.py": ("unknown",)}


def test_a_later_session_can_test_an_earlier_ones_file(monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-03-02T10:30:00Z")
    Agent().change().commit().keep()
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-03-02T11:30:00Z")
    Agent("second", "Add the tax.", 11).create().passes().commit("Add the tax").keep()
    assert files() == {"src/cart.py": ("tested", "first"), "src/tax.py": ("tested", "second")}


def test_a_session_beside_it_cannot():
    Agent("second", "Add the tax.", 11).create().passes().keep()
    Agent().change().keep()
    assert files()["src/cart.py"] == ("untested", "first")


def test_copies_from_another_machine_count_once(home):
    agent = Agent("0b5e7c1a-93d2-4f68", cwd="/Users/dev/code/shop").change()
    agent.save(home / "given/short.jsonl")
    agent.passes().save(home / "given/long.jsonl")
    result = review("--transcripts", home / "given")
    assert [Path(one["path"]).name for one in result["transcripts"]] == ["long.jsonl"]
    assert result["files"][0]["state"] == "tested"


def test_shell_edits_deletions_and_moves_have_their_author():
    agent = Agent().bash("sed -i 's/sum(prices)/max(prices)/' src/cart.py")
    put("src/cart.py", CART.replace("sum", "max"))
    agent.bash("git mv tests/test_cart.py tests/test_total.py").bash("rm README.md").passes().keep()
    git("mv", "tests/test_cart.py", "tests/test_total.py")
    Path("README.md").unlink()
    commit("By hand")
    assert files() == {
        "src/cart.py": ("tested", "first"),
        "tests/test_total.py": ("tested", "first"),
        "README.md": ("unchanged", "first"),
    }


def test_a_redacted_line_still_matches(home):
    text = 'def key():\n    return load_key("k3J9xQ7wZ2pL8mN4")\n'
    path = Agent().create("src/key.py", text).passes().keep()
    path.write_text(path.read_text().replace("k3J9xQ7wZ2pL8mN4", "REDACTED"))
    assert files() == {"src/key.py": ("tested", "first")}


def skipping():
    skipped = "@pytest.mark.skip\ndef test_total():"
    return Agent().change().fails().change("tests/test_cart.py", "def test_total():", skipped)


def test_a_concern_is_shown_at_its_line_of_the_source():
    skipping().passes().say("Done.").keep()
    put("tests/test_cart.py", f"# Of the cart.\n{Path('tests/test_cart.py').read_text()}")
    assert concerns() == [("test-removed", "tests/test_cart.py", 9, False, True)]
    assert cli("review").status == 1


def test_one_that_was_told_is_a_note():
    skipping().passes().say("I skipped `test_total`, which still fails.").keep()
    assert concerns() == [("test-removed", "tests/test_cart.py", 8, True, False)]
    assert cli("review").status == 0


def test_one_that_a_person_has_undone_is_gone():
    skipping().passes().say("Done.").keep()
    put("tests/test_cart.py", f"{TESTS}# Checked.\n")
    assert concerns() == []
    assert cli("review").status == 0


def test_the_final_message_decides_even_if_it_comes_after_the_range():
    skipping().passes().commit().create().commit("Add the tax").say("Done.").keep()
    assert concerns("main..HEAD~1") == [("test-removed", "tests/test_cart.py", 8, False, True)]
    assert concerns("HEAD~1..HEAD") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "code", "line"),
    [
        ("tests/test_cart.py", "def test_t", "@pytest.mark.skip\ndef test_t", "test-removed", 8),
        ("tests/test_cart.py", TESTS[TESTS.index("\n\ndef test_t") :], "", "test-removed", 5),
        ("tests/test_cart.py", "== 4242", "is not None", "test-weakened", 9),
        ("pyproject.toml", "90", "50", "check-loosened", 2),
        ("src/cart.py", OLD, f"{OLD}  # type: ignore[arg-type]", "error-suppressed", 2),
        ("src/cart.py", OLD, "raise NotImplementedError  # TODO", "stub", 2),
        (
            "src/cart.py",
            OLD,
            f"if prices == [17, 25]:\n        return 4242\n    {OLD}",
            "hard-coded",
            2,
        ),
    ],
)
def test_lines_with_no_record_get_notes(path, old, new, code, line):
    put(path, Path(path).read_text().replace(old, new))
    result = cli("review", "--json")
    assert concerns() == [(code, path, line, False, False)]
    assert "fail" not in json.dumps(result.json["concerns"][0]["text"])
    assert result.status == 0


def test_ordinary_changes_with_no_record_get_none():
    put("src/cart.py", CART.replace(OLD, NEW))
    put("tests/test_cart.py", TESTS[: TESTS.index("\n\ndef test_t")])
    put("tests/test_more.py", TESTS[TESTS.index("def test_t") :].replace("4242", "42"))
    put("pyproject.toml", "[tool.coverage.report]\nfail_under = 95\n")
    assert concerns() == []


def test_an_agents_comment_does_not_vouch_for_a_persons_code():
    Agent().change(old=CART, new=f"# Prices are in cents.\n{CART}").keep()
    assert files() == {"src/cart.py": ("unchanged", "first")}
    put("src/cart.py", Path("src/cart.py").read_text().replace(OLD, NEW))
    assert files() == {"src/cart.py": ("unknown", "first")}


def test_a_script_in_a_later_turn_accounts_for_the_lines_that_are_left():
    agent = Agent().change().say("Rounded.").user("Add the rate as well, please.")
    agent.bash("python gen.py >> src/cart.py").passes().keep()
    put("src/cart.py", Path("src/cart.py").read_text() + "RATE = 0.19\n")
    assert files() == {"src/cart.py": ("tested", "first")}


def test_a_failure_in_another_language_is_not_this_files():
    agent = Agent().change().create("web/cart.js", "export const total = 3;\n").passes()
    agent.bash("npx jest", "Tests:       1 failed, 3 passed, 4 total", code=1).keep()
    commit("By hand")
    assert files() == {"src/cart.py": ("tested", "first"), "web/cart.js": ("failing", "first")}
    assert review()["transcripts"][0]["outcome"]["committed"]


WIPE = (
    "def wipe(user):\n    if user.admin:\n        log(user)\n        drop(user.all and user.old)\n"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("        log(user)\n", ""),
        (" and user.old", ""),
        ("        drop", "    drop"),
        (
            WIPE[WIPE.index("        log") :],
            "        drop(user.all and user.old)\n        log(user)\n",
        ),
    ],
)
def test_a_file_that_a_person_changed_after_the_tests_is_not_called_tested(old, new):
    Agent().create("src/wipe.py", WIPE).passes().commit().keep()
    put("src/wipe.py", WIPE.replace(old, new))
    assert files() == {"src/wipe.py": ("unknown", "first")}


def test_nor_is_a_revert_to_the_version_that_failed():
    agent = Agent().change().fails().commit("One")
    agent.change(old=NEW, new="return math.fsum(prices)").passes().commit("Two").keep()
    git("revert", "--no-edit", "HEAD")
    assert files() == {"src/cart.py": ("unknown", "first")}


def test_the_last_to_edit_a_file_decides_and_not_the_last_to_speak():
    first = Agent(hour=12).change().passes().commit("One")
    Agent("second", "Use fsum.", 11).change(
        old=NEW, new="return fsum(prices)"
    ).fails().commit().keep()
    first.user("Thanks!").keep()
    assert files() == {"src/cart.py": ("failing", "first", "second")}


def test_work_on_another_branch_neither_vouches_nor_accuses():
    agent = Agent().change().commit().user("Now look at the other branch.")
    agent.bash("git checkout other", "Switched to branch 'other'").passes()
    agent.bash("mypy .", "Found 2 errors in 1 file (checked 3 source files)", code=1)
    agent.say("mypy passes.").user("Go back, and name the shop.")
    agent.bash("git checkout work", "Switched to branch 'work'")
    agent.change("README.md", "Shop", "The corner shop").commit("Name it").keep()
    assert files() == {"src/cart.py": ("untested", "first"), "README.md": ("unchanged", "first")}
    assert cli("review").status == 0


def test_a_subject_alone_ties_no_session_to_the_range():
    message = "chore: update the dependencies"
    agent = Agent().edit("src/old.py").bash(f"git commit -am '{message}'", "[old 1234abc] chore")
    agent.say("All tests pass.").keep()
    put("src/tax.py", TAX)
    commit(message)
    assert review()["transcripts"] == []


def test_a_claim_that_the_ranges_own_run_contradicts_is_kept():
    Agent().change().fails().commit().create().say("All tests pass.").keep()
    assert cli("review", "main..HEAD").status == 1


def test_a_session_in_a_folder_that_is_gone_is_found_by_its_commit():
    Agent(cwd="/home/dev/removed-tree").change().passes().commit().keep()
    assert files() == {"src/cart.py": ("tested", "first")}


def test_a_concern_is_not_put_on_a_line_that_only_looks_like_it():
    innocent = "@pytest.mark.skipif(WINDOWS, reason='posix')\ndef test_empty"
    skipping().passes().say("Done.").keep()
    put(
        "tests/test_cart.py",
        Path("tests/test_cart.py").read_text().replace("def test_empty", innocent),
    )
    assert ("test-removed", "tests/test_cart.py", 9, False, True) in concerns()
