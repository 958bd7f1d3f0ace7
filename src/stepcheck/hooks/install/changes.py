"""Works out what install or uninstall would write. Nothing is written until all of it is known."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from stepcheck.hooks.install import command, files, receipts, toml_switch
from stepcheck.hooks.install.clients import ClientConfig
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.hook_settings import HookSettings
from stepcheck.hooks.install.receipts import Receipt


class Change(NamedTuple):
    """What one file is to become."""

    file: File
    text: str | None
    """None removes the file."""
    receipt: Receipt
    """What to remember afterwards."""
    spent_folders: int = 0

    @property
    def action(self) -> str:
        if self.text == self.file.text:
            return "unchanged"
        return "create" if self.file.text is None else "remove" if self.text is None else "update"

    @property
    def result(self) -> File:
        return replace(self.file, text=self.text)

    def diff(self) -> list[str]:
        old, new = ((text or "").splitlines() for text in (self.file.text, self.text))
        name = str(self.file.path)
        return list(unified_diff(old, new, name, name, lineterm=""))


def to_install(
    client: ClientConfig,
    path: Path,
    timeout: int,
    modes: Mapping[str, str | None],
    *,
    plan_tools: bool,
    portable: bool,
) -> list[Change]:
    file, receipt = _opened(path)
    if client.script:
        if file.text is not None and not command.is_our_plugin(file):
            raise file.fault("was not written by stepcheck", "rename it, then try again")
        called = command.plugin_command(client.name, file)._replace(portable=portable)
        return [Change(file, command.plugin_source(client.script, called, timeout), receipt)]
    settings = HookSettings(client, file, receipt)
    text, switch = settings.add_hooks(timeout, modes, portable=portable), client.plan_tools
    if not plan_tools or switch is None:
        return [Change(file, text, receipt)]
    if not switch.toml_file:
        return [Change(file, settings.switch_on(switch), receipt)]
    toml, its_receipt = _opened(switch.path(path))
    switched = toml_switch.switch_on(toml, switch, its_receipt)
    return [Change(file, text, receipt), Change(toml, switched, its_receipt)]


def to_uninstall(client: ClientConfig, path: Path) -> list[Change]:
    file, switch = files.read(path), client.plan_tools
    receipt = receipts.load(file.target)
    if client.events:
        text = HookSettings(client, file, receipt).without_ours()
    else:
        text = None if command.is_our_plugin(file) else file.text
    changes = [Change(file, text, Receipt(), receipt.made_folders)]
    if switch and switch.toml_file:
        if (receipt := receipts.load(switch.path(path).resolve())).switched:
            toml = files.read(switch.path(path))
            text = toml_switch.switch_back(toml, switch, receipt)
            changes.append(Change(toml, text, Receipt(), receipt.made_folders))
    return changes


def apply(changes: Sequence[Change]) -> None:
    needed = [change for change in changes if change.action != "unchanged"]
    for change in needed:
        files.check_writable(change.file, change.text)
    for change in needed:
        files.write(change.file, change.text)
        receipts.store(change.file.target, change.receipt)
    for change in needed:
        with suppress(OSError):  # something else has been put there since
            for folder in change.file.target.parents[: change.spent_folders]:
                folder.rmdir()


def _opened(path: Path) -> tuple[File, Receipt]:
    file = files.read(path)
    if file.text is not None:
        return file, receipts.load(file.target)
    missing = takewhile(lambda folder: not folder.exists(), file.target.parents)
    return file, Receipt(made_file=True, made_folders=len(list(missing)))
