"""A transcript that is being read, and which of its sessions are wanted."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from stepcheck._util.inputs import Input


class Wanted(NamedTuple):
    """Which sessions to read from a store that holds those of many projects."""

    project: Path | None
    since: float | None
    last: int | None


class Source(Input):
    wanted: Wanted | None = None
    """None for all of them."""
    document: list[Any] | None = None
    """Set once the file has been decoded whole."""

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """The content on disk, for a format that cannot be streamed."""
        if self.path is not None and not self.is_packed and self.path.is_file():
            yield self.path
            return
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="stepcheck-") as folder:
            path = Path(folder, "content")
            with path.open("wb") as file:
                file.writelines(chain((self.start,), self._chunks))
            yield path


def pieced_source(folder: Path, pieces: Iterable[Path]) -> Source:
    """A folder with one JSON record in each file, as if each were a line."""
    joined = io.BytesIO()
    for piece in pieces:
        with Input.open(piece) as source:
            joined.write(b" ".join(line.strip() for line in source.lines()) + b"\n")
    joined.seek(0)
    return Source(joined, folder)
