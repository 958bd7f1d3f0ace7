"""What a reader tells the rest of stepcheck about its format."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from stepcheck.readers.source import Source
from stepcheck.record.events import Event


class Recording(Struct, frozen=True):
    """One transcript. A file may hold several."""

    events: Iterable[Event]


class Format(Struct, frozen=True, kw_only=True):
    name: str
    recognises: Callable[[dict[str, Any]], bool]
    """Whether one of a file's first records shows it to be of this format."""
    read: Callable[[Source], Iterable[Recording]]
    discover: Callable[[Path | None], Iterable[Path]] = lambda project: ()
    """The client's transcripts of one project, or of all."""
    is_part: Callable[[Path], bool] = lambda path: False
    """Whether the file is read along with another one in its folder, as a subagent's is."""
