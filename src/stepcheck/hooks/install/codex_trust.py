"""Whether Codex trusts a project and our hooks in it. It skips any other hook in silence."""

import json
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.hooks.install.clients import CODEX
from stepcheck.hooks.install.hook_settings import Entry
from stepcheck.hooks.install.json_text import at

_HELP = "start `codex` and trust them in its dialog, or under /hooks"
_WRITTEN_KEYS = {"type", "command", "timeout"}


def trusts_project(settings: object, root: Path) -> bool:
    # A linked work tree has its main checkout's trust, and only git knows where that is.
    level = at(settings, ("projects", str(root), "trust_level"))
    return level == "trusted" or (level is None and (root / ".git").is_file())


def distrust(settings: object, path: Path, entries: Sequence[Entry]) -> Iterator[InputError]:
    untrusted, changed = [], []
    for entry in entries:
        state = _state(settings, path, entry)
        if at(state, ("enabled",)) is False:
            yield InputError(f"the {entry.event} hook is disabled", "enable it in Codex's /hooks")
        elif not (trusted := at(state, ("trusted_hash",))):
            untrusted.append(entry.event)
        elif _hash(entry) not in (trusted, None):
            changed.append(entry.event)
    for events, why in (
        (untrusted, "you have not trusted yet"),
        (changed, "have changed since you trusted them"),
    ):
        if events:
            yield InputError(f"Codex skips hooks that {why}: {', '.join(events)}", _HELP)


def _state(settings: object, path: Path, entry: Entry) -> object:
    _, _, group, _, rank = entry.keys
    names = (f"{file}:{_label(entry)}:{group}:{rank}" for file in (path, path.resolve()))
    return next(filter(None, (at(settings, ("hooks", "state", name)) for name in names)), None)


def _hash(entry: Entry) -> str | None:
    """As Codex works it out. None for an entry that was changed by hand: it would be a guess."""
    if entry.fields.keys() != _WRITTEN_KEYS or entry.matcher != CODEX.events.get(entry.event):
        return None
    identity = {"event_name": _label(entry), "hooks": [entry.fields | {"async": False}]}
    if entry.matcher:
        identity["matcher"] = str(entry.matcher)
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode('utf-8', 'surrogatepass')).hexdigest()}"


def _label(entry: Entry) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", entry.event).lower()
