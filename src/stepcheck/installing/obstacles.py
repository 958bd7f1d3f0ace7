"""Settings that stop a client from running a hook that is installed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.installing import files, toml_switch
from stepcheck.installing.clients import CLAUDE_CODE, CODEX, GEMINI, Client, Scope
from stepcheck.installing.hook_settings import Entry
from stepcheck.installing.json_text import Keys, at
from stepcheck.installing.survey import data_in, setting


def obstacles(
    client: Client, scope: Scope, root: Path, entries: Sequence[Entry]
) -> Iterator[InputError]:
    paths = list(client.paths(root).values())
    if client is CLAUDE_CODE:
        yield from _switched_off(paths, ("disableAllHooks",), True)
    elif client is GEMINI:
        yield from _switched_off(paths, ("hooksConfig", "enabled"), False)
        for path in paths:
            disabled = at(data_in(path), ("hooksConfig", "disabled"))
            if isinstance(disabled, list) and any(entry.line in disabled for entry in entries):
                yield InputError(f"{path}: `hooksConfig.disabled` lists the hook", "take it out")
    elif client is CODEX:
        configs = [path.with_name("config.toml") for path in paths]
        try:
            own, *_ = [toml_switch.parsed(files.read(config)) for config in configs]
        except InputError as error:
            yield error
            return
        yield from _switched_off(configs, ("features", "hooks"), False)
        if scope is Scope.PROJECT and not _trusts_project(own, root):
            yield InputError("Codex does not trust this project", "start `codex` here and trust it")
        yield from _codex_trust(own, client.path(scope, root), entries)


def _switched_off(paths: list[Path], keys: Keys, off: bool) -> Iterator[InputError]:
    value, path = setting(paths, keys)
    if value is off:
        name = ".".join(map(str, keys))
        yield InputError(f"{path}: `{name}` disables all hooks", "remove that setting")


def _trusts_project(config: object, root: Path) -> bool:
    # A linked work tree has its main checkout's trust, and only git knows where that is.
    level = at(config, ("projects", str(root), "trust_level"))
    return level == "trusted" or (level is None and (root / ".git").is_file())


def _codex_trust(config: object, path: Path, entries: Sequence[Entry]) -> Iterator[InputError]:
    """The hash is Codex's own business, so one that has gone stale is not noticed."""
    untrusted = []
    for entry in entries:
        _, _, group, _, rank = entry.keys
        event = re.sub("(?<=.)(?=[A-Z])", "_", entry.event).lower()
        names = (f"{file}:{event}:{group}:{rank}" for file in (path, path.resolve()))
        state = next(filter(None, (at(config, ("hooks", "state", name)) for name in names)), None)
        if at(state, ("enabled",)) is False:
            yield InputError(f"the {entry.event} hook is disabled", "enable it in Codex's /hooks")
        elif not at(state, ("trusted_hash",)):
            untrusted.append(entry.event)
    if untrusted:
        yield InputError(
            f"Codex skips hooks that you have not trusted yet: {', '.join(untrusted)}",
            "start `codex` and trust them in its dialog, or under /hooks",
        )
