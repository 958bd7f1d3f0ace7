"""The command line. A command's module is imported only when that command is called."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress


def script() -> int:
    """The program's entry, in a process of its own."""
    # The work makes many small objects and next to no cycles.
    gc.set_threshold(200_000, 50, 100)
    status = main()
    if sys.argv[1:2] == ["hook"]:  # an agent is waiting, and there is nothing to tidy up
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # so that the exit does not search them all
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"]:  # it speaks its client's protocol, even when it is called wrongly
        from stepcheck.hooks.main import run as answer

        return answer(words[1:])
    from stepcheck.cli.commands import run

    return run(words)
