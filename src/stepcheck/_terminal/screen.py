"""Draws on a terminal with rich. Import it only once the stream is known to be one."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import StringIO

from rich.console import Console, ConsoleDimensions, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text


class Screen(Console):
    """A console on the terminal of stderr, which sends all that it draws through `write`."""

    def __init__(self, write: Callable[[str], None], encoding: str | None) -> None:
        super().__init__(file=_Writer(write, encoding or "utf-8"), force_terminal=True)

    @property  # type: ignore[misc]
    def size(self) -> ConsoleDimensions:
        """The terminal's own size. rich prefers LINES and COLUMNS, which are often out of date."""
        try:
            columns, lines = os.get_terminal_size(sys.stderr.fileno())
        except (OSError, ValueError):
            columns = lines = 0
        return ConsoleDimensions(columns or 80, lines or 24)

    def show_cursor(self, show: bool = True) -> bool:
        """Leaves the cursor alone, since a process that is killed could not bring it back."""
        return False

    def print_lines(self, lines: Iterable[str]) -> None:
        """Prints escaped and painted lines as they are, above whatever is live."""
        self.print(Segments([Segment(f"{line}\n") for line in lines]), crop=False)

    def live(self) -> Live:
        """Starts an area that `draw` fills, and that is erased when it is stopped."""
        live = Live(
            console=self,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        live.start()
        return live

    def draw(self, live: Live, lines: Iterable[str]) -> None:
        texts = [Text.from_ansi(line) for line in lines]
        for text in texts:
            text.truncate(self.width - 3, overflow="crop")  # an echoed `^C` must not wrap
        live.update(Group(*texts), refresh=True)

    @contextmanager
    def bar(self, unit: str) -> Iterator[Callable[[int, int], None]]:
        """Gives a function that draws a progress bar, from the count done and the total."""
        live = self.live()

        def draw(done: int, total: int) -> None:
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(total, done, width=30), Text(f"{done}/{total} {unit}"))
            live.update(row, refresh=True)

        with live:
            yield draw


class _Writer(StringIO):
    encoding = "utf-8"

    def __init__(self, write: Callable[[str], None], encoding: str) -> None:
        super().__init__()
        self._write, self.encoding = write, encoding

    def write(self, text: str) -> int:
        self._write(text)
        return len(text)


def fitted(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with its cells folded to fit the terminal's width."""
    table = Table.grid(*(Column(overflow="fold") for _ in rows[0]), padding=(0, 2))
    for row in rows:
        table.add_row(*map(Text.from_ansi, row))
    console = Console(force_terminal=True)
    with console.capture() as captured:
        console.print(table)
    return [line.rstrip() for line in captured.get().splitlines()]
