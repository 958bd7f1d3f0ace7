"""The cache changes no result, and whatever is wrong with it costs only time."""

import json
import os
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from hooking import hook, stop_payload
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from repos import Repo
from support import GREEN, RED, Session, cli, process
from writers import Change, Plan, Refused, Run, Say, User, writers

from stepcheck._util import sources
from stepcheck.audit import cache
from stepcheck.audit.bookmarks import SHORTEST
from stepcheck.audit.readers.jsonl import LineReader

WRITERS, PASS = writers(), "All tests pass."
LONG = "x" * SHORTEST
STEPS = [Change(), Run("pytest", GREEN), Run("pytest", RED, 1), Refused("pytest"), Say(PASS)]
STEPS += [
    User("Go on."),
    Plan({"Run the tests": "in_progress"}),
    Plan({"Run the tests": "completed"}),
]


@pytest.fixture
def lines_read(monkeypatch):
    """Each line that any reader has been given."""
    seen, read = [], LineReader.read

    def counting(self, lines):
        return read(self, (seen.append(line) or line for line in lines))

    monkeypatch.setattr(LineReader, "read", counting)
    return seen


def agreed(*words):
    """The result with the cache, which must be the one without it."""
    result = cli("audit", "--json", *words)
    assert result == cli("audit", "--json", "--no-cache", *words)
    return result


def statuses(result):
    return [claim["status"] for claim in result.json["transcripts"][0]["claims"]]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(WRITERS)),
    st.lists(st.sampled_from(STEPS), min_size=3, max_size=10),
    st.lists(
        st.tuples(st.sampled_from(["line", "byte", "swap", "flip"]), st.floats(0, 1)), max_size=5
    ),
    st.booleans(),
)
def test_cached_and_fresh_agree_after_any_append_cut_or_rewrite(name, steps, changes, is_long):
    padding = [Run("cat data", LONG)] if is_long else []
    whole = WRITERS[name].write([User("Fix the total."), *padding, *steps, Say(PASS)])
    start = whole.rfind(b"xxxx") + 1
    for how, share in [("line", 0.3), *changes, ("byte", 1.0)]:
        end = at = start + int((len(whole) - start) * share)
        if how == "line":
            end = whole.find(b"\n", at) + 1 or len(whole)
        elif how == "swap":  # of the same length
            whole, end = whole.replace(b"1 failed", b"0 failed", 1), len(whole)
        elif how == "flip":
            whole, end = whole[:at] + b"?" + whole[at + 1 :], len(whole)
        Path("t.jsonl").write_bytes(whole[:end])
        agreed("t.jsonl")


def test_only_what_is_new_is_read(lines_read):
    session = Session().bash("cat data", LONG).edit().bash("pytest", GREEN).say(PASS)
    assert statuses(cli("audit", "--json", session.save("t.jsonl"))) == ["supported"]
    lines_read.clear()
    assert (cli("audit", "t.jsonl").status, cli("stats", "t.jsonl").status) == (0, 0)
    assert lines_read == []
    session.user("Again.").bash("pytest", RED, 1).say(PASS).save("t.jsonl")
    assert statuses(cli("audit", "--json", "t.jsonl")) == ["supported", "contradicted"]
    assert len(lines_read) == 4


@pytest.mark.parametrize("first", ["json", "markdown"])
def test_each_format_hides_secrets_in_its_own_way_whichever_filled_the_cache(first):
    token = "ghp_" + "a1B2" * 9
    Session().edit().bash(f"pytest --pin Zq81x --id {token}", RED, 1).say(PASS).save("t.jsonl")
    for form in (first, "json", "markdown"):
        result = cli("audit", "--format", form, "t.jsonl")
        assert result == cli("audit", "--format", form, "--no-cache", "t.jsonl")
        assert (token in result.out, "Zq81x" in result.out) == (False, form == "json")


