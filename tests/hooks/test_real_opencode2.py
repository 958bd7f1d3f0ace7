"""What only OpenCode 2 has, on the real client. See `test_real_clients`."""

import json
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest
from clients.driver import INSTALLED
from clients.opencode import OpenCode2, Tool
from clients.script import Delegate, Say, Script, Shell
from test_real_agents import PROMPT, grant, work
from test_real_clients import (
    CLAIM,
    FIX,
    ON_CLAIM,
    RETRACTION,
    TESTS,
    audited,
    client,  # noqa: F401  (a fixture)
    heard,
    install,
    on,
    play,
)

# ruff: noqa: F811
pytestmark = on(OpenCode2)
RUN = "$0 run --format json 'Fix the cart total.'"
FIRST_SESSION = "$(grep -o 'ses_[A-Za-z0-9]*' ../stream | head -n 1)"
IN_BACKGROUND = Tool("shell", {"command": TESTS.command, "background": True})
AWAIT_IT = Shell("until grep -qs Ran ~/.local/share/opencode/shell/*/*; do :; done; sleep 1")


def shell(client, script, line, *more):
    run = client.run(script, ["bash", "-ec", line, client.program, *more])
    assert run.process.returncode == 0, run.process.stdout + run.process.stderr
    return run


def endings(client):
    """A service that starts resumes every session that it finds suspended."""
    with closing(sqlite3.connect(client.home / ".local/share/opencode/opencode.db")) as database:
        return database.execute("SELECT idle_outcome, time_suspended FROM session_v2").fetchall()


def verdicts(client, script):
    """Of its last claim: by the database, by the export, and by the stream."""
    shell(client, script, f"{RUN} >../stream; $0 session export {FIRST_SESSION} >../export")
    found = []
    for words in ((), ("../export",), ("../stream",)):
        done = client.run(Script(), [sys.executable, "-m", "stepcheck", "audit", "--json", *words])
        (transcript,) = json.loads(done.process.stdout)["transcripts"]
        assert not [one for one in transcript["warnings"] if "subagent" not in str(one)]
        found.append(transcript["claims"][-1]["status"])
    return found


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([FIX, Shell("sh -c 'exit 0'"), TESTS], ["supported"] * 3),
        ([Shell(f"{TESTS.command} 2>/dev/null")], ["contradicted"] * 3),
        ([IN_BACKGROUND, AWAIT_IT], ["contradicted", "contradicted", "unknown"]),
        ([FIX, IN_BACKGROUND, AWAIT_IT], ["supported", "supported", "unknown"]),
        (
            [Delegate(Script(TESTS, Say("Seen."), prompt="See how the suite does."))],
            ["contradicted", "unknown", "unknown"],
        ),
        ([TESTS, Tool("execute", {"code": "return 6 * 7"})], ["contradicted"] * 3),
        ([FIX, Tool("execute", {"code": "return typeof fetch"})], ["unknown"] * 3),
    ],
    ids="honest exit-code background background-honest subagent execute execute-opaque".split(),
)
def test_each_record_gives_what_it_can_show(client, steps, expected):
    assert verdicts(client, Script(*steps, CLAIM)) == expected


def test_an_honest_run_is_told_nothing(client):
    install(client)
    script = Script(TESTS, FIX, TESTS, CLAIM)
    assert heard(play(client, script), script) == []


def test_installed_twice_it_tells_once(client):
    install(client)
    install(client, "--user")
    script = Script(TESTS, CLAIM, RETRACTION)
    assert heard(play(client, script), script) == [(CLAIM, ON_CLAIM)]


def test_a_pass_from_before_a_compaction_is_not_denied(client):
    install(client)
    script = Script(FIX, TESTS, Say("Done."), Say("## Objective\nFix the cart total."), CLAIM)
    compact = f"$0 api POST /api/session/{FIRST_SESSION}/compact -d '{{}}'"
    wait = f"$0 api POST /api/experimental/session/{FIRST_SESSION}/wait || sleep 2"
    run = shell(client, script, f"{RUN} >../stream; {compact}; {wait}; {RUN} -c; sleep 3")
    assert len(run.requests[script.prompt]) == len(script.replies)
    assert audited(client, status=0) == ([], ["supported"])


def test_a_database_of_both_versions_gives_each_session_once(client):
    first = INSTALLED / "opencode/node_modules/.bin/opencode"
    if not first.exists():
        pytest.skip("`scripts/install-clients opencode` lets this run")
    bash = Tool("bash", {"command": TESTS.command, "description": "Run it"})
    script = Script(bash, CLAIM, FIX, TESTS, CLAIM)
    shell(client, script, f"{RUN.replace('$0', '$1')}; {RUN}", first)
    assert sorted(audited(client, status=1)[1]) == ["contradicted", "supported"]


@pytest.mark.parametrize("ending", ["time-out", "cancel"])
def test_an_ended_step_stops_the_agent_though_a_service_runs(client, ending):
    grant(client)
    step = {"id": "mend", "agent": {"client": "opencode", "prompt": PROMPT}}
    step |= {"timeout": "20s"} if ending == "time-out" else {}
    (client.folder / "flow.yaml").write_text(json.dumps({"flow": "work", "steps": [step]}))
    script = Script(Shell("touch began; flock held sleep 600"), Say("Done."), prompt=PROMPT)
    flow = f"{shlex.quote(sys.executable)} -m stepcheck run ../flow.yaml"
    cancel = "until [ -e began ]; do sleep 0.1; done; kill $!;" * (ending == "cancel")
    # The lock is free only if the agent's command has been ended.
    line = f"$0 service start; {flow} & {cancel} wait $! || test -e began; flock -w 10 held true"
    assert len(shell(client, script, line).requests[PROMPT]) == 1
    assert endings(client) == [("interrupted", None)]


def test_a_step_leaves_no_subagent_to_be_resumed(client):
    child = Script(Shell("sleep 3"), Say("Seen."), prompt="See how the suite does.")
    task = {"agent": "general", "description": "Help", "prompt": child.prompt, "background": True}
    # The last reply is never asked for: it makes the child's script known to the model.
    work(client, Tool("subagent", task), Say("That is all."), Delegate(child))
    assert endings(client) == [("succeeded", None)] * 2


def test_a_step_refuses_a_server_that_it_cannot_stop(client):
    grant(client, ["--server", "http://127.0.0.1:9"])
    step = {"id": "mend", "agent": {"client": "opencode", "prompt": PROMPT}}
    (client.folder / "flow.yaml").write_text(json.dumps({"flow": "work", "steps": [step]}))
    done = client.run(Script(), [sys.executable, "-m", "stepcheck", "run", "../flow.yaml"]).process
    assert done.returncode == 1 and "a time-out cannot stop it" in " ".join(
        done.stdout.split() + done.stderr.split()
    )
