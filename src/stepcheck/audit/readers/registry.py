"""The known formats: which one a file is in, and which transcripts are on this machine."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from stepcheck.audit.readers.fields import Json, mapping, mappings
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.plugins import plug_ins
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile, first_values
from stepcheck.errors import InputError, NotATranscriptError

# Each module has `FORMATS`. Those with the surest marks come first.
_MODULES = (
    "claude_code",
    "codex",
    "vscode",
    "copilot_cli",
    "gemini",
    "qwen",
    "opencode",
    "pi",
    "cursor",
    "droid",
    "amp",
    "swe_agent",
    "openhands",
    "mini_swe_agent",
    "atif",
    "messages",
)
_FIRST_VALUES = 200
_HELP = "give a transcript that an agent client wrote; `stepcheck formats` lists the known ones"


def formats(*, with_plug_ins: bool = True) -> Iterator[Format]:
    """Every format, imported one by one so that a common one does not pay for the rare ones."""
    for name in _MODULES:
        # A plug-in's files may well hold a plain list of messages.
        if name == "messages" and with_plug_ins:
            yield from plug_ins()
        yield from import_module(f"stepcheck.audit.readers.{name}").FORMATS


def listed() -> list[Format]:
    """Each name once. Where several layouts share a name, the first speaks for them all."""
    by_name: dict[str, Format] = {}
    for known in formats():
        by_name.setdefault(known.name, known)
    return list(by_name.values())


def format_of(source: TranscriptFile) -> Format:
    """Tells a file's format by its content, or raises an error that says why it has none."""
    _refuse_archive(source.start)
    if source.is_binary:
        for known in formats():
            if known.magic and source.start.startswith(known.magic):
                return known
        raise not_a_transcript("it is not text")
    values = []
    for value in islice(first_values(source), _FIRST_VALUES):
        values.append(value)
        _refuse_unsupported(value)
        # The records of a line-based format, gathered into a list, may pass for messages.
        for record in value[:_FIRST_VALUES] if isinstance(value, list) else ():
            for known in formats():
                if known.line_reader and known.recognises(record):
                    return known
        for known in formats():
            if known.recognises(value):
                return known
    # A message on its own shows no format, but the lines together may be a list of them.
    for known in formats():
        if len(values) > 1 and known.recognises(values):
            return known
    raise not_a_transcript("" if source.start.strip() else "it is empty")


def not_a_transcript(cause: str = "") -> InputError:
    return NotATranscriptError(f"not a transcript in a known format{cause and ': '}{cause}", _HELP)


_CONVERT_HELP = (
    "give the agent's own transcript, or convert this one to ATIF or to a list of messages"
)
_SPAN_IDS = frozenset({"spanId", "span_id"})
_ARCHIVES = (  # each with its mark, and where that is
    ("a zip", b"PK\x03\x04", 0),
    ("an xz", b"\xfd7zXZ", 0),
    ("a bzip2", b"1AY&SY", 4),
    ("a tar", b"ustar\0", 257),
    ("a tar", b"ustar  \0", 257),
)


def _refuse_archive(start: bytes) -> None:
    for kind, mark, offset in _ARCHIVES:
        if start.startswith(mark, offset):
            message = f"not a transcript: it is {kind} archive"
            raise NotATranscriptError(message, "unpack it, and give the file or the folder")


def _refuse_unsupported(value: Any) -> None:
    """Raises for a format that is recognised but not read yet, so that the error names it."""
    for record in mappings(value[:20] if isinstance(value, list) else [value]):
        if _is_trace(record):
            raise InputError("OpenTelemetry traces are not read yet", _CONVERT_HELP)


def _is_trace(record: Json) -> bool:
    if "resourceSpans" in record or "resource_spans" in record:
        return True
    if any("resource" in batch for batch in mappings(record.get("batches"))[:1]):
        return True
    return any(
        "attributes" in span and _SPAN_IDS & {*span, *mapping(span.get("context"))}
        for span in (record, *mappings(record.get("spans"))[:1])
    )


def recent(wanted: SessionFilter, *, with_plug_ins: bool = True) -> list[Path]:
    """The transcripts that the clients on this machine have written.

    Oldest first, so that the newest ends up nearest to the prompt.
    """
    project, since, _ = wanted
    found: list[tuple[float, Path]] = []
    for known in formats(with_plug_ins=with_plug_ins):
        for path in known.discover(project):
            try:
                status = path.stat()
            except OSError:  # clients prune their files
                continue
            written = status.st_mtime
            with suppress(OSError):  # a database's latest writes are in its log
                written = max(written, path.with_name(f"{path.name}-wal").stat().st_mtime)
            if status.st_size and (since is None or written >= since):
                found.append((written, path))
    found.sort()
    return [path for _, path in found]