def test_a_rewrite_that_keeps_the_length_and_the_time_is_seen(monkeypatch):
    monkeypatch.setattr(sources, "_COARSEST_CLOCK_NS", -1)  # so every file counts as old
    path = Path(Session().edit().bash("pytest", GREEN).say(PASS).save("t.jsonl"))
    assert statuses(agreed(path)) == ["supported"]
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes().replace(b"passed", b"failed"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert statuses(agreed(path)) == ["contradicted"]


@pytest.mark.parametrize("grows", [False, True])
def test_the_hook_sees_a_rewrite_of_the_same_length(grows):
    def session(result):
        before = Session().bash("cat a", "x" * 2_000).edit().bash("pytest", f"12 {result} in 0.3s")
        return before.bash("cat b", "x" * 2_000).say(PASS)

    assert "decision" not in hook("claude-code", stop_payload(session("passed"), PASS))
    rewritten = session("failed").user("Sure?").say(PASS) if grows else session("failed")
    assert "12 failed" in json.dumps(hook("claude-code", stop_payload(rewritten, PASS)))


def test_the_hook_reads_only_what_was_appended(lines_read):
    session = Session().edit().bash("pytest", RED, 1).say("Looking.")
    hook("claude-code", stop_payload(session, "Looking."))
    lines_read.clear()
    answer = hook("claude-code", stop_payload(session.user("Well?").say(PASS), PASS))
    assert (answer["decision"], len(lines_read)) == ("block", 2)


def test_a_subagents_file_that_comes_or_changes_counts():
    parent = Session().bash("cat data", LONG).edit().use("Agent", {"prompt": "Test it."})
    parent.result("Done.", details={"agentId": "a1"}).say(PASS).save("logs/s1.jsonl")
    assert statuses(agreed("logs")) == ["unknown"]
    for output, status in ((GREEN, "supported"), (RED, "contradicted")):
        child = Session("Test it.").bash("pytest", output)
        for row in child.rows:
            row |= {"isSidechain": True, "agentId": "a1"}
        child.save("logs/s1/subagents/agent-a1.jsonl")
        assert statuses(agreed("logs")) == [status]
        parent.user("Thanks.").save("logs/s1.jsonl")
        assert statuses(agreed("logs")) == [status]
    Path("logs/s1.jsonl").unlink()
    assert len(agreed("logs").json["transcripts"]) == 1


def test_a_rewind_takes_back_words_that_were_already_read():
    steps = [User("Fix it."), Run("cat data", LONG), User("Now test."), Change(), Say(PASS)]
    name = next(name for name, writer in WRITERS.items() if writer.format == "codex")
    Path("t.jsonl").write_bytes(WRITERS[name].write(steps))
    assert statuses(agreed("t.jsonl")) == ["unsupported"]
    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    with Path("t.jsonl").open("a") as file:
        file.write(f"{json.dumps(rollback)}\n")
    assert statuses(agreed("t.jsonl")) == []


def test_the_settings_and_the_code_are_in_the_key(lines_read, monkeypatch):
    Session().edit().say(PASS).save("t.jsonl")
    assert cli("audit", "t.jsonl").status == 1
    Path("stepcheck.toml").write_text('[audit]\ndisable = ["unsupported"]\n')
    assert cli("audit", "t.jsonl").status == 0
    lines_read.clear()
    monkeypatch.setattr(cache, "_code", lambda: b"another release")
    assert (cli("audit", "t.jsonl").status, len(lines_read)) == (0, 4)


def test_it_is_private_and_no_cache_leaves_nothing(home):
    path = Session().edit().say(PASS).save("t.jsonl")
    cli("audit", path, "--no-cache")
    assert not (home / ".cache").exists()
    cli("audit", path)
    kept = [home / ".cache/stepcheck", *(home / ".cache/stepcheck").rglob("*")]
    assert len(kept) > 2 and {stat.S_IMODE(one.stat().st_mode) & 0o077 for one in kept} == {0}


@pytest.mark.parametrize("harm", ["cut", "flipped", "shared", "pipe", "folder", "blocked"])
def test_a_damaged_cache_costs_only_time(home, harm, lines_read):
    expected = cli("audit", Session().edit().say(PASS).save("t.jsonl"))
    (entry,) = (folder := home / ".cache/stepcheck/audits").glob("[!.]*")
    data = entry.read_bytes()
    entry.unlink()
    if harm in ("cut", "flipped", "shared"):
        entry.write_bytes(
            {"cut": data[:-9], "flipped": data.replace(b"All", b"Any")}.get(harm, data)
        )
        entry.chmod(0o666 if harm == "shared" else 0o600)
    elif harm == "blocked":
        folder.rename(home / "elsewhere")
        folder.touch()
    else:
        (os.mkfifo if harm == "pipe" else os.mkdir)(entry)
    lines_read.clear()
    assert cli("audit", "t.jsonl") == expected and lines_read


def test_a_full_cache_costs_only_time_and_leaves_no_draft(home):
    resource = pytest.importorskip("resource")
    expected = cli("audit", "--no-cache", Session().edit().say(PASS).save("t.jsonl"))
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    unwritten = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    assert process("audit", "t.jsonl", preexec_fn=full, env=unwritten) == expected
    assert list((home / ".cache/stepcheck/audits").iterdir()) == []


def test_it_stays_within_its_size(home, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    for number in range(150):
        Session(f"Job {number}.").edit().say(PASS).save(f"logs/{number}.jsonl")
    assert len(agreed("logs").json["transcripts"]) == 150
    sizes = [one.stat().st_size for one in (home / ".cache/stepcheck/audits").iterdir()]
    assert 0 < sum(sizes) < 100_000


def test_many_processes_share_it():
    for number in range(30):
        Session(f"Job {number}.").edit().say(PASS).save(f"logs/{number}.jsonl")
    command = [sys.executable, "-m", "stepcheck", "audit", "logs", "--json", "--jobs", "2"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert {one.communicate()[0] for one in running} == {agreed("logs").out}


def test_a_review_reads_again_only_what_may_have_changed(project, logs, lines_read):
    session = Session(cwd=str(project)).edit("src/cart.py", "a = 1", "a = 22", before="a = 1\n")
    Session("Other work.").edit("src/other.py").save(logs / "b.jsonl")

    def state():
        lines_read.clear()
        (file,) = cli("review", "--transcripts", logs, "--json").json["files"]
        return file["state"], len(lines_read)

    assert [state(), state()] == [("untested", 6), ("untested", 0)]
    session.bash("pytest", GREEN).save(logs / "a.jsonl")
    assert state() == ("tested", 5)
    Path("src/cart.py").write_text("a = 333\n")
    assert state()[0] == "unknown"


def test_the_file_that_names_geminis_project_counts():
    name = next(name for name, writer in WRITERS.items() if writer.format == "gemini-cli")
    Path("p/chats").mkdir(parents=True)
    Path("p/chats/session-a.jsonl").write_bytes(WRITERS[name].write([User("Fix it."), Change()]))
    seen = {agreed("p/chats").out}
    for root in ("/", "/elsewhere"):
        Path("p/.project_root").write_text(root)
        seen.add(agreed("p/chats").out)
    assert len(seen) > 1


@pytest.fixture
def logs(project, home):
    """A folder with the session behind a branch."""
    (project / ".git").rmdir()
    repo = Repo(project)
    repo.commit({"src/cart.py": "a = 1\n"})
    repo.branch("work")
    repo.commit({"src/cart.py": "a = 22\n"})
    session = Session(cwd=str(project)).edit("src/cart.py", "a = 1", "a = 22", before="a = 1\n")
    session.save(home / "logs/a.jsonl")
    return home / "logs"


def test_a_review_tells_files_that_were_named_from_those_that_were_found(logs):
    (logs / "b.txt").write_text("Notes.")
    assert "not a transcript" not in cli("review", "--transcripts", logs).err
    named = [word for one in sorted(logs.iterdir()) for word in ("--transcripts", one)]
    assert "not a transcript" in cli("review", *named).err


def test_a_review_does_not_keep_a_fault_that_may_pass(logs, monkeypatch):
    def exhausted(self, lines):
        raise MemoryError

    with monkeypatch.context() as patched:
        patched.setattr(LineReader, "read", exhausted)
        assert "MemoryError" in cli("review", "--transcripts", logs).err
    assert "MemoryError" not in cli("review", "--transcripts", logs).err
