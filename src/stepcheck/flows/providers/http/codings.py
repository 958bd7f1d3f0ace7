"""Decompresses a response's body a piece at a time, so that a bomb cannot fill the memory."""

import zlib
from collections.abc import Iterator

from stepcheck._util.network import CHUNK_BYTES

_SUPPORTED = ("gzip", "x-gzip", "deflate")
# Any other word is a mistake of the server's, such as a charset, and its body is plain.
_UNSUPPORTED = ("br", "zstd", "compress", "x-compress", "dcb", "dcz")


def codings_in(header: str) -> list[str]:
    """The codings that a `Content-Encoding` names, in the order in which they are undone."""
    names = (name.strip() for name in reversed(header.lower().split(",")))
    return [name for name in names if name in _SUPPORTED + _UNSUPPORTED]


def unsupported_among(codings: list[str]) -> str | None:
    too_many = "nested" if codings[2:] else None
    return next((name for name in codings if name in _UNSUPPORTED), too_many)


def decompressed(pieces: Iterator[bytes], coding: str) -> Iterator[bytes]:
    """Undoes one coding. Raises `zlib.error`, or `EOFError` if the data stops short."""
    stream, data = None, b""
    for piece in pieces:
        data += piece
        while data:
            if stream is None or stream.eof:  # gzip may have several members, and padding after
                data = data if stream is None else data.lstrip(b"\0")
                if len(data) < 2:
                    break
                stream = zlib.decompressobj(_window_bits(coding, data))
            yield stream.decompress(data, CHUNK_BYTES)
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
    if stream and not stream.eof:
        yield stream.flush()
    if data or (stream and not stream.eof):
        raise EOFError


def _window_bits(coding: str, start: bytes) -> int:
    if coding != "deflate":
        return zlib.MAX_WBITS | 16
    # Some servers leave out the wrapper that RFC 9110 asks for.
    is_wrapped = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS
