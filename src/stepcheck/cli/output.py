"""`--format` and `--output`: a result goes to standard output, or whole to a file."""

import argparse
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stepcheck._util.atomic import replace_file
from stepcheck._util.inputs import STDIN
from stepcheck.audit.findings import Report
from stepcheck.cli import argument_types
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, UnreadTranscriptError, cause_of

_STDOUT = ("-", "/dev/stdout")


def add_format(parser: argparse.ArgumentParser, formats: Collection[str]) -> None:
    listed = f"{', '.join(formats)} (default: text)"
    parser.add_argument("--format", choices=formats, metavar="FORMAT", help=listed)
    parser.add_argument("--json", action="store_true", help="the same as --format json")


def chosen_format(arguments: argparse.Namespace) -> str:
    if arguments.json and arguments.format not in (None, "json"):
        raise InputError(f"--json and --format {arguments.format} disagree", "leave out one")
    return "json" if arguments.json else arguments.format or "text"


def add_argument(parser: argparse.ArgumentParser, what: str = "the report") -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=_destination,
        metavar="FILE",
        help=f"write {what} to FILE, not to standard output",
    )


def deliver(text: str, destination: Path | None, inputs: Iterable[str], *, utf8: bool) -> None:
    """Prints a result, or saves it as UTF-8. `inputs` are never overwritten."""
    if destination is None:
        write(sys.stdout, text, utf8=utf8)
        return
    if destination.is_file() and _is_among(destination, inputs):
        raise _spared(destination)
    save(text, destination)


def save(text: str, destination: Path) -> None:
    data = text.encode("utf-8", "backslashreplace")
    try:
        if not destination.exists():
            replace_file(destination, data)
        elif not destination.is_file():  # a pipe or a device must stay what it is
            destination.write_bytes(data)
        elif _is_transcript(destination):
            raise _spared(destination)
        else:
            replace_file(destination, data)
    except OSError as error:
        message = f"cannot write {destination}: {cause_of(error)}"
        raise InputError(message, "give --output a file in a folder you can write to") from None


def _spared(destination: Path) -> InputError:
    message = f"{destination} is an input or a transcript, and was not overwritten"
    return InputError(message, "give --output another name")


def _destination(word: str) -> Path | None:
    """Catches the common slips before a long audit rather than after it."""
    if word in _STDOUT:
        return None
    path = Path(argument_types.path(word))
    if word.endswith(("/", os.sep)) or path.is_dir():
        raise argparse.ArgumentTypeError(f"`{word}` is not the name of a file")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder `{path.parent}`")
    return path


def _is_among(destination: Path, inputs: Iterable[str]) -> bool:
    written = destination.stat()
    for path in inputs:
        with suppress(OSError, ValueError):
            if os.path.samestat(written, os.fstat(0) if path == STDIN else Path(path).stat()):
                return True
    return False


def _is_transcript(path: Path) -> bool:
    """`--output *.jsonl` would otherwise destroy the first of them."""
    from stepcheck.audit.files import never_quiet
    from stepcheck.audit.readers.registry import format_of
    from stepcheck.audit.readers.transcript_file import TranscriptFile

    try:
        with TranscriptFile.open(path) as source, never_quiet(source):
            format_of(source)
    except InputError as error:
        return isinstance(error, UnreadTranscriptError)
    return True


def files_behind(report: Report) -> Iterator[str]:
    """The files that a report was read from."""
    yield from (error.path for error in report.errors)
    for path in {transcript.path for transcript in report.transcripts}:
        yield path
        # A transcript may be a folder of pieces, or have a folder of subagents' files beside it.
        for folder in (Path(path), Path(path.removesuffix(".jsonl"), "subagents")):
            yield from map(str, folder.rglob("*.json*"))
