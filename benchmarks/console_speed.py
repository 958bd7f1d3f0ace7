"""With 10,000 runs stored, a console page is to take at most twice as long as with 100."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import SplitResult, urlsplit

from measuring import STEPCHECK, show

from stepcheck.cli.flows.inputs import compile_file
from stepcheck.flows.runner import operations, programs
from stepcheck.items import operations as items
from stepcheck.items.events import Words
from stepcheck.ledger.opening import open_ledger

FEW, MANY = 100, 10_000
MOST_TIMES = 2
ROUNDS = 31
# Every second run waits, so that the inbox grows too.
FLOWS = [
    "flow: asks\nsteps: [{id: ask, human: 'Ship it?'}]",
    "flow: passes\nsteps: [{id: holds, assert: ['${{ 1 < 2 }}']}]",
]
PAGES = ["/?", "/runs?", "/runs?status=waiting&", "/runs?before=60&", "/runs/r1?"]
PAGES += ["/runs/r2/steps/1?", "/items?", "/items/i1?", "/audits?"]


def filled(scratch: Path, count: int) -> Path:
    path, flow, compiled = scratch / f"{count}.sqlite", scratch / "flow.yaml", []
    for text in FLOWS:
        flow.write_text(text)
        compiled.append(programs.program_of(compile_file(str(flow))))
    with closing(open_ledger(str(path))) as ledger:
        for n in range(count):
            operations.start(ledger, compiled[n % 2], {}, folder=scratch)
        items.add(ledger, [Words("Sort out the shelf")], scratch)
    return path


@contextmanager
def serving(ledger: Path) -> Iterator[SplitResult]:
    words = [STEPCHECK, "serve", "--port", "0", "--ledger", ledger]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    home = {"HOME": str(ledger.parent), "PATH": os.defpath}
    with subprocess.Popen(words, cwd=ledger.parent, env=home, text=True, **pipes) as process:
        try:
            yield urlsplit(process.stdout.readline().strip())
        finally:
            process.terminate()


def seconds(address: SplitResult, page: str) -> float:
    with closing(HTTPConnection(address.netloc)) as connection:
        began = time.perf_counter()
        connection.request("GET", page + address.query)
        response = connection.getresponse()
        if not response.read() or response.status != 200:
            raise SystemExit(f"{page} gave {response.status}")
        return time.perf_counter() - began


def main() -> int:
    ratios = []
    with TemporaryDirectory() as folder:
        ledgers = [filled(Path(folder), count) for count in (FEW, MANY)]
        with serving(ledgers[0]) as small, serving(ledgers[1]) as large:
            for page in PAGES:
                pairs = [(seconds(small, page), seconds(large, page)) for _ in range(ROUNDS)]
                few, many = map(median, zip(*pairs, strict=True))
                ratios.append(ratio := many / few)
                name = f"{page[:-1]}: {few * 1000:.1f} and {many * 1000:.1f} ms"
                show(name, f"{ratio:.2f}", f"at most {MOST_TIMES}", ratio <= MOST_TIMES)
    return int(max(ratios) > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
