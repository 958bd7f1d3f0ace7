"""Audits one file: chooses its reader, and folds each transcript in it."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from stepcheck.audit.copies import traced
from stepcheck.audit.events import Session, as_seen
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.registry import format_of, not_a_transcript
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile, joined_pieces
from stepcheck.audit.rules import Rules

STDIN = "-"
Folding = Callable[[Transcript, Rules], Fold]
"""Makes the fold for one session."""


def audit_file(
    path: str,
    rules: Rules,
    pieces: tuple[Path, ...] = (),
    wanted: SessionFilter | None = None,
    *,
    whole_only: bool = False,
    folding: Folding = Fold,
) -> list[Transcript]:
    """Audits each session in a file.

    With `pieces`, the path is the folder of those files.

    With `whole_only`, a file that is read along with another one gives nothing.
    """
    if pieces:
        source = joined_pieces(Path(path), pieces)
        return audit_source(source, format_of(source), path, rules, folding)
    with TranscriptFile.open(None if path == STDIN else Path(path)) as source:
        source.wanted = wanted
        known = format_of(source)
        if whole_only and known.is_part(Path(path)):
            return []
        return audit_source(source, known, path, rules, folding)


def audit_source(
    source: TranscriptFile, known: Format, path: str, rules: Rules, folding: Folding = Fold
) -> list[Transcript]:
    recordings = known.recordings(source)
    transcripts = [
        one for r in recordings for one in audit_recording(r, known, path, rules, folding)
    ]
    if not transcripts and source.wanted is None:
        raise not_a_transcript("it holds no session")
    return transcripts


def label(transcript: Transcript, recording: Recording, known: Format) -> None:
    """Says where the findings come from."""
    transcript.format, transcript.name = known.name, recording.name
    transcript.agent = recording.agent or known.agent or known.name
    transcript.cannot_show = tuple(sorted(known.missing | recording.missing))
    transcript.has_lines = known.has_lines


def audit_recording(
    recording: Recording, known: Format, path: str, rules: Rules, folding: Folding = Fold
) -> Iterator[Transcript]:
    missing = known.missing | recording.missing
    events = iter(as_seen(recording.events, missing) if missing else recording.events)
    opening: list[Session] = []
    while True:
        transcript = Transcript(path, known.name)
        label(transcript, recording, known)
        fold = folding(transcript, rules)
        session = traced(chain(opening, events), transcript.trail)
        if rules.timeline:
            from stepcheck.audit.excerpts import Excerpts

            excerpts = Excerpts()
            fresh = fold.feed(excerpts.watching(session))
            excerpts.add_to(fold.finish())
        else:
            fresh = fold.feed(session)
            fold.finish()
        yield transcript
        if fresh is None:
            return
        opening = [replace(fresh, fresh=False)]
