"""The fuzz targets still work, and the inputs that once broke the product no longer do."""

import json
import sys
from random import Random

import pytest
from support import REPOSITORY, Session, process

sys.path.append(str(REPOSITORY))
from fuzz.targets import TARGETS

FOUND = {
    "the output of an empty let": (
        "flows",
        "flow: f\nsteps: [{id: a, let: {}}, {id: b, assert: ['${{ steps.a.output }}']}]",
    ),
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_takes_its_seeds_and_their_mutants(name):
    target, random = TARGETS[name], Random(0)
    seeds = list(target.seeds())
    for seed in random.sample(seeds, min(len(seeds), 12)):
        target.check(seed)
    mutants = {target.mutate(seeds[0], random.choice(seeds), random) for _ in range(10)}
    assert mutants - {seeds[0]}


@pytest.mark.parametrize(("name", "text"), FOUND.values(), ids=FOUND)
def test_a_found_input(name, text):
    TARGETS[name].check(text.encode())


def test_no_character_crashes_the_shell_grammar():
    """In a process of its own, since the fault was a signal."""
    session = Session().bash("1 cargo $(b" + "\u2028 -\u2028 (b" * 800)
    for odd in "\U0001f600\U000e0100\U0010ffff":
        session.bash(f"echo {{{odd}; echo {{1{odd}; echo {{1..{odd}}}")
    session.bash("(echo 1 > café.py)").say("I updated `café.py`.")
    (transcript,) = process("audit", "--json", session.save()).json["transcripts"]
    assert [claim["status"] for claim in transcript["claims"]] == ["supported"]


@pytest.mark.parametrize(
    ("name", "inside"),
    [
        ("transcripts", "stepcheck.audit.fold.Fold.feed"),
        ("hooks", "stepcheck.audit.fold.Fold.feed"),
    ],
)
def test_a_target_sees_a_crash_that_the_product_would_hide(name, inside, monkeypatch):
    monkeypatch.setattr(inside, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        TARGETS[name].check(next(TARGETS[name].seeds()))


@pytest.mark.parametrize(
    "odd", [None, 1, "x" * 5_000, "a\0\ud800", ["x"]], ids=lambda v: f"{v!a:.9}"
)
@pytest.mark.parametrize("field", ["transcript_path", "tool_calls", "tool_use_id", "parts", "role"])
def test_a_hook_takes_any_value_in_a_field(field, odd):
    def spoil(fields):
        return fields | {field: odd} if field in fields else fields

    client, payload, rows = next(
        parts
        for seed in reversed(list(TARGETS["hooks"].seeds()))
        if f'"{field}"'.encode() in (parts := seed.split(b"\n", 2))[1]
    )
    spoilt = json.dumps(json.loads(payload, object_hook=spoil)).encode()
    TARGETS["hooks"].check(b"\n".join((client, spoilt, rows)))
