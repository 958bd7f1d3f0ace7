"""`ledger export` and `ledger import`."""

import codecs
import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from consoles import ASK
from ledgers import add
from msgspec.structs import replace
from running import PASSED, WAITING, Runner, effects
from support import process

from stepcheck.ledger.model import LedgerError, Question
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.transfer import importing
from stepcheck.ledger.transfer.exporting import exported
from stepcheck.ledger.transfer.format import EventLine, Totals, encode_lines, read

FILE = Path("export.jsonl")
do = Runner().command


def opened(place):
    return closing(open_ledger(place))


def asking(stream, name):
    return [Question(id=name, stream=stream, text="Why\0?", asked_ms=5, details={"a": [1.5]})]


def contents(place):
    with opened(place) as ledger:
        return (
            [(replace(one, number=0), list(ledger.entries(one.id))) for one in ledger.streams()],
            {one.id: one for one in ledger.questions()},
            ledger.open_questions(),
            {digest: ledger.evidence(digest) for digest in ledger.evidence_hashes()},
        )


@pytest.fixture(params=["sqlite", "postgres"])
def target(request):
    return "new.sqlite" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def export():
    with opened("old.sqlite") as ledger:
        cites = {"name": "log", "size": 5, "hash": ledger.keep(b"proof")}
        ledger.keep(b"\xff\0")
        add(ledger, "r2", [cites], at_ms=10, asked=asking("r2", "q1"))
        add(ledger, "i1", [{"text": "café\u2028"}], kind="item", at_ms=7)
        many = [{"n": n} for n in range(600)]
        add(ledger, "r2", many, at_ms=20, status="waiting", closed=["q1"], asked=asking("r2", "q2"))
    assert do("ledger", "export", FILE, "--ledger=old.sqlite").events == 602
    return FILE.read_bytes()


def imported(place, file=FILE):
    return do("ledger", "import", file, "--ledger", place)


def test_everything_arrives_once_and_exports_alike(export, target):
    with opened("old.sqlite") as ledger:
        ledger.keep(bytes(range(256)) * 9_000)
        add(ledger, "long", [{"text": "é" * 600_000}])
    do("ledger", "export", FILE, "--ledger=old.sqlite")
    first, again = imported(target), imported(target)
    assert (first.streams, first.events, first.questions, first.evidence) == (3, 603, 2, 3)
    assert (again.streams, again.events, again.evidence, again.skipped) == (0, 0, 0, 3)
    assert contents(target) == contents("old.sqlite")
    assert do("ledger", "export", "--ledger", target).out.encode() == FILE.read_bytes()


def test_a_waiting_run_moves_to_postgres_finishes_and_comes_back(postgres_url, monkeypatch):
    runner = Runner()
    assert runner.run(ASK, run="r1").end == WAITING and do("add", "Pack").id == "i1"
    heads = do("ledger", "verify", "r1", "i1").heads
    piped = process("ledger", "export").out.encode()
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    assert process("ledger", "import", "-", stdin=piped).status == 0
    assert do("ledger", "verify", "r1", "i1").heads == heads
    assert (runner.reply("yes", run="r1").end, effects()) == (PASSED, ["it"])
    second = do("run", "flow.yaml")
    assert (second.run, second.question["id"], do("add", "Go").id) == ("r2", "q2", "i2")
    do("ledger", "export", "back.jsonl.gz")
    monkeypatch.delenv("STEPCHECK_LEDGER")
    back = do("ledger", "import", "back.jsonl.gz")
    assert (back.streams, back.skipped, contents(None)) == (3, 1, contents(postgres_url))
    FILE.write_bytes(piped)
    assert imported(postgres_url).skipped == 2


def test_an_interrupted_import_leaves_no_half_run_and_can_be_repeated(export, target, monkeypatch):
    def failing(stream, entries, asked, *closed, changes=importing._changes):
        for change in changes(stream, entries, asked, *closed):
            if closed and change.asked:  # only on its way to the target
                raise LedgerError("the disk is full", "free some")
            yield change

    with monkeypatch.context() as patch:
        patch.setattr(importing, "_changes", failing)
        assert imported(target).is_refusal("the disk is full")
    assert contents(target)[0] == []
    assert imported(target).exit == 0 and contents(target) == contents("old.sqlite")


