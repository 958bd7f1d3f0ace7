"""Changes an input's structure, since a changed byte rarely gets past a JSON or YAML decoder."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

import yaml

_DEEP = "<deep>"  # written out last, since no encoder would go as deep
_ODD_VALUES = (
    *(None, True, False, 0, -1, 1.5, 2**63, 2**64, -(10**400), 1e308, float("inf"), float("nan")),
    *("", " ", "0", [], {}, [[]], [None], [{}], {"": None}, _DEEP),
)
_ODD_TEXTS = (
    *"\0\x1b\x7f\x85\u202e\u2028\ufeff\ud800\udc80\r\n\t\xa0²٣İß😀\\'\"`([{<*|#-/.",
    *("\x1b[31m", "9" * 30, "9" * 5_000, "1e999", "../", "${{", "}}", "$(", "<<", "```"),
)
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def text(data: bytes, donor: bytes, random: Random) -> bytes:
    """`donor` is another input, which lends its parts."""
    changed = _text(data.decode(errors="replace"), donor.decode(errors="replace"), random)
    return changed.encode(errors="surrogatepass")


def records(data: bytes, donor: bytes, random: Random) -> bytes:
    """For one JSON document, or one on each line."""
    try:
        rows = _value(_rows(data), _rows(donor), random)
        return _deepened("".join(json.dumps(row) + "\n" for row in rows), random)
    except (ValueError, RecursionError):
        return text(data, donor, random)


def document(data: bytes, donor: bytes, random: Random) -> bytes:
    """For YAML. Half the changes are to its text, where its anchors and styles are."""
    if random.random() < 0.5:
        with suppress(yaml.YAMLError, ValueError, TypeError, RecursionError):
            # Through JSON, which refuses an alias that holds itself.
            ours, theirs = (json.dumps(yaml.load(d, yaml.CSafeLoader)) for d in (data, donor))
            changed = _value([json.loads(ours)], [json.loads(theirs)], random)
            return _deepened(yaml.dump_all(changed, Dumper=yaml.CSafeDumper), random)
    return text(data, donor, random)


def _rows(data: bytes) -> list:
    try:
        return [json.loads(data)]
    except ValueError:
        return [json.loads(line) for line in data.splitlines()]


def _deepened(written: str, random: Random) -> bytes:
    depth = random.choice((60, 250, 480, 900, 3_000))
    return re.sub(f'"?{_DEEP}"?', "[" * depth + "]" * depth, written).encode()


def _places(holder: object) -> Iterator[tuple]:
    """Each list or object, with each of its keys."""
    if isinstance(holder, dict | list):
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            yield from _places(holder[key])


def _value(rows: list, donor: list, random: Random) -> list:
    ours, theirs = list(_places(rows)), list(_places(donor))
    if not ours or not theirs:
        return rows
    (holder, key), (lender, lent) = random.choice(ours), random.choice(theirs)
    namesakes = [other[name] for other, name in theirs if name == key] or [lender[lent]]
    match random.randrange(8), holder[key]:
        case 0, _:
            del holder[key]
        case 1, value:
            holder[key] = random.choice(([value], {str(lent): value}, json.dumps(value)))
        case 2, _:
            holder[key] = random.choice(namesakes)
        case 3, value if isinstance(holder, list):
            holder.insert(random.randrange(len(holder)), random.choice((value, *namesakes)))
        case 3, _:
            holder[str(lent)] = lender[lent]
        case 4, list(items):
            random.shuffle(items)
        case 4, str(inner) if inner.startswith(("{", "[")):
            holder[key] = records(inner.encode(), inner.encode(), random).decode(errors="replace")
        case 4 | 5 | 6, str(words):
            holder[key] = _text(words, str(random.choice(namesakes)), random)
        case _:
            holder[key] = random.choice(_ODD_VALUES)
    return rows


def _text(words: str, donor: str, random: Random) -> str:
    def stretch(tokens: list[str]) -> slice:
        start = random.randint(0, len(tokens))
        return slice(start, start + random.choice((0, 1, 1, 2, 5, 20)))

    ours, theirs = _TOKEN.findall(words), _TOKEN.findall(donor)
    here = stretch(ours)
    match random.randrange(6):
        case 0:
            ours[here] = []
        case 1:
            ours[here] *= random.choice((2, 2, 3, 40, 1_000))
        case 2:
            ours[here] = [random.choice(_ODD_TEXTS)]
        case _:
            ours[here] = theirs[stretch(theirs)]
    return "".join(ours)
