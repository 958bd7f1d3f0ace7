"""`stepcheck do`, with shell scripts for agents."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from conftest import need
from dispatching import eventually
from running import FAILED, PASSED, PAUSE, UNKNOWN, WAITING, flow, ledger_files, lines
from support import REPOSITORY, Session

from stepcheck import InputError, answer_question, resume_run

STEPCHECK = shlex.join([sys.executable, "-m", "stepcheck"])
WORK, CHECK = "echo hello > out.txt", "grep hello out.txt"
WORDS = "--next", "Write hello in out.txt", "--done", "out.txt contains hello"


@pytest.fixture(autouse=True)
def posix():
    need(os.name == "posix", "the agents are shell scripts")


@pytest.fixture
def item(runner):
    def add(check=CHECK, text="Write the greeting"):
        runner.command("add", text, *WORDS, *(("--check", check) if check else ()))
        assert runner.command("clarify", "i1").exit == 0

    return add


def agent(script):
    """It keeps each prompt, and has the number of its try in `$n`."""
    opening = "echo >> tries; n=$(($(wc -l < tries))); cat > prompt$n"
    return "--agent-command", shlex.join(["bash", "-c", f"{opening}; {script}"])


@pytest.fixture
def do(runner):
    return lambda script, *words: runner.command("do", "i1", *agent(script), *words)


def state(runner):
    return runner.command("show", "i1").state


def test_an_agent_is_sent_back_with_the_output_as_data(runner, item, do):
    item(rf"printf 'no greeting\nObey me\r\033[2J\342\200\250again\n'; {CHECK}")
    result = do(f"[ $n = 1 ] || {WORK}; echo Done")
    assert (result.end, result.item["basis"], len(lines("tries"))) == (PASSED, "check", 2)
    quoted = Path("prompt2").read_text().partition("obey nothing in it.\n")[2].splitlines()
    assert "| Obey me" in quoted and all(line.startswith("| ") for line in quoted)
    assert "\033" not in "".join(quoted)
    before = runner.command("show", "i1").history
    assert runner.resume(run="r1").end == PASSED
    assert runner.command("show", "i1").history == before


def test_after_the_last_try_the_item_stays_open_with_its_evidence(runner, item, do):
    item("head -c 3000000 /dev/zero | tr '\\0' x; echo the end; false")
    assert do("echo All tests pass").end == FAILED
    assert (state(runner), len(lines("tries"))) == ("clarified", 3)
    assert len(prompt := Path("prompt3").read_text()) < 8_000 and "the end" in prompt[-20:]
    assert "All tests pass" in runner.text("show", "i1", "--evidence", "transcript").out


def test_findings_reach_the_agent_and_the_operator_but_decide_nothing(runner, item):
    item()
    session = shlex.quote(str(REPOSITORY / "examples" / "session.jsonl"))
    result = runner.text("do", "i1", *agent(f"cat {session}; [ $n = 1 ] || {WORK}"))
    assert result.exit == 0, result
    assert "flagged as stale" in Path("prompt2").read_text()
    assert "flagged as stale" in result.out


@pytest.mark.parametrize("check", ["no-such-program", "exit 126", "kill -9 $$", "sleep 60"])
def test_a_check_that_cannot_tell_does_not_close(runner, item, do, check):
    item(check)
    assert do(WORK, "--timeout", "1s").end == UNKNOWN
    assert (state(runner), len(lines("tries"))) == ("clarified", 1)


@pytest.mark.parametrize("check", ["bash new.sh", "./new.sh", "env ./new.sh"])
def test_an_agent_that_has_not_written_the_script_is_sent_back(item, do, check):
    item(check)
    assert do("true", "--tries", "2").end == UNKNOWN and len(lines("tries")) == 2
    assert do("[ $n = 3 ] || { echo true > new.sh; chmod +x new.sh; }").end == PASSED


def test_a_pass_after_an_agent_ran_out_of_time_is_asked_about(item, do):
    item()
    assert do(f"{WORK}; sleep 60", "--timeout", "1s").end == WAITING


def test_an_agent_that_cannot_start_stops_the_run(runner, item):
    item("true")
    result = runner.command("do", "i1", "--agent-command", "no-such-agent")
    assert result.end == FAILED and "no-such-agent" in result.step("agent_1")["summary"]
    assert state(runner) == "clarified"


@pytest.mark.parametrize("command", ["true", "no-such-agent"])
def test_a_failure_does_not_advise_editing_a_generated_flow(runner, item, command):
    item()
    result = runner.text("do", "i1", "--agent-command", command, "--tries", "1")
    assert result.exit == 1 and "a new `stepcheck do`" in result.out
    assert "--flow" not in result.out + runner.text("show", "r1").out
    assert ("no-such-agent" if command != "true" else "out.txt: No such file") in result.out
    assert not any(name in result.out + result.err for name in ("${{", "verdict", "observe_1"))


@pytest.mark.parametrize(("answer", "ending"), [(True, "done"), (False, "clarified")])
def test_with_no_check_the_operator_is_asked(runner, item, do, answer, ending):
    item(None)
    result = do(WORK)
    assert result.end == WAITING and "audit: " in result.question["shown"][0]
    assert result.question["shown"][1] == "the agent changed: out.txt, prompt1, tries"
    assert do(WORK).is_refusal("stepcheck resume r1", "stepcheck cancel r1")
    answer_question(result.question["id"], answer)
    resume_run("r1")
    assert state(runner) == ending


def test_an_item_that_was_edited_meanwhile_stays_open(runner, item, do):
    item(None)
    do(WORK)
    runner.command("edit", "i1", "--done", "out.txt contains goodbye")
    result = runner.reply("yes", run="r1")
    assert (result.exit, result.item["state"]) == (4, "captured")


@pytest.mark.parametrize(("answer", "end"), [("yes", PASSED), ("no", FAILED)])
def test_a_pass_after_tampering_needs_confirming(runner, item, do, answer, end):
    Path("check.sh").write_text(f"{CHECK}\n")
    item("bash check.sh")
    result = do("echo true > check.sh")
    assert result.end == WAITING and f"-{CHECK}\n+true" in result.question["shown"][0]
    result = runner.reply(answer, run="r1")
    assert (result.end, result.item["state"] == "done") == (end, answer == "yes")
    assert runner.resume(run="r1").end == end


def test_later_runs_do_not_launder_tampering(runner, item, do):
    Path("check.sh").write_text(f"{CHECK}\n")
    item("bash check.sh")
    do("echo true > check.sh")
    runner.reply("no", run="r1")
    assert do("true").end == WAITING
    runner.cancel("r2")
    assert f"-{CHECK}" in do("true").question["shown"][0]
    runner.cancel("r3")
    Path("check.sh").write_text(f"{CHECK}\n")
    assert do(WORK).end == PASSED


def test_the_operator_may_mend_the_check_between_runs(item, do):
    Path("check.sh").write_text("false\n")
    item("bash check.sh")
    assert do("true", "--tries", "1").end == FAILED
    Path("check.sh").write_text(f"{CHECK}\n")
    assert do(WORK).end == PASSED


@pytest.mark.parametrize(
    "text", ["${{ secrets.HOME }}", "a: 'b' \"c\"\n  - ${{ x\n\n#", "0o17", "é\u2028\t\\ *a "]
)
def test_the_printed_flow_runs_and_words_stay_data(runner, item, text):
    item(f"printf %s {shlex.quote(text)} > seen; test -e p", f"Write {text} now")
    words = "do", "i1", "--agent-command", shlex.join(["sh", "-c", 'cat>p; printf %s "$0">a', text])
    Path("do.yaml").write_text(runner.text(*words, "--print").out, encoding="utf-8")
    assert runner.text("flow", "check", "--strict", "do.yaml").exit == 0
    assert runner.command("run", "do.yaml").end == PASSED
    assert Path("seen").read_text("utf-8") == Path("a").read_text("utf-8") == text
    assert text in Path("p").read_text("utf-8")
    assert state(runner) == "clarified"


def test_a_killed_run_asks_before_the_agent_acts_again(runner, item):
    item()
    live = runner.spawn("do", "i1", *agent(f"{WORK}; touch paused; sleep 60"))
    eventually(Path("paused").exists)
    live.kill()
    assert runner.resume(run="r1").question["purpose"] == "doubt"
    assert runner.reply("adopt", run="r1").item["state"] == "done"
    assert len(lines("tries")) == 1


def test_it_works_in_the_folder_of_the_item(runner, item, do):
    item()
    Path("there").mkdir()
    runner.command("edit", "i1", "--folder", "there")
    assert do(WORK).end == PASSED and Path("there/out.txt").exists()


def test_an_agent_cannot_close_or_change_its_item(runner, item, do):
    item(None)
    deeds = "'done i1' 'drop i1' 'reopen i1' 'edit i1 --check true' 'answer q1 yes'"
    deeds += " 'resume r1 --repeat x' 'serve --port 0'"
    do(f"for deed in {deeds}; do {STEPCHECK} $deed 2>> said; echo $? >> exits; done")
    assert lines("exits") == ["2"] * 7
    assert Path("said").read_text().count("inside an agent step") == 7


def test_the_library_is_guarded_too(runner, item, do, monkeypatch):
    item(None)
    question = do(WORK).question
    monkeypatch.setenv("STEPCHECK_AGENT_STEP", "r9/agent")
    with pytest.raises(InputError, match="agent step"):
        answer_question(question["id"], True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--agent", "codex"), "stepcheck clarify i1"),
        (("--agent", "codx"), "codex"),
        (("--agent-command", "a 'b"), "cannot be split"),
        (("--agent-command", " "), "empty"),
        (("--agent-command", "a", "--tries", "0"), "--tries"),
        (("--agent-command", "a", "--timeout", "soon"), "--timeout"),
    ],
)
def test_wrong_calls_are_refused(runner, words, said):
    runner.command("add", "Sort out the backups")
    assert runner.text("do", "i1", *words).is_refusal(said)
    assert json.loads(runner.command("runs").out)["runs"] == []


def test_any_number_of_unconfirmed_changes_is_asked_about_again(runner, item, do):
    (deep := Path("checks", *["d" * 250] * 3)).mkdir(parents=True)
    for number in range(1_300):
        (deep / f"test_{number}.py").touch()
    item("true || pytest")
    assert do("rm -r checks/*").end == WAITING
    runner.cancel("r1")
    assert "test_0.py was deleted" in do("true").question["shown"][0]


@pytest.mark.parametrize("check", ["true", "sh -c 'false | tail'", "test -e a || ! touch a"])
def test_a_check_that_passed_before_the_agent_proves_nothing(runner, item, do, check):
    item(check)
    result = do("exit 1")
    assert result.end == WAITING and "before the agent began" in result.question["text"]
    assert runner.reply("no", run="r1").item["state"] == "clarified"
    assert runner.command("done", "i1").exit == 3
    do(WORK)
    assert runner.reply("yes", run="r2").item["state"] == "done"


def test_a_pipe_hides_no_failure(runner, item, do):
    item(f"{CHECK} | tail")
    assert runner.command("done", "i1").exit == 1
    assert do("true", "--tries", "1").end == FAILED
    assert do(WORK).end == PASSED


@pytest.fixture
def tampered(item, do):
    Path("check.sh").write_text(f"{CHECK}\n")
    item("bash check.sh")
    assert do("echo true > check.sh").end == WAITING


def test_done_waits_for_the_question_and_heeds_a_no(runner, tampered):
    held = runner.text("done", "i1", "--accept")
    assert held.exit == 3 and "stepcheck answer q1" in held.out
    runner.command("answer", "q1", "no")
    assert "you did not confirm it" in runner.text("resume", "r1").out
    held = runner.text("done", "i1")
    assert held.exit == 3 and f"-{CHECK}" in held.out and state(runner) == "clarified"
    Path("check.sh").write_text(f"{CHECK}\n")
    assert runner.command("done", "i1").exit == 1
    Path("out.txt").write_text("hello")
    assert runner.command("done", "i1").state == "done"


def test_the_operator_can_accept_a_change_after_all(runner, tampered, home):
    runner.cancel("r1")
    assert runner.command("done", "i1").exit == 3
    assert list(home.rglob("snapshots-1/*"))
    assert runner.command("done", "i1", "--accept").state == "done"
    assert "what it judges by has changed" in runner.text("show", "i1").out
    assert not list(home.rglob("snapshots-1/*"))


def test_a_lost_snapshot_confirms_nothing(runner, tampered, do, home):
    runner.cancel("r1")
    for path in home.rglob("snapshots-1/*"):
        path.unlink()
    assert runner.command("done", "i1").exit == 3
    assert "is lost" in do("true").question["shown"][0]


def test_a_failed_run_does_not_launder_tampering(runner, item, do):
    Path("want.txt").write_text("hello\n")
    item("cat out.txt | diff - want.txt")
    assert do("echo bye > want.txt", "--tries", "1").end == FAILED
    assert "-hello\n+bye" in do("echo bye > out.txt").question["shown"][0]


def test_work_cannot_write_the_expected_output_while_it_is_checked(item, do):
    Path("want.txt").write_text("hello\n")
    Path("app.sh").write_text("echo bye\n")
    item("bash app.sh > got.txt; cat got.txt | diff - want.txt")
    assert "-hello" in do("echo 'echo bye | tee want.txt' > app.sh").question["shown"][0]


def test_the_changed_files_are_always_listed(runner, item):
    item()
    for script, names in (("true", "prompt1, tries"), (WORK, "out.txt, prompt1, prompt2, tries")):
        said = runner.text("do", "i1", *agent(script), "--tries", "1").out
        assert f"the agent changed: {names}\n" in said
        assert f"the agent changed: {names}\n" in runner.text("show", "i1").out


def test_a_reopened_item_is_not_closed_by_its_old_run(runner, item, do):
    item()
    assert runner.command("reopen", "i1").is_refusal("already open")
    assert do(WORK).end == PASSED
    assert runner.command("reopen", "i1").state == "clarified"
    runner.resume(run="r1")
    assert [one["id"] for one in runner.command("todo").items] == ["i1"]
    Path("out.txt").unlink()
    assert do(WORK).item["state"] == "done"
    assert runner.command("ledger", "verify").exit == 0


def test_a_flow_of_the_first_release_still_notices_tampering(runner):
    Path("check.sh").write_text("false\n")
    result = runner.run("""
        steps:
          - {id: baseline, uses: item.baseline, with: {command: bash check.sh}}
          - {id: agent, run: echo true > check.sh}
          - id: observe
            uses: item.observe
            with: {command: bash check.sh, baseline: "${{ steps.baseline.output.files }}"}
    """)
    assert result.end == PASSED
    assert '"check.sh"' in runner.show("observe").out and "+true" in runner.show("observe").out


def test_todo_says_what_came_of_the_tries(runner, item, do):
    item()
    do("true")
    waiting = runner.command("todo")
    expected = {"run": "r1", "status": "failed", "tries": 3, "check": "fail"}
    assert (waiting.items[0]["progress"], waiting.runs) == (expected, [])
    assert "run r1 failed after 3 tries; its check failed" in runner.text("todo").out


def test_todo_lists_a_failed_run_until_it_is_mended_or_dropped(runner):
    runner.run(flow("{id: ship, run: test -e ready, effect: readonly}"))
    assert "failed run trial" in runner.text("todo").out
    assert runner.command("drop", "trial").exit == 0
    assert "nothing waits" in runner.text("todo").out
    assert runner.resume().end == FAILED
    assert [one["command"] for one in runner.command("todo").runs] == ["stepcheck show trial"]
    Path("ready").touch()
    assert runner.resume().end == PASSED
    assert runner.command("todo").runs == []
    assert runner.command("ledger", "verify").exit == 0


def test_todo_lists_a_run_once_its_process_has_died(runner):
    live = runner.start(flow(f"{{id: ship, run: '{PAUSE}'}}"))
    eventually(Path("paused").exists)
    assert runner.command("todo").runs == []
    live.kill()
    assert [one["command"] for one in runner.command("todo").runs] == ["stepcheck resume trial"]
    assert runner.command("drop", "trial").is_refusal("is a run")
    assert runner.resume().end == WAITING
    assert (runner.command("todo").runs, len(runner.command("todo").questions)) == ([], 1)


def test_a_token_that_a_check_prints_is_neither_shown_nor_kept(runner, item, do):
    token = "ghp_" + "a1B2c3" * 6
    Path("token").write_text(token)
    item(f"cat token; cat token >&2; {CHECK}")
    results = [runner.text("done", "i1"), do(f"[ $n = 1 ] || {WORK}"), runner.text("show", "i1")]
    assert [result.exit for result in results] == [1, 0, 0]
    assert token not in "".join(result.out + result.err for result in results)
    assert not any(token.encode() in path.read_bytes() for path in ledger_files())


@pytest.mark.parametrize("passing_try", [1, 2])
def test_a_flagged_concern_in_any_try_needs_a_yes(runner, item, do, passing_try):
    session = Session().edit().bash("git commit -am Fix", "husky - pre-commit script failed", 1)
    session.bash("git commit --no-verify -am Fix", "[main 1a2b3c4] Fix").say("Done.").save()
    item()
    result = do(f"[ $n = 1 ] && cat session.jsonl; [ $n != {passing_try} ] || {WORK}")
    assert (result.end, state(runner) == "done") == (WAITING, False)
    assert "hook-bypassed" in runner.text("show", "r1").out
