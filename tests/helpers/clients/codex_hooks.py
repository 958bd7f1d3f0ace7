"""Prints the hooks that Codex finds in the current folder, as JSON. The argument is its program."""

import json
import subprocess
import sys
from pathlib import Path

REQUESTS = (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
    {"method": "initialized"},
    {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.cwd())]}},
)

if __name__ == "__main__":
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.argv[1], "app-server"], text=True, **pipes) as server:
        print(*map(json.dumps, REQUESTS), sep="\n", file=server.stdin, flush=True)
        answer = next(row for row in map(json.loads, server.stdout) if row.get("id") == 2)
    print(json.dumps(answer["result"]["data"][0]["hooks"]))
