"""Sessions that Entire stored in a real repository, in each of its layouts."""

import json
import re
import shlex
from pathlib import Path

import pytest
from repos import BRANCH, START, Repo
from support import GREEN, RED, Session, cli
from writers import Run, Say, User, opencode

from stepcheck.audit.review.entire import checkpoints
from stepcheck.audit.review.repository import Repository

CART = "def total(prices):\n    return sum(prices)\n"
layouts = pytest.mark.parametrize("layout", ["branch", "ref"])


@pytest.fixture
def repo(project):
    repo = Repo(project)
    repo.commit({"README.md": "A shop.\n"})
    repo.branch("work")
    return repo


@pytest.fixture
def extracted(tmp_path_factory):
    def extract(repo, range="main.."):
        repository, scratch = Repository.at(repo.root), tmp_path_factory.mktemp("scratch")
        return checkpoints(repository, repository.changeset(range), scratch)

    return extract


def session(output=GREEN):
    return Session().write("src/cart.py", CART).bash("pytest", output, code=int(output == RED))


def reviewed(range="main.."):
    report = cli("review", range, "--json").json
    return {file["path"]: file["state"] for file in report["files"]}, report


def texts(records):
    return [Path(record.file).read_text() for record in records]


@layouts
def test_a_commit_is_judged_by_its_checkpoint(repo, layout):
    text = session(RED).text()
    repo.commit({"src/cart.py": CART}, checkpoint=repo.checkpoint({"s1": text}, layout=layout))
    states, report = reviewed()
    assert states == {"src/cart.py": "failing"}
    (transcript,) = report["transcripts"]
    assert repo.git("show", transcript["path"]) + "\n" == text


@layouts
def test_a_session_counts_once_by_its_fullest_copy(repo, layout, extracted):
    for lines, start, path in [(2, 0, "a"), (4, 2, "b"), (6, 0, "c"), (8, 6, "d")]:
        sessions = {"s1": "{}\n" * lines} | ({"s2": "[]\n"} if path == "b" else {})
        stored = repo.checkpoint(sessions, layout=layout, start=start, touched=[path])
        repo.commit({path: "x\n"}, checkpoint=stored)
    records, errors = extracted(repo, "HEAD~3..HEAD~")
    assert (texts(records), errors) == (["{}\n" * 6, "[]\n"], [])
    assert [(one.first_line, one.touched, one.written - START) for one in records] == [
        (3, {"b", "c"}, 240),
        (0, {"b"}, 180),
    ]
    assert len(list(Path(records[0].file).parent.iterdir())) == 2


def test_a_squashed_message_may_list_the_newest_first(repo, extracted):
    for lines in (4, 6):
        stored = repo.checkpoint({"s1": "{}\n" * lines}, start=lines - 2)
        repo.commit({"a.py": str(lines)}, checkpoint=stored)
    repo.branch("squashed", "main")
    repo.git("merge", "--squash", "work")
    repo.git("commit", "--no-edit")
    (record,), errors = extracted(repo)
    assert (texts([record]), record.first_line, errors) == (["{}\n" * 6], 3, [])


def test_sessions_whose_ids_were_redacted_are_kept_apart(repo, extracted):
    for text in ("{}\n", "[]\n"):
        repo.commit(checkpoint=repo.checkpoint({"REDACTED": text}))
    assert texts(extracted(repo)[0]) == ["{}\n", "[]\n"]


@pytest.mark.parametrize("name", ["full.jsonl", "full.log"])
def test_the_early_layout_has_a_session_at_the_top(repo, extracted, name):
    facts = json.dumps({"session_id": "s1", "transcript_lines_at_start": 1, "files_touched": None})
    files = {"metadata.json": facts, name: "{}\n{}\n", "1/metadata.json": "{}", f"1/{name}": "[]"}
    repo.commit(checkpoint=repo.checkpoint_of(files))
    repo.git("branch", "-m", BRANCH, "entire/sessions")
    records, errors = extracted(repo)
    assert (texts(records), records[0].first_line, errors) == (["{}\n{}\n", "[]"], 2, [])


def test_the_chunks_of_a_long_transcript_are_joined(repo):
    lines = session(RED).text().splitlines()
    chunks = {f"0/full.jsonl.{number:03}": line for number, line in enumerate(lines[1:], 1)}
    repo.commit({"src/cart.py": CART}, checkpoint=repo.checkpoint({"s1": lines[0]}, extra=chunks))
    assert reviewed()[0] == {"src/cart.py": "failing"}


def test_the_chunks_of_a_json_document_are_joined(repo, extracted):
    whole = opencode.export([User("Fix it."), Run("pytest", GREEN), Say("Done.")])
    first, *rest = [json.dumps(whole | {"messages": [one]}) for one in whole["messages"]]
    chunks = {f"0/full.jsonl.{number:03}": text for number, text in enumerate(rest, 1)}
    repo.commit(checkpoint=repo.checkpoint({"s1": first}, extra=chunks, start=1))
    (record,), _ = extracted(repo)
    assert (json.loads(*texts([record])), record.first_line) == (whole, 0)


