"""Audits one file: chooses its reader, and folds each transcript in it."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from stepcheck.audit.copies import traced
from stepcheck.audit.events import Missing, Session, as_seen
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.outline import outline_of
from stepcheck.audit.readers.registry import format_of, not_a_transcript
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile, joined_pieces
from stepcheck.audit.rules import Rules
from stepcheck.audit.understanding import Part, lost_part, mark_misread
from stepcheck.errors import NotATranscriptError, UnreadTranscriptError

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
        with never_quiet(joined_pieces(Path(path), pieces)) as source:
            return audit_source(source, format_of(source), path, rules, folding)
    with TranscriptFile.open(None if path == STDIN else Path(path)) as source, never_quiet(source):
        source.wanted = wanted
        known = format_of(source)
        if whole_only and known.is_part(Path(path)):
            return []
        transcripts = audit_source(source, known, path, rules, folding)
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
    source: TranscriptFile, known: Format, path: str, rules: Rules, folding: Folding = Fold
) -> list[Transcript]:
    """Audits each session in an open file, and holds what was read against the file's outline."""
    found: Counter[Part] = Counter([Part.RESULTS] if Missing.RESULTS in known.missing else [])
    parts: list[Counter[Part]] = []

    def counting(transcript: Transcript, rules: Rules) -> Fold:
        fold = folding(transcript, rules)
        parts.append(fold.tally.parts)
        return fold

    recordings = known.recordings(source)
    transcripts = [
        one for r in recordings for one in audit_recording(r, known, path, rules, counting)
    ]
    if not transcripts and source.wanted is None:
        raise not_a_transcript("it holds no session")
    # The outline of a database is also of the sessions that were not asked for.
    is_whole = source.wanted is None or not source.is_binary
    if is_whole and (cause := lost_part(sum(parts, found), lambda: outline_of(source).parts)):
        for one in transcripts:
            if not one.is_misread:
                mark_misread(one, cause)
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
