"""The table of transcript formats, from what the readers declare."""

from manual.markdown import table
from stepcheck.audit.readers.registry import listed


def part() -> str:
    rows = (
        (
            f"`{f.name}`",
            f.title,
            f.newest_tried,
            ", ".join(sorted(f.missing)),
            f.found_in and f"`{f.found_in}`",
        )
        for f in listed()
    )
    return table(("Format", "What it is", "Newest tried", "Cannot show", "Found in"), rows)
