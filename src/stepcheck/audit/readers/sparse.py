"""Decodes only the named fields of a record, whatever their types, and skips all others."""

from typing import Any, TypedDict, cast

import msgspec

from stepcheck.audit.readers.fields import Json


def shape(keys: str, **nested: object) -> object:
    fields = dict.fromkeys(keys.split(), Any) | nested
    return cast("Any", TypedDict)("Shape", fields, total=False)


def decoder_of(keys: str, **nested: object) -> "msgspec.json.Decoder[Json]":
    return msgspec.json.Decoder(shape(keys, **nested))
