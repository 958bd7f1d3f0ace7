"""What the PostgreSQL ledger promises beyond the contract, on a real server."""

import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ledgers import add, change
from servers import Postgres

from stepcheck.ledger.model import BusyError, ConflictError, Head, LedgerError, Listing, Question
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.postgres import connections, schema
from stepcheck.ledger.url import split_url
from stepcheck.ledger.verifying import Verification
from stepcheck.settings import user_file


@pytest.fixture
def connect(postgres_url):
    with ExitStack() as opened:
        yield lambda url=postgres_url, **more: opened.enter_context(
            closing(open_ledger(url, **more))
        )


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def stepcheck(*words):
    command = [sys.executable, "-m", "stepcheck", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Proxy:
    """Once `on_reply` is set, it is called in place of passing on the next reply."""

    def __init__(self, postgres, url):
        self.on_reply, self.is_frozen, self._port = None, False, postgres.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(postgres.address, f"127.0.0.1:{self._listener.getsockname()[1]}")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def _relay(self):
        others, clients = {}, set()
        while not self._done.is_set():
            for end in select.select([self._listener, *others], [], [], 0.02)[0]:
                if end is self._listener:
                    client = end.accept()[0]
                    server = socket.create_connection(("127.0.0.1", self._port))
                    others |= {client: server, server: client}
                    clients.add(client)
                elif end in others and not self._pass(end, others[end], end not in clients):
                    others.pop(others[end]).close()
                    others.pop(end).close()
        for end in others:
            end.close()

    def _pass(self, source, target, is_reply):
        with suppress(OSError):
            data = source.recv(1 << 16)
            if is_reply and self.on_reply:
                act, self.on_reply = self.on_reply, None
                act()
                return False
            if not self.is_frozen:
                target.sendall(data)
            return bool(data)
        return False

    def close(self):
        self._done.set()
        self._thread.join()
        self._listener.close()


@pytest.fixture
def proxy(postgres, postgres_url):
    with closing(Proxy(postgres, postgres_url)) as proxy:
        yield proxy


@pytest.mark.parametrize("before", [0, 1])
def test_an_append_whose_reply_is_lost_lands_once(connect, proxy, before):
    ledger, direct, seen = connect(proxy.url), connect(), []
    written = add(direct, "r1") if before else []
    asked = [Question(id="q1", stream="r1", text="Ship?", asked_ms=1)]
    made = change("r1", direct.stream("r1").head if before else Head(), [{}, {}], asked=asked)
    proxy.on_reply = lambda: seen.extend([direct.stream("r1").head.length, *add(direct, "r1")])
    ledger.append(made)
    assert seen[0] == before + 2
    assert list(ledger.entries("r1")) == [*written, *made.entries, seen[1]]
    assert ledger.open_questions() == asked


def test_a_rivals_identical_append_is_not_taken_for_ones_own(connect, proxy):
    ledger, made = connect(proxy.url), change("r1", Head())
    connect().append(made)
    proxy.on_reply = lambda: None
    with pytest.raises(ConflictError):
        ledger.append(made)
    assert proxy.on_reply is None


def test_a_silent_server_is_given_up(connect, proxy, monkeypatch):
    ledger = connect(f"{proxy.url}?connect_timeout=2")
    monkeypatch.setattr(connections, "SILENCE_S", 0.2)
    monkeypatch.setattr(connections, "PATIENCE_S", -1)
    proxy.is_frozen = True
    with pytest.raises(LedgerError, match=r"cannot be reached .no reply"):
        ledger.stream("r1")


def test_writers_and_locks_outlast_a_restart_but_a_broken_lock_does_not(connect, postgres):
    ledger, other, done = connect(), connect(), threading.Event()

    def write(stream):
        written = []
        while not done.is_set():
            written += add(ledger, stream)
        return written + add(ledger, stream)

    with ledger.lock("kept"), ledger.lock("broken"), ThreadPoolExecutor(8) as pool:
        other.break_lock("broken")
        writers = {stream: pool.submit(write, stream) for stream in "abcdefgh"}
        try:
            eventually(lambda: len(other.streams()) == 8)
            postgres.restart()
        finally:
            done.set()
        keys = "SELECT FROM pg_locks WHERE locktype = 'advisory'"
        eventually(lambda: len(other.rows(keys, {})) >= 2 and other.is_locked("kept"))
        assert not other.is_locked("broken")
    for stream, writer in writers.items():
        assert writer.result() == list(other.entries(stream))
    assert list(Verification(other).damage()) == []


def test_the_holder_of_a_broken_lock_does_not_release_the_next(connect):
    ledger, other = connect(), connect()
    with ExitStack() as later:
        with ledger.lock("r1"):
            other.break_lock("r1")
            later.enter_context(other.lock("r1"))
        assert ledger.is_locked("r1")


def test_a_lock_dies_with_its_holder_though_a_child_lives(connect, postgres_url):
    script = """if True:
        import os, sys
        from stepcheck.ledger.opening import open_ledger
        with open_ledger(sys.argv[1]).lock("r1"):
            if not os.fork():
                print(flush=True)
            sys.stdin.read()
            os._exit(0)"""
    ledger, pipes = connect(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, postgres_url], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(BusyError, match=f"process {holder.pid} on"), ledger.lock("r1"):
            pass
        holder.kill()
        eventually(lambda: not ledger.is_locked("r1"))


def test_many_threads_share_a_few_connections(connect):
    ledger = connect()
    with ThreadPoolExecutor(200) as pool:
        assert len(set(pool.map(ledger.next_id, "r" * 400))) == 400
    query = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename > ''"
    assert 1 <= len(ledger.rows(query, {"unused": 1})) <= 4


def test_projects_are_kept_apart(connect, monkeypatch):
    ours = connect()
    monkeypatch.setenv("STEPCHECK_PROJECT", "theirs")
    theirs = connect()
    add(ours, ours.next_id("r"), asked=[Question(id="q1", stream="r1", text="?", asked_ms=1)])
    assert theirs.evidence(ours.keep(b"ours")) is theirs.question("q1") is None
    assert theirs.streams() == theirs.open_questions() == list(theirs.entries("r1")) == []
    assert theirs.next_id("r") == "r1"
    with ours.lock("r1"), theirs.lock("r1"):
        view = theirs.of_project(ours.project_number)
    assert (view.project, view.identity) == (str(Path.cwd()), ours.identity)
    assert view.streams() == ours.streams() != []


def test_a_project_is_named_by_its_remote_unless_the_user_names_it(connect):
    subprocess.run(["git", "init", "-q"], check=True)
    for remote in [
        "git@example.com:Team/shop.git",
        "ssh://git@example.com:2222/team/shop",
        "https://me:hunter@2@Example.com/team/shop.git/",
    ]:
        subprocess.run(["git", "config", "remote.origin.url", remote], check=True)
        assert connect().project == "example.com/team/shop"
    user_file().parent.mkdir(parents=True)
    user_file().write_text('[ledger]\nproject = "shop"\n')
    assert connect().project == "shop"


def test_reading_an_empty_database_leaves_it_empty(connect, postgres_url):
    ledger = connect(create=False)
    assert ledger.streams() == list(Verification(ledger).damage()) == []
    assert not ledger.is_locked("r1")
    with pytest.raises(LedgerError, match="there is no ledger"):
        add(ledger, "r1")
    assert sql(postgres_url, "SELECT 1 FROM pg_namespace WHERE nspname = 'stepcheck'") == []


def test_many_may_migrate_at_once_and_a_newer_format_is_refused(connect, monkeypatch):
    def identities():
        with ThreadPoolExecutor(8) as pool:
            return set(pool.map(lambda _: connect().identity, range(8)))

    (identity,) = identities()
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "CREATE TABLE stepcheck.x ();"))
        assert identities() == {identity}
    with pytest.raises(LedgerError, match="has format 2"):
        connect()


