"""What install found in a file, so that uninstall can put it back. It holds no copy of the file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from stepcheck._util.atomic import replace_file
from stepcheck._util.folders import private_folder, state_folder
from stepcheck.hooks.state import digest


class Receipt(msgspec.Struct):
    """What install changed in one file."""

    made_file: bool = False
    made_folders: Annotated[int, msgspec.Meta(ge=0)] = 0
    blank: str | None = None
    """The file's text, if that was only white space."""
    sources: dict[str, str] = {}
    """By their dotted keys, the text of values that were filled or replaced."""
    added_version: bool = False
    switched: bool = False
    """Install switched plan tools on."""
    lines: tuple[str, str] = ("", "")
    """In a TOML file, the lines before and after it did."""

    def __post_init__(self) -> None:
        for source in self.sources.values():  # each may be written back into the user's file
            json.loads(source)


def load(target: Path) -> Receipt:
    """The file's receipt, or an empty one: uninstall still removes the hooks without it."""
    try:
        return msgspec.json.decode(_path(target).read_bytes(), type=Receipt)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return Receipt()


def store(target: Path, receipt: Receipt) -> None:
    with suppress(OSError, UnicodeError):
        if receipt == Receipt():
            _path(target).unlink()
        else:
            private_folder(_path(target).parent)
            replace_file(_path(target), msgspec.json.encode(receipt))


def _path(target: Path) -> Path:
    return state_folder() / "installs" / "v1" / f"{digest(str(target))}.json"
