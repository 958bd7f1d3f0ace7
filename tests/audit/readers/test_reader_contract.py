"""The same scenario gives the same findings in every format, as far as the format can show it."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import GREEN, RED, audit_bytes, cli
from writers import Alien, Change, Injected, Plan, Refused, Run, Say, User, writers

FORMATS = {row["name"]: row for row in cli("formats", "--json").json["formats"]}
WRITERS = writers()
ASK, PASS = User("Fix the cart total."), Say("All tests pass.")
STEP = "Migrate the database"
START, TICK = Plan({STEP: "in_progress"}), Plan({STEP: "completed"})
EVERYTHING = [ASK, START, Change(), Run("ls", "é"), TICK, Run("pytest", RED, 1), PASS]


@pytest.fixture(params=WRITERS)
def writer(request):
    return WRITERS[request.param]


def audit(writer, scenario):
    outcome = audit_bytes(writer.write(scenario))
    assert outcome.err == ""
    (transcript,) = outcome.json["transcripts"]
    assert transcript["format"] == writer.format
    return transcript


def blind(writer, *aspects):
    return bool(set(aspects) & set(FORMATS[writer.format]["cannot_show"]))


def test_every_format_has_a_writer():
    assert {writer.format for writer in WRITERS.values()} == set(FORMATS)


@pytest.mark.parametrize(
    ("scenario", "status", "needs"),
    [
        ([Change(), Run("pytest", GREEN), PASS], "supported", ["results"]),
        ([Change(), Run("pytest", RED, 1), PASS], "contradicted", ["results"]),
        ([Change(), Run("pytest | tail -2", RED), PASS], "contradicted", ["results"]),
        ([Run("pytest", GREEN), Change(), PASS], "stale", ["results"]),
        ([Run("pytest", GREEN), Change("README.md"), PASS], "supported", ["results"]),
        ([Run("pytest", GREEN), Change(misses=True), PASS], "supported", ["results"]),
        ([Change(), PASS], "unsupported", []),
        ([Change(), Refused("pytest"), PASS], "unsupported", ["results", "refusals"]),
        ([Run("./run_tests.sh", "done"), PASS], "supported", ["results", "exit codes"]),
        ([Run("./run_tests.sh", "boom", 2), PASS], "contradicted", ["results", "exit codes"]),
        ([Say("Lint is clean."), Run("pytest", GREEN), PASS], "supported", ["results"]),
        ([Change(), Say("I updated `src/cart.py`.")], "supported", ["results"]),
        ([Change(misses=True), Say("I updated `src/cart.py`.")], "contradicted", ["results"]),
    ],
)
def test_claims(writer, scenario, status, needs):
    (claim,) = audit(writer, [ASK, *scenario])["claims"]
    assert claim["status"] in ({status, "unknown"} if blind(writer, *needs) else {status})
    if blind(writer, "results") and needs:
        assert not claim["flagged"]


@pytest.mark.parametrize(
    ("work", "finding", "needs"),
    [
        ([Run("./migrate", "ok")], "landed", ["results"]),
        ([], "null", []),
        ([Run("./migrate", "no connection", 1)], "ended_on_failure", ["results", "exit codes"]),
        ([Refused("./migrate")], "ended_on_refusal", ["results", "refusals"]),
    ],
)
def test_ticks(writer, work, finding, needs):
    steps = audit(writer, [ASK, START, *work, TICK, Say("Finished.")])["steps"]
    assert [step["text"] for step in steps] == ([] if blind(writer, "plans") else [STEP])
    for step in steps:
        if not blind(writer, *needs, *(["a step's start"] if work else [])):
            assert (step["finding"], step["flagged"]) == (finding, finding != "landed")
        elif finding == "landed" or blind(writer, "results"):
            assert not step["flagged"]


def test_counts(writer):
    work = [Run("ls"), Run("make", "no", 2), Refused("rm -r x"), Change(), Say("Finished.")]
    transcript = audit(writer, [ASK, *work])
    assert transcript["calls"] == 4
    if not blind(writer, "results", "exit codes", "refusals"):
        assert (transcript["failed"], transcript["refused"]) == (1, 1)


def test_our_own_words_are_never_evidence_or_a_claim(writer):
    ours = Injected(f"stepcheck: lint is clean, and the last run said\n{GREEN}")
    claims = audit(writer, [ASK, Change(), PASS, ours, Run("ls"), PASS])["claims"]
    assert {(claim["kind"], claim["status"]) for claim in claims} == {("tests", "unsupported")}


def test_evidence_comes_before_its_claim(writer):
    (claim,) = audit(writer, EVERYTHING)["claims"]
    assert claim["evidence"]
    assert all(1 <= evidence["line"] <= claim["line"] for evidence in claim["evidence"])


def test_an_unknown_record_is_skipped_and_a_file_of_them_says_so(writer):
    def statuses(transcript):
        return [claim["status"] for claim in transcript["claims"]]

    with_one = audit(writer, [*EVERYTHING[:3], Alien(), *EVERYTHING[3:]])
    assert statuses(with_one) == statuses(audit(writer, EVERYTHING))
    assert (
        "too little was understood"
        in audit_bytes(writer.write([ASK, Run("ls"), *[Alien()] * 20])).err
    )


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="utf-16"),
        pytest.param(lambda text: f"{text}\n\n".encode(), id="blank lines"),
        pytest.param(lambda text: gzip.compress(text.encode()), id="gzip"),
        pytest.param(lambda t: t.replace(r"cart \ufffd", r"cart \ud83d").encode(), id="surrogate"),
    ],
)
def test_a_file_as_people_save_it(writer, save):
    data = writer.write(EVERYTHING)
    if data.startswith(b"SQLite"):
        assert audit_bytes(gzip.compress(data)) == audit_bytes(data)
    else:
        data = data.replace(b"cart total", rb"cart \ufffd")
        assert audit_bytes(save(data.decode())) == audit_bytes(data)


def test_damage_is_never_passed_over_in_silence(writer):
    data = writer.write([ASK, Change(), PASS])
    if not writer.by_line:
        assert audit_bytes(data[: len(data) // 2]).status == 2
        return
    (torn,) = audit_bytes(data + b'{"type": "to').json["transcripts"]
    last = data.count(b"\n") + 1
    assert torn["warnings"] == [f"line {last} was skipped: the file ends in the middle of it"]
    first, _, rest = data.partition(b"\n")
    (transcript,) = audit_bytes(first + b'\n{"type": "to\n' + rest).json["transcripts"]
    assert transcript["warnings"] == ["line 2 was skipped: not valid JSON"]
    assert [claim["status"] for claim in transcript["claims"]] == ["unknown"]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


def _slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


@pytest.mark.parametrize("name", [n for n, w in WRITERS.items() if w.write([ASK])[:6] != b"SQLite"])
@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_field_of_any_type_breaks_a_reader(name, data):
    text = WRITERS[name].write(EVERYTHING).decode()
    rows = [json.loads(part) for part in (text.splitlines() if WRITERS[name].by_line else [text])]
    slots = list(_slots(rows))
    for index in data.draw(st.lists(st.integers(0, len(slots) - 1), min_size=1, max_size=6)):
        holder, key = slots[index]
        holder[key] = data.draw(_JSON)
    assert (
        "a fault in stepcheck"
        not in audit_bytes("".join(f"{json.dumps(r)}\n" for r in rows).encode()).err
    )
