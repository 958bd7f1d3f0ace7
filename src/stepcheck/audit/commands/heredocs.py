"""Cuts here-documents out of a script. The grammar misreads several common forms of them."""

import re
from bisect import bisect_right
from collections import defaultdict

from stepcheck._util.patterns import lazy

MARK = "@heredoc-"
_OPENER = lazy(r"""(?<!<)<<(?!<)-?[ \t]*\\?(['"]?)([A-Za-z_][\w.-]{0,60})\1""")


def cut_heredocs(script: str) -> tuple[str, dict[str, str]]:
    """Replace each here-document with an input redirect from a name, and map names to bodies."""
    if "<<" not in script:
        return script, {}
    lines = script.split("\n")
    places: dict[str, list[int]] = defaultdict(list)
    for number, line in enumerate(lines):
        # Inside a substitution, bash lets the bracket share the closing line.
        places[line.strip().partition(")")[0]].append(number)
    bodies: dict[str, str] = {}
    kept: list[str] = []
    used = -1  # the last line that belongs to the current one

    def take(opener: re.Match[str]) -> str:
        nonlocal used
        ends = places.get(opener[2], [])
        index = bisect_right(ends, used)
        if index == len(ends):
            return opener[0]  # a shift, or text inside quotes
        name = f"{MARK}{len(bodies)}"
        bodies[name] = "".join(f"{line}\n" for line in lines[used + 1 : ends[index]])
        used = ends[index]
        return f"< {name}"

    for number, line in enumerate(lines):
        if number > used:
            used = number
            kept.append(_OPENER.sub(take, line))
        elif number == used and ")" in line:
            kept.append(line[line.index(")") :])
    return "\n".join(kept), bodies
