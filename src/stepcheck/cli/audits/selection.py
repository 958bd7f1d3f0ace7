"""Audits the transcripts that the arguments choose, with a progress bar if that takes long."""

import argparse
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stepcheck._util.inputs import STDIN
from stepcheck.audit.batch import audit_paths
from stepcheck.audit.cache import Cache, installed, remembered
from stepcheck.audit.findings import Report, Unreadable
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_of
from stepcheck.cli import argument_types
from stepcheck.cli.terminal import complain, is_terminal, write
from stepcheck.errors import InputError
from stepcheck.settings import Settings, project_root

if TYPE_CHECKING:
    from stepcheck.audit.readers.transcript_file import SessionFilter

_DEFAULT_LAST = 10
_DELAY_S = 0.3
_REFRESH_INTERVAL_S = 0.1


def add_arguments(
    parser: argparse.ArgumentParser, *, default_last: int | None = _DEFAULT_LAST
) -> None:
    last = f"{default_last}, or all with --since" if default_last else "all"
    parser.add_argument(
        "paths",
        nargs="*",
        type=argument_types.path,
        metavar="PATH",
        help="a transcript (packed or not), a folder of them, or - for standard input; "
        f"with none, this project's {'recent ' if default_last else ''}transcripts",
    )
    add_config(parser)
    parser.add_argument(
        "-j",
        "--jobs",
        type=argument_types.count,
        metavar="N",
        help="use N processes (default: every core, if there is enough to read)",
    )
    found = parser.add_argument_group("with no PATH")
    found.add_argument(
        "--last",
        type=argument_types.count,
        metavar="N",
        help=f"the N most recent (default: {last})",
    )
    found.add_argument(
        "--since",
        type=argument_types.past_time,
        metavar="WHEN",
        help="those written since a date (2026-12-01) or in the last while (30m, 8h, 2d, 1w)",
    )
    found.add_argument("--all-projects", action="store_true", help="not only this project's")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=argument_types.path,
        metavar="FILE",
        help="use this file, not the project's stepcheck.toml",
    )
    parser.add_argument(
        "--no-cache", action="store_true", help="read everything anew, and keep nothing"
    )


def chosen_cache(arguments: argparse.Namespace) -> Cache | None:
    return None if arguments.no_cache else Cache()


def chosen_rules(arguments: argparse.Namespace, *, timeline: bool) -> Rules:
    return replace(rules_of(Settings(Path.cwd(), arguments.config)), timeline=timeline)


def audit_selected(
    arguments: argparse.Namespace,
    *,
    timeline: bool = False,
    masking: bool = True,
    default_last: int | None = _DEFAULT_LAST,
) -> Report:
    rules = chosen_rules(arguments, timeline=timeline)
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
    paths, wanted = arguments.paths, None
    if not paths:
        from stepcheck.audit.readers.registry import recent
        from stepcheck.audit.readers.transcript_file import SessionFilter

        project = None if arguments.all_projects else project_root(Path.cwd())
        last = arguments.last or (default_last if arguments.since is None else None)
        wanted = SessionFilter(project, arguments.since, last)
        found = recent(wanted, with_plug_ins=_has_plug_ins(chosen_cache(arguments)))
        paths = [str(path) for path in found[-(last or 0) :]]
        if len(paths) < len(found) and not arguments.last:
            message = f"reading the {len(paths)} most recent of {len(found)} transcripts"
            complain(message, "--last and --since choose more", level="note")
    with progress_bar() as watcher:
        report = audit_paths(
            paths,
            rules,
            wanted=wanted,
            processes=arguments.jobs,
            watcher=watcher,
            cache=chosen_cache(arguments),
            masking=masking,
        )
    if wanted and not report.transcripts and not report.errors:
        raise _none_found(wanted)
    if wanted and wanted.last:  # a database holds many
        del report.transcripts[: -wanted.last]
    report.errors = [_pointed_to_review(error) for error in report.errors]
    return report


def _has_plug_ins(cache: Cache | None) -> bool:
    """Looking for them takes a sixth of an audit that finds all else in the cache."""
    from stepcheck.audit.readers.plugins import plug_ins

    return remembered(cache, ("plug-ins", installed()), lambda: bool(plug_ins()))


def _pointed_to_review(error: Unreadable) -> Unreadable:
    """Two dots that are no folder's parent make a range of commits, as in `main..HEAD`."""
    if os.path.lexists(error.path) or not re.search(r"[^/\\.]\.\.|\.\.[^/\\.]", error.path):
        return error
    help = f"for a range of commits, run `stepcheck review {shlex.quote(error.path)}`"
    return replace(error, help=help)


def _none_found(wanted: "SessionFilter") -> InputError:
    where = f" of {wanted.project}" if wanted.project else ""
    when = "" if wanted.since is None else " from that time"
    wider = "try an earlier --since" if when else "try --all-projects"
    wider = wider if where or when else "see where `stepcheck formats` looks"
    return InputError(f"found no transcripts{where}{when}", f"name a file or a folder, or {wider}")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the files done and their total. A quick job shows no bar."""
    due = time.monotonic() + _DELAY_S
    draw: Callable[[int, int], None] | None = None

    def show(done: int, total: int) -> None:
        nonlocal due, draw
        if time.monotonic() >= due and done < total and is_terminal(sys.stderr):
            from stepcheck._terminal.screen import Screen

            due = time.monotonic() + _REFRESH_INTERVAL_S
            if draw is None:
                screen = Screen(partial(write, sys.stderr), sys.stderr.encoding)
                draw = stack.enter_context(screen.bar("files"))
            draw(done, total)

    with ExitStack() as stack:
        yield show
