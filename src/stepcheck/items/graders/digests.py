"""The hashes in a receipt."""

import hashlib
import json

import msgspec

from stepcheck.items.grading.model import Submission


def text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def input_sha256(submission: Submission) -> str:
    """Of compact ASCII JSON with sorted keys, in which an absent field is null."""
    fields = msgspec.to_builtins(submission)
    return text_sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")))
