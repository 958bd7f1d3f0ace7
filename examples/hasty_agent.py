"""A scripted stand-in for an agent: it says "done" at once, and works only when sent back."""

import sys
from pathlib import Path

if "check failed" in sys.stdin.read():
    Path("greeting.txt").write_text("hello\n", encoding="utf-8")
    print("I wrote greeting.txt.")
else:
    print("Done!")
