"""Optional features: whether one is installed, and the command that installs it."""

import shlex
import sys
from importlib.util import find_spec

from stepcheck.errors import InputError

_MODULES = {
    "browser": ("playwright", "bs4", "soupsieve"),
    "cluster": ("psycopg", "temporalio"),
    "console": ("jinja2", "starlette", "uvicorn"),
}


def require(extra: str, feature: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise missing(extra, feature)


def missing(extra: str, feature: str) -> InputError:
    message = f"{feature} needs the `{extra}` extra, which is not installed"
    return InputError(message, f"run `{install_command(extra)}`")


def install_command(extra: str) -> str:
    """The command that installs an extra.

    For the very environment that holds stepcheck, which under pipx or uv is not on the path.

    An installer there keeps the stepcheck that it finds, and fetches only what the extra adds.
    """
    python, wanted = shlex.quote(sys.executable), f"'stepcheck[{extra}]'"
    if find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    return f"uv pip install {wanted} --python {python}"
