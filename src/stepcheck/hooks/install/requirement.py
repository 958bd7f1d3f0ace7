"""Sets `[audit] require` in stepcheck.toml, and leaves the rest of the file as it is."""

from collections.abc import Sequence
from pathlib import Path

from stepcheck.hooks.install import files, toml_switch
from stepcheck.hooks.install.changes import Change
from stepcheck.hooks.install.json_text import at
from stepcheck.hooks.install.receipts import Receipt

KEYS = ("audit", "require")


def to_require(path: Path, kinds: Sequence[str]) -> Change:
    """Adds to the kinds that the file requires. It is the audit's setting too, so it stays."""
    file = files.read(path)
    text, found = file.text or "", at(toml_switch.parsed(file), KEYS) or []
    before = found if isinstance(found, list) else [found]
    after = [*before, *(kind for kind in dict.fromkeys(kinds) if kind not in before)]
    return Change(
        file, toml_switch.with_value(text, KEYS, after) if after != before else text, Receipt()
    )
