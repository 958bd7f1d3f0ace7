"""The pages for audits of recent and kept transcripts, and for a run's evidence.

The bytes of evidence alone decide its media type, which is never one that can run.
"""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from markupsafe import Markup
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck.audit.batch import audit_paths
from stepcheck.audit.files import audit_source
from stepcheck.audit.findings import Report
from stepcheck.audit.readers.registry import format_of, recent
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile
from stepcheck.audit.reports import account, as_html
from stepcheck.audit.reports.html import table
from stepcheck.audit.reports.masked import masked
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_of
from stepcheck.console.visit import Visit, link
from stepcheck.flows.machine import keys
from stepcheck.flows.runner import journal, operations, summary
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import Ledger, LedgerError
from stepcheck.settings import Settings, project_root

_FILES, _RUNS = 10, 20
_LONGEST_RUN = 2_000
"""In events. A longer run's transcripts are reached through its steps."""
_PNG_OPENING = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def listing(visit: Visit) -> Response:
    newest = list(_found().items())[:_FILES]
    addresses = {path: link(visit.request, "audits", name) for name, path in newest}
    report = _audit(list(map(str, addresses)), timeline=False)
    rows = [
        (one, address)
        for one in account.worst_first(report)
        for path, address in addresses.items()
        if Path(one.path).is_relative_to(path)
    ]
    return visit.page(
        "audits",
        summary=account.summary(report),
        table=Markup(table.of_sessions(rows)) if rows else None,
        errors=report.errors,
        kept=list(_kept(visit.ledger)),
        runs=_RUNS,
    )


def show(visit: Visit) -> Response:
    if (path := _found().get(visit.id)) is None:
        raise HTTPException(404, "this project has no such transcript; its client may prune them")
    return _page(visit, _audit([str(path)], timeline=True))


def of_evidence(visit: Visit) -> Response:
    source = TranscriptFile(BytesIO(_content_of(visit)), None)
    found = audit_source(source, format_of(source), "transcript", _rules(timeline=True))
    return _page(visit, masked(Report(transcripts=found)))


def _page(visit: Visit, report: Report) -> Response:
    return visit.page("audit", body=Markup(as_html.body(report)), verdict=account.verdict(report))


def _wanted() -> SessionFilter:
    return SessionFilter(project_root(Path.cwd()), None, _FILES)


def _found() -> dict[str, Path]:
    """Newest first, by an id that only this table can turn back into a path."""
    return {sha256(os.fsencode(path)).hexdigest()[:20]: path for path in recent(_wanted())[::-1]}


def _rules(*, timeline: bool) -> Rules:
    return replace(rules_of(Settings(Path.cwd(), None)), timeline=timeline)


def _audit(paths: list[str], *, timeline: bool) -> Report:
    return masked(audit_paths(paths, _rules(timeline=timeline), wanted=_wanted()))


def _kept(ledger: Ledger) -> Iterator[dict[str, Any]]:
    for stream in ledger.streams(journal.KIND, limit=_RUNS):
        if stream.head.length > _LONGEST_RUN:
            continue
        with suppress(LedgerError):  # the run's own page says what is wrong
            for it in operations.look(ledger, stream.id).state.instances.values():
                for one in summary.evidence_of(it):
                    if one.name == "transcript":
                        yield {"stream": stream, "path": keys.shown(it.key), "hash": one.hash}


def _content_of(visit: Visit) -> bytes:
    digest = f"sha256:{visit.id}"
    if not re.fullmatch(r"[0-9a-f]{64}", visit.id) or visit.ledger.evidence(digest) is None:
        raise HTTPException(404, "the ledger holds no such evidence")
    return fetch(visit.ledger, digest)


def evidence(visit: Visit) -> Response:
    content = _content_of(visit)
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
