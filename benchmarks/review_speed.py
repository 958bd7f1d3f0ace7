"""How long `review` takes on 50 commits with 20 MB of real sessions, and on ten times that."""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import DATA, STEPCHECK, Command, compare, show

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from repos import Repo

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMMITS, SIZE = 50, 20_000_000
LARGEST_SESSION = SIZE // 4
MOST_SECONDS, MOST_TIMES = 3, 10
ROUNDS = 3


def sessions(size: int) -> dict[str, bytes]:
    """Claude Code's sessions of all projects, in the order of their ids, up to `size` bytes."""
    found = {}
    with (DATA / "wild" / "SOURCES.tsv").open(encoding="utf-8") as sources:
        rows = sorted(csv.DictReader(sources, delimiter="\t"), key=lambda row: row["session"])
    for row in rows:
        folder = DATA / "wild" / "sessions" / row["repo"].replace("/", "+")
        path = folder / f"{row['session']}.jsonl.zst"
        if size > 0 and row["agent"] == "Claude Code" and path.exists():
            text = zstd.decompress(path.read_bytes())
            if len(text) <= LARGEST_SESSION:
                found[row["session"]] = text
                size -= len(text)
    return found


def writes(lines: list[bytes]) -> Iterator[tuple[str, str]]:
    """The path and the new text of each edit, within the folder of the session."""
    for line in lines:
        if b'"tool_use"' not in line or b'"file_path"' not in line:
            continue
        row = json.loads(line)
        for block in row.get("message", {}).get("content", []):
            given = block.get("input", {}) if isinstance(block, dict) else {}
            path, text = (
                Path(given.get("file_path", "")),
                given.get("content", given.get("new_string")),
            )
            if text and row.get("cwd") and Path(row["cwd"]) in path.parents:
                path = path.relative_to(row["cwd"])
                if not any(part.startswith(".") for part in path.parts):
                    yield str(path), f"{text}\n"


def built(root: Path, commits: int, size: int) -> Path:
    """A branch whose commits hold what the sessions wrote, each with the session so far."""
    repo, chosen = Repo(root), sessions(size)
    repo.commit()
    repo.branch("work")
    files: dict[str, str] = {}
    for number, (name, text) in enumerate(chosen.items()):
        lines = text.splitlines(keepends=True)
        parts = commits // len(chosen) + (number < commits % len(chosen))
        for part in range(parts):
            start, end = len(lines) * part // parts, len(lines) * (part + 1) // parts
            changed = {}
            for path, new in writes(lines[start:end]):
                changed[path] = files[path] = files.get(path, "") + new
            stored = repo.checkpoint({name: b"".join(lines[:end])}, touched=changed, start=start)
            repo.commit(changed, checkpoint=stored)
    repo.git("gc", "--quiet")  # as in a clone
    megabytes = sum(map(len, chosen.values())) / 1e6
    print(f"{commits} commits: {len(chosen)} sessions, {megabytes:.0f} MB, {len(files)} files")
    return root


def main() -> int:
    with TemporaryDirectory() as folder:
        scratch, commands = Path(folder), {}
        for times in (1, 10):
            root = built(scratch / str(times), COMMITS * times, SIZE * times)
            words = ["sh", "-c", 'cd "$0" && exec "$1" review main..work --json', root, STEPCHECK]
            commands[f"{COMMITS * times} commits"] = Command(words)
        few, many = compare(commands, scratch, ROUNDS).values()
    is_quick, ratio = few.cpu < MOST_SECONDS, many.cpu / few.cpu
    show(f"{COMMITS} commits", f"{few.cpu:.2f} s", f"under {MOST_SECONDS} s", is_quick)
    show(f"{COMMITS * 10} commits", f"{many.cpu:.2f} s")
    show("the ratio", f"{ratio:.1f}", f"at most {MOST_TIMES}", ratio <= MOST_TIMES)
    return int(not is_quick or ratio > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