def test_the_record_is_append_only_and_damage_is_found(connect, postgres_url):
    add(ledger := connect(), "r1")
    add(ledger, "r2")
    for statement in ["DELETE FROM {}", "TRUNCATE {}", "UPDATE {} SET hash = ''"]:
        for table in ("stepcheck.events", "stepcheck.evidence"):
            with pytest.raises(psycopg.IntegrityError, match="append-only"):
                sql(postgres_url, statement.format(table))
    sql(
        postgres_url,
        """SET session_replication_role = replica; DELETE FROM stepcheck.streams WHERE id = 'r2';
        UPDATE stepcheck.events SET body = '{}' WHERE stream = 'r1'""",
    )
    assert [(one.stream, one.message) for one in Verification(ledger).damage()] == [
        ("r1", "event 1 was altered"),
        ("r2", "it has events that belong to no head"),
    ]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_any_text_fits_any_encoding(connect, postgres, encoding):
    sql(postgres.url(), f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    ledger, text = connect(postgres.url(encoding.lower())), "😀\0\\x'%s"
    asked = [Question(id=text, stream=text, text=text, asked_ms=1, details={text: text})]
    listing = Listing(status=text, title=text, summary={text: text})
    add(ledger, text, listing=listing, asked=asked)
    assert [one.listing for one in ledger.streams(statuses=[text])] == [listing]
    assert ledger.open_questions() == asked


@given(st.text(":/@?&=%#[] ,'x", max_size=8))
def test_a_password_is_taken_out_whatever_it_holds(middle):
    password = f"hun{middle}ter"
    for url in [f"me:{password}@db/x?sslmode=a", f"me@db/x?password={password}&sslmode=a"]:
        found = split_url(f"postgres://{url}")
        assert found[:2] == ("postgres://me@db/x?sslmode=a", {"password": password})


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://postgres:hunter%zz@{server}/absent", "createdb"),
        ("postgresql://nobody@{server}/postgres?pass%77ord=hunter", "refused the login"),
        ("postgres://me:hun/ter@hunter@{closed}/x", "{closed}/x cannot be reached"),
        ("postgresql://{server}/x?passwd=hunter", "unknown parameter"),
        ("postgresql://postgres:hunter@{server}/postgres?sslmode=require", "over TLS"),
        ("postgresql://postgres:hunter@{server}/postgres?sslmode=on", "correct that parameter"),
        ("postgresql://me:hunter/x", "cannot be read"),
        ("postgresql:/me:hunter@{server}/x", "cannot be read"),
        ("host=127.0.0.1 password=hunter", "cannot be read"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(postgres, url, said):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        places = {"server": postgres.address, "closed": f"127.0.0.1:{unheard.getsockname()[1]}"}
        done = stepcheck("runs", "--ledger", url.format(**places))
    assert done.returncode == 2
    assert said.format(**places) in done.stderr
    assert "hunter" not in done.stdout + done.stderr


def test_a_misplaced_url_is_not_echoed(postgres_url):
    done = stepcheck("runs", postgres_url.replace("@", ":hunter@"))
    assert done.returncode == 2 and "hunter" not in done.stderr


def test_a_password_logs_in_and_is_neither_shown_nor_stored(postgres, monkeypatch):
    Path("flow.yaml").write_text("flow: leak\nsteps:\n  - id: a\n    run: echo $STEPCHECK_LEDGER\n")
    with Postgres(fsync="off") as guarded:
        guarded.sql("ALTER ROLE postgres PASSWORD 'hunter@2/two'")
        (guarded.folder / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")
        guarded.restart()
        wrong = stepcheck("runs", "--ledger", guarded.url().replace("@", ":hunter3@"))
        assert wrong.returncode == 2 and f"{guarded.url()} refused the login" in wrong.stderr
        monkeypatch.setenv("STEPCHECK_LEDGER", guarded.url().replace("@", ":hunter%402%2Ftwo@"))
        run, path = stepcheck("run", "flow.yaml"), stepcheck("ledger", "path", "--json")
        assert run.returncode == 0, run.stderr
        assert json.loads(path.stdout)["path"] == guarded.url()
        with closing(open_ledger()) as ledger:
            stored = [entry.body for entry in ledger.entries("r1")]
            stored += map(ledger.evidence, ledger.evidence_hashes())
        assert "postgres:***@" in stepcheck("show", "r1", "a").stdout
    assert b"postgresql://postgres:" in b"".join(stored)
    assert "hunter" not in os.fsdecode(b"".join(stored)) + run.stdout + run.stderr + wrong.stderr


def test_without_the_extra_the_install_command_is_given(postgres_url):
    script = """import sys; sys.modules["psycopg"] = None
from stepcheck.cli import script; sys.exit(script())"""
    words = [sys.executable, "-c", script, "runs", "--ledger", postgres_url]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "pip install 'stepcheck[postgres]'" in done.stderr
