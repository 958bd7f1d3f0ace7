"""`stepcheck explain`, `formats` and `schema`: they print what stepcheck knows."""

import argparse
import json
import sys
import textwrap

from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.registry import listed
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.audit.reports.html.page import asset
from stepcheck.audit.reports.wording import REASONS, Explanation, explanations
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.compiler.codes import all_codes

EXPLANATIONS: dict[str, Explanation] = {
    **explanations(),
    **{
        reason.value: Explanation(title, "This is a reason why an entry is not flagged.")
        for reason, title in REASONS.items()
    },
    **{name: Explanation(code.title, code.story) for name, code in all_codes().items()},
}


def configure_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as stale; with none, a list")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run_explain(arguments: argparse.Namespace) -> int:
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


def configure_formats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run_formats(arguments: argparse.Namespace) -> int:
    if arguments.json:
        rows = [
            {
                "name": f.name,
                "title": f.title,
                "cannot_show": sorted(f.missing),
                "found_in": f.found_in,
                "newest_tried": f.newest_tried,
            }
            for f in listed()
        ]
        write(sys.stdout, dumps({"schema": SCHEMA, "formats": rows}), utf8=True)
    else:
        write(sys.stdout, "".join(map(_described, listed())))
    return 0


def _described(known: Format) -> str:
    details = {
        "cannot show": ", ".join(sorted(known.missing)),
        "found in": known.found_in,
        "newest version tried": known.newest_tried,
    }
    lines = (f"  {label}: {text}\n" for label, text in details.items() if text)
    return f"{known.name}: {known.title or 'a plug-in'}\n{''.join(lines)}"


def configure_schema(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "of",
        nargs="?",
        choices=("audit", "review"),
        metavar="COMMAND",
        help="audit (the default) or review",
    )
    parser.add_argument("--json", action="store_true", help="has no effect: it is always JSON")


def run_schema(arguments: argparse.Namespace) -> int:
    text = asset("report.schema.json")
    if arguments.of == "review":  # it refers to the audit's, which goes with it
        schema = json.loads(asset("review.schema.json"))
        schema["$defs"]["audit"] = json.loads(text)
        text = dumps(schema)
    write(sys.stdout, text, utf8=True)
    return 0
