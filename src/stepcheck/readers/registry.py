"""The known formats, and the choice among them by a file's content."""

from itertools import islice

from stepcheck.errors import InputError, NotATranscriptError
from stepcheck.readers import claude_code
from stepcheck.readers.format import Format
from stepcheck.readers.jsonl import too_deep, values_in
from stepcheck.readers.source import MAX_LINE, Source

_FIRST_LINES = 200
_HELP = "give a transcript that an agent client wrote; `stepcheck audit` alone finds them"


def formats() -> list[Format]:
    return [claude_code.FORMAT]


def format_of(source: Source) -> Format:
    size, blank = 0, True
    for number, line in enumerate(islice(source.peek(), _FIRST_LINES), 1):
        blank = blank and not line.strip()
        size += len(line)
        try:
            records = [value for value in values_in(line) if isinstance(value, dict)]
        except RecursionError:
            raise too_deep(f"line {number}") from None
        for known in formats():
            if any(map(known.recognises, records)):
                return known
        if size > MAX_LINE:
            break
    raise not_a_transcript(empty=blank)


def not_a_transcript(*, empty: bool = False) -> InputError:
    cause = ": it is empty" if empty else ""
    return NotATranscriptError(f"not a transcript in a known format{cause}", _HELP)