@pytest.mark.parametrize(("stream", "question"), [("i1", "q9"), ("r9", "q2")])
def test_a_clash_changes_nothing(export, stream, question):
    with opened("new.sqlite") as ledger:
        add(ledger, stream, kind="item", asked=asking(stream, question))
    before = contents("new.sqlite")
    assert imported("new.sqlite").is_refusal("`i1`" if stream == "i1" else "`q2`", "empty ledger")
    assert contents("new.sqlite") == before


SAVED = {
    "windows": lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n") + b"\r\n",
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "gzip": gzip.compress,
    "respaced": lambda data: "\n".join(
        json.dumps(json.loads(x)) for x in data.splitlines()
    ).encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(export, how):
    FILE.write_bytes(SAVED[how](export))
    assert imported("new.sqlite").exit == 0 and contents("new.sqlite") == contents("old.sqlite")


def without(data, word):
    return b"".join(line for line in data.splitlines(True) if word not in line)


SPOILT = {
    "it is empty": lambda data: b"",
    "not an export": lambda data: b'{"version": 1}\n',
    "upgrade stepcheck": lambda data: data.replace(b'"version":1', b'"version":2'),
    "cut off": lambda data: without(data, b'"end"'),
    "cannot be read": lambda data: data[:-20],
    "was altered": lambda data: data.replace(b"proof", b"spoof"),
    "only 600 of": lambda data: without(data, b'n\\":77}'),
    "dropped": lambda data: without(data, b'"q2"'),
    "after its end": lambda data: data + data,
}


@pytest.mark.parametrize("cause", SPOILT)
def test_a_spoilt_file_is_refused_before_a_ledger_is_made(export, cause):
    FILE.write_bytes(SPOILT[cause](export))
    assert imported("new.sqlite").is_refusal(str(FILE), cause)
    assert not Path("new.sqlite").exists()


def test_the_chain_is_verified_even_if_the_files_own_hash_fits(export):
    records = [record for _, record, _ in read(export, export.splitlines())][2:]
    next(one for one in records if isinstance(one, EventLine)).text += " "
    FILE.write_bytes(b"".join(encode_lines(records)))
    assert imported("new.sqlite").is_refusal("`r2`: event 1 was altered")


def test_a_run_that_goes_on_is_exported_with_the_questions_of_its_moment(export):
    with opened("old.sqlite") as ledger:
        read_head, turns = ledger.stream, iter(range(3, 6))

        def racing(name):
            if name == "r2" and (turn := next(turns, None)):
                ledger.stream = read_head
                add(ledger, name, asked=asking(name, f"q{turn}"), closed=[f"q{turn - 1}"])
                ledger.stream = racing
            return read_head(name)

        ledger.stream = racing
        FILE.write_bytes(b"".join(exported(ledger, Totals())))
    assert imported("new.sqlite").questions == 5
    assert contents("new.sqlite") == contents("old.sqlite")


def test_the_file_is_private_and_replaces_only_an_export_with_a_sound_one(export):
    FILE.chmod(0o644)
    assert do("ledger", "export", FILE, "--ledger=old.sqlite").exit == 0
    assert os.name != "posix" or FILE.stat().st_mode & 0o777 == 0o600
    assert do("ledger", "export", "old.sqlite", "--ledger=old.sqlite").is_refusal("not overwritten")
    assert do("ledger", "export", "no/file", "--ledger=old.sqlite").is_refusal("cannot write")
    assert do("ledger", "export", FILE, "--ledger=slip.sqlite").is_refusal("empty")
    with opened("old.sqlite") as ledger:
        add(ledger, "r2", [{"name": "log", "size": 1, "hash": "sha256:lost"}])
    assert do("ledger", "export", FILE, "--ledger=old.sqlite").is_refusal("damaged", "missing")
    assert FILE.read_bytes() == export and not list(Path().glob(".stepcheck-*"))


# It kills itself as the ledger is about to be given one more stream.
DYING = """
import os, signal, sys
from stepcheck.cli import main
from stepcheck.ledger.transfer import importing

def copy_stream(source, target, stream, questions, done, real=importing._copy_stream):
    if done.streams == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    real(source, target, stream, questions, done)

importing._copy_stream = copy_stream
main(["ledger", "import", "export.jsonl"])
"""


@pytest.fixture
def work(target, monkeypatch):
    """Exports three items and three waiting runs, and turns to the target. Gives their heads."""
    for number, run in enumerate(["r1", "r2", "release"], 1):
        assert do("add", f"Pack box {number}").id == f"i{number}"
        assert Runner().run(ASK, run=run).end == WAITING
    do("ledger", "export", FILE)
    heads = do("ledger", "verify", "i1", "i2", "i3", "r1", "r2", "release").heads
    monkeypatch.setenv("STEPCHECK_LEDGER", target)
    return heads


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("streams", [0, 2])
def test_a_killed_import_is_finished_whatever_came_between(work, streams, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", DYING, str(streams)]
    killed = subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}, check=False)
    assert killed.returncode == -signal.SIGKILL and not list(scratch.iterdir())
    run = do("run", "flow.yaml")
    assert (do("add", "Go").id, run.run, run.question["id"]) == ("i4", "r3", "q4")
    for taken in ("r2", "release", "i3"):
        assert do("run", "flow.yaml", "--run-id", taken).is_refusal("unfinished import")
    assert do("run", "flow.yaml", "--run-id", "other").end == WAITING
    done = do("ledger", "import", FILE)
    assert (done.exit, done.streams, done.skipped) == (0, 6 - streams, streams)
    assert do("ledger", "verify", *work).heads == work and do("ledger", "verify").sound
    assert do("run", "flow.yaml", "--run-id", "release").is_refusal("is taken")


