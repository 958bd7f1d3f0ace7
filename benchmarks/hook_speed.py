"""Prints the CPU time of a Stop hook after one more turn, beside a peer's and a bare interpreter.

python benchmarks/hook_speed.py
"""

import json
import sys
import tempfile
from itertools import count
from pathlib import Path

import corpus
from measuring import STEPCHECK, Command, Cost, compare, peer, run, show

SIZES = (0.2, 2, 20, 200)  # MB
CLAIM = "I capped the quantity. All tests pass."
_turns = count()


def append_turn(path: Path) -> None:
    """A prompt, an edit, a failing test run, and a false claim."""
    turn = next(_turns)
    edit = {"file_path": "/app/cart.py", "old_string": "n = 1", "new_string": f"n = {turn + 2}"}
    calls = (("Edit", edit, "updated"), ("Bash", {"command": "pytest -q | tail"}, "1 failed in 1s"))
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


def measure(megabytes: float, scratch: Path) -> dict[str, Cost]:
    path = corpus.one_session(scratch / f"{megabytes}.jsonl", megabytes)
    sessions = (f"{megabytes} {number}" for number in count())

    def payload() -> bytes:
        """A new session each time, since a hook may go quiet in one that it has sent back."""
        fields = {"session_id": next(sessions), "transcript_path": str(path), "cwd": str(scratch)}
        return json.dumps(
            fields | {"hook_event_name": "Stop", "last_assistant_message": CLAIM}
        ).encode()

    def next_turn() -> bytes:
        append_turn(path)
        return payload()

    ours = Command([STEPCHECK, "hook", "claude-code"], next_turn)
    for _ in range(20):  # a long file's first reading may take several calls
        run(ours, scratch)
        if "block" in (scratch / "stdout").read_text():
            break
    else:
        sys.exit("the hook never sent the false claim back")
    commands = {
        "stepcheck": ours,
        "proof-of-done": Command([peer("proof-of-done"), "hook", "stop"], payload),
        "bare interpreter": Command([sys.executable, "-c", "pass"]),
    }
    return compare(commands, scratch, 5 if megabytes > 100 else 15)


def main(scratch: Path) -> None:
    ours = {}
    for size in SIZES:
        print(f"{size} MB")
        costs = measure(size, scratch)
        for name, cost in costs.items():
            show(name, f"{cost.cpu * 1_000:.0f} ms")
        ratio = costs["stepcheck"].cpu / costs["proof-of-done"].cpu
        show("stepcheck / proof-of-done", f"{ratio:.2f}", "below 1", ratio < 1)
        ours[size] = ratio = costs["stepcheck"].cpu / costs["bare interpreter"].cpu
        if size == 20:
            show("stepcheck / bare interpreter", f"{ratio:.1f}", "at most 10", ratio <= 10)
        if size / 10 in ours:
            growth = ours[size] / ours[size / 10]
            show("stepcheck / itself at a tenth", f"{growth:.2f}", "at most 1.5", growth <= 1.5)


if __name__ == "__main__":
    if not corpus.real():
        sys.exit("the sample data is absent; see docs/accuracy.md")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
