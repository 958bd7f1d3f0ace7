"""The known formats, and the choice among them by a file's content."""

from collections.abc import Iterator
from importlib import import_module
from itertools import islice

from stepcheck.audit.readers.documents import first_values
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.plugins import plug_ins
from stepcheck.audit.readers.refused import refuse_archive, refuse_by_name
from stepcheck.audit.readers.source import Source
from stepcheck.errors import InputError, NotATranscriptError

# Each module has `FORMATS`. Those with the surest marks come first.
_MODULES = (
    "claude_code",
    "codex",
    "copilot_cli",
    "gemini",
    "qwen",
    "opencode",
    "cursor",
    "openhands",
    "mini_swe_agent",
    "atif",
    "messages",
)
_FIRST_VALUES = 200
_HELP = "give a transcript that an agent client wrote; `stepcheck formats` lists the known ones"


def formats() -> Iterator[Format]:
    """Imported one by one, so that a common format does not pay for the rare ones."""
    for name in _MODULES:
        if name == _MODULES[-1]:  # a plug-in's files may well hold a plain list of messages
            yield from plug_ins()
        yield from import_module(f"stepcheck.audit.readers.{name}").FORMATS


def listed() -> list[Format]:
    """Each name once. Where several layouts share a name, the first speaks for them all."""
    by_name: dict[str, Format] = {}
    for known in formats():
        by_name.setdefault(known.name, known)
    return list(by_name.values())


def format_of(source: Source) -> Format:
    refuse_archive(source.start)
    if source.is_binary:
        for known in formats():
            if known.magic and source.start.startswith(known.magic):
                return known
        raise not_a_transcript("it is not text")
    values = []
    for value in islice(first_values(source), _FIRST_VALUES):
        values.append(value)
        refuse_by_name(value)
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
