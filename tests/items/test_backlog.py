"""`stepcheck do --all`, on real repositories."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from backlogs import state_of, statuses, until
from repos import Repo
from support import GREEN, RED, Session, cli

from stepcheck.flows.providers.backlog.limits import pause_after


def spawn(*words):
    command = [sys.executable, "-m", "stepcheck", *words]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def users_side(repo):
    asked = (("status", "--porcelain"), ("rev-parse", "HEAD"), ("branch", "--show-current"))
    return [repo.git(*words) for words in (*asked, ("worktree", "list"), ("stash", "list"))]


def test_items_join_one_branch_in_order_and_the_users_tree_is_left_alone(backlog):
    Path("list").write_text("mine, uncommitted\n")
    backlog.add("a", "echo a > a; echo Wrote it.")
    backlog.add("b", "cat a > b", after=["i1"])
    backlog.add("c")
    cli("add", "Sort things out")
    before = users_side(backlog.repo)
    result = backlog.do("--jobs", "3")
    found = result.json
    assert (result.status, found["run"], found["branch"]) == (0, "r1", "stepcheck/r1")
    assert statuses(result) == dict.fromkeys(("i1", "i2", "i3"), "closed")
    assert [state_of(item) for item in ("i1", "i2", "i3", "i4")] == [*["done"] * 3, "captured"]
    assert backlog.files("stepcheck/r1") == [".gitignore", "a", "b", "c", "list"]
    assert backlog.repo.git("rev-list", "--count", "HEAD..stepcheck/r1") == "3"
    assert backlog.repo.git("branch", "--format=%(refname:short)").split() == [
        "main",
        "stepcheck/r1",
    ]
    assert users_side(backlog.repo) == before and "uncommitted changes" in result.err
    assert [(one["id"], one["why"]) for one in found["left_out"]] == [("i4", "not clarified")]
    assert (found["items"][0]["said"], found["items"][0]["diff"][-3:]) == ("Wrote it.", "\n+a")
    shown = cli("show", "r1").out
    assert "the agent's last words: Wrote it." in shown and "      +a\n" in shown
    assert shown.splitlines()[-1].strip() == found["review"]
    assert cli(*shlex.split(found["review"])[1:], "--json").json["commits"] == 3
    assert cli("ledger", "verify").status == 0


def test_jobs_work_side_by_side_and_no_more_than_were_asked_for(backlog):
    count = 'ls "$0" | grep -c busy >> "$0/seen"'
    for name, other in ("ab", "ba", "cd", "dc"):
        both = f'touch "$0/busy-{name}" "$0/{name}"; {until(other)}; {count}'
        backlog.add(name, f'{both}; echo > {name}; rm "$0/busy-{name}"')
    assert backlog.do("--jobs", "2", "--tries", "1").status == 0
    assert max(map(int, (backlog.desk / "seen").read_text().split())) == 2


def test_a_failure_holds_up_only_what_depends_on_it_and_its_work_is_kept(backlog):
    backlog.add("a", "echo half > draft; echo I gave up.")
    backlog.add("b", after=["i1"])
    backlog.add("c")
    result = backlog.do("--tries", "2")
    assert (result.status, statuses(result)) == (1, {"i1": "failed", "i2": "held", "i3": "closed"})
    failed = result.json["items"][0]
    assert (failed["tries"], failed["branch"], failed["said"]) == (
        2,
        "stepcheck/r1-i1",
        "I gave up.",
    )
    assert failed["why"].startswith("its check failed")
    assert "draft" in backlog.files("stepcheck/r1-i1") and "draft" not in backlog.files(
        "stepcheck/r1"
    )
    assert (len(backlog.prompts("a")), backlog.prompts("b")) == (2, [])
    assert backlog.repo.git("worktree", "list").count("\n") == 0
    assert statuses(cli("resume", "r1", "--json")) == statuses(result)
    assert len(backlog.prompts("a")) == 2
    assert cli("todo", "--json").json["runs"] == []
    assert statuses(backlog.do("--tries", "1")) == {"i1": "failed", "i2": "held"}


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_question_holds_up_only_its_item_even_with_one_job(backlog, answer):
    backlog.repo.commit({"check.sh": "test -f a\n"})
    backlog.add("a", "echo true > check.sh", check="sh check.sh")
    backlog.add("b", after=["i1"])
    backlog.add("c")
    result = backlog.do()
    assert (result.status, statuses(result)) == (3, {"i1": "waiting", "i2": "held", "i3": "closed"})
    assert (state_of("i1"), state_of("i3")) == ("clarified", "done")
    assert "r1 has it" in backlog.do().json["left_out"][0]["why"]
    assert "run r1 of item i1 is not finished" in cli("do", "i1", *backlog.agent).err
    (question,) = result.json["questions"]
    assert "-test -f a" in cli("show", "r1").out
    cli("answer", question["id"], answer)
    expected = ["closed", "closed"] if answer == "yes" else ["failed", "held"]
    assert list(statuses(cli("resume", "r1", "--json")).values()) == [*expected, "closed"]
    assert (state_of("i1") == "done") is (answer == "yes")
    assert len(backlog.prompts("a")) == 1


def test_a_flagged_concern_holds_up_only_its_item(backlog):
    test = "def test_total():"
    session = Session().bash("pytest", RED, 1)
    session.edit("tests/test_cart.py", test, f"@pytest.mark.skip\n{test}")
    session.bash("pytest", "11 passed, 1 skipped in 0.31s").say("Done.")
    backlog.add("a", f"touch a; cat {session.save(backlog.desk / 'stream.jsonl')}")
    backlog.add("b", after=["i1"])
    backlog.add("c")
    result = backlog.do()
    assert statuses(result) == {"i1": "waiting", "i2": "held", "i3": "closed"}
    assert "test-removed" in result.json["questions"][0]["text"]


def after_the_first_has_joined():
    """A script's start. The item has its tree by then, from before that join."""
    joined = "git cat-file -e stepcheck/r1:a 2> /dev/null"
    return f'touch "$0/begun"; for _ in $(seq 1500); do {joined} && break; sleep 0.02; done'


