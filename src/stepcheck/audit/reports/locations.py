"""Names a transcript's file as CI does: from the current folder, which is the checkout."""

import os
from pathlib import Path

from stepcheck.audit.files import STDIN


def checkout_path(path: str) -> Path | None:
    """Absolute only if it lies outside the current folder. Standard input has none."""
    if path == STDIN:
        return None
    whole, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 - links stay unresolved
    return whole.relative_to(here) if whole.is_relative_to(here) else whole
