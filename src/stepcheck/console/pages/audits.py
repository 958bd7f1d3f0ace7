"""The table of a project's sessions and agent steps, the audit of each, and a run's evidence.

The bytes of evidence alone decide its media type, which is never one that can run.
"""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from math import ceil
from pathlib import Path
from threading import Lock

from markupsafe import Markup
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck.audit.batch import audit_paths
from stepcheck.audit.cache import Cache
from stepcheck.audit.copies import mark_copies
from stepcheck.audit.files import audit_source
from stepcheck.audit.findings import Report, Transcript, WorkState
from stepcheck.audit.readers.registry import format_of, recent
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile
from stepcheck.audit.reports import account, as_html, wording
from stepcheck.audit.reports.html import table
from stepcheck.audit.reports.masked import masked
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_of
from stepcheck.console import agent_steps
from stepcheck.console.visit import Visit, link
from stepcheck.errors import NotATranscriptError
from stepcheck.flows.providers.agent import auditing
from stepcheck.flows.runner.journal import KIND
from stepcheck.ledger.chain import fetch
from stepcheck.settings import Settings, project_root

_PAGE_SIZE = 50
_GROUPS = ("all", "flagged", *WorkState)
_PNG_OPENING = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_auditing = Lock()  # a second request waits for the first one's work, and does not repeat it


def listing(visit: Visit) -> Response:
    """Every session is audited before any is left to a later page, so the flagged come first."""
    query = visit.request.query_params
    chosen, words = query.get("only") or "all", query.get("words", "").strip()
    if chosen not in _GROUPS:
        raise HTTPException(400, f"`only` is none of {', '.join(_GROUPS)}")
    report, addresses = _sessions(visit)
    every = account.worst_first(report)
    order = "newest" if query.get("order") == "newest" else None
    if order:
        every.sort(key=lambda one: one.began or "", reverse=True)
    matching = [one for one in every if _matches(one, words)]
    rows = [(one, addresses[id(one)]) for one in matching if chosen in _groups(one)]
    pages = max(ceil(len(rows) / _PAGE_SIZE), 1)
    page = min(visit.number("page") or 1, pages)
    start = (page - 1) * _PAGE_SIZE
    shown = rows[start : start + _PAGE_SIZE]
    return visit.page(
        "audits",
        summary=account.summary(report),
        errors=report.errors,
        counts=_counts(every),
        matching=_counts(matching),
        table=Markup(table.of_sessions(shown, filters=False)) if shown else None,
        chosen=chosen,
        order=order,
        words=words,
        page=page,
        pages=pages,
        first=start + 1,
        last=start + len(shown),
        token=query["token"],
    )


def show(visit: Visit) -> Response:
    gone = HTTPException(404, "this project has no such transcript; its client may prune them")
    if (path := _found().get(visit.id)) is None:
        raise gone
    report = _audit(path, _rules(timeline=True))
    if name := visit.request.query_params.get("session"):
        if (session := _by_name(report).get(name)) is None:
            raise gone
        report.transcripts = [replace(session, copy_of=None)]
    return _page(visit, report)


def of_agent(visit: Visit) -> Response:
    tries = agent_steps.of_run(visit.ledger, visit.stream(KIND))
    number = visit.request.path_params["number"]
    if (agent := next((one for one in tries if one.number == number), None)) is None:
        raise HTTPException(404, f"run `{visit.id}` has no such audit")
    return _page(visit, Report([agent.audit]), agent)


def of_evidence(visit: Visit) -> Response:
    """Shows a kept audit. Any other evidence is audited as an agent step's output would be."""
    content, rules = _content_of(visit), _rules(timeline=True)
    if kept := auditing.decode_audit(content):
        return _page(visit, masked(Report([kept])))
    source = TranscriptFile(BytesIO(content), None)
    try:
        found = audit_source(source, format_of(source), auditing.PATH, rules)
    except NotATranscriptError as error:
        found = [auditing.unchecked(content.decode(errors="replace"), error, rules)]
    return _page(visit, masked(Report(found)))


def _page(visit: Visit, report: Report, agent: agent_steps.AgentTry | None = None) -> Response:
    body = Markup(as_html.body(report))
    return visit.page("audit", body=body, verdict=account.verdict(report), agent=agent)


def _sessions(visit: Visit) -> tuple[Report, dict[int, str]]:
    """The project's sessions and its agents' tries, and each one's address by its `id`."""
    whole, found = Report(), []
    for file, report in _reports():
        whole.errors += report.errors
        is_alone = len(report.transcripts) == 1
        found += [
            (one, link(visit.request, "audits", file, session=None if is_alone else name))
            for name, one in _by_name(report).items()
        ]
    for agent in agent_steps.of_runs(visit.ledger, visit.ledger.streams(KIND)):
        found.append((agent.audit, link(visit.request, "runs", agent.run, "audits", agent.number)))
    whole.transcripts = [replace(one, copy_of=None) for one, _ in found]
    # A client keeps its own record of an agent step, whose audit need not have the same flags.
    mark_copies(whole.transcripts)
    flagged = {one.path for one in account.sessions(whole) if account.counts(one).flags}
    for one in whole.transcripts:
        if one.copy_of not in flagged and account.counts(one).flags:
            one.copy_of = None
    return whole, {id(one): to for one, (_, to) in zip(whole.transcripts, found, strict=True)}


def _reports() -> Iterator[tuple[str, Report]]:
    """Each transcript file's id and report. Only those that have changed are read again."""
    rules = _rules(timeline=False)
    for file, path in _found().items():
        with _auditing:
            report = _audit(path, rules)
        yield file, report


def _by_name(report: Report) -> dict[str, Transcript]:
    """A file's sessions, by names that hold while a database gains more or reorders them."""
    seen: Counter[str | None] = Counter()
    named = {}
    for one in report.transcripts:
        seen[one.name] += 1
        named[_digest(f"{one.name}-{seen[one.name]}")] = one
    return named


def _groups(session: Transcript) -> list[str]:
    return ["all", session.outcome.state, *["flagged"] * bool(account.counts(session).flags)]


def _counts(sessions: list[Transcript]) -> dict[str, int]:
    found = Counter(group for one in sessions for group in _groups(one))
    return {group: found[group] for group in _GROUPS}


def _matches(session: Transcript, words: str) -> bool:
    shown = (one for one in account.entries(session) if account.Focus().shows(one))
    facts = (session.asked, session.agent, session.model or "", account.title(session))
    text = " ".join((*facts, *session.outcome.files, *map(wording.label, shown))).casefold()
    return all(word in text for word in words.casefold().split())


def _wanted() -> SessionFilter:
    return SessionFilter(project_root(Path.cwd()), None, None)


def _found() -> dict[str, Path]:
    """Newest first, by an id that only this table can turn back into a path."""
    return {_digest(path): path for path in recent(_wanted())[::-1]}


def _digest(name: Path | str) -> str:
    return sha256(os.fsencode(name)).hexdigest()[:20]


def _rules(*, timeline: bool) -> Rules:
    return replace(rules_of(Settings(Path.cwd(), None)), timeline=timeline)


def _audit(path: Path, rules: Rules) -> Report:
    return audit_paths([str(path)], rules, wanted=_wanted(), cache=Cache(), masking=True)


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