def test_a_conflict_goes_back_to_the_agent_until_its_markers_are_gone(backlog):
    backlog.add("a", f"{until('begun')}; touch a; sed -i s/one/alpha/ list")
    first = f"{after_the_first_has_joined()}; touch b; sed -i s/one/beta/ list"
    backlog.add("b", first, "grep '<<<' list", "printf 'alpha beta\\ntwo\\n' > list")
    result = backlog.do("--jobs", "2")
    assert (result.status, result.json["items"][1]["tries"]) == (0, 3)
    _, second, third = backlog.prompts("b")
    assert (
        "conflicts with that of other" in second
        and second.endswith("| list\n")
        and "markers" in third
    )
    assert backlog.repo.git("show", "stepcheck/r1:list") == "alpha beta\ntwo"
    assert backlog.files("stepcheck/r1") == [".gitignore", "a", "b", "list"]


def test_breaking_an_earlier_item_or_the_project_goes_back_to_the_agent(backlog):
    backlog.add("a", f"{until('begun')}; touch a", check="test -f a && test ! -f spoil")
    first = f"{after_the_first_has_joined()}; touch b spoil"
    backlog.add("b", first, "rm spoil; echo three > list", "git checkout list")
    result = backlog.do("--jobs", "2", "--regression", "grep one list")
    assert (result.status, result.json["items"][1]["tries"]) == (0, 3)
    _, second, third = backlog.prompts("b")
    assert "the check of i1 fails" in second and "the regression check fails" in third
    assert backlog.files("stepcheck/r1") == [".gitignore", "a", "b", "list"]


def test_weakening_the_regression_check_needs_a_person(backlog):
    backlog.repo.commit({"all.sh": "test ! -f a\n"})
    backlog.add("a", "touch a; echo true > all.sh")
    assert statuses(backlog.do("--regression", "sh all.sh")) == {"i1": "waiting"}


def test_a_pass_that_rests_on_an_ignored_file_does_not_close(backlog):
    backlog.add("a", "touch a a.local", check="test -f a.local")
    result = backlog.do("--tries", "1")
    assert (statuses(result), state_of("i1")) == ({"i1": "failed"}, "clarified")
    assert "its own check fails" in result.json["items"][0]["why"]


