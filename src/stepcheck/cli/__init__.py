"""The command line.

A command's module is imported only when that command is called.
"""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress


def script() -> int:
    """The program's entry, in a process of its own."""
    if "_ARGCOMPLETE" in os.environ:
        from stepcheck.cli.completion import answer_the_shell

        answer_the_shell()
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
    if words[:1] == ["hook"]:
        if not _is_from_a_person(words):  # it speaks its client's protocol, even if called wrongly
            from stepcheck.hooks.main import run as answer

            return answer(words[1:])
        words = ["hook", "--help"]
    from stepcheck.cli.commands import run

    return run(words)


def _is_from_a_person(words: list[str]) -> bool:
    return "-h" in words or "--help" in words or (sys.stdin is not None and sys.stdin.isatty())
