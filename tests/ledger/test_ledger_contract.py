"""What every kind of ledger promises."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
from ledgers import add, change

from stepcheck.ledger.chain import content_hash, verified
from stepcheck.ledger.model import BusyError, ConflictError, Head, LedgerError, Listing, Question
from stepcheck.ledger.opening import open_ledger, scratch_folder
from stepcheck.ledger.verifying import Verification

# Each gives the location of a new, empty ledger.
STORES = {
    "sqlite": lambda request: str(request.getfixturevalue("tmp_path") / "ledger.sqlite"),
    "postgres": lambda request: request.getfixturevalue("postgres_url"),
}


@pytest.fixture(params=STORES)
def connect(request):
    location = STORES[request.param](request)
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(open_ledger(location)))


@pytest.fixture
def ledger(connect):
    return connect()


def ids(found):
    return [one.id for one in found]


def question(id, asked_ms=1):
    return Question(id=id, stream="r1", text="Ship?", asked_ms=asked_ms, details={"a": [1]})


def test_a_new_ledger_is_empty(ledger):
    assert ledger.stream("r1") is ledger.question("q1") is ledger.evidence("sha256:0") is None
    assert ledger.streams() == ledger.strays() == ledger.open_questions() == []
    assert [*ledger.entries("r1"), *ledger.evidence_hashes(), *ledger.store_faults()] == []


@pytest.mark.parametrize("sync", [True, False])
def test_what_is_appended_is_there_for_the_next_to_open_it(ledger, connect, sync):
    listing = Listing(status="running", title="é\0'", summary={"steps": [1, None]})
    written = add(ledger, "r1", [{"n": 1}, {"n": "😀"}], listing=listing, at_ms=5, sync=sync)
    written += add(ledger, "r1", at_ms=9, sync=sync)
    ledger.close()
    again = connect()
    stream = again.stream("r1")
    assert (stream.kind, stream.created_ms, stream.updated_ms) == ("run", 5, 9)
    assert (stream.head, stream.listing) == (Head(3, written[-1].hash), listing)
    assert list(again.entries("r1")) == written
    assert list(again.entries("r1", after=2)) == written[2:]
    assert len(list(verified("r1", again.entries("r1"), Head(), stream.head))) == 3


@pytest.mark.parametrize(("stream", "length"), [("r1", 0), ("r1", 1), ("r1", 3), ("r2", 1)])
def test_an_append_in_the_wrong_place_writes_nothing(ledger, stream, length):
    written = add(ledger, "r1", [{}, {}])
    before = ledger.streams()
    with pytest.raises(ConflictError):
        ledger.append(change(stream, Head(length, "x"), status="failed", asked=[question("q1")]))
    assert (ledger.streams(), list(ledger.entries("r1"))) == (before, written)
    assert ledger.open_questions() == ledger.strays() == []


def test_a_change_that_fails_at_its_end_writes_nothing(ledger):
    written = add(ledger, "r1", asked=[question("q1")])
    with pytest.raises(LedgerError):
        add(ledger, "r1", status="waiting", asked=[question("q1")])
    assert list(ledger.entries("r1")) == written
    assert ledger.stream("r1").listing.status == "running"
    assert add(ledger, "r1")[0].seq == 2


def test_streams_are_kept_apart_even_by_case(ledger):
    first, second = add(ledger, "run"), add(ledger, "Run")
    first += add(ledger, "run")
    assert (list(ledger.entries("run")), list(ledger.entries("Run"))) == (first, second)
    assert scratch_folder(ledger, "run").name.lower() != scratch_folder(ledger, "Run").name.lower()


def test_a_reader_that_pauses_holds_up_nobody(ledger, connect):
    written = add(ledger, "r1", [{}] * 1200 + [{"big": "x" * 700_000}] * 3)
    reader = ledger.entries("r1")
    first = next(reader)
    written += add(connect(), "r1") + add(ledger, "r1")
    assert [first, *reader] == written


def test_lists_are_filtered_and_paged_newest_first(ledger):
    for name, status in zip("abcd", ["passed", "failed", "waiting", "running"], strict=True):
        add(ledger, name, status=status)
    add(ledger, "i", kind="item", status="waiting")
    add(ledger, "d", status="passed")
    assert ids(ledger.streams()) == list("idcba")
    assert list(ledger.stream_ids()) == list("abcdi")
    assert ids(ledger.streams("run", limit=2)) == list("dc")
    assert ids(ledger.streams("run", before=ledger.stream("c").number)) == list("ba")
    assert ids(ledger.streams("run", statuses=["passed", "waiting", "passed"])) == list("dca")
    assert ids(ledger.streams(statuses=["waiting", "failed"], limit=2)) == list("ic")
    assert ledger.streams(statuses=["running"]) == ledger.streams(limit=0) == []


def test_questions_are_open_until_closed(ledger):
    add(ledger, "r1", asked=[question("q9", 1), question("q10", 1), question("q2", 3)])
    assert ids(ledger.open_questions(limit=2)) == ["q9", "q10"]
    add(ledger, "r1", asked=[question("q3", 4)], closed=["q3", "q10"])
    assert ledger.open_questions() == [question("q9", 1), question("q2", 3)]
    assert not ledger.question("q3").is_open


def test_ids_are_never_given_twice_and_skip_those_taken(ledger, connect):
    add(ledger, "r2", asked=[question("r3")])
    given = [ledger.next_id("r"), connect().next_id("r"), ledger.next_id("q")]
    assert given == ["r1", "r4", "q1"]


def test_evidence_is_kept_once(ledger):
    contents = [b"", b"\0\xff" * 100_000]
    digests = list(map(ledger.keep, contents * 2))
    assert digests == list(map(content_hash, contents * 2))
    assert sorted(ledger.evidence_hashes()) == sorted(digests[:2])
    assert list(map(ledger.evidence, digests[:2])) == contents


def test_a_lock_has_one_holder_even_in_one_process(ledger, connect):
    other = connect()
    assert not other.is_locked("r1")
    with ledger.lock("r1"):
        for rival in (ledger, other):
            with pytest.raises(BusyError), rival.lock("r1"):
                pass
            assert rival.is_locked("r1")
        with other.lock("R1"):
            assert ledger.is_locked("R1")
    with pytest.raises(OSError, match="the caller's own"), other.lock("r1"):
        raise OSError("the caller's own")
    assert not ledger.is_locked("r1")


def test_of_racing_writers_exactly_one_wins_each_place(ledger, connect):
    add(ledger, "r1")

    def write(own):
        won = []
        for _ in range(40):
            with suppress(ConflictError):
                won += add(own, "r1", [{"id": own.next_id("x")}], sync=False)
        return won

    with ThreadPoolExecutor(4) as pool:
        won = [e for each in pool.map(write, [ledger, ledger, connect(), connect()]) for e in each]
    assert sorted(won, key=lambda entry: entry.seq) == list(ledger.entries("r1", after=1))
    assert len(won) >= 40
    assert list(Verification(ledger).damage()) == []


def test_a_run_that_writes_while_it_is_verified_is_sound(ledger, monkeypatch):
    add(ledger, "r1")
    entries = ledger.entries
    monkeypatch.setattr(ledger, "entries", lambda name: add(ledger, name) and entries(name))
    verification = Verification(ledger, ["r1"])
    assert list(verification.damage()) == []
    assert verification.heads["r1"].length == 1
