"""Where the SQLite ledger lives, and how it meets other processes and a failing disk."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from ledgers import add
from support import cli

from stepcheck.ledger.model import BusyError, LedgerError
from stepcheck.ledger.opening import open_ledger, scratch_folder
from stepcheck.ledger.sqlite import schema
from stepcheck.ledger.verifying import Verification
from stepcheck.settings import user_file

FILE = Path("ledger.sqlite")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, links, fork or rlimits")
PRELUDE = f"""
import os, sys
sys.path.insert(0, {str(Path(__file__).parents[1] / "helpers")!r})
from ledgers import add
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.opening import open_ledger
"""


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def opened(cleanup):
    return lambda given=str(FILE), **more: cleanup.enter_context(
        closing(open_ledger(given, **more))
    )


@pytest.fixture
def start(cleanup):
    def started(code, *words):
        command, pipe = [sys.executable, "-uc", PRELUDE + code, *words], subprocess.PIPE
        child = cleanup.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
        cleanup.callback(child.kill)
        return child

    return started


def sql(script):
    with closing(sqlite3.connect(FILE)) as connection:
        connection.executescript(script)


def where(*words):
    return Path(cli("ledger", "path", "--json", *words).json["path"])


def verify():
    return cli("ledger", "verify", "--ledger", FILE)


def mode(path):
    return path.stat().st_mode & 0o777


def test_the_flag_beats_the_variable_which_beats_the_users_file(home, project, monkeypatch):
    default = where()
    Path("stepcheck.toml").write_text('[ledger]\nlocation = "brought.sqlite"')
    assert where() == default and default.is_relative_to(home)
    user_file().parent.mkdir(parents=True)
    user_file().write_text('[ledger]\nlocation = "mine.sqlite"')
    assert where() == user_file().with_name("mine.sqlite")
    monkeypatch.setenv("STEPCHECK_LEDGER", "~/variable.sqlite")
    assert where() == home / "variable.sqlite"
    assert cli("ledger", "path", "--ledger", "flag").out == f"{project / 'flag'}\n"


def test_each_project_root_has_one_ledger(opened, project):
    Path("inner/.git").mkdir(parents=True)
    Path("plain").mkdir()
    names = [opened(None, start=project / folder).name for folder in ("", "plain", "inner")]
    assert names[0] == names[1] != names[2]


@posix
def test_the_files_are_private_and_a_chosen_folder_keeps_its_mode(opened, project):
    ledger = opened(None)
    with ledger.lock("r1"):
        add(ledger, "r1")
    folder = Path(ledger.name).parent
    assert (mode(folder), [mode(path) for path in folder.iterdir()]) == (0o700, [0o600] * 4)
    project.chmod(0o755)
    opened("new/deep/what? #%41.sqlite")
    assert (mode(project), mode(Path("new/deep/what? #%41.sqlite"))) == (0o755, 0o600)


def test_reading_makes_nothing(opened, home):
    ledger = opened(None, create=False)
    assert ledger.streams() == [] and not ledger.is_locked("r1")
    with pytest.raises(LedgerError, match="there is no ledger"):
        add(ledger, "r1")
    outcome = cli("ledger", "verify")
    assert outcome.status == 0 and "does not exist" in outcome.err
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1/db?password=hunter2", "not supported"),
        ("host=127.0.0.1 dbname=shop", "PostgreSQL URL"),
        (".git", "is a folder"),
        ("new/", "names a folder"),
        ("", "is not a path"),
        ("notes.txt", "not a SQLite file"),
        ("notes.txt/inner", "cannot be opened"),
        ("x" * 300, "cannot be opened"),
    ],
)
@pytest.mark.parametrize("create", [True, False])
def test_a_wrong_location_is_explained(given, cause, create):
    Path("notes.txt").write_text("mine\n" * 100)
    with pytest.raises(LedgerError, match=cause) as caught:
        open_ledger(given, create=create)
    assert caught.value.help and "hunter2" not in caught.value.message + caught.value.help
    assert Path("notes.txt").read_text() == "mine\n" * 100


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE mine (a)", "not a stepcheck ledger"),
        ("PRAGMA application_id = 7; PRAGMA user_version = 1", "not a stepcheck ledger"),
        (f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 99", "format 99"),
    ],
)
def test_a_foreign_or_newer_database_is_refused_untouched(script, cause, project):
    sql(script)
    before = FILE.read_bytes()
    with pytest.raises(LedgerError, match=cause):
        open_ledger(str(FILE))
    assert verify().status == 2
    assert FILE.read_bytes() == before and len(list(project.glob("ledger*"))) == 1


def test_a_ledger_restored_from_a_dump_is_told_how_to_get_its_marks_back(opened):
    add(opened(), "r1")
    with closing(sqlite3.connect(FILE)) as old, closing(sqlite3.connect("new.sqlite")) as new:
        new.executescript("\n".join(old.iterdump()))
        refusal = cli("ledger", "verify", "--ledger=new.sqlite")
        assert refusal.status == 2
        new.executescript(refusal.err.split("'")[-2])
    assert "no damage in 1 stream" in cli("ledger", "verify", "--ledger=new.sqlite").out


@pytest.mark.parametrize("locked", [FILE, Path()])
def test_a_read_only_ledger_is_read_and_nothing_is_left_beside_it(opened, locked, monkeypatch):
    with closing(opened()) as ledger:
        add(ledger, "r1")
    # Modes do not bind root, so this stands in for them.
    monkeypatch.setattr(os, "access", lambda path, _: path != locked.resolve())
    ledger = opened(create=False)
    assert [one.id for one in ledger.streams()] == ["r1"]
    assert not Path(f"{FILE}-shm").exists()
    with pytest.raises(LedgerError, match="is read-only"):
        add(ledger, "r1")


@pytest.mark.parametrize("stays", [False, True], ids=["comes and goes", "stays"])
def test_a_read_only_ledger_is_sound_while_its_owner_writes(opened, stays, monkeypatch):
    def write(owner):
        for number in range(40):
            add(owner, f"r{number}", [{"text": "x" * 500}] * 10)

    with closing(opened()) as owner:
        write(owner)
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        visitor = opened(create=False)
        assert len(visitor.streams()) == 40
    write(owner := opened())
    sql("PRAGMA wal_checkpoint")
    if not stays:
        owner.close()
    monkeypatch.setattr(os, "access", lambda *_: False)
    verification = Verification(visitor)
    assert (list(verification.damage()), verification.events) == ([], 800)


def test_a_migration_is_applied_once_and_whole_or_not_at_all(opened, monkeypatch):
    written, today = add(opened(), "r1"), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", (*today, ("CREATE TABLE later (a)", "nonsense")))
    with pytest.raises(LedgerError):
        opened()
    monkeypatch.setattr(schema, "MIGRATIONS", (*today, ("CREATE TABLE later (a)",)))
    assert list(opened().entries("r1")) == list(opened().entries("r1")) == written
    sql("SELECT * FROM later")


@pytest.mark.parametrize("table", ["events", "evidence"])
@pytest.mark.parametrize("statement", ["UPDATE {} SET hash = ''", "DELETE FROM {}"])
def test_events_and_evidence_are_append_only(opened, table, statement):
    add(opened(), "r1")
    opened().keep(b"log")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(statement.format(table))


def test_each_commit_is_as_durable_as_was_asked(opened):
    ledger = opened()
    for sync in (True, False, False, True, False, True):
        add(ledger, "r1", sync=sync)
        assert ledger._database.rows("PRAGMA synchronous") == [(2 if sync else 1,)]
    assert ledger._database.rows("PRAGMA journal_mode") == [("wal",)]


def test_lists_neither_sort_nor_scan(opened):
    ledger, queries = opened(), []
    ledger._database.use(lambda connection: connection.set_trace_callback(queries.append))
    ledger.open_questions(limit=5)
    for kind, statuses in [("run", "ab"), ("run", "a"), ("run", ""), (None, "abc")]:
        ledger.streams(kind, statuses=list(statuses), before=9, limit=5)
    for query in queries[:]:
        plan = str(ledger._database.rows(f"EXPLAIN QUERY PLAN {query}"))
        assert "USING INDEX" in plan and "TEMP B-TREE" not in plan, query


def test_processes_make_one_ledger_at_once_and_write_side_by_side(start, opened):
    code = """