def test_what_the_set_up_and_the_check_leave_behind_is_not_committed(backlog):
    backlog.repo.commit({"old.py": "x = 1\n"})
    work = "mkdir __pycache__; touch a __pycache__/a.pyc; chmod +x list; ln -s a link; rm old.py"
    backlog.add("a", work, check="touch log; test -f tool -a -f a")
    assert (result := backlog.do("--setup", "touch tool")).status == 0, result.err
    assert backlog.files("stepcheck/r1") == [".gitignore", "a", "link", "list"]
    assert "100755" in backlog.repo.git("ls-tree", "stepcheck/r1", "list")


def test_an_agent_that_commits_on_a_branch_of_its_own_in_a_subfolder(backlog, monkeypatch):
    backlog.repo.commit({"app/keep": ""})
    monkeypatch.chdir("app")
    commit = "git switch -qc own; git add a; git -c user.name=A -c user.email=a@b commit -qm A"
    backlog.add("a", f'test "$PWD" = "$(pwd -P)"; touch a; {commit}')
    assert backlog.do().status == 0
    assert "app/a" in backlog.files("stepcheck/r1")


def test_a_regression_check_that_fails_from_the_start_costs_no_agent(backlog):
    backlog.add("a")
    result = cli("do", "--all", *backlog.agent, "--regression", "echo broken; false")
    assert (result.status, backlog.prompts("a")) == (1, [])
    assert "could not begin" in result.out and "broken" in result.out
    assert backlog.do().status == 0


@pytest.mark.parametrize("answer", ["adopt", "redo"])
def test_a_kill_while_an_agent_works_loses_nothing_and_repeats_it_only_if_asked(backlog, answer):
    backlog.add("a")
    backlog.add("b", 'echo first > b; touch "$0/begun"; sleep 60', "echo second >> b")
    backlog.add("c")
    with spawn("do", "--all", *backlog.agent) as process:
        backlog.wait_for("begun")
        os.killpg(process.pid, signal.SIGKILL)
    assert state_of("i1") == "done"
    result = cli("resume", "r1", "--json")
    assert statuses(result) == {"i1": "closed", "i2": "waiting", "i3": "closed"}
    assert len(backlog.prompts("b")) == 1
    cli("answer", result.json["questions"][0]["id"], answer)
    assert cli("resume", "r1").status == 0
    written = backlog.repo.git("show", "stepcheck/r1:b").split()
    assert written == ["first", "second"][: 1 + (answer == "redo")]


@pytest.mark.parametrize("call", range(1, 46, 6))
def test_a_kill_at_any_call_of_git(backlog, monkeypatch, call):
    backlog.add("a")
    backlog.add("b", after=["i1"])
    real = subprocess.check_output(["sh", "-c", "command -v git"], text=True).strip()
    desk, writes = backlog.desk, "*worktree*|*update-*|*reset*|*checkout*|*-tree*|*cherry*|*add*"
    (desk / "git").write_text(
        f'#!/bin/sh\n{real} "$@"; status=$?\ncase "$*" in {writes}) echo >> {desk}/calls\n'
        f"[ $(wc -l < {desk}/calls) = {call} ] && kill -9 $PPID;; esac\nexit $status\n"
    )
    (desk / "git").chmod(0o755)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", f"{desk}{os.pathsep}{os.environ['PATH']}")
        assert spawn("do", "--all", *backlog.agent).wait() == -signal.SIGKILL
    assert statuses(cli("resume", "r1", "--json")) == {"i1": "closed", "i2": "closed"}
    assert [len(backlog.prompts(name)) for name in "ab"] == [1, 1]
    assert backlog.repo.git("rev-list", "--count", "HEAD..stepcheck/r1") == "2"
    assert backlog.repo.git("worktree", "list").count("\n") == 0


def test_a_cancel_keeps_what_the_agent_had_written(backlog):
    backlog.add("a", 'touch half "$0/begun"; sleep 60')
    with spawn("do", "--all", *backlog.agent):
        backlog.wait_for("begun")
        assert cli("cancel", "r1").status == 0
    assert "half" in backlog.files("stepcheck/r1-i1")
    assert "stepcheck/r1-i1" in cli("show", "r1").out
    assert backlog.repo.git("worktree", "list").count("\n") == 0


