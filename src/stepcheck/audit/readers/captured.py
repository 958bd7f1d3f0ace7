"""Takes off what a terminal or a log adds to a program's JSON: colours, stamps and remarks."""

import re
from collections.abc import Iterable, Iterator

_ESCAPE = b"\x1b"  # JSON never holds it unescaped
_CODES = rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b]{0,400}(?:\x07|\x1b\\))"
_SERVICE = rb"[\w.-]{1,80} {1,80}\| "  # docker compose
_JOB_AND_STEP = rb'(?:[^\t{"]{1,200}\t){2}(?:\xef\xbb\xbf)?'  # gh run view --log
_TIME = rb"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:Z+-]{0,20}\]? (?:\d\d[OE] )?"
_STAMP = rb"(?:%b)?(?:(?:%b)?%b)?" % (_SERVICE, _JOB_AND_STEP, _TIME)
_LOSS = rb"(?i)truncat|\b(?:cut|omitted|elided|snip|dropped|exceeded)\b|^\W*(?:\.{3}|\xe2\x80\xa6)"
_JSON_EDGES = (b"{", b"}", b"]", b'"', b"[{", b'["', b"[[")


def uncaptured(lines: Iterable[bytes], start: bytes) -> Iterator[bytes]:
    """The lines as the program wrote them. `start` is how the file opens."""
    first = start[:4_096].lstrip()
    is_bare = first.startswith(b"{") or is_list_of_records(first)
    return iter(lines) if is_bare and _ESCAPE not in start else _stripped(lines)


def is_list_of_records(opening: bytes) -> bool:
    return opening.startswith(b"[") and opening[1:4_096].lstrip().startswith(b"{")


def is_remark(line: bytes) -> bool:
    """Whether it is words for a person, which cannot be a piece of a record."""
    words = line.strip()
    if words == b"[" or words.startswith(_JSON_EDGES) or is_list_of_records(words):
        return False
    return not (b'":' in words or 0 in words or words.endswith(b"}"))


def is_harmless(line: bytes) -> bool:
    """Whether it is a remark, and none that stands where records were taken out."""
    return is_remark(line) and not re.search(_LOSS, line[:1_000])


def _stripped(lines: Iterable[bytes]) -> Iterator[bytes]:
    codes, stamp = re.compile(_CODES), re.compile(_STAMP)
    for line in lines:
        yield stamp.sub(b"", codes.sub(b"", line) if _ESCAPE in line else line, count=1)
