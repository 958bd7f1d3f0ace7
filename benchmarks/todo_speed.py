"""How `todo` grows: over 10,000 items it is to take at most 12 times as long as over 1,000."""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import STEPCHECK, Command, compare, show

from stepcheck.items import operations
from stepcheck.items.clarifying import clarify
from stepcheck.items.events import Words
from stepcheck.items.grading.pipeline import pipeline
from stepcheck.ledger.opening import open_ledger

FEW, MANY = 1_000, 10_000
MOST_TIMES = 12
ROUNDS = 5


def filled(scratch: Path, count: int) -> Path:
    """All are open: a third clarified, a third with a question, and a third only captured."""
    path, rules = scratch / f"{count}.sqlite", pipeline("rules", start=scratch)
    tasks = [
        Words(f"Sort out shelf {n}") if n % 3 else Words(f"Write {n}.md", check=f"test -s {n}.md")
        for n in range(count)
    ]
    with closing(open_ledger(str(path))) as ledger:
        for n, item in enumerate(operations.add(ledger, tasks, scratch)):
            if n % 3 < 2:
                clarify(ledger, item.id, rules)
    return path


def main() -> int:
    ratios = []
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        ledgers = {f"{count:,} items": filled(scratch, count) for count in (FEW, MANY)}
        for words in (["todo"], ["todo", "--json"]):
            commands = {
                name: Command([STEPCHECK, *words, "--ledger", path], statuses=(0,))
                for name, path in ledgers.items()
            }
            costs = compare(commands, scratch, ROUNDS)
            print(" ".join(words))
            for name, cost in costs.items():
                show(name, f"{cost.wall:.2f} s")
            few, many = costs.values()
            ratios.append(ratio := many.wall / few.wall)
            show("the ratio", f"{ratio:.1f}", f"at most {MOST_TIMES}", ratio <= MOST_TIMES)
    return int(max(ratios) > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