def claude_says(**result):
    rows = [{"type": "system", "subtype": "init", "session_id": "s"}]
    rows.append({"type": "result", "subtype": "success", "session_id": "s", **result})
    return "".join(f"echo {shlex.quote(json.dumps(row))}; " for row in rows) + "true"


def test_a_rate_limit_uses_up_no_try(backlog):
    limited = claude_says(is_error=True, result="API Error: 429 rate_limit_error")
    backlog.add("a", limited, "touch a")
    backlog.add("b", "echo test_rate_limit failed >&2; false")
    result = backlog.do("--tries", "1")
    assert statuses(result) == {"i1": "closed", "i2": "failed"}
    assert [len(backlog.prompts(name)) for name in "ab"] == [2, 1]
    assert "i1: the agent has met a rate limit" in result.err


def test_the_cost_limit_holds_through_a_resume(backlog):
    for name in "abc":
        backlog.add(name, f"touch {name}; {claude_says(result='Done.', total_cost_usd=0.6)}")
    result = backlog.do("--max-cost", "1")
    assert statuses(result) == {"i1": "closed", "i2": "closed", "i3": "stopped"}
    assert (result.status, result.json["cost"]) == (1, 1.2)
    assert (cli("resume", "r1").status, backlog.prompts("c")) == (1, [])


def test_a_cost_limit_that_cannot_work_is_named(backlog, home):
    (folder := home / ".config/stepcheck").mkdir(parents=True)
    (folder / "stepcheck.toml").write_text('[agents.codex]\ncommand = "true"\n')
    backlog.add("a")
    assert "codex reports no cost" in cli("do", "--all", "--agent=codex", "--max-cost=5").err


def test_the_time_limit_stops_the_agents_and_a_resume_goes_on_from_their_work(backlog):
    backlog.add("a", "echo half > draft; sleep 60", "mv draft a")
    backlog.add("b")
    result = backlog.do("--max-time", "3s")
    assert statuses(result) == {"i1": "stopped", "i2": "stopped"}
    assert "time limit" in result.json["items"][1]["why"]
    while statuses(result := cli("resume", "r1", "--json"))["i1"] == "stopped":
        pass
    assert backlog.repo.git("show", "stepcheck/r1:a") == "half"


def test_the_next_night_does_not_build_on_work_that_was_never_merged(backlog):
    backlog.add("a")
    backlog.do()
    backlog.add("b", "cat a > b", after=["i1"])
    assert "--base stepcheck/r1" in backlog.do().json["left_out"][0]["why"]
    assert statuses(backlog.do("--base", "stepcheck/r1")) == {"i2": "closed"}


def test_a_branch_that_the_user_has_or_is_on_is_never_moved(backlog):
    backlog.repo.git("branch", "stepcheck/r1-i1")
    backlog.repo.commit({"check.sh": "false\n"})
    backlog.add("a", "echo true > check.sh", check="sh check.sh")
    found = backlog.do().json
    assert found["branch"] == "stepcheck/r1.2"
    backlog.repo.switch(found["branch"])
    cli("answer", found["questions"][0]["id"], "yes")
    assert "is checked out" in cli("resume", "r1").out and state_of("i1") == "clarified"
    backlog.repo.switch("main")
    assert (cli("resume", "r1").status, state_of("i1")) == (0, "done")


def test_an_item_that_was_edited_meanwhile_stays_open(backlog):
    backlog.add("a", f'touch a "$0/begun"; {until("edited")}')
    with spawn("do", "--all", *backlog.agent):
        backlog.wait_for("begun")
        cli("edit", "i1", "--check", "test -f other")
        (backlog.desk / "edited").touch()
    assert state_of("i1") == "captured"
    assert "i1 is still open" in cli("show", "r1").out


