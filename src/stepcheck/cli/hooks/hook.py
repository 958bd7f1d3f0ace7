"""`stepcheck hook`, as people see it. A client's call goes straight to `hooks.main`, for speed."""

import argparse

from stepcheck.hooks import CLIENTS
from stepcheck.hooks.options import Mode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=f"one of: {', '.join(CLIENTS)}")
    parser.add_argument(
        "--mode", choices=[mode.value for mode in Mode], help="default: the setting, or send-back"
    )
    parser.epilog = (
        "The payload is on standard input. `stepcheck install CLIENT` sets this up. "
        "It always exits 0, and `stepcheck doctor` shows its faults."
    )
