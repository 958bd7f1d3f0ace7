"""With agents that sleep, four jobs are to finish 20 items three times as fast as one job."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import STEPCHECK, Command, run, show

from stepcheck.items import operations
from stepcheck.items.clarifying import clarify
from stepcheck.items.events import Words
from stepcheck.items.grading.pipeline import pipeline
from stepcheck.ledger.opening import open_ledger

ITEMS, SLEEP_S, LEAST_TIMES = 20, 3, 3
AGENT = f"sh -c 'read _ _ name; sleep {SLEEP_S}; echo done > $name'"


def seconds_with(jobs: int, scratch: Path) -> float:
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=scratch, check=True)
    path, rules = scratch / f"{jobs}.sqlite", pipeline("rules", start=scratch)
    tasks = [Words(f"Write {n}.md", check=f"test -s {n}.md") for n in range(ITEMS)]
    with closing(open_ledger(str(path))) as ledger:
        for item in operations.add(ledger, tasks, scratch):
            clarify(ledger, item.id, rules)
    words = ["do", "--all", "--jobs", str(jobs), "--agent-command", AGENT, "--ledger", path]
    cost = run(Command([STEPCHECK, *words], statuses=(0,)), scratch)
    with closing(open_ledger(str(path))) as ledger:
        if operations.open_items(ledger):
            sys.exit("not every item was closed")
    return cost.wall


def main() -> int:
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        one, four = seconds_with(1, Path(first)), seconds_with(4, Path(second))
    print(f"{ITEMS} items, each with an agent that sleeps for {SLEEP_S} s")
    show("one job", f"{one:.1f} s")
    show("four jobs", f"{four:.1f} s")
    show("the ratio", f"{one / four:.2f}", f"at least {LEAST_TIMES}", one / four >= LEAST_TIMES)
    return int(one / four < LEAST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
