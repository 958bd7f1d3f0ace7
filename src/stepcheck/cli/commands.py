"""Calls the command that is named, and turns its faults into messages and exit statuses."""

import signal
import sys
from pathlib import Path

from stepcheck._util.startup import import_msgspec_alone
from stepcheck.cli.catalogue import COMMANDS, SUBCOMMANDS
from stepcheck.cli.parser import parser_for
from stepcheck.cli.terminal import complain, write
from stepcheck.errors import InputError, cause_of, nearest

_HELP = ("-h", "--help", "help")
_QUICK = ("audit", "stats", "review")


def run(words: list[str]) -> int:
    # Ignored by whatever started us, this signal would make every exit status read as 0.
    if hasattr(signal, "SIGCHLD") and signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        return _run(words)
    except InputError as error:
        complain(error.message, error.help)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{cause_of(error)}", "check the disk and the current folder")
        return 2


def _run(words: list[str]) -> int:
    name, *rest = words or ["help"]
    if name in COMMANDS:
        if name in _QUICK:
            import_msgspec_alone()
        arguments = parser_for(name).parse(rest)
        if "ledger" not in arguments:
            return int(arguments.act(arguments))
        from stepcheck.cli import running

        return running.run_with_ledger(arguments)
    if name == "help" and rest:
        return _run([*rest, "--help"])
    if name in _HELP:
        from stepcheck.cli.help import overview

        write(sys.stdout, overview())
    elif name == "--version":
        from stepcheck import __version__

        write(sys.stdout, f"stepcheck {__version__}\n")
    else:
        raise _no_such_command(name)
    return 0


def _no_such_command(word: str) -> InputError:
    if word.startswith("-") or "://" in word:  # not quoted, as it may hold a password
        return InputError("a command must come first", "see `stepcheck --help`")
    nested = {name.split()[1]: name for name in SUBCOMMANDS}
    if meant := nearest(word, [*COMMANDS, *nested]):
        help = f"did you mean `stepcheck {meant if meant in COMMANDS else nested[meant]}`?"
    elif Path(word).suffix in (".yaml", ".yml"):
        help = "to run a flow, write `stepcheck run` before it"
    elif Path(word).suffix or "/" in word:
        help = "to audit a transcript, write `stepcheck audit` before it"
    else:
        help = "`stepcheck --help` lists them"
    return InputError(f"there is no command `{word}`", help)