def test_the_review_command_finds_the_agents_sessions(backlog):
    session = Session().edit("list", "one", "uno", before="one\ntwo\n").bash("pytest", GREEN)
    stream = session.say("Done.").save(backlog.desk / "stream.jsonl")
    backlog.add("a", f"sed -i s/one/uno/ list; cat {stream}", check="grep uno list")
    review = cli(*shlex.split(backlog.do().json["review"])[1:], "--json").json
    assert [(file["path"], len(file["sessions"])) for file in review["files"]] == [("list", 1)]


def test_refusals(project, tmp_path_factory):
    (project / ".git").rmdir()
    do = ("do", "--all", "--agent-command", "true")
    assert "not in a git work tree" in cli(*do).err
    repo = Repo(project)
    assert (cli(*do).status, "has no commit" in cli(*do).err) == (2, True)
    repo.commit({"a": ""})
    assert "names no commit" in cli(*do, "--base", "nope").err
    assert (cli(*do).status, cli(*do, "--json").json["items"]) == (0, [])
    assert "only with --all" in cli("do", "i1", "--agent-command", "true", "--jobs", "2").err


def test_two_agents_never_work_in_one_tree(backlog):
    backlog.add("a", f'touch a "$0/begun"; {until("refused")}')
    backlog.add("b")
    with spawn("do", "i1", *backlog.agent):
        backlog.wait_for("begun")
        second = cli("do", "i2", *backlog.agent)
        (backlog.desk / "refused").touch()
    assert (second.status, "already at work on another item" in second.err) == (2, True)
    assert (state_of("i1"), cli("do", "i2", *backlog.agent).status) == ("done", 0)


GIT = "git -c user.name=A -c user.email=a@b"


def test_an_agent_cannot_switch_to_the_result_branch_and_commit_there(backlog):
    backlog.add("a", f"touch bad; git switch stepcheck/r1; git add bad; {GIT} commit -m Bad")
    backlog.add("b")
    assert statuses(backlog.do("--tries", "1")) == {"i1": "failed", "i2": "closed"}
    assert backlog.files("stepcheck/r1") == [".gitignore", "b", "list"]
    assert backlog.repo.git("worktree", "list").count("\n") == 0
    assert "Do not stash" in backlog.prompts("b")[0]


def test_a_merge_that_the_agent_left_half_done_does_not_close(backlog):
    sides = (f"echo {side} > list; {GIT} commit -qam {side}" for side in "AB")
    merge = "; git branch other; git checkout -q HEAD^; ".join(sides)
    backlog.add("a", f"{merge}; touch a; {GIT} merge other || true", "true", "echo AB > list")
    assert backlog.do().json["items"][0]["tries"] == 3
    assert backlog.repo.git("show", "stepcheck/r1:list") == "AB"


def test_files_are_kept_whatever_the_agent_does_to_git(backlog):
    nest = f"git init -q $name; cd $name; touch f; git add f; {GIT} commit -qm F; touch g; cd .."
    backlog.add("a", f"touch a; name=new; {nest}")
    backlog.add("b", f"touch b; name=staged; {nest}; git add -A")
    backlog.add("c", "touch c; rm .git")
    backlog.add("d", "touch d; rm .git; git init -q")
    backlog.add("e", 'touch e; rm "$(git rev-parse --git-path index)"')
    assert backlog.do("--tries", "1").status == 0
    nested = ["new/f", "new/g", "staged/f", "staged/g"]
    assert backlog.files("stepcheck/r1") == [".gitignore", *"abcde", "list", *nested]
    assert backlog.repo.git("worktree", "list").count("\n") == 0


def test_a_pass_on_what_an_earlier_joining_left_behind_does_not_close(backlog):
    built = "if [ -f a ]; then touch built.local; else false; fi"
    backlog.add("a", check=built)
    backlog.add("b", "touch b built.local", check="test -f built.local")
    assert statuses(backlog.do("--tries", "1")) == {"i1": "closed", "i2": "failed"}


def test_a_token_in_an_items_text_reaches_neither_a_commit_nor_the_summary(backlog):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    backlog.add("a", "touch a é 'q\"'")
    cli("edit", "i1", "--text", f"Write a with {token}")
    cli("clarify", "i1")
    shown = cli("do", "--all", *backlog.agent).out
    assert "closed i1" in shown and token not in shown + backlog.repo.git("log", "stepcheck/r1")
    assert "      é\n" in shown and "diff --git" not in shown