print()
for name in iter(input, "end"):
    ledger = open_ledger(name)
    run = ledger.next_id("r")
    with ledger.lock(run):
        for number in range(20):
            add(ledger, run, sync=number % 4 == 0)
    ledger.close()
    print(run)
"""
    children = [start(code) for _ in range(5)]
    assert [child.stdout.readline() for child in children] == ["\n"] * 5
    for name in (f"{number}/new.sqlite" for number in range(6)):
        for child in children:
            print(name, file=child.stdin, flush=True)
        runs = sorted(child.stdout.readline().strip() for child in children)
        assert runs == ["r1", "r2", "r3", "r4", "r5"]
        assert (
            "no damage in 5 streams and 100 events" in cli("ledger", "verify", "--ledger", name).out
        )


@posix
def test_a_lock_dies_with_its_holder_though_its_child_lives_on(start, opened, project):
    holder = start("""
ledger = open_ledger("ledger.sqlite")
with ledger.lock("r1"):
    with ledger.lock("r2"):  # neither of these may loosen the first
        open_ledger("ledger.sqlite").is_locked("r3")
    add(ledger, "r1", sync=False)
    if os.fork():
        print()
        os.wait()
    print(input())
    os._exit(0)
""")
    holder.stdout.readline()
    Path("link").symlink_to(FILE)
    ledger = opened("link")
    assert scratch_folder(ledger, "r1") == scratch_folder(opened(), "r1")
    assert ledger.is_locked("r1") and not ledger.is_locked("r2")
    with pytest.raises(BusyError, match=f"process {holder.pid}$"), ledger.lock("r1"):
        pass
    os.kill(holder.pid, signal.SIGKILL)
    holder.wait()
    with ledger.lock("r1"):
        print("alive", file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "alive\n"
    assert ledger.stream("r1").head.length == 1
    assert len(list(project.glob("ledger*"))) == 4


@posix
def test_a_file_that_cannot_grow_loses_nothing(start, opened):
    child = start("""
