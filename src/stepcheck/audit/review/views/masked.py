"""Hides the secrets in a review, exactly as in the report of an audit."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck.audit.events import Place
from stepcheck.audit.findings import (
    Concern,
    ConcernCode,
    Excerpt,
    Line,
    Report,
    Transcript,
    Unreadable,
)
from stepcheck.audit.review.model import PlacedConcern, Review, ReviewedFile
from stepcheck.audit.review.views.account import diff_lines

_NOWHERE = Place(0)
_RECORD_PATHS: dict[type, str] = {Place: "file", Transcript: "path", Unreadable: "path"}


def hidden(review: Review, hide: Callable[[Report], Report]) -> Review:
    """The review after `hide`, which is `masked` or `published`.

    Each file and placed concern goes through it as one more concern of its session, so that a
    value which is left out of that session's commands is not repeated in them either.
    """
    lent = [(file.judged_by, _of_file(file)) for file in review.files]
    lent += [(one.session, _of_concern(one)) for one in review.concerns]
    owners = (*review.report.transcripts, Transcript("", ""))
    keys = (*review.sessions, None)
    hosts = {
        key: replace(one, concerns=[*one.concerns]) for key, one in zip(keys, owners, strict=True)
    }
    for key, concern in reversed(lent):
        hosts[key].concerns.append(concern)
    report = hide(replace(review.report, transcripts=list(hosts.values())))
    hosts = dict(zip(keys, report.transcripts, strict=True))
    files = [_to_file(file, hosts[file.judged_by].concerns.pop()) for file in review.files]
    concerns = [_to_concern(one, hosts[one.session].concerns.pop()) for one in review.concerns]
    report = replace(report, transcripts=report.transcripts[:-1])
    return replace(review, report=report, files=tuple(files), concerns=tuple(concerns))


def without_folders(part: Any) -> Any:
    """A review, or a part of one, with each record on this machine called by its file's name.

    A client's folders spell out the user's name and projects, and no reader of a comment can open
    them anyway.
    """
    if type(part) in (list, tuple):
        return type(part)(map(without_folders, part))
    if not isinstance(part, Struct):
        return part
    fields = {name: without_folders(getattr(part, name)) for name in part.__struct_fields__}
    if (name := _RECORD_PATHS.get(type(part))) and Path(fields[name] or "").is_absolute():
        fields[name] = Path(fields[name]).name
    return replace(part, **fields)


def _of_file(file: ReviewedFile) -> Concern:
    return Concern(ConcernCode.UNTESTED, _NOWHERE, file.why, file.path, evidence=file.evidence)


def _to_file(file: ReviewedFile, safe: Concern) -> ReviewedFile:
    return replace(file, path=safe.path or "", why=safe.text, evidence=safe.evidence)


def _of_concern(placed: PlacedConcern) -> Concern:
    # A side's lines are masked together, since a private key spans several.
    lines = tuple(
        Line(text, role)
        for role, side in groupby(diff_lines(placed.excerpt), key=lambda line: line.role)
        for text in mask("\n".join(line.text for line in side)).split("\n")
    )
    return replace(placed.concern, excerpts=(Excerpt("diff", _NOWHERE, lines),))


def _to_concern(placed: PlacedConcern, safe: Concern) -> PlacedConcern:
    lines = safe.excerpts[0].lines
    excerpt = tuple(("+" if line.role == "added" else "-") + line.text for line in lines)
    return replace(placed, concern=replace(safe, excerpts=()), excerpt=excerpt)
