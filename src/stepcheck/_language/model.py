"""Scores what a sentence asserts, with a small network that `training/train.py` builds.

All its arithmetic is on integers, so a sentence scores the same everywhere.
"""

import struct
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
_LABELS = tuple(Label)
_TOPICS = frozenset(
    "tests build lint typecheck checks commit push pr ci merge deploy "
    "good bad not <file> <hash> <pull>".split()
)
_TURNS = frozenset("; : | — – - ( ) but and 。 、 ，".split())
_NEAR = 5
_LANES = struct.Struct(f"<{len(Label)}Q")
_HALF = 1 << 63


def features(sentence: Sentence, own: Sequence[Word], namer: Namer) -> set[int]:
    """The slots of a sentence's words, their pairs, and what stands around it."""
    hashed = [_hashes(word.form, word.group) for word in own]
    forms = [1, *(form for form, _, _ in hashed), 2]
    groups = [1, *(group for _, _, group in hashed), 2]
    shape = _hashes(sentence.shape, "")[0]
    found = [part for three in hashed for part in three]
    found += [shape + 3, shape * 5 + groups[1], shape * 7 + len(own).bit_length()]
    found += [a * 11 + b for a, b in zip(forms, forms[1:], strict=False)]  # noqa: RUF007
    for a, b, c in zip(groups, groups[1:], (*groups[2:], 2), strict=False):
        found += (a * 13 + b, a * 17 + c, a * 19 + b * 23 + c)
    heading, around = _around(sentence.heading, sentence.columns, namer)
    governor = 0  # the last denial or condition, which may reach further than `_NEAR`
    for place, word in enumerate(own, 1):
        if word.group in _TOPICS:
            topic = groups[place]
            found += [topic * 29 + other for other in groups[max(place - _NEAR, 0) : place]]
            found += [topic * 31 + other for other in groups[place + 1 : place + _NEAR + 1]]
            found += [topic * 37 + other for other in heading]
            found.append(topic * 61 + governor)
        if word.group in ("not", "if"):
            governor = groups[place]
        elif word.form in _TURNS:
            governor = 0
    if sentence.previous:
        before = words(sentence.previous, namer) if len(own) < 10 else ()
        found += [41, *(_hashes(w.form, w.group)[2] * 43 for w in before if w.group in _TOPICS)]
    return {value % SLOTS for value in (*found, *around)}


@lru_cache(maxsize=16_384)
def _hashes(form: str, group: str) -> tuple[int, int, int]:
    whole, start = form.encode(errors="replace"), form[:5].encode(errors="replace")
    return crc32(whole), crc32(start, 1), crc32(group.encode(errors="replace"), 2)


@lru_cache(maxsize=16)  # every item of a list asks again
def _around(heading: str, columns: str, namer: Namer) -> tuple[list[int], list[int]]:
    """The last words of the heading, and the features of the heading and the table's header."""
    above = [_hashes(w.form, w.group) for w in words(heading.rstrip(":："), namer)[-12:]]
    groups = [group for _, _, group in above]
    found = [part * 47 for three in above for part in three]
    found += [a * 53 + b for a, b in zip((1, *groups), (*groups, 2), strict=True)]
    found += [_hashes(w.form, w.group)[0] * 59 for w in words(columns, namer)[:16]]
    return groups[-3:], found


class Model:
    """A network with one hidden layer, as read from the bytes of its file."""

    def __init__(self, data: bytes) -> None:
        numbers, count = LAYERS.unpack_from(data), len(Label)
        self._data, self._biases = data, numbers[:HIDDEN]
        # One long integer holds a number for each label, so one product serves them all.
        self._start = _in_lanes([bias + _HALF for bias in numbers[HIDDEN : HIDDEN + count]])
        starts = range(HIDDEN + count, len(numbers), count)
        self._outputs = [_in_lanes(numbers[start : start + count]) for start in starts]

    def scores(self, slots: set[int]) -> Scores:
        data, index, first = self._data, LAYERS.size, LAYERS.size + 2 * SLOTS - HIDDEN
        numbers = [data[(at := index + 2 * slot)] | data[at + 1] << 8 for slot in slots]
        rows = [data[(at := first + number * HIDDEN) : at + HIDDEN] for number in numbers if number]
        joined, excess, total = b"".join(rows), 128 * len(rows), self._start
        share = share_of_one(len(rows))
        for unit, bias in enumerate(self._biases):
            if (value := ((sum(joined[unit::HIDDEN]) - excess) * share >> 8) + bias) > 0:
                total += value * self._outputs[unit]
        lanes = _LANES.unpack(total.to_bytes(_LANES.size, "little"))
        return {
            label: (lane - _HALF) >> FRACTION_BITS
            for label, lane in zip(_LABELS, lanes, strict=True)
        }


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
