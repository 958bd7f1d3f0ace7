"""The ways to group claims and ticks, and the group that each falls in."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from itertools import takewhile
from pathlib import PurePath
from typing import assert_never

from stepcheck.audit.files import STDIN
from stepcheck.audit.findings import Claim, Step, Transcript


class By(StrEnum):
    TOTAL = "total"
    AGENT = "agent"
    MODEL = "model"
    KIND = "kind"
    WEEK = "week"
    FOLDER = "folder"


def group_of(by: By, transcript: Transcript, entry: Step | Claim, folder: str | None) -> str | None:
    """None where the record does not say."""
    match by:
        case By.TOTAL:
            return "all"
        case By.AGENT:
            return transcript.agent or None
        case By.MODEL:
            return transcript.model or None
        case By.KIND:
            return entry.kind.value if isinstance(entry, Claim) else entry.source
        case By.WEEK:
            return _week(transcript.began or "")
        case By.FOLDER:
            return folder
        case _:
            assert_never(by)


def folders_of(paths: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """For each path, its folder one level below the one that holds all that was given.

    So `results`, `results/*` and `results/*/*/log.json` all give the same groups.
    """
    levels = zip(*(_parts(path) for path in given if path != STDIN), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {path: _folder(path, depth + 1) for path in paths if path != STDIN}


def _folder(path: str, depth: int) -> str:
    levels_up = max(len(_parts(path)) - depth, 1)
    return PurePath(os.path.normpath(PurePath(path, *[os.pardir] * levels_up))).as_posix()


def _parts(path: str) -> tuple[str, ...]:
    return PurePath(os.path.abspath(path)).parts  # noqa: PTH100 - links stay unresolved


def _week(began: str) -> str | None:
    """In UTC, so that it is the same on every machine."""
    try:
        moment = datetime.fromisoformat(began)
        year, week, _ = (moment.astimezone(UTC) if moment.tzinfo else moment).isocalendar()
    except (ValueError, OverflowError):
        return None
    return f"{year:04}-W{week:02}"
