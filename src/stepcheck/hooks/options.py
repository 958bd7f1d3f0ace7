"""The hook's own settings."""

from enum import StrEnum
from typing import NamedTuple

from stepcheck.hooks import DEFAULT_SECONDS
from stepcheck.settings import Settings

SECONDS_WITH_A_MODEL = 45.0


class HookMode(StrEnum):
    """What the hook does about a flagged claim or concern when the agent stops."""

    SEND_BACK = "send-back"
    WARN = "warn"
    OFF = "off"


class HookOptions(NamedTuple):
    mode: HookMode
    deadline: float
    second_opinion: bool = False


def hook_options(settings: Settings, mode: str | None = None) -> HookOptions:
    """Reads the `[hook]` settings. `mode` is the value of the `--mode` flag."""
    chosen = settings.choice("hook", "mode", list(HookMode), flag=mode)
    deadline = settings.number("hook", "deadline", most=600)
    second_opinion = settings.switch("hook", "second-opinion", own=True)
    usual = SECONDS_WITH_A_MODEL if second_opinion else DEFAULT_SECONDS
    return HookOptions(HookMode(chosen or HookMode.SEND_BACK), deadline or usual, second_opinion)
