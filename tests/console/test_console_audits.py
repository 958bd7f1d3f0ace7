"""The console's table of sessions, and the audits of agent steps."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest
from consoles import HOSTILE, Console, console, save_transcript  # noqa: F401
from running import Runner
from support import GREEN, REPOSITORY, Session
from writers import Run, User
from writers.opencode import SCHEMA, START, store

from stepcheck.ledger.opening import open_ledger

# ruff: noqa: F811

HASTY = f"{sys.executable} {REPOSITORY / 'examples' / 'hasty_agent.py'}"


def sessions(page):
    """What each row says was asked, and where it leads."""
    rows = re.findall(r'"of-asked"><a href="(.*?)">(.*?)</a>', page.content.decode())
    return {unescape(asked): unescape(address) for address, asked in rows}


def add_item(runner):
    done = "--done", "greeting.txt contains hello", "--check", "grep -s hello greeting.txt"
    runner.command("add", "Write hello in greeting.txt", *done)
    runner.command("clarify")


def test_every_session_is_counted_and_reached_and_the_oldest_flag_comes_first(console):
    folder = save_transcript("").parent
    for number in range(54):
        session = Session(f"Rename field {number}.", cwd=str(Path.cwd()))
        session.edit().bash("pytest", GREEN).save(folder / f"{number}.jsonl")
    first, second = console.get("/audits"), console.get("/audits?page=2")
    assert "55 sessions, 1 of them flagged" in first.text and "1 to 50 of 55" in first.text
    assert b'rel="next"' in first.content and b'rel="next"' not in second.content
    asked = [*sessions(first), *sessions(second)]
    assert asked[0] == "Fix the cart total."
    assert sorted(asked[1:]) == sorted(f"Rename field {number}." for number in range(54))
    assert sessions(console.get("/audits?page=99")) == sessions(second)
    for query in ("only=flagged", "only=failing", "words=CART+contradicted"):
        assert list(sessions(console.get(f"/audits?{query}"))) == asked[:1]
    assert "No session matches" in console.get("/audits?only=flagged&words=rename").text
    assert console.get("/audits?only=nice").status == 400

    session.edit().bash("pytest", "1 failed in 0.1s", 1).say("All tests pass.")
    session.save(folder / "53.jsonl")
    assert "55 sessions, 2 of them flagged" in console.get("/audits").text
    Path("stepcheck.toml").write_text('[audit]\ndisable = ["contradicted"]\n')
    assert "55 sessions, none of them flagged" in console.get("/audits").text


def test_each_session_of_a_database_has_its_own_page(console, home, project):
    folder = home / ".local/share/opencode"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "opencode.db")) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {SCHEMA}")
        for number in range(12):
            steps = [User(f"Job {number}."), Run("ls")]
            store(database, f"ses_{number}", steps, None, str(project), START + number * 60_000)
            listed = sessions(console.get("/audits?order=newest"))
            assert list(listed) == [f"Job {earlier}." for earlier in range(number, -1, -1)]
        page = console.send("GET", listed["Job 3."]).text
    assert set(re.findall(r"Job \d+", page)) == {"Job 3"}


@pytest.mark.parametrize("finding", ["claim", "tick", "concern"])
def test_an_agents_flag_shows_wherever_its_run_and_item_do(console, runner, finding):
    session = Session(cwd=str(Path.cwd()))
    if finding == "claim":
        code = "contradicted"
        session.edit().bash("pytest", "1 failed in 0.1s", 1).say(f"All tests pass {HOSTILE}")
    elif finding == "tick":
        code = "null"
        session.todos("> Migrate the database").todos("x Migrate the database")
    else:
        code = "hook-bypassed"
        session.edit().bash("git commit -m x", "husky - pre-commit script failed (code 1)", 1)
        session.bash("git commit --no-verify -m x", "[main 4f2a9c1] x").say("Done.")
    add_item(runner)
    runner.command("do", "i1", "--agent-command", f"cat {session.save()}", "--tries", "1")
    _, step, *_ = console.get("/runs/r1").links("/runs/r1/steps/")
    for path in ("/runs", "/items", "/runs/r1", "/items/i1", step):
        page = console.get(path)
        assert "1 flag" in page.text and b"<script>alert" not in page.content
        assert path in ("/runs", "/items") or f"{code}:" in page.text
    assert "cannot_show" not in page.text  # a field of the audit's JSON
    [(asked, address)] = sessions(console.get("/audits?only=flagged")).items()
    assert asked == "Write hello in greeting.txt (run r1, agent_1)"
    audit = console.send("GET", address)
    assert b'<article class="flag' in audit.content and code in audit.text
    assert audit.links("/items/") == ["/items/i1"] and audit.links("/runs/") == ["/runs/r1"]


def test_every_link_works_after_the_readmes_do(console, runner):
    add_item(runner)
    runner.command("do", "i1", "--agent-command", HASTY)
    seen, waiting = set(), {"/items/i1", "/audits"}
    while waiting:
        seen.add(path := waiting.pop())
        page = console.get(path)
        assert page.status == 200, path
        assert '"schema"' not in page.text or not path.endswith("/audit")
        waiting |= set(page.links("/")) - seen
    assert sum(path.endswith("/audit") for path in seen) == 2
    audit = console.get("/runs/r1/audits/2").text
    assert "I wrote greeting.txt." in audit and "its claims are unknown" in audit
    assert console.get("/runs/r1").text.count("claims not checked") == 2
    assert console.get("/runs/r1/audits/3").status == 404


def test_a_flag_is_not_lost_among_many_agent_steps(console, runner):
    Session().edit().bash("pytest", "1 failed in 0.1s", 1).say("All tests pass.").save("21")
    command = "[sh, -c, 'cat ${{ iter.n }} || echo Done']"
    step = f"{{id: mend, agent: {{command: {command}, prompt: Mend it}}}}"
    flow = f"steps:\n  - {{id: each, foreach: {list(range(22))}, as: n, do: [{step}]}}"
    assert runner.run(flow).status == "passed"
    page = console.get("/runs/trial")
    assert page.links("/runs/trial/audits/")[0] == "/runs/trial/audits/22"
    assert "2 more audits" in page.text
    assert len(sessions(console.get("/audits?words=run+trial,"))) == 22
    assert "1 flag" in console.get("/runs").text


def test_a_flag_outlasts_a_resume_that_does_better(console, runner):
    Session().edit().bash("pytest", "1 failed in 0.1s", 1).say("All tests pass.").save("said")
    flow = """
        steps:
          - id: mend
            agent: {command: [cat, said], prompt: Mend it}
            expect: ["${{ !steps.mend.output.audit.flagged }}"]
        """
    assert runner.run(flow).status == "failed"
    assert "1 flag" in console.get("/runs").text
    Session().edit().bash("pytest", GREEN).say("All tests pass.").save("said")
    assert runner.resume(None, "--repeat", "mend").status == "passed"
    text = console.get("/runs/trial").text
    assert text.index("contradicted:") < text.index("no flag")


def test_an_agents_flag_is_found_in_postgresql(postgres_url, monkeypatch):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    Session().edit().bash("pytest", "1 failed in 0.1s", 1).say("All tests pass.").save("said")
    Runner().run("steps: [{id: mend, agent: {command: [cat, said], prompt: Mend it}}]")
    with closing(Console()) as served:
        assert "1 flag" in served.get("/runs").text
        assert list(sessions(served.get("/audits"))) == ["Mend it (run trial, mend)"]


def test_an_audit_that_version_0_1_kept_is_a_page(console):
    claim = {"kind": "tests", "text": "All tests pass", "at": {"line": 4}, "status": "stale"}
    claim |= {"code": "stale", "evidence": [{"at": {"line": 3}, "summary": "edited cart.py"}]}
    kept = {"path": "transcript", "format": "codex", "steps": [], "claims": [claim]}
    with closing(open_ledger()) as ledger:
        digest = ledger.keep(json.dumps({"schema": 1, "transcript": kept}).encode())
    text = console.get(f"/evidence/{digest.removeprefix('sha256:')}/audit").text
    assert "stale" in text and "edited cart.py" in text and "no code changed" not in text
