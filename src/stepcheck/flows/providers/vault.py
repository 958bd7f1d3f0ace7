"""Swaps the secrets in a step's output for references, and references for secrets again."""

import hashlib
import hmac
import json
import os
import re
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any

from stepcheck.flows import marks
from stepcheck.flows.calls import CUT_MARK
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.providers.secrets import Masker, forms_of
from stepcheck.ledger.url import to_mask

_NUMBER = "n"
"""Opens the reference to a secret that was a JSON number."""
_DECLARED, _SEEN = "s", "t"
_UNGUESSABLE = 24  # bytes
_MOST_SLOW_KEYS = 20  # any further short token cannot be known again by another process
_ROUNDS = 200_000  # a reference to a weak password must be as slow to guess from as a stored one


class Vault(marks.Vault):
    """Knows the secrets of one run, and the references that stand for them.

    A declared secret's reference is derived from its value, so any process that has the secret can
    turn it back. A token's can be turned back by a process that has seen that token.
    """

    def __init__(self, salt: str, secret_names: Iterable[str]) -> None:
        self._salt = salt.encode()
        self._secret_names, self._masker = tuple(secret_names), Masker()
        self._slow_keys = 0
        self._secrets: dict[str, str] = {}
        self._names: dict[bytes, str] = {}
        self._derived: set[str] = set()
        self._lock = Lock()

    def masker(self, values: Iterable[str] = ()) -> Masker:
        """A masker for these values too. It knows every value that a declared secret has had."""
        found = {os.environ.get(name, "") for name in self._secret_names}.union(values)
        found |= to_mask(os.environ.get("STEPCHECK_LEDGER", ""))
        found.add(os.environ.get("STEPCHECK_TEMPORAL_API_KEY", "").strip())
        found.discard("")
        if not found <= self._masker.values:
            with self._lock:
                self._masker = Masker(found | self._masker.values)
        return self._masker

    def reveal(self, value: Any, found: set[str]) -> Any:
        if not marks.holds_reference(value):
            return value
        self._derive(self.masker().values)

        def secret(reference: re.Match[str]) -> str:
            if (text := self._secrets.get(reference[0][1:-1].removeprefix(_NUMBER))) is None:
                return reference[0]
            found.add(marks.unescaped(text))
            return text

        def revealed(text: str) -> Any:
            true = marks.REFERENCE.sub(secret, text) if marks.OPEN in text else text
            is_number = text.startswith(marks.OPEN + _NUMBER) and marks.REFERENCE.fullmatch(text)
            return json.loads(true) if is_number and true != text else true

        return marks.map_texts(value, revealed)

    def hide(self, value: Any, secrets: set[str]) -> Any:
        return self.stored(value, Masker(secrets, finds_tokens=False))

    def stored(self, value: Any, masker: Masker, schema: Schema = True) -> Any:
        """Replace every secret that the masker finds by a reference.

        What the contract fixes, such as the name `stdout` or a status, gives no secret away.
        """
        declared: Mapping[str, Any] = schema if isinstance(schema, Mapping) else {}
        match value:
            case str():
                return self._text(value, masker)
            case list():
                return [self.stored(item, masker, declared.get("items", True)) for item in value]
            case dict():
                fields = declared.get("properties", {})
                return {
                    key if key in fields else self._text(key, masker): self.stored(
                        item, masker, fields.get(key, True)
                    )
                    for key, item in value.items()
                }
            case bool():
                return value
            case int() | float() if "type" not in declared and str(value) in masker.values:
                return f"{marks.OPEN}{_NUMBER}{self._name(str(value).encode())}{marks.CLOSE}"
        return value

    def is_needed_for(self, value: Any) -> bool:
        """Whether the value holds a reference that no other process could turn back."""
        names = (one[1:-1].removeprefix(_NUMBER) for one in marks.references_in(value))
        return any(name.startswith(_SEEN) and name in self._secrets for name in names)

    def _text(self, text: str, masker: Masker) -> str:
        """The marks that are already there are left as they are."""
        if marks.OPEN not in text and not CUT_MARK.search(text):
            return self._unmarked_text(text, masker)
        parts = re.split(f"({marks.REFERENCE.pattern}|{CUT_MARK.pattern})", text)
        parts[::2] = (self._unmarked_text(part, masker) for part in parts[::2])
        return "".join(parts)

    def _unmarked_text(self, text: str, masker: Masker) -> str:
        data = marks.to_bytes(marks.unescaped(text))
        if not (spans := masker.spans(data)):
            return text
        parts: list[str] = []
        done = 0
        for start, end in spans:
            name = self._name(data[start:end])
            parts += (marks.escaped(marks.to_text(data[done:start])), marks.OPEN, name, marks.CLOSE)
            done = end
        return "".join([*parts, marks.escaped(marks.to_text(data[done:]))])

    def _name(self, secret: bytes) -> str:
        if secret not in self._names:
            self._derive(self.masker().values)
        if secret not in self._names:
            self._learn(secret, _SEEN, self._key_for_token(secret))
        return self._names[secret]

    def _key_for_token(self, token: bytes) -> bytes:
        if len(token) >= _UNGUESSABLE:
            return self._salt
        self._slow_keys += 1
        if self._slow_keys > _MOST_SLOW_KEYS:
            return os.urandom(32)
        return hashlib.pbkdf2_hmac("sha256", token, self._salt, _ROUNDS)

    def _derive(self, values: Iterable[str]) -> None:
        with self._lock:
            for value in sorted(set(values) - self._derived):
                key = hashlib.pbkdf2_hmac("sha256", marks.to_bytes(value), self._salt, _ROUNDS)
                for form in forms_of(value):
                    self._learn(form, _DECLARED, key)
                self._derived.add(value)

    def _learn(self, secret: bytes, kind: str, key: bytes) -> None:
        name = kind + hmac.digest(key, secret, "sha256")[:7].hex()
        self._secrets[name] = marks.escaped(marks.to_text(secret))
        self._names.setdefault(secret, name)
