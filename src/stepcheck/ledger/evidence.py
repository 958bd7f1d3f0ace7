"""Puts evidence in a ledger, and takes it out again checked against its hash."""

from stepcheck.ledger.chain import content_hash
from stepcheck.ledger.model import RESTORE, Ledger, LedgerError
from stepcheck.ledger.stored import Attachment


def attach(ledger: Ledger, name: str, content: bytes, media_type: str) -> Attachment:
    return Attachment(name, ledger.keep(content), len(content), media_type)


def fetch(ledger: Ledger, digest: str) -> bytes:
    content = ledger.evidence(digest)
    if content is None or content_hash(content) != digest:
        message = f"the evidence {digest} {'is missing' if content is None else 'was altered'}"
        raise LedgerError(message, RESTORE)
    return content
