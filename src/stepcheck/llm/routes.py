"""Says where a profile's requests go. There is no default, and a project's file has no say."""

import os
import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.masking import MASK, mask
from stepcheck._util.network import is_loopback
from stepcheck.errors import InputError
from stepcheck.settings import Settings, Table, user_file

DEFAULT_DEADLINE = 120.0
_VARIABLES = {"url": "STEPCHECK_MODEL_URL", "model": "STEPCHECK_MODEL"}
_KEY_VARIABLE = "STEPCHECK_MODEL_KEY"
_EXAMPLE = "http://127.0.0.1:11434/v1"
_MAX_QUOTE = 300


class Profile(StrEnum):
    FAST = "fast"
    STANDARD = "standard"


class Route(Struct, frozen=True):
    url: str
    """The base, without a closing slash."""
    model: str
    key: str = ""
    deadline: float = DEFAULT_DEADLINE
    """Seconds for one call, with its retries."""

    def __repr__(self) -> str:
        return f"Route({self.url!r}, {self.model!r})"

    def quote(self, text: str) -> str:
        """The server's words, fit to show. Some servers echo the key that they reject."""
        return one_line(mask(text.replace(self.key, MASK) if self.key else text), _MAX_QUOTE)


class _Setting(NamedTuple):
    text: str
    place: str


def find_route(settings: Settings, profile: Profile, warn: Callable[[str], None]) -> Route | None:
    """The profile's route, or None if none is set. A URL or a model alone is an error."""
    if passed_over := settings.passed_over("models"):
        warn(passed_over)
    shared = settings.user.table("models")
    own = shared.table(profile)
    own.allow("url", "model", "key-variable")
    url, model = (_setting(key, own, shared) for key in _VARIABLES)
    if url is None and model is None:
        return None
    if url is None or model is None:
        key = "url" if url is None else "model"
        advice = f"set {_VARIABLES[key]}, or `{key}` under [models] in {user_file()}"
        raise InputError(f"the route of the `{profile}` profile has no {key}", advice)
    # A key is meant for one server, so a URL that overrides another does not inherit its key.
    keyed = {own.place("url"): (own,), shared.place("url"): (own, shared)}.get(url.place, ())
    deadline = settings.number("models", "deadline", most=3_600, own=True)
    base = _base_url(url)
    return Route(base, model.text, _key(keyed, base, shared), deadline or DEFAULT_DEADLINE)


def require_route(settings: Settings, profile: Profile, warn: Callable[[str], None]) -> Route:
    if route := find_route(settings, profile, warn):
        return route
    raise InputError(
        f"no model is set for the `{profile}` profile",
        f"set STEPCHECK_MODEL_URL (such as {_EXAMPLE}) and STEPCHECK_MODEL, "
        f"or `url` and `model` under [models] in {user_file()}",
    )


def _setting(key: str, *tables: Table) -> _Setting | None:
    return _in_variable(_VARIABLES[key]) or _in_tables(key, tables)


def _in_variable(name: str) -> _Setting | None:
    text = os.environ.get(name, "").strip()
    return _Setting(text, name) if text else None


def _in_tables(key: str, tables: tuple[Table, ...]) -> _Setting | None:
    table = next((table for table in tables if key in table), None)
    if table is None:
        return None
    value = table.values[key]
    if not isinstance(value, str) or not value.strip():
        raise table.fault(key, "must be a text", f'write it as {key} = "..."')
    return _Setting(value.strip(), table.place(key))


def _base_url(url: _Setting) -> str:
    """Checks the URL and returns its base. An error never shows it: it may hold a password."""
    if re.search("[@?#]", url.text):
        advice = f"give the base alone, and any key in {_KEY_VARIABLE}"
        raise InputError(f"{url.place} cannot hold a password, a query or a fragment", advice)
    try:
        parts = urlsplit(url.text)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or not _is_one_word(url.text):
        raise InputError(f"{url.place} is not an http or https URL", f"write it like {_EXAMPLE}")
    return url.text.rstrip("/").removesuffix("/chat/completions")


def _common_key(base: str, shared: Table) -> _Setting | None:
    """The variable's key, if it is meant for this server. It never goes to two that are remote."""
    if (key := _in_variable(_KEY_VARIABLE)) is None:
        return None
    has_own_key: dict[str, bool] = {}
    for own in map(shared.table, Profile):
        if url := _setting("url", own, shared):
            has_own_key[_base_url(url)] = "key-variable" in own or (
                "url" not in own and "key-variable" in shared
            )
    remote = {urlsplit(url).netloc for url in has_own_key if not is_loopback(url)}
    if len(remote) < 2:
        return key
    if not any(has_own_key.values()):
        raise InputError(
            f"{_KEY_VARIABLE} would be sent to two servers, {' and '.join(sorted(remote))}",
            f"give each profile that needs a key its own `key-variable` in {user_file()}",
        )
    return None if has_own_key[base] else key


def _key(tables: tuple[Table, ...], base: str, shared: Table) -> str:
    """The route's API key. An error never shows `key-variable`: it may be a pasted key."""
    key = _common_key(base, shared)
    if key is None and (name := _in_tables("key-variable", tables)):
        if (found := _in_variable(name.text)) is None:
            advice = "give it the name of an environment variable, and set that to the key"
            raise InputError(f"{name.place} names a variable that is not set", advice)
        key = _Setting(found.text, name.place)
    if key and not _is_one_word(key.text):
        raise InputError(
            f"the key from {key.place} holds a space or a character that no key has",
            "set the variable to the key alone",
        )
    return key.text if key else ""


def _is_one_word(text: str) -> bool:
    return re.fullmatch("[!-~]+", text) is not None
