"""`stepcheck ledger verify`, on ledgers that were tampered with and files that were damaged."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from ledgers import add
from support import cli

from stepcheck.ledger.chain import content_hash, sealed
from stepcheck.ledger.model import Head
from stepcheck.ledger.opening import open_ledger

FILE = Path("ledger.sqlite")
LOG = content_hash(b"log")
ABSENT = {"name": "a", "hash": "sha256:0", "size": 1}
SECOND = "WHERE stream = 'r1' AND seq = 2"


@pytest.fixture(autouse=True)
def written(project):
    with closing(open_ledger(str(FILE))) as ledger:
        cites = {"evidence": [{"name": "stdout", "hash": ledger.keep(b"log"), "size": 3}]}
        add(ledger, "r2", [{"outcome": {"output": [ABSENT]}, "presents": ABSENT}])
        return add(ledger, "r1", [{"n": 1}, {"n": 2}, {"outcome": cites}, {"n": 4}])


def tamper(*statements):
    with closing(sqlite3.connect(FILE, isolation_level=None)) as connection:
        triggers = "SELECT 'DROP TRIGGER ' || name FROM sqlite_master WHERE type = 'trigger'"
        for (drop,) in connection.execute(triggers).fetchall():
            connection.execute(drop)
        connection.executescript(";".join(statements))


def verify(*words):
    return cli("ledger", "verify", "--ledger", FILE, *words)


def test_a_sound_ledger_gives_the_heads_that_were_asked_for(written):
    assert verify() == (0, f"ok: {FILE.resolve()}: no damage in 2 streams and 5 events\n", "")
    assert f"head: `r1`: {written[-1].hash} (4 events)\n" in verify("r1").out
    assert verify("r1", "--json").json["heads"] == {"r1": {"length": 4, "hash": written[-1].hash}}


@pytest.mark.parametrize("name", ["r9", "\udcff"])
def test_an_unknown_id_is_a_wrong_call(name):
    assert verify("r1", name)[:2] == (2, "")


@pytest.mark.parametrize(
    ("statement", "event", "message"),
    [
        (f"UPDATE events SET body = replace(body, ':2}}', ':3}}') {SECOND}", 2, "2 was altered"),
        (f"UPDATE events SET body = 7 {SECOND}", 2, "2 was altered"),
        (f"UPDATE events SET hash = x'ff' {SECOND}", 2, "2 was altered"),
        (f"UPDATE events SET seq = 'two' {SECOND}", 2, "2 was altered"),
        (f"UPDATE events SET seq = 99 {SECOND}", 2, "2 was altered"),
        (f"DELETE FROM events {SECOND}", 2, "event 2 is missing"),
        ("DELETE FROM events WHERE stream = 'r1' AND seq < 3", 1, "events 1 to 2 are missing"),
        ("DELETE FROM events WHERE seq > 2", 3, "cut off after event 2 of 4"),
        ("DELETE FROM events WHERE stream = 'r1'", 1, "cut off after event 0 of 4"),
        ("UPDATE streams SET hash = 'x' WHERE id = 'r1'", 4, "not the one that the head names"),
        (
            "UPDATE streams SET (length, hash) = (SELECT seq, hash FROM events WHERE seq = 2)"
            " WHERE id = 'r1'",
            3,
            "events 3 to 4 are beyond the head",
        ),
        ("UPDATE streams SET length = 'x' WHERE id = 'r1'", None, "head was altered"),
        ("UPDATE streams SET summary = '[' WHERE id = 'r1'", None, "head was altered"),
        ("DELETE FROM streams WHERE id = 'r1'", None, "belong to no head"),
        ("DELETE FROM evidence", 3, f"{LOG}, which is missing"),
    ],
)
def test_each_kind_of_damage_is_named_once(statement, event, message):
    tamper(statement)
    for named in ([], ["r1"]):
        outcome = verify(*named, "--json")
        (damage,) = outcome.json["damage"]
        assert (outcome.status, damage["stream"], damage["event"]) == (1, "r1", event)
        assert message in damage["message"]
        assert (outcome.json["sound"], outcome.json["heads"]) == (False, {})
    assert verify("r2").status == 0


def test_an_event_that_was_hashed_afresh_breaks_the_next_link(written):
    (forged,) = sealed("r1", Head(1, written[0].hash), [(1, "", {"n": "forged"})])
    tamper(f"UPDATE events SET body = x'{forged.body.hex()}', hash = '{forged.hash}' {SECOND}")
    assert "damaged: `r1`: event 3 does not follow from the one before\n" in verify().out


def test_all_the_damage_is_reported():
    tamper("UPDATE events SET body = '' WHERE seq IN (1, 4)", "UPDATE evidence SET content = 1")
    found = [(d["stream"], d["event"], d["evidence"]) for d in verify("--json").json["damage"]]
    events = [("r2", 1, None), ("r1", 1, None), ("r1", 3, LOG), ("r1", 4, None)]
    assert found == [*events, (None, None, LOG)]


@pytest.mark.parametrize(("faults", "unlisted"), [(10_000, 0), (10_001, 1)])
def test_past_ten_thousand_faults_are_only_counted(faults, unlisted):
    with closing(open_ledger(str(FILE))) as ledger:
        add(ledger, "r3", [{"n": n} for n in range(faults)])
    tamper("UPDATE events SET body = '' WHERE stream = 'r3'")
    found = verify("--json").json
    assert (len(found["damage"]), found["unlisted"]) == (10_000, unlisted)


def test_the_same_bytes_stored_as_text_are_read_rightly():
    tamper("UPDATE events SET body = CAST(body AS TEXT)", "UPDATE evidence SET content = 'log'")
    assert verify().status == 0


def test_an_altered_question_and_a_lost_table_are_damage():
    tamper("INSERT INTO questions VALUES (1, 'q1', 'r1', 1, 1, x'00', '{}')", "DROP TABLE evidence")
    outcome = verify()
    assert outcome.status == 1
    assert "question `q1` is damaged" in outcome.out
    assert "no such table: evidence" in outcome.out


def test_a_tampered_id_stays_text():
    tamper("UPDATE streams SET id = char(27) || '[2J' WHERE id = 'r2'")
    assert "damaged: `\\x1b[2J`: event 1 was altered" in verify().out


def test_a_file_cut_short_never_passes():
    whole = FILE.read_bytes()
    for size in [1, 15, 99, *range(100, len(whole), 3001)]:
        FILE.write_bytes(whole[:size])
        outcome = verify()
        assert outcome.status in (1, 2), size
        assert "help" in outcome.out + outcome.err


def test_a_scribbled_file_passes_only_if_its_events_are_whole(written):
    whole, chance, statuses = FILE.read_bytes(), random.Random(1), set()
    used = [place for place, byte in enumerate(whole[:-8]) if byte]
    for place in chance.sample(used, 250):
        FILE.write_bytes(whole[:place] + chance.randbytes(4) + whole[place + 4 :])
        statuses.add(status := verify("--json").status)
        if status == 0:
            with closing(open_ledger(str(FILE), create=False)) as ledger:
                assert (list(ledger.entries("r1")), ledger.evidence(LOG)) == (written, b"log")
    assert statuses == {0, 1, 2}
