"""The hooks' own settings."""

from enum import StrEnum
from typing import NamedTuple

from stepcheck.hooks.deadline import DEFAULT_SECONDS
from stepcheck.settings import Settings

SECONDS_WITH_A_MODEL = 45.0


class Mode(StrEnum):
    SEND_BACK = "send-back"
    WARN = "warn"
    OFF = "off"


class Options(NamedTuple):
    mode: Mode
    deadline: float
    second_opinion: bool = False


def hook_options(settings: Settings, mode: str | None = None) -> Options:
    """`mode` is the flag's value."""
    chosen = settings.choice("hook", "mode", list(Mode), flag=mode)
    deadline = settings.number("hook", "deadline", most=600)
    second_opinion = settings.switch("hook", "second-opinion", own=True)
    usual = SECONDS_WITH_A_MODEL if second_opinion else DEFAULT_SECONDS
    return Options(Mode(chosen or Mode.SEND_BACK), deadline or usual, second_opinion)
