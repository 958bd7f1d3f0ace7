"""The actions that the engines run. They read the clock themselves, to leave start-up out."""

import time
from pathlib import Path

_began = 0.0


def act(index: int, last: int) -> None:
    global _began
    if index == 0:
        _began = time.perf_counter()
    if index == last:
        Path("seconds").write_text(str(time.perf_counter() - _began))


def wait() -> list[float]:
    """Gives when it began and ended, by a clock that all processes share."""
    began = time.time()
    time.sleep(0.2)
    return [began, time.time()]
