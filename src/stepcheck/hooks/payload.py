"""Reads a client's payload from standard input."""

import json
import sys

from stepcheck._util.text import text_of, without_half_pairs
from stepcheck.errors import InputError
from stepcheck.hooks.moment import Json

MAX_PAYLOAD = 256 << 20
_CHUNK = 1 << 20


def read_payload() -> Json:
    """As soon as it is whole, since a caller may leave its end of the pipe open."""
    data, next_try = bytearray(), 0
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr]
        data += chunk
        if len(data) > MAX_PAYLOAD:
            raise InputError(f"the payload is larger than the limit of {MAX_PAYLOAD >> 20} MiB")
        if len(data) > next_try and chunk.rstrip().endswith(b"}"):
            try:
                return _decoded(data)
            except InputError:
                next_try = 2 * len(data)  # so that the tries together take linear time
    return _decoded(data)


def _decoded(data: bytearray) -> Json:
    try:
        text = text_of(data)
        payload = json.loads(text, strict=False)
        if "\\ud" in text or "\\uD" in text:
            payload = without_half_pairs(payload)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the payload is not valid JSON: {error}") from None
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    return payload
