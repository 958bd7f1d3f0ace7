"""Paths and counts, as every command's arguments take them for their `type`."""

import argparse
import re
from collections.abc import Callable


def path(word: str) -> str:
    if not word:
        raise argparse.ArgumentTypeError("the path is empty; is a shell variable not set?")
    return word


def place_of(word: str) -> str:
    """How a message names such a path."""
    return "standard input" if word == "-" else word


def count(word: str) -> int:
    if not re.fullmatch(r"\s*\+?0*[1-9][0-9]{0,99}\s*", word):
        raise argparse.ArgumentTypeError(f"`{word}` is not a whole number above 0")
    return min(int(word), 10**9)  # there is never more of anything, and SQL's LIMIT takes this


def count_up_to(most: int) -> Callable[[str], int]:
    def bounded(word: str) -> int:
        if (number := count(word)) > most:
            raise argparse.ArgumentTypeError(f"`{word}` is above the limit of {most}")
        return number

    return bounded
