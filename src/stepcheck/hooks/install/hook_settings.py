"""Our entries in a client's JSON settings, which list hooks by event."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from stepcheck.hooks.install.clients import ClientConfig, Switch
from stepcheck.hooks.install.command import Command, recognised
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.json_text import JsonText, Keys
from stepcheck.hooks.install.receipts import Receipt

_LONGEST_TIMEOUT = 1 << 53  # a longer number could not be divided
_VERSION = "version"


class Entry(NamedTuple):
    """One hook of ours."""

    keys: Keys
    event: str
    matcher: object
    timeout: float | None
    """In seconds."""
    command: Command
    fields: dict[str, Any]
    """The hook as it is written."""

    @property
    def line(self) -> str:
        return str(self.fields["command"])


class HookSettings:
    """Finds, adds and removes our hooks in one settings file."""

    def __init__(self, client: ClientConfig, file: File, receipt: Receipt) -> None:
        """Edits are noted in `receipt`, and undone by it."""
        self._client, self._file, self._receipt = client, file, receipt
        self._is_blank = not (file.text or "").strip()
        try:
            self.json = JsonText("{}\n" if self._is_blank else file.text or "")
        except (ValueError, RecursionError) as error:
            raise file.fault(f"not valid JSON: {error}") from None
        self._expect((), dict)
        self._expect(("hooks",), dict)
        for event in client.events:
            self._expect(("hooks", event), list)

    def entries(self) -> Iterator[Entry]:
        for event, groups in (self.json.get(("hooks",)) or {}).items():
            for rank, group in _objects(groups):
                for place, hook in self._hooks_in(group):
                    if command := recognised(self._client.name, hook.get("command")):
                        keys = ("hooks", event, rank, *place)
                        timeout = self._seconds(hook.get("timeout"))
                        matcher = group.get("matcher") or ""
                        yield Entry(keys, event, matcher, timeout, command, hook)

    def covers(self, entry: Entry) -> bool:
        """Whether it is called for every tool that we need."""
        return entry.matcher in ("", "*", self._client.events.get(entry.event, entry.matcher))

    def add_hooks(self, timeout: int, modes: Mapping[str, str | None], *, portable: bool) -> str:
        """`modes` are for the events that have no hook of ours yet."""
        if self._is_blank:
            self._receipt.blank = self._file.text
        if self._client.is_flat and _VERSION not in self.json.data:
            self._make((_VERSION,), 1)
            self._receipt.added_version = True
        units = timeout * self._client.timeout_units_per_second
        commands = {entry.event: entry.command for entry in self.entries()}
        kept: set[str] = set()
        # From the end, so that a removal moves no entry that is still to come.
        for entry in reversed(list(self.entries())):
            if entry.event in kept or not self.covers(entry):
                self._remove(entry)
                continue
            kept.add(entry.event)
            if entry.line != (line := entry.command._replace(portable=portable).line):
                self._set(entry.keys, "command", line)
            if (entry.timeout or 0) < timeout:
                self._set(entry.keys, "timeout", units)
        for event, matcher in self._client.events.items():
            if event not in kept:
                command = commands.get(event, Command(self._client.name, modes.get(event)))
                line = command._replace(portable=portable).line
                hook = {"type": "command", "command": line, "timeout": units}
                body: Mapping[str, object] = hook if self._client.is_flat else {"hooks": [hook]}
                group = {**({"matcher": matcher} if matcher else {}), **body}
                self._make(("hooks", event), [])
                self.json.add(("hooks", event), None, group)
        return self.json.text

    def switch_on(self, switch: Switch) -> str:
        if not switch.is_on(self.json.get(switch.keys)):
            self._expect(switch.keys[:-1], dict)
            self._make(switch.keys, switch.on)
            self.json.replace(switch.keys, json.dumps(switch.on))
            self._receipt.switched = True
        return self.json.text

    def without_ours(self) -> str | None:
        """None if nothing is left of a file that install made."""
        before, switch = self.json.text, self._client.plan_tools
        for entry in reversed(list(self.entries())):
            self._remove(entry)
            self._tidy(("hooks", entry.event))
        if switch and self._receipt.switched and self.json.get(switch.keys) == switch.on:
            self._undo(switch.keys)
        if self.json.text == before:
            return self._file.text
        # Hooks that were added since then need the version.
        is_spent = _VERSION in self.json.data and not self.json.get(("hooks",))
        if is_spent and self._receipt.added_version:
            self._undo((_VERSION,))
        if self.json.text.strip() == "{}":
            if self._receipt.made_file or self._receipt.blank is not None:
                return self._receipt.blank
        return self.json.text

    def _hooks_in(self, group: dict[str, Any]) -> list[tuple[Keys, dict[str, Any]]]:
        if self._client.is_flat:
            return [((), group)]
        return [(("hooks", place), hook) for place, hook in _objects(group.get("hooks"))]

    def _seconds(self, timeout: object) -> float | None:
        if not isinstance(timeout, int | float):
            return None
        return min(max(timeout, 0), _LONGEST_TIMEOUT) / self._client.timeout_units_per_second

    def _expect(self, keys: Keys, kind: type) -> None:
        value = self.json.get(keys)
        if not isinstance(value, kind) and (value is not None or not keys):
            place = f"`{_dotted(keys)}`" if keys else "the whole file"
            raise self._file.fault(f"{place} must be {'an object' if kind is dict else 'a list'}")

    def _set(self, keys: Keys, key: str, value: object) -> None:
        if key in self.json.get(keys):
            self.json.replace((*keys, key), json.dumps(value))
        else:
            self.json.add(keys, key, value)

    def _make(self, keys: tuple[str, ...], new: object) -> None:
        """Make sure that a value is there, and note each empty one that is about to be filled."""
        if keys:
            self._make(keys[:-1], {})
            if keys[-1] not in self.json.get(keys[:-1]):
                self.json.add(keys[:-1], keys[-1], new)
                return
        value = self.json.get(keys)
        if self.json.is_hollow(keys) or not isinstance(value, dict | list):
            self._receipt.sources.setdefault(_dotted(keys), self.json.source(keys))
        if value is None:
            self.json.replace(keys, json.dumps(new))

    def _remove(self, entry: Entry) -> None:
        is_alone = not self._client.is_flat and len(self.json.get(entry.keys[:-1])) == 1
        self.json.remove(entry.keys[:-2] if is_alone else entry.keys)

    def _tidy(self, keys: Keys) -> None:
        if self.json.is_hollow(keys):
            self._undo(keys)

    def _undo(self, keys: Keys) -> None:
        source = self._receipt.sources.get(_dotted(keys))
        if source or not keys:
            self.json.replace(keys, source or "{}")
        else:
            self.json.remove(keys)
            self._tidy(keys[:-1])


def _objects(values: object) -> Iterator[tuple[int, dict[str, Any]]]:
    for rank, value in enumerate(values if isinstance(values, list) else ()):
        if isinstance(value, dict):
            yield rank, value


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
