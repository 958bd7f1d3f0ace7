"""Heads and questions, from the columns that every store gives them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from stepcheck.ledger.model import DamagedError, Question, Stream

_UNREADABLE = (msgspec.DecodeError, TypeError, UnicodeError, RecursionError)


def stream_from(row: Sequence[Any]) -> Stream:
    number, id, kind, length, digest, created_ms, updated_ms, status, title, summary = row
    try:
        fields = {
            "id": id,
            "kind": kind,
            "number": number,
            "head": {"length": length, "hash": digest},
            "listing": {"status": status, "title": title, "summary": msgspec.json.decode(summary)},
            "created_ms": created_ms,
            "updated_ms": updated_ms,
        }
        return msgspec.convert(fields, Stream)
    except _UNREADABLE as error:
        raise DamagedError(f"the record of `{id}`", f"its head was altered ({error})") from None


def question_from(row: Sequence[Any]) -> Question:
    id, stream, text, asked_ms, details, is_open = row
    try:
        fields = {"id": id, "stream": stream, "text": text, "asked_ms": asked_ms}
        fields |= {"details": msgspec.json.decode(details), "is_open": bool(is_open)}
        return msgspec.convert(fields, Question)
    except _UNREADABLE as error:
        raise DamagedError(f"question `{id}`", f"it was altered ({error})") from None
