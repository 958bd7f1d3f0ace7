"""Turns one setting of a TOML file on, and back."""

import re
import tomllib
from contextlib import suppress
from typing import Any

from stepcheck.hooks.install.clients import Switch
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.json_text import at
from stepcheck.hooks.install.receipts import Receipt


def parsed(file: File) -> dict[str, Any]:
    try:
        return tomllib.loads(file.text or "")
    except (ValueError, RecursionError) as error:
        raise file.fault(f"not valid TOML: {error}") from None


def switch_on(file: File, switch: Switch, receipt: Receipt) -> str:
    before, data = file.text or "", parsed(file)
    if switch.is_on(at(data, switch.keys)):
        return before
    for edit in (_appended, _edited):
        with suppress(ValueError, TypeError, AttributeError):
            after = edit(before, switch)
            if _differs_by_switch(data, tomllib.loads(after), switch):
                receipt.switched, receipt.lines = True, _changed_lines(before, after)
                return after
    name = ".".join(switch.keys)
    raise file.fault(f"`{name}` cannot be set beside what is there", "set it to true by hand")


def switch_back(file: File, switch: Switch, receipt: Receipt) -> str | None:
    """If the user has changed those lines since, the setting is theirs."""
    text, data, (old, new) = file.text or "", parsed(file), receipt.lines
    for match in re.finditer(re.escape(new), text):
        undone = text[: match.start()] + old + text[match.end() :]
        with suppress(ValueError):
            if _differs_by_switch(tomllib.loads(undone), data, switch):
                return None if receipt.made_file and not undone.strip() else undone
    return file.text


def _appended(text: str, switch: Switch) -> str:
    *table, key = switch.keys
    lines = [*([""] if text else []), f"[{'.'.join(table)}]", f"{key} = true", ""]
    return text + ("\r\n" if "\r\n" in text else "\n").join(lines)


def _edited(text: str, switch: Switch) -> str:
    return with_value(text, switch.keys, switch.on, inline=True)


def with_value(text: str, keys: tuple[str, ...], value: object, *, inline: bool = False) -> str:
    """The text with one value set. `inline` is for the tables that have to be made."""
    import tomlkit

    is_crlf = text.count("\r\n") == text.count("\n") > 0
    document = tomlkit.parse(text.replace("\r\n", "\n") if is_crlf else text)
    table: Any = document
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.inline_table() if inline else tomlkit.table()
        table = table[key]
    table[keys[-1]] = value
    return document.as_string().replace("\n", "\r\n" if is_crlf else "\n")


def _differs_by_switch(off: dict[str, Any], on: dict[str, Any], switch: Switch) -> bool:
    was, now = (switch.is_on(at(data, switch.keys)) for data in (off, on))
    return now and not was and _without(off, switch.keys) == _without(on, switch.keys)


def _without(table: Any, keys: tuple[str, ...]) -> Any:
    if not isinstance(table, dict):
        return table
    rest = {key: value for key, value in table.items() if key != keys[0]}
    inner = _without(table.get(keys[0], {}), keys[1:]) if keys[1:] else {}
    return rest if inner == {} else rest | {keys[0]: inner}


def _changed_lines(before: str, after: str) -> tuple[str, str]:
    if after.startswith(before):
        return "", after.removeprefix(before)
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    return "".join(old), "".join(new)
