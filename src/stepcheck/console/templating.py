"""The templates. Every value is escaped, and whatever could hide or reorder text is spelt out."""

import json
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from stepcheck import __version__
from stepcheck._terminal.escaping import one_line
from stepcheck._util.patterns import lazy
from stepcheck._util.words import plural
from stepcheck.audit.reports.html.page import with_code
from stepcheck.flows.views.details import moment
from stepcheck.flows.views.steps import STYLES

_DIFF = lazy(r"(?m)^(?:@@ -\d|diff --git |--- .*\r?\n\+\+\+ )")
_DIFF_LINES = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}
# A word has the colour that it has on a terminal, and a mark for those who cannot see that.
_LOOKS = {
    "good": ("good", "✓"),
    "error": ("bad", "✗"),
    "warning": ("warn", "!"),
    "unknown": ("unsure", "?"),
    "note": ("info", ""),
}


def _look(style: str | None) -> tuple[str, str]:
    return _LOOKS.get(style or "", ("quiet", ""))


def _visible(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    text = value.replace("\r\n", "\n").replace("\r", "\\r")
    return re.sub(r"[^\t\n]+", lambda piece: one_line(piece[0], len(text)), text)


def _prose(text: str) -> Markup:
    """Our own messages put names and commands between backticks."""
    return Markup(with_code(str(escape(_visible(text)))))


def _diff_lines(text: str) -> list[tuple[str, str]]:
    """Each line after its class. Nothing, if the text is no diff."""
    return [
        (next((kind for start, kind in _DIFF_LINES.items() if line.startswith(start)), ""), line)
        for line in (re.split(r"\r?\n", text.rstrip("\n")) if _DIFF.search(text) else ())
    ]


TEMPLATES = Environment(
    loader=PackageLoader("stepcheck.console"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {"version": __version__, "plural": plural, "styles": STYLES, "look": _look}
TEMPLATES.filters |= {
    "moment": moment,
    "prose": _prose,
    "diff_lines": _diff_lines,
    "as_json": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "digits": lambda digest: digest.rpartition(":")[2],
}
