"""Instance keys, such as `/each[2]/deploy`. A block's prefix is its steps' keys without the id."""

from stepcheck._util.patterns import lazy
from stepcheck.flows.ir.model import Hook

_ATTEMPT = lazy(r"#[0-9]+")
_ASIDE = lazy(r"~[0-9]+")
_ROUND = lazy(r"\[[0-9]+\]")
_BELOW_STEP = lazy(r"(?:\[[0-9]+\]|#[0-9]+|/hook:\w+:[0-9]+)$")
_HOOK = lazy(r"/hook:\w+:[0-9]+/")


def of_round(key: str, index: int) -> str:
    return f"{key}[{index}]"


def of_call(key: str, attempt: int) -> str:
    return key if attempt == 1 else f"{key}#{attempt}"


def of_repair(key: str, hook: Hook, trigger: int) -> str:
    return f"{key}/hook:{hook}:{trigger}"


def prefix_of(key: str) -> str:
    return key.rpartition("/")[0]


def id_of(key: str) -> str:
    return key.rpartition("/")[2].partition("~")[0]


def set_aside(key: str, number: int) -> str:
    """A key that no flow has, for the record of a loop whose list was edited."""
    return f"{key}~{number}"


def is_set_aside(key: str) -> bool:
    return "~" in key


def parent_of(key: str) -> str:
    """The step that holds this one, or nothing."""
    return _BELOW_STEP.sub("", prefix_of(key))


def rank_below(parent: str, key: str) -> tuple[bool, int]:
    """Orders a step's blocks: its rounds or attempts, then its repairs."""
    block = prefix_of(key)[len(parent) :]
    return block.startswith("/"), int("".join(filter(str.isdigit, block)) or 0)


def rounds_of(key: str) -> str:
    """The numbers of the rounds that a step is in, as `[2][0]`."""
    return "".join(_ROUND.findall(key))


def effect_key(key: str) -> str:
    """The same in every attempt of a call, since they all act on one world."""
    return _ATTEMPT.sub("", key) if "#" in key else key


def is_in_repair(key: str) -> bool:
    return "/hook:" in key and _HOOK.search(key) is not None


def shown(key: str) -> str:
    return _ASIDE.sub("", key[1:]) if is_set_aside(key) else key[1:]
