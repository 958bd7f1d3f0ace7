"""The example flows, against stand-ins on loopback."""

import json
import os
import shutil
import sqlite3
import tarfile
import tomllib
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from conftest import need
from running import FAILED, PASSED, WAITING
from support import REPOSITORY

FLOWS = REPOSITORY / "examples" / "flows"
PLUGIN = REPOSITORY / "examples" / "provider-plugin"
TOKEN = "t0ken-of-the-stand-in"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("REGISTRY_TOKEN", "DEPLOY_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def rows(file, query):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query).fetchall()


def puts(server):
    return sum(request.command == "PUT" for request in server.asked)


def store(files, stored=201):
    """A server that takes a PUT with the token, and serves the same path back."""

    def respond(request):
        if request.command == "GET":
            return (200, files[request.path]) if request.path in files else (404, b"")
        if request.headers["Authorization"] != f"Bearer {TOKEN}" or stored == 403:
            return 403, b""
        files[request.path] = request.body
        return stored, b""

    return respond


@pytest.fixture
def source():
    need(shutil.which("curl"), "curl is not installed")
    Path("src").mkdir()
    Path("src/app.py").write_text("print('hello')\n")


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize("stored", [201, 0], ids=["smoothly", "the reply is lost"])
def test_a_release_is_approved_and_uploaded_once(runner, serve, stored):
    registry = serve(store(files := {}, stored))
    waiting = runner.run(FLOWS / "release.yaml", version="1.4.0", registry=registry.url)
    assert (waiting.end, files) == (WAITING, {}) and "app.py" in waiting.question["shown"][0]
    result = runner.reply("yes")
    assert (result.end, result.outputs) == (PASSED, {"url": f"{registry.url}/app-1.4.0.tar.gz"})
    with tarfile.open(fileobj=BytesIO(files["/app-1.4.0.tar.gz"])) as archive:
        assert "./app.py" in archive.getnames()
    assert (puts(registry), result.counts["verified"]) == (1, result.counts["steps"])


@pytest.mark.usefixtures("source")
def test_a_release_with_an_env_file_stops_before_anyone_is_asked(runner, serve):
    registry = serve(store({}))
    Path("src/.env").touch()
    result = runner.run(FLOWS / "release.yaml", version="1.4.0", registry=registry.url)
    assert (result.end, result.verdicts["approve"], registry.asked) == (FAILED, "blocked", [])


def test_a_migration_waits_for_its_database_and_keeps_every_row(runner):
    need(shutil.which("sqlite3"), "the sqlite3 program is not installed")
    assert runner.run(FLOWS / "migration.yaml", database="my app.db").end == WAITING
    with closing(sqlite3.connect("my app.db")) as database:
        database.executescript(
            "CREATE TABLE users (email); INSERT INTO users VALUES ('a@B.example')"
        )
    result = runner.resume()
    assert result.end == PASSED and "a@B.example" in Path(result.outputs["backup"]).read_text()
    assert rows("my app.db", "SELECT * FROM users") == [("a@B.example", "b.example")]


def fleet(serve, *versions, refusing=None):
    hosts = [{"/health": b"ok", "/version": json.dumps({"version": v}).encode()} for v in versions]
    servers = [serve(store(h, 403 if n == refusing else 200)) for n, h in enumerate(hosts)]
    return servers, {"canary": servers[0].url, "hosts": [server.url for server in servers[1:]]}


def test_a_rollout_asks_after_the_canary_and_leaves_current_hosts_alone(runner, serve):
    servers, params = fleet(serve, "1.0", "1.1", "2.0", "1.2")
    waiting = runner.run(FLOWS / "rollout.yaml", version="2.0", **params)
    assert waiting.question["text"] == "The canary went from 1.0 to 2.0. Go on to 3 more hosts?"
    assert list(map(puts, servers)) == [1, 0, 0, 0]
    result = runner.reply("yes")
    assert (result.end, list(map(puts, servers))) == (PASSED, [1, 1, 0, 1])
    assert [one["deploy"]["previous"] for one in result.outputs["rounds"]] == ["1.1", "2.0", "1.2"]


def test_a_rollout_stops_at_a_canary_that_refuses(runner, serve):
    servers, params = fleet(serve, "1.0", "1.0", refusing=0)
    result = runner.run(FLOWS / "rollout.yaml", version="2.0", unattended=True, **params)
    assert (result.end, puts(servers[0]), servers[1].asked) == (FAILED, 1, [])


def test_the_plug_in_queues_one_job_for_each_run(runner, monkeypatch):
    project = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
    ((name, value),) = project["entry-points"]["stepcheck.providers"].items()
    (details := Path("site/stepcheck_queue-1.0.dist-info")).mkdir(parents=True)
    (details / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: stepcheck-queue\nVersion: 1.0\n"
    )
    (details / "entry_points.txt").write_text(f"[stepcheck.providers]\n{name} = {value}\n")
    shutil.copy(PLUGIN / "stepcheck_queue.py", "site")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)
    for number, job in enumerate(["index", "'); DROP TABLE jobs; --"], 1):
        result = runner.start(PLUGIN / "enqueue.yaml", run=f"job{number}", job=job).wait()
        assert (result.end, result.outputs) == (PASSED, {"id": number})
        assert rows("jobs.db", "SELECT job FROM jobs")[number - 1 :] == [(job,)]
    shutil.rmtree("site")
    assert runner.spawn("resume", "job1").wait().is_refusal("queue")