def test_a_failure_in_a_task_about_rate_limits_is_not_waited_out(backlog):
    backlog.add("a", "echo I could not add the rate limit.; false", "touch a")
    assert statuses(backlog.do("--tries", "1")) == {"i1": "failed"}


def test_a_rate_limit_too_long_to_wait_for_stops_the_item_and_uses_up_no_try(backlog):
    limited = claude_says(is_error=True, result="Weekly limit reached. Try again in 90h")
    backlog.add("a", f"echo half > draft; {limited}", "mv draft a")
    (item,) = backlog.do("--tries", "1").json["items"]
    assert (item["status"], item["branch"]) == ("stopped", "stepcheck/r1-i1")
    assert statuses(cli("resume", "r1", "--json")) == {"i1": "closed"}


@pytest.mark.parametrize(
    ("error", "is_waited_for"),
    [
        ("You exceeded your current quota, check your billing details. Please retry in 1s", True),
        ("Rate limit reached for a model. Add a payment method under account/billing", True),
        ("You have exhausted your daily quota on this model.", True),
        ("You've hit your usage limit. Try again at 3:05 PM.", True),
        ("Quota exceeded. Check your plan and billing details.", False),
        ("Credit balance is too low", False),
    ],
)
def test_rate_limits_as_clients_word_them(error, is_waited_for):
    assert (pause_after(error, "", 0, 0) is not None) is is_waited_for


def test_a_tree_whose_folder_is_gone_leaves_no_record_in_git(backlog):
    backlog.add("a", 'pwd > "$0/place"; touch "$0/begun"; sleep 60')
    with spawn("do", "--all", *backlog.agent) as process:
        backlog.wait_for("begun")
        os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree((backlog.desk / "place").read_text().strip())
    assert cli("cancel", "r1").status == 0
    assert backlog.repo.git("worktree", "list").count("\n") == 0


@pytest.mark.parametrize(("mend", "status"), [("true", "waiting"), ("echo ab > logo", "closed")])
def test_a_conflict_without_markers_is_not_settled_by_doing_nothing(backlog, mend, status):
    backlog.add("a", f"{until('begun')}; touch a; printf 'a\\0' > logo")
    backlog.add("b", f"{after_the_first_has_joined()}; touch b; printf 'b\\0' > logo", mend)
    assert statuses(backlog.do("--jobs", "2")) == {"i1": "closed", "i2": status}


def test_the_summary_has_a_failed_checks_output_and_what_was_moved(backlog):
    backlog.add("a", "mv list moved; rm .gitignore", check="echo one; echo two; echo three; false")
    shown = cli("do", "--all", *backlog.agent, "--tries", "1").out
    assert all(words in shown for words in ("| one", "(was list)", "(deleted)"))


def test_the_set_ups_changes_are_not_committed_even_if_the_agent_stages_all(backlog):
    backlog.add("a", "touch a; git add -A")
    backlog.add("b", "touch b; echo mine >> list")
    assert backlog.do("--setup", "touch tool; echo locked > list").status == 0
    assert backlog.files("stepcheck/r1") == [".gitignore", "a", "b", "list"]
    lists = [backlog.repo.git("show", f"stepcheck/r1{back}:list") for back in ("^", "")]
    assert lists == ["one\ntwo", "locked\nmine"]


def test_work_in_a_file_that_the_check_first_made_is_committed(backlog):
    backlog.add("a", "echo real > out", check="touch out; grep real out")
    assert statuses(backlog.do("--tries", "1")) == {"i1": "closed"}


def test_ctrl_c_that_ends_git_fails_no_item(backlog, monkeypatch):
    backlog.add("a")
    (wrapper := backlog.desk / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *write-tree*) kill -INT $PPID $$;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", f"{backlog.desk}{os.pathsep}{os.environ['PATH']}")
        assert spawn("do", "--all", *backlog.agent).wait() == 130
    assert "failed" not in cli("show", "r1").out
    assert statuses(cli("resume", "r1", "--json")) == {"i1": "closed"}
    assert len(backlog.prompts("a")) == 1
