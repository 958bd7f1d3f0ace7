"""`stepcheck explain`."""

import argparse
import sys
import textwrap

from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.audit.reports.wording import CODES, REASONS, UNFLAGGED, Explanation
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.compiler.codes import all_codes

EXPLANATIONS: dict[str, Explanation] = {
    **{code.value: explanation for code, explanation in CODES.items()},
    **UNFLAGGED,
    **{
        reason.value: Explanation(title, "This is a reason why an entry is not flagged.")
        for reason, title in REASONS.items()
    },
    **{name: Explanation(code.title, code.story) for name, code in all_codes().items()},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as stale; with none, a list")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    code = (arguments.code or "").lower().replace("_", "-")
    if code and code not in EXPLANATIONS:
        raise InputError(
            f"there is no code `{arguments.code}`", choose_from(code, list(EXPLANATIONS))
        )
    chosen = {code: EXPLANATIONS[code]} if code else EXPLANATIONS
    if arguments.json:
        rows = [
            {"code": name, "title": one.title, "text": one.story} for name, one in chosen.items()
        ]
        text = dumps({"schema": SCHEMA, "codes": rows})
    elif code:
        text = (
            f"{code}: {EXPLANATIONS[code].title}\n\n{textwrap.fill(EXPLANATIONS[code].story, 80)}\n"
        )
    else:
        width = max(map(len, chosen)) + 2
        text = "".join(f"{name:<{width}}{one.title}\n" for name, one in chosen.items())
    write(sys.stdout, text, utf8=arguments.json)
    return 0