def test_a_subagent_counts_though_only_an_earlier_checkpoint_has_it(repo):
    child = Session("Run the tests").bash("pytest", RED, code=1)
    for row in child.rows:
        row |= {"isSidechain": True, "agentId": "a1"}
    parent = Session().write("src/cart.py", CART).use("Agent", {"prompt": "Run the tests"})
    parent.result("Done.", details={"agentId": "a1"})
    task = {"tasks/toolu_2/agent-a1.jsonl": child.text(), "tasks/toolu_2/task.json": "{}"}
    repo.commit({"src/cart.py": CART}, checkpoint=repo.checkpoint({"s": parent.text()}, extra=task))
    repo.commit(checkpoint=repo.checkpoint({"s": parent.say("All tests pass.").text()}))
    states, report = reviewed()
    assert states == {"src/cart.py": "failing"}
    ((evidence,),) = [claim["evidence"] for claim in report["transcripts"][0]["claims"]]
    assert repo.git("show", evidence["file"]) + "\n" == child.text()


@pytest.mark.parametrize(
    "facts",
    [
        "{",
        "[]",
        '{"session_id": 3}',
        '{"created_at": "0001-01-01T00:00:00Z", "checkpoint_transcript_start": -4}',
        '{"session_id": "../../escaped", "created_at": "soon", "checkpoint_transcript_start": 99}',
    ],
)
def test_metadata_is_not_trusted(repo, extracted, facts):
    top = json.dumps({"sessions": [{"transcript": "/../../../etc/passwd"}]})
    files = {"metadata.json": top, "0/metadata.json": facts, "0/full.jsonl": "{}\n" * 3}
    repo.commit(checkpoint=repo.checkpoint_of(files))
    (record,), errors = extracted(repo)
    assert (Path(record.file).name, texts([record]), errors) == ("0.jsonl", ["{}\n" * 3], [])
    assert (record.first_line, record.written) == (0, repo.now)


@layouts
@pytest.mark.parametrize("filter", [None, "blob:none", "tree:0"])
def test_what_a_clone_lacks_is_mended_by_the_advice(
    repo, tmp_path_factory, monkeypatch, layout, filter
):
    for files in ({"src/cart.py": CART}, {}):
        repo.commit(files, checkpoint=repo.checkpoint({"s1": session().text()}, layout=layout))
    options = [f"--filter={filter}"] if filter else ["--single-branch"]
    clone = repo.clone(tmp_path_factory.mktemp("clone"), "--origin=hub", *options)
    if filter:
        clone.git("fetch", "hub", "refs/entire/*:refs/entire/*")
        clone.git("diff", "HEAD~2")
    monkeypatch.chdir(clone.root)
    ran = cli("review", "HEAD~2", "--json")
    (error,) = ran.json["errors"]
    assert (ran.status, ran.json["transcripts"]) == (2, [])
    assert "2 checkpoints" in error["message"]
    assert ("partial clone" in error["message"]) == bool(filter)
    clone.git(*shlex.split(re.search("`git (.*?)`", cli("review", "HEAD~2").err)[1]))
    states, report = reviewed("HEAD~2")
    assert (states, report["errors"]) == ({"src/cart.py": "tested"}, [])


def test_each_cause_is_named_once(repo, extracted):
    for number in range(5):
        repo.commit(checkpoint=f"{number:012x}")
        repo.commit(checkpoint=repo.checkpoint({f"s{number}": "" if number % 2 else None}))
    repo.commit(checkpoint=repo.checkpoint({"whole": "{}\n"}))
    records, (absent, empty) = extracted(repo)
    assert texts(records) == ["{}\n"]
    assert "5 checkpoints (000000000000, " in absent.message
    assert "never pushed" in absent.help
    assert "empty or absent in 5 checkpoints" in empty.message


def test_an_empty_copy_matters_only_if_no_later_one_has_the_session(repo, extracted):
    for text in ("", "{}\n", ""):
        repo.commit(checkpoint=repo.checkpoint({"s1": text}))
    assert extracted(repo, "main..HEAD~")[1] == []
    records, errors = extracted(repo)
    assert (texts(records), len(errors)) == (["{}\n"], 1)


def test_a_checkpoint_that_holds_no_known_transcript_is_not_passed_over(repo):
    repo.commit({"src/cart.py": CART}, checkpoint=repo.checkpoint({"s1": '{"new": "client"}\n'}))
    ran = cli("review", "--json")
    assert (ran.status, len(ran.json["errors"])) == (2, 1)


@pytest.mark.parametrize(
    ("name", "source"), [("team/logs", "https://github.com/team/logs"), ("a/b; rm x", "origin")]
)
def test_the_advice_names_a_repository_kept_for_checkpoints(repo, extracted, name, source):
    settings = {"strategy_options": {"checkpoint_remote": {"provider": "github", "repo": name}}}
    repo.commit({".entire/settings.json": json.dumps(settings)}, checkpoint="0123456789ab")
    assert f"`git fetch {source} +{BRANCH}:" in extracted(repo)[1][0].help
