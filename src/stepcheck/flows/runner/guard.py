"""Keeps an agent from deciding, by accident, what is a person's to decide. It is no sandbox."""

import os

from stepcheck.errors import InputError


def is_in_agent_step() -> bool:
    return bool(os.environ.get("STEPCHECK_AGENT_STEP"))


def refuse_in_agent_step(action: str) -> None:
    if is_in_agent_step():
        message = f"only a person can {action}, and this was called from inside an agent step"
        raise InputError(message, "finish the task and stop; a check or the operator judges it")
