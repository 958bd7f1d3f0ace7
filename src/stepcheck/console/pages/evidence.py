"""Evidence, by its hash. Its bytes alone decide its type, which is never one that can run."""

import re
import zlib

from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck.console.visit import Visit
from stepcheck.ledger.evidence import fetch

_PNG_OPENING = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def content_of(visit: Visit) -> bytes:
    digest = f"sha256:{visit.id}"
    if not re.fullmatch(r"[0-9a-f]{64}", visit.id) or visit.ledger.evidence(digest) is None:
        raise HTTPException(404, "the ledger holds no such evidence")
    return fetch(visit.ledger, digest)


def show(visit: Visit) -> Response:
    content = content_of(visit)
    if _is_png(content):
        return Response(content, media_type="image/png")
    if b"\0" not in content and content.decode("utf-8", "ignore").encode() == content:
        return Response(content, media_type="text/plain")
    download = {"Content-Disposition": f'attachment; filename="{visit.id[:12]}.bin"'}
    return Response(content, headers=download, media_type="application/octet-stream")


def _is_png(content: bytes) -> bool:
    """Every chunk has its checksum, and nothing follows the last."""
    if not content.startswith(_PNG_OPENING):
        return False
    at = 8
    while (end := at + 8 + int.from_bytes(content[at : at + 4])) + 4 <= len(content):
        if zlib.crc32(content[at + 4 : end]) != int.from_bytes(content[end : end + 4]):
            return False
        if content[at + 4 : at + 8] == b"IEND":
            return end + 4 == len(content)
        at = end + 4
    return False
