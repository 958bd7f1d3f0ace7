"""One scenario, written in every format. Each module here has `WRITERS`."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

ROOT = "/home/dev/app"


class User(NamedTuple):
    text: str


class Say(NamedTuple):
    text: str


class Run(NamedTuple):
    command: str
    output: str = ""
    code: int = 0


class Refused(NamedTuple):
    """A command that the user did not allow."""

    command: str


class Change(NamedTuple):
    """An edit that lands, unless it `misses`. The path is relative to `ROOT`."""

    path: str = "src/cart.py"
    old: str = "x = 1"
    new: str = "x = 2"
    misses: bool = False


class Plan(NamedTuple):
    """The whole plan: each text with `pending`, `in_progress` or `completed`."""

    steps: dict[str, str]


class Injected(NamedTuple):
    """A hook's send-back, stored as this client stores one. It ends the turn."""

    text: str


class Alien(NamedTuple):
    """A record of a type that no reader knows, with no call in it."""


class Writer(NamedTuple):
    format: str
    write: Callable[[list], bytes]
    by_line: bool = True
    """Whether it has one record a line."""


def writers():
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    return {name: writer for module in modules for name, writer in module.WRITERS.items()}
