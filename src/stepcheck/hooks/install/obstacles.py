"""Looks through a client's settings for our hook, and for what would keep it from running."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import Any

from stepcheck.errors import InputError
from stepcheck.hooks.install import command, files, toml_switch
from stepcheck.hooks.install.clients import (
    CLAUDE_CODE,
    CODEX,
    COPILOT,
    GEMINI,
    PI,
    ClientConfig,
    Quirk,
    Scope,
)
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.hook_settings import Entry, HookSettings
from stepcheck.hooks.install.json_text import JsonText, Keys, at
from stepcheck.hooks.install.receipts import Receipt


def is_installed(client: ClientConfig, path: Path) -> bool:
    with suppress(InputError):
        file = files.read(path)
        if not client.events:
            return command.is_our_plugin(file)
        return any(HookSettings(client, file, Receipt()).entries())
    return False


def data_in(path: Path) -> Any:
    """A JSON or TOML file's content, or None if it cannot be read."""
    with suppress(InputError, ValueError, RecursionError):
        file = files.read(path)
        if path.suffix == ".toml":
            return toml_switch.parsed(file)
        return JsonText(file.text or "").data
    return None


def setting(paths: list[Path], keys: Keys) -> tuple[Any, Path | None]:
    """The value in the last file that has one, and that file."""
    values = ((at(data_in(path), keys), path) for path in reversed(paths))
    return next(((value, path) for value, path in values if value is not None), (None, None))


def has_plan_tools(client: ClientConfig, paths: list[Path]) -> bool:
    if (switch := client.plan_tools) is None:
        return True
    value, _ = setting([switch.path(path) for path in paths], switch.keys)
    if value is None and switch.keys[0] == "env":
        value = os.environ.get(switch.keys[1])
    return switch.is_on(value)


def obstacles(
    client: ClientConfig, scope: Scope, root: Path, entries: Sequence[Entry]
) -> Iterator[InputError]:
    """The settings that stop a client from running a hook that is installed."""
    paths = list(client.paths(root).values())
    if client is CLAUDE_CODE:
        yield from _switched_off(paths, ("disableAllHooks",), True)
    elif client is COPILOT:
        shared = root / ".github" / "copilot" / "settings.json"
        paths = [client.home() / shared.name, shared, shared.with_name("settings.local.json")]
        yield from _switched_off(paths, ("disableAllHooks",), True)
        yield from _switched_off([client.path(scope, root)], ("disableAllHooks",), True)
    elif client is PI:
        yield from _excluded_in_pi(client.path(scope, root))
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
        if scope is Scope.PROJECT and not _codex_trusts_project(own, root):
            yield InputError("Codex does not trust this project", "start `codex` here and trust it")
        yield from _untrusted_in_codex(own, client.path(scope, root), entries)


def _switched_off(paths: list[Path], keys: Keys, off: bool) -> Iterator[InputError]:
    value, path = setting(paths, keys)
    if value is off:
        name = ".".join(map(str, keys))
        yield InputError(f"{path}: `{name}` disables all hooks", "remove that setting")


def _excluded_in_pi(plugin: Path) -> Iterator[InputError]:
    """`-PATH`, as `pi config` writes it, leaves one out. So does `!GLOB`, but for a `+PATH`."""
    path = plugin.parents[1] / "settings.json"
    listed = at(data_in(path), ("extensions",))
    rules = [rule for rule in listed if isinstance(rule, str)] if isinstance(listed, list) else []
    exact = {rule[:1] for rule in rules if path.parent / rule[1:] == plugin}
    names = (PI.file, plugin.name, plugin.as_posix())
    globs = (rule[1:] for rule in rules if rule.startswith("!"))
    is_matched = any(fnmatchcase(name, glob) for glob in globs for name in names)
    if "-" in exact or (is_matched and "+" not in exact):
        yield InputError(f"{path}: `extensions` disables the hook", "enable it with `pi config`")


_AS_UTF8 = "save it as UTF-8, without a byte-order mark"


def never_read(client: ClientConfig, scope: Scope, file: File, root: Path) -> Iterator[InputError]:
    """Why the client would not read this settings file, though our hook is in it."""
    for quirk, cause, help in _quirks(file) if client.refuses else ():
        if quirk in client.refuses:
            yield file.fault(f"{client.title} does not read a file {cause}", help)
    if client is CODEX and scope is Scope.PROJECT and _is_linked_work_tree(root):
        cause = "Codex does not read the hooks of a linked work tree"
        yield file.fault(cause, f"run `{client.call('install', Scope.USER)}`")


def unread_from(folder: Path, client: ClientConfig, scope: Scope, root: Path) -> InputError | None:
    """A warning if the client would miss the file when it is started in that folder."""
    if not client.only_at_root or scope is not Scope.PROJECT or folder == root:
        return None
    return InputError(
        f"{client.title} runs the project's hooks only when it is started in {root}",
        f"start it there, or install with {client.own_scope_flags}",
    )


def _quirks(file: File) -> Iterator[tuple[Quirk, str, str]]:
    json = JsonText(file.text or "{}")
    if json.has_comments:
        yield Quirk.COMMENTS, "with comments", "remove them"
    if file.mark:
        yield Quirk.BYTE_ORDER_MARK, "with a byte-order mark", _AS_UTF8
    elif re.search("[\udc80-\udcff]", json.text):  # bytes that could not be decoded
        yield Quirk.OLD_ENCODING, "that is not UTF-8", _AS_UTF8
    if other := sorted(json.data.keys() - {"hooks", "description"}):
        yield Quirk.OTHER_KEYS, f"with the key `{other[0]}`", "remove that key"


def _is_linked_work_tree(root: Path) -> bool:
    """A submodule's `.git` is a file too, but names a folder under `modules`."""
    try:
        pointer = (root / ".git").read_text("utf-8", "replace")
    except OSError:
        return False
    return Path(pointer.strip()).parent.name == "worktrees"


_TRUST_HELP = "start `codex` and trust them in its dialog, or under /hooks"
_WRITTEN_KEYS = {"type", "command", "timeout"}


def _codex_trusts_project(settings: object, root: Path) -> bool:
    # A linked work tree has its main checkout's trust, and only git knows where that is.
    level = at(settings, ("projects", str(root), "trust_level"))
    return level == "trusted" or (level is None and (root / ".git").is_file())


def _untrusted_in_codex(
    settings: object, path: Path, entries: Sequence[Entry]
) -> Iterator[InputError]:
    """Errors for our hooks that Codex does not trust, which it skips in silence."""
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
            yield InputError(f"Codex skips hooks that {why}: {', '.join(events)}", _TRUST_HELP)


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
