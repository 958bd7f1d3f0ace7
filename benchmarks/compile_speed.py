"""Prints the CPU time of compiling flows of 500 and 5,000 steps.

python benchmarks/compile_speed.py
"""

import sys
import tempfile
from pathlib import Path

from measuring import STEPCHECK, Command, compare, show

SMALL, LARGE = 500, 5_000
MOST_TIMES = 12
_HEAD = """\
flow: long
params:
  version: {type: string}
steps:
"""
# Five steps, which read each other, the block before and the very first step.
_BLOCK = """\
  - id: build<N>
    run: make ${{ params.version }}
    expect:
      - file: dist/<N>
  - id: name<N>
    let:
      tag<N>: v${{ steps.build<N>.output.stdout }}-${{ steps.build<BEFORE>.output.exit_code }}
  - id: when<N>
    if: ${{ steps.build0.verdict == 'pass' && len(vars.tag<N>) > 2 }}
    then:
      - id: fetch<N>
        http: http://127.0.0.1:8080/${{ vars.tag<N> }}
  - id: check<N>
    assert:
      - ${{ coalesce(steps.fetch<N>.output.status, 200) == 200 }}
"""


def flow_of(steps: int) -> str:
    blocks = (
        _BLOCK.replace("<N>", str(n)).replace("<BEFORE>", str(max(n - 1, 0)))
        for n in range(steps // 5)
    )
    return _HEAD + "".join(blocks)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch, commands = Path(folder), {}
        for steps in (5, SMALL, LARGE):
            (path := scratch / f"{steps}.yaml").write_text(flow_of(steps), encoding="utf-8")
            commands[str(steps)] = Command([STEPCHECK, "flow", "compile", path])
        costs = compare(commands, scratch, rounds=5)
    start, small, large = costs.values()
    for steps, cost in costs.items():
        show(f"{int(steps):,} steps", f"{cost.cpu:.2f} s", f"{cost.memory:.0f} MB")
    # Start-up flatters the first ratio, so the second leaves it out.
    whole, net = large.cpu / small.cpu, (large.cpu - start.cpu) / (small.cpu - start.cpu)
    for name, ratio in (("5,000 against 500", whole), ("the same, less start-up", net)):
        show(name, f"{ratio:.1f} times", f"at most {MOST_TIMES}", ratio <= MOST_TIMES)
    return int(whole > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
