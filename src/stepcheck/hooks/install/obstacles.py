"""Settings that stop a client from running a hook that is installed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.hooks.install import codex_trust, files, toml_switch
from stepcheck.hooks.install.clients import CLAUDE_CODE, CODEX, GEMINI, Client, Scope
from stepcheck.hooks.install.hook_settings import Entry
from stepcheck.hooks.install.json_text import Keys, at
from stepcheck.hooks.install.survey import data_in, setting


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
        tomls = [path.with_name("config.toml") for path in paths]
        try:
            own, *_ = [toml_switch.parsed(files.read(path)) for path in tomls]
        except InputError as error:
            yield error
            return
        yield from _switched_off(tomls, ("features", "hooks"), False)
        if scope is Scope.PROJECT and not codex_trust.trusts_project(own, root):
            yield InputError("Codex does not trust this project", "start `codex` here and trust it")
        yield from codex_trust.distrust(own, client.path(scope, root), entries)


def _switched_off(paths: list[Path], keys: Keys, off: bool) -> Iterator[InputError]:
    value, path = setting(paths, keys)
    if value is off:
        name = ".".join(map(str, keys))
        yield InputError(f"{path}: `{name}` disables all hooks", "remove that setting")
