"""Scores what a sentence asserts, with a small network that `training/train.py` builds.

All its arithmetic is on integers, so a sentence scores the same everywhere.
"""

import struct
from array import array
from codecs import utf_32_le_encode
from collections.abc import Sequence
from enum import StrEnum
from functools import cache, lru_cache
from math import isqrt
from zlib import crc32

from stepcheck._language.sentences import Sentence
from stepcheck._language.words import Namer, Word, words


class Label(StrEnum):
    """What a sentence may say of its author's own work. `training/README.md` defines each."""

    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPECHECK = "typecheck"
    CHECKS = "checks"
    COMMIT = "commit"
    PUSH = "push"
    PR = "pr"
    CI = "ci"
    MERGE = "merge"
    DEPLOY = "deploy"
    MANUAL = "manual"
    DONE = "done"
    GAP = "gap"
    EDIT = "edit"
    FAILING = "failing"
    UNRUN = "unrun"
    DROPPED = "dropped"
    OLD = "old"


Scores = dict[str, int]
"""For each label, the log of its odds, in hundredths: 0 is even, and 220 is nine to one."""

SLOTS = 524_287
HIDDEN = 32
FRACTION_BITS = 16
WEIGHTS = "weights.bin"
LAYERS = struct.Struct(f"<{HIDDEN}i{len(Label)}q{HIDDEN * len(Label)}i")
"""The file starts with both layers' biases and the second's weights. Then come the number of each
slot's row, in two bytes, and the first layer's rows, in bytes that are 128 too high."""
_FIRST_ROW = LAYERS.size + 2 * SLOTS
_LABELS = tuple(Label)
_TOPICS = frozenset(
    "tests build lint typecheck checks commit push pr ci merge deploy "
    "good bad not <file> <hash> <pull>".split()
)
_TURNS = frozenset("; : | — – - ( ) but and 。 、 ，".split())
_NEAR = 5
# One long integer holds a number for each unit or label, so one sum or product serves them all.
_UNITS = struct.Struct(f"<{HIDDEN}I")
_SCORES = struct.Struct("<" + "2xi2x" * len(Label))  # without the fraction, and without `_HALF`
_HALF = 1 << 63


def features(sentence: Sentence, own: Sequence[Word], namer: Namer) -> set[int]:
    """The slots of a sentence's words, their pairs, and what stands around it."""
    shape = _hashes(Word("", sentence.shape, ""))[0]
    heading, around = _around(sentence.heading, sentence.columns, namer)
    found = {(shape + 3) % SLOTS, (shape * 7 + len(own).bit_length()) % SLOTS, *around}
    add, groups, last = found.add, [1], 1
    for form, start, group in map(_hashes, own):
        add(form)
        add(start)
        add(group)
        add((last * 11 + form) % SLOTS)
        groups.append(group)
        last = form
    groups.append(2)
    add((last * 11 + 2) % SLOTS)
    add((shape * 5 + groups[1]) % SLOTS)
    a, b = groups[:2]
    for c in (*groups[2:], 2):
        add((a * 13 + b) % SLOTS)
        add((a * 17 + c) % SLOTS)
        add((a * 19 + b * 23 + c) % SLOTS)
        a, b = b, c
    governor = 0  # the last denial or condition, which may reach further than `_NEAR`
    for place, word in enumerate(own, 1):
        if word.group in _TOPICS:
            topic = groups[place]
            for other in groups[max(place - _NEAR, 0) : place]:
                add((topic * 29 + other) % SLOTS)
            for other in groups[place + 1 : place + _NEAR + 1]:
                add((topic * 31 + other) % SLOTS)
            for other in heading:
                add((topic * 37 + other) % SLOTS)
            add((topic * 61 + governor) % SLOTS)
        if word.group in ("not", "if"):
            governor = groups[place]
        elif word.form in _TURNS:
            governor = 0
    if sentence.previous:
        before = words(sentence.previous, namer) if len(own) < 10 else ()
        found.update([41], [_hashes(w)[2] * 43 % SLOTS for w in before if w.group in _TOPICS])
    return found


@lru_cache(maxsize=16_384)
def _hashes(word: Word) -> tuple[int, int, int]:
    """The slots of its form, of the form's start, and of its class."""
    return (
        crc32(word.form.encode(errors="replace")) % SLOTS,
        crc32(word.form[:5].encode(errors="replace"), 1) % SLOTS,
        crc32(word.group.encode(errors="replace"), 2) % SLOTS,
    )


@lru_cache(maxsize=16)  # every item of a list asks again
def _around(heading: str, columns: str, namer: Namer) -> tuple[list[int], list[int]]:
    """The last words of the heading, and the features of the heading and the table's header."""
    above = [_hashes(w) for w in words(heading.rstrip(":："), namer)[-12:]]
    groups = [group for _, _, group in above]
    found = [part * 47 for three in above for part in three]
    found += [a * 53 + b for a, b in zip((1, *groups), (*groups, 2), strict=True)]
    found += [_hashes(w)[0] * 59 for w in words(columns, namer)[:16]]
    return groups[-3:], [value % SLOTS for value in found]


class _Rows(dict[int, int]):
    """The first layer's rows by their numbers, each unpacked into `_UNITS` on first need."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __missing__(self, number: int) -> int:
        start = _FIRST_ROW + (number - 1) * HIDDEN
        widened, _ = utf_32_le_encode(self._data[start : start + HIDDEN].decode("latin-1"))
        self[number] = row = int.from_bytes(widened, "little")
        return row


class Model:
    """A network with one hidden layer, as read from the bytes of its file."""

    def __init__(self, data: bytes) -> None:
        numbers, count = LAYERS.unpack_from(data), len(Label)
        self._biases, self._rows = numbers[:HIDDEN], _Rows(data)
        self._numbers = array("H")
        self._numbers.frombytes(memoryview(data)[LAYERS.size : _FIRST_ROW])
        if array("H", b"\1\0")[0] != 1:  # a big-endian machine
            self._numbers.byteswap()
        self._start = _in_lanes([bias + _HALF for bias in numbers[HIDDEN : HIDDEN + count]])
        starts = range(HIDDEN + count, len(numbers), count)
        self._outputs = [_in_lanes(numbers[start : start + count]) for start in starts]

    def scores(self, slots: set[int]) -> Scores:
        numbers, rows = self._numbers, self._rows
        known = [rows[number] for slot in slots if (number := numbers[slot])]
        sums = _UNITS.unpack(sum(known).to_bytes(_UNITS.size, "little"))
        excess, share, total = 128 * len(known), share_of_one(len(known)), self._start
        for unit, bias, outputs in zip(sums, self._biases, self._outputs, strict=True):
            if (value := ((unit - excess) * share >> 8) + bias) > 0:
                total += value * outputs
        scores = _SCORES.unpack(total.to_bytes(_SCORES.size, "little"))
        return dict(zip(_LABELS, scores, strict=True))


def share_of_one(features: int) -> int:
    """In 256ths, how much each of so many features counts, so that length alone proves nothing."""
    return isqrt((100 << 16) // (features + 8))


def _in_lanes(numbers: Sequence[int]) -> int:
    return sum(number << 64 * lane for lane, number in enumerate(numbers))


@cache
def shipped() -> Model:
    return Model(packaged(WEIGHTS))


def packaged(name: str) -> bytes:
    """What training wrote. This is the only place where the package reads a file."""
    from pkgutil import get_data

    return get_data("stepcheck._language", name) or b""
