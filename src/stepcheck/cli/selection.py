"""The arguments that say which transcripts to read, and by which rules."""

import argparse
import re
import sys
import time
from pathlib import Path

from stepcheck.audit.files import STDIN, audit_paths
from stepcheck.errors import InputError
from stepcheck.settings import load_rules, project_root
from stepcheck.verdicts import Report

DEFAULT_LAST = 10
_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a transcript (packed or not), a folder of them, or - for standard input; "
        "with none, this project's recent transcripts",
    )
    parser.add_argument(
        "--config", metavar="FILE", help="use this file, not the project's stepcheck.toml"
    )
    found = parser.add_argument_group("with no PATH")
    found.add_argument(
        "--last",
        type=positive,
        metavar="N",
        help=f"the N most recent (default: {DEFAULT_LAST}, or all with --since)",
    )
    found.add_argument(
        "--since",
        type=_moment,
        metavar="WHEN",
        help="those written since a date (2026-12-01) or in the last while (30m, 8h, 2d, 1w)",
    )
    found.add_argument("--all-projects", action="store_true", help="not only this project's")


def audit_selected(arguments: argparse.Namespace) -> Report:
    rules = load_rules(Path.cwd(), arguments.config)
    narrowed = arguments.last or arguments.since is not None or arguments.all_projects
    if arguments.paths and narrowed:
        message = (
            "--last, --since and --all-projects choose among found transcripts, not given ones"
        )
        raise InputError(message, "leave out either those flags or the paths")
    if STDIN in arguments.paths and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError(
            "nothing is piped to standard input", "pipe a transcript in, or name a file"
        )
    return audit_paths(arguments.paths or _found(arguments), rules)


def _found(arguments: argparse.Namespace) -> list[str]:
    from stepcheck.readers.discovery import recent

    project = None if arguments.all_projects else project_root(Path.cwd())
    last = arguments.last or (DEFAULT_LAST if arguments.since is None else None)
    if paths := recent(project, last=last, since=arguments.since):
        return [str(path) for path in paths]
    where = f" of {project}" if project else ""
    when = "" if arguments.since is None else " from that time"
    wider = "an earlier --since" if when else "--all-projects" if project else "CLAUDE_CONFIG_DIR"
    raise InputError(
        f"found no transcripts{where}{when}", f"name a file or a folder, or try {wider}"
    )


def positive(word: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", word):
        raise argparse.ArgumentTypeError(f"`{word}` is not a whole number above 0")
    return int(word)


def _moment(word: str) -> float:
    from datetime import date, datetime, timedelta

    word = word.strip()
    if span := re.fullmatch(
        r"([0-9]{1,6}) ?(m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)(?: ago)?", word
    ):
        return time.time() - int(span[1]) * _SECONDS[span[2][0]]
    if word in ("today", "yesterday"):
        word = str(date.today() - timedelta(days=word == "yesterday"))
    try:
        return datetime.fromisoformat(word).timestamp()
    except (ValueError, OverflowError, OSError):
        message = f"`{word}` is neither a date such as 2026-12-01 nor a while such as 8h or 2d"
        raise argparse.ArgumentTypeError(message) from None
