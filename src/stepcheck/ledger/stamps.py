"""When an event happened, and who brought it about."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def actor() -> str:
    """The account's name. Anyone who can write to the ledger can claim any."""
    import getpass

    try:
        return getpass.getuser().encode("utf-8", "replace").decode()
    except (KeyError, OSError, ImportError):
        return "the operator"
