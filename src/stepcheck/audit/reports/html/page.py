"""The shell of every HTML report: one file that loads nothing and runs only its own script.

The policy forbids `style` attributes, so draw with classes and SVG attributes.
"""

import html
import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files

from stepcheck import __version__
from stepcheck._terminal.escaping import one_line


def escaped(text: str, longest: int = 1_000) -> str:
    """Outside text, fit for an element or a quoted attribute."""
    return html.escape(one_line(text, longest))


def with_code(markup: str) -> str:
    """Text that is already escaped, with what lies between backticks set as code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", markup)


def page(title: str, body: str, *, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """A whole HTML page. `body` is markup. `styles` and `scripts` name files in `assets`."""
    style = "".join(map(asset, ("base.css", *styles)))
    script = "".join(map(asset, scripts))
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_hash(style)}"
    if script:
        policy += f"; script-src {_hash(script)}"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{escaped(title)}</title>
<style>{style}</style>
</head>
<body>
<main>
{body}
</main>
<footer>stepcheck {__version__} · Done is what the record shows.</footer>
{f"<script>{script}</script>" if script else ""}
</body>
</html>
"""


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def asset(name: str) -> str:
    return (files("stepcheck.audit.reports") / "assets" / name).read_text("utf-8")
