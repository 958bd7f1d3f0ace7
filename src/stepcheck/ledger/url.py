"""Takes the passwords out of a ledger's URL, even of one that is not well formed.

Only what is left is shown, or handed to a parser whose errors quote their input.
"""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from stepcheck._util.patterns import lazy

URL_HELP = "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password"

_SECRET = r"\w*(?:pass(?!file)|pwd|secret|_key)\w*"
_PLAIN = r"""host|hostaddr|port|dbname|user|passfile|service|options|\w*application_name|\w+_timeout
    |ssl\w+|gss\w+|krb\w+|keepalives\w*|require\w+|oauth_\w+|channel_binding|client_encoding
    |target_session_attrs|load_balance_hosts"""
_KEY = lazy(rf"(?ix)(?P<secret>{_SECRET})|{_PLAIN}")
_PARAMETER = lazy(r"[?&]([\w%]+)=")
_HOST = r"(?:\[[^\]/]*\]|[^\[:/?,@]*)(?::\d*)?"
_PLACE = lazy(rf"(?s){_HOST}(?:,{_HOST})*(?:[/?].*)?")


class LedgerUrl(NamedTuple):
    """A PostgreSQL URL, split into what may be shown and its secrets."""

    shown: str
    secrets: dict[str, str]
    """By libpq's keyword, as they were written."""
    is_readable: bool = True


def is_postgres(location: str) -> bool:
    return re.match(r"(?i)\s*postgres(ql)?:", location) is not None


def split_url(url: str) -> LedgerUrl:
    scheme, _, rest = url.strip().partition(":")
    scheme = f"{scheme.lower()}://"
    # A parameter begins only at a known keyword, since a password may hold a bare `?` or `&`.
    starts = [found for found in _PARAMETER.finditer(rest) if _KEY.fullmatch(unquote(found[1]))]
    ends = [*(found.start() for found in starts), len(rest)]
    login, at, place = rest[2 : ends[0]].rpartition("@")
    user, _, password = login.partition(":")
    secrets = {"password": password} if password else {}
    kept = []
    for found, end in zip(starts, ends[1:], strict=True):
        key = _KEY.fullmatch(unquote(found[1]))
        if key and key["secret"]:
            secrets[key[0].lower()] = rest[found.end() : end]
        else:
            kept.append(rest[found.start() + 1 : end])
    if not rest.startswith("//") or not _PLACE.fullmatch(place) or "\0" in unquote(rest):
        return LedgerUrl(f"{scheme}...", {"password": rest}, is_readable=False)
    user = quote(user, safe="%", errors="replace")
    query = ("&" if "?" in place else "?") + "&".join(kept) if kept else ""
    return LedgerUrl(f"{scheme}{user}{at}{place}{query}", secrets)


def to_mask(location: str) -> set[str]:
    """The texts to mask in output, so that a ledger's password never shows.

    A password that may be an everyday word is masked only where it stands in a URL.
    """
    if not location or not is_postgres(location):
        return set()
    url, found = split_url(location), set()
    for key, secret in url.secrets.items():
        if len(secret) >= 8 and secret not in url.shown:
            found |= {secret, unquote(secret)}
        elif secret:
            found |= {f":{secret}@", f"{key}={secret}"}
    return found