def test_an_import_whose_ids_were_taken_is_finished_by_renumbering(work):
    """The first release reserved nothing, and left ledgers like this."""
    with importing.staged(FILE) as stage, opened(None) as ledger:
        importing._copy_stream(stage, ledger, stage.stream("i1"), [], importing.Imported())
    assert (do("add", "Go").id, do("run", "flow.yaml").question["id"]) == ("i2", "q1")
    own = do("ledger", "verify", "i2", "r1").heads
    assert do("ledger", "import", FILE).is_refusal("`r1`, `q1`, `i2`", "--renumber")

    done = do("ledger", "import", FILE, "--renumber")
    new = done.renumbered
    assert (done.streams, done.skipped, sorted(new)) == (5, 1, ["i2", "q1", "r1"])
    assert do("ledger", "verify").sound and do("ledger", "verify", *own).heads == own
    untouched = {name: head for name, head in work.items() if name not in new}
    assert do("ledger", "verify", *untouched).heads == untouched
    assert (do("show", "i2").text, do("show", new["i2"]).text) == ("Go", "Pack box 2")
    assert do("answer", new["q1"], "yes").exit == 0
    assert (do("resume", new["r1"]).end, do("show", "r1").status) == (PASSED, "waiting")
    again = do("ledger", "import", FILE, "--renumber")
    assert (again.streams, again.skipped, again.renumbered) == (0, 6, new)


def test_renumbering_keeps_both_ends_of_a_record_that_went_two_ways(export, target):
    imported(target)
    for place, word in (("old.sqlite", "there"), (target, "here")):
        with opened(place) as ledger:
            add(ledger, "r2", [{"went": word}])
    with opened("old.sqlite") as ledger:
        add(ledger, "i2", [{"run": "r2", "text": "r2"}], kind="item")
    do("ledger", "export", FILE, "--ledger=old.sqlite")
    words = "ledger", "import", FILE, "--ledger", target, "--renumber"
    new = do(*words).renumbered
    assert (sorted(new), do(*words).streams) == (["q1", "q2", "r2"], 0)
    with opened(target) as ledger:
        ends = [list(ledger.entries(name))[-1].body for name in ("r2", new["r2"], "i2")]
    payloads = [json.loads(body)["payload"] for body in ends]
    assert payloads == [{"went": "here"}, {"went": "there"}, {"run": new["r2"], "text": "r2"}]


def test_a_renumbered_run_goes_on_under_its_first_id():
    flow = "steps: [{id: ask, human: Go?}]\noutputs: {id: '${{ env.runId }}'}"
    assert Runner().run(flow, run="r1").end == WAITING
    do("ledger", "export", FILE)
    assert do("run", "flow.yaml", "--ledger=new.sqlite").run == "r1"
    new = do("ledger", "import", FILE, "--renumber", "--ledger=new.sqlite").renumbered
    do("answer", new["q1"], "yes", "--ledger=new.sqlite")
    assert do("resume", new["r1"], "--ledger=new.sqlite").outputs == {"id": "r1"}
