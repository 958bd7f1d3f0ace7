"""The evidence named `audit`: the findings with their timeline, as the reports take them."""

import msgspec
from msgspec import Struct

from stepcheck.audit.findings import Transcript


class StoredAudit(Struct, frozen=True, tag_field="schema", tag=1):
    transcript: Transcript


def encoded(transcript: Transcript) -> bytes:
    return msgspec.json.encode(StoredAudit(transcript))
