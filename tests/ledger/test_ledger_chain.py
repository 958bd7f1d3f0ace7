"""The quick way to canonical JSON gives the bytes, and so the hashes, of the plain way."""

import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from stepcheck._util.canonical_json import canon, canon_bytes, digest
from stepcheck.ledger.chain import sealed, verified
from stepcheck.ledger.model import Head

TEXTS = st.text(max_size=6) | st.text('a"\\/\0\b\x1f\x7f\u2028\uffff😀:1e', max_size=3)
NUMBERS = (
    st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.builds(
        lambda digits, power: digits * 10.0**power, st.integers(-99, 99), st.integers(-9, 23)
    )
)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=400)
@given(VALUES)
@example({"\uffff": 1, "😀": 2})
@example([2**64, -(2**63) - 1])
@example([1e100, 0])
def test_canon_bytes_equals_canon(value):
    assert canon_bytes({"value": value}) == canon({"value": value}).encode()


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 2**53), TEXTS, VALUES), min_size=1, max_size=3))
def test_a_hash_is_the_digest_of_the_event_without_it(drafts):
    entries, last = sealed("r1", Head(), drafts), None
    for seq, (entry, (at_ms, path, payload)) in enumerate(zip(entries, drafts, strict=True), 1):
        event = {"runId": "r1", "seq": seq, "atMs": at_ms, "runPath": path}
        last = digest("stepcheck/1/event", event | {"prevHash": last, "payload": payload})
        assert entry.hash == last == digest("stepcheck/1/event", json.loads(entry.body))
    assert len(list(verified("r1", entries, Head(), Head(len(drafts), last)))) == len(drafts)