import resource
ledger = open_ledger("ledger.sqlite")
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    for done in range(1000):
        add(ledger, "r1", [{"text": "x" * 3000}])
except LedgerError as error:
    print(done, error.help)
""")
    done, help = child.communicate()[0].split(" ", 1)
    assert "free space" in help
    assert add(opened(), "r1")[0].seq == int(done) + 1 > 1
    assert verify().status == 0


@pytest.mark.parametrize(
    ("fault", "cure", "cause"),
    [
        ("max_page_count = 1", "max_page_count = 9999", "the disk is full"),
        ("query_only = ON", "query_only = OFF", "is read-only"),
    ],
)
def test_writing_goes_on_once_a_fault_is_cured(opened, fault, cure, cause):
    ledger, large = opened(), [{"text": "x" * 50_000}]
    written = add(ledger, "r1")
    ledger._database.rows(f"PRAGMA {fault}")
    with pytest.raises(LedgerError, match=cause):
        add(ledger, "r1", large)
    ledger._database.rows(f"PRAGMA {cure}")
    written += add(ledger, "r1", large)
    assert list(ledger.entries("r1")) == written


def test_a_program_that_never_lets_go_is_named_as_the_cause(opened, monkeypatch):
    ledger = opened()
    monkeypatch.setattr("stepcheck.ledger.sqlite.connection.PATIENCE_SECONDS", 0.1)
    with closing(sqlite3.connect(FILE)) as browser:
        browser.execute("BEGIN IMMEDIATE")
        assert opened().streams() == []
        with pytest.raises(LedgerError, match="held by another program"):
            add(ledger, "r1")
