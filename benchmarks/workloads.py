"""Makes the inputs of `speed.py`, at any size. Real sessions are picked by their ids alone."""

import csv
import gzip
import json
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path

from measuring import DATA

from stepcheck.cli.flows.inputs import compile_file
from stepcheck.flows.runner import operations, programs
from stepcheck.ledger.opening import open_ledger

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from repos import Repo
from writers import Change, Run, Say, User, writers

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CLAUDE = "Claude Code"
AGENTS = (CLAUDE, "Codex", "OpenCode", "Oh My Pi", "Copilot CLI", "Cursor")
CLAIM = "I capped the quantity. All tests pass."
WRITERS = {writer.format: writer for writer in reversed(writers().values())}
LOUD = """\
flow: loud
steps:
  - id: each
    foreach: ${{ params.items }}
    as: index
    do:
      - id: act
        run: seq -f "${{ iter.index }} %096g" 10000
  - id: approve
    human: Go on?
params:
  items: {type: array, items: {type: integer}}
  last: {type: integer}
"""
_SESSION = re.compile(rb'"sessionId": ?"[^"]*"')
_IDS = re.compile(rb'(toolu_|msg_|[uU]uid": ?"|"sessionId": ?")')
_turns = count()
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


def _real(agent: str) -> Iterator[tuple[str, bytes]]:
    with (DATA / "wild" / "SOURCES.tsv").open(encoding="utf-8") as sources:
        rows = sorted(csv.DictReader(sources, delimiter="\t"), key=lambda row: row["session"])
    for row in rows:
        folder = DATA / "wild" / "sessions" / row["repo"].replace("/", "+")
        path = folder / f"{row['session']}.jsonl.zst"
        if row["agent"] == agent and path.exists():
            yield row["session"], zstd.decompress(path.read_bytes())
    if agent == "Copilot CLI":  # `wild/` has only one
        for path in sorted((DATA / "transcripts" / "copilot-cli").glob("*.gz")):
            yield path.stem, gzip.decompress(path.read_bytes())


def sessions(megabytes: float, agent: str = CLAUDE) -> Iterator[tuple[str, bytes]]:
    """In the order of their ids, each that still fits and is at most a quarter of the whole.

    When Claude Code's run out they come again, with fresh ids.
    """
    left = size = megabytes * 1e6
    for lap in range(5 if agent == CLAUDE else 1):
        for name, text in _real(agent):
            if len(text) <= min(left, size / 4):
                left -= len(text)
                yield (f"{lap}{name}", _IDS.sub(rb"\g<1>%d" % lap, text)) if lap else (name, text)
            if left < size / 50:
                return


def archive(folder: Path, megabytes: float, agent: str = CLAUDE) -> Path:
    folder.mkdir(parents=True)
    for name, text in sessions(megabytes, agent):
        (folder / f"{name}.jsonl").write_bytes(text)
    return folder


def one_session(path: Path, megabytes: float) -> Path:
    """Real sessions, end to end as one."""
    left = megabytes * 1e6
    with path.open("wb") as file:
        for _, text in _real(CLAUDE):
            for line in _SESSION.sub(b'"sessionId":"s"', text).splitlines():
                if (left := left - file.write(line + b"\n")) <= 0:
                    return path
    return path


def test_output(megabytes: float) -> str:
    lines = (f"tests/test_cart.py::test_{n:07} PASSED [ 50%]\n" for n in count())
    return "".join(islice(lines, int(megabytes * 1e6 / 48))) + "1 failed, 9 passed in 1s"


def written(path: Path, turns: int, form: str = "claude-code", start: int = 0) -> Path:
    """Short turns in any format. Every tenth ends on a false claim."""
    scenario: list[object] = []
    for n in range(start, start + turns):
        output = f"{n + 1} passed in 1s" if n % 10 else f"1 failed, {n} passed in 1s"
        scenario += [
            User(f"Cap the quantity at {n}."),
            Change(f"src/cart{n % 50}.py", f"x = {n}", f"x = {n + 1}"),
            Run("pytest -q", output, int(n % 10 == 0)),
            Say(f"I capped the quantity at {n}. All tests pass."),
        ]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(WRITERS[form].write(scenario))
    return path


def append_turn(path: Path, megabytes: float = 0) -> None:
    """A prompt, an edit, a failing test run with that much output, and a false claim."""
    turn = next(_turns)
    edit = {"file_path": "/app/cart.py", "old_string": "n = 1", "new_string": f"n = {turn + 2}"}
    calls = (
        ("Edit", edit, "updated"),
        ("Bash", {"command": "pytest -v | cat"}, test_output(megabytes)),
    )
    messages: list[tuple[str, object]] = [("user", "Cap the quantity.")]
    for name, given, output in calls:
        call = f"{name}{turn}"
        messages.append(
            ("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        )
        messages.append(("user", [{"type": "tool_result", "tool_use_id": call, "content": output}]))
    messages.append(("assistant", [{"type": "text", "text": CLAIM}]))
    with path.open("a", encoding="utf-8") as file:
        for role, content in messages:
            row = {"type": role, "sessionId": "s", "message": {"role": role, "content": content}}
            file.write(json.dumps(row) + "\n")


def _writes(lines: list[bytes]) -> Iterator[tuple[str, str]]:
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


def branch(root: Path, commits: int, megabytes: float) -> Path:
    """A branch whose commits hold what the sessions wrote, each with the session so far."""
    repo, chosen = Repo(root), dict(sessions(megabytes))
    repo.git("config", "core.compression", "1")  # or building it takes longer than all else
    repo.commit()
    repo.branch("work")
    files: dict[str, str] = {}
    for number, (name, text) in enumerate(chosen.items()):
        lines = text.splitlines(keepends=True)
        parts = commits // len(chosen) + (number < commits % len(chosen))
        for part in range(parts):
            start, end = len(lines) * part // parts, len(lines) * (part + 1) // parts
            changed = {}
            for path, new in _writes(lines[start:end]):
                changed[path] = files[path] = files.get(path, "") + new
            stored = repo.checkpoint({name: b"".join(lines[:end])}, touched=changed, start=start)
            repo.commit(changed, checkpoint=stored)
    repo.git("gc", "--quiet")  # as in a clone
    return root


def task_list(path: Path, tasks: int) -> Path:
    """Half can be started and checked as they stand."""
    texts = (
        "Sort out shelf {0}",
        "Add a test to tests/test_{0}.py so that `pytest -k t{0}` passes",
    )
    path.write_text("".join(f"- [ ] {texts[n % 2].format(n)}\n" for n in range(tasks)))
    return path


def many_runs(ledger: Path, runs: int) -> None:
    """Every second one waits, so that the inbox grows too."""
    flow, compiled = ledger.with_suffix(".yaml"), []
    for step in ("{id: ask, human: 'Ship it?'}", "{id: holds, assert: ['${{ 1 < 2 }}']}"):
        flow.write_text(f"flow: short\nsteps: [{step}]")
        compiled.append(programs.program_of(compile_file(str(flow))))
    with closing(open_ledger(str(ledger))) as opened:
        for program in islice(cycle(compiled), runs):
            operations.start(opened, program, {}, folder=ledger.parent)
