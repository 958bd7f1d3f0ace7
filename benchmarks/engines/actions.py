"""The action that every engine runs. Its first and last calls read the clock."""

import time
from pathlib import Path

_began = 0.0


def act(index: int, last: int) -> None:
    global _began
    if index == 0:
        _began = time.perf_counter()
    if index == last:
        Path("seconds").write_text(str(time.perf_counter() - _began))
