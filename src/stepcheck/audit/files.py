"""Audits one file: chooses its reader, and folds each transcript in it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepcheck._util.inputs import STDIN
from stepcheck.audit.bookmarks import Bookmark
from stepcheck.audit.events import Missing
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.outline import outline_of
from stepcheck.audit.readers.registry import format_of, not_a_transcript
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile, joined_pieces
from stepcheck.audit.rules import Rules
from stepcheck.audit.sessions import Folding, Sessions
from stepcheck.audit.understanding import Part, lost_part, mark_misread
from stepcheck.errors import NotATranscriptError, UnreadTranscriptError


def audit_file(
    path: str,
    rules: Rules,
    pieces: tuple[Path, ...] = (),
    wanted: SessionFilter | None = None,
    *,
    whole_only: bool = False,
    folding: Folding = Fold,
    bookmark: Bookmark | None = None,
) -> list[Transcript]:
    """Audits each session in a file.

    With `pieces`, the path is the folder of those files.

    With `whole_only`, a file that is read along with another one gives nothing.
    """
    if pieces:
        with never_quiet(joined_pieces(Path(path), pieces)) as source:
            return audit_source(source, format_of(source), path, rules, folding)
    with TranscriptFile.open(None if path == STDIN else Path(path)) as source, never_quiet(source):
        source.wanted = wanted
        known = format_of(source)
        if whole_only and known.is_part(Path(path)):
            return []
        transcripts = audit_source(source, known, path, rules, folding, bookmark)
        if whole_only and _is_a_manual(source) and any(one.is_misread for one in transcripts):
            raise not_a_transcript("it only quotes records")
        return transcripts


def _is_a_manual(source: TranscriptFile) -> bool:
    """Whether it is Markdown with examples in JSON, which may be of a transcript's records."""
    return b"\n```json" in source.start and not source.is_binary


@contextmanager
def never_quiet(source: TranscriptFile) -> Iterator[TranscriptFile]:
    """Keeps a file that looks like a transcript from being passed over as none."""
    try:
        yield source
    except NotATranscriptError:
        if _is_a_manual(source) or not outline_of(source).is_conversation:
            raise
        raise UnreadTranscriptError(
            "it looks like an agent's transcript, but is not in a known format",
            "look for a newer stepcheck, or convert it to one that `stepcheck formats` lists",
        ) from None


def audit_source(
    source: TranscriptFile,
    known: Format,
    path: str,
    rules: Rules,
    folding: Folding = Fold,
    bookmark: Bookmark | None = None,
) -> list[Transcript]:
    """Audits each session in an open file, and holds what was read against the file's outline."""
    if bookmark and (sessions := bookmark.read_on(source, known, path, rules)):
        folded = [sessions]
    else:
        folded = [_folded(one, known, path, rules, folding) for one in known.recordings(source)]
    transcripts = [one for sessions in folded for one in sessions.transcripts]
    found: Counter[Part] = Counter([Part.RESULTS] if Missing.RESULTS in known.missing else [])
    parts = (sessions.parts for sessions in folded)
    if not transcripts and source.wanted is None:
        raise not_a_transcript("it holds no session")
    # The outline of a database is also of the sessions that were not asked for.
    is_whole = source.wanted is None or not source.is_binary
    if is_whole and (cause := lost_part(sum(parts, found), lambda: outline_of(source).parts)):
        for one in transcripts:
            if not one.is_misread:
                mark_misread(one, cause)
    return transcripts


def audit_recording(
    recording: Recording, known: Format, path: str, rules: Rules
) -> list[Transcript]:
    return _folded(recording, known, path, rules, Fold).transcripts


def _folded(
    recording: Recording, known: Format, path: str, rules: Rules, folding: Folding
) -> Sessions:
    sessions = Sessions(recording, known, path, rules, folding)
    sessions.feed(recording.events)
    sessions.finish()
    return sessions
