"""The parts of the manual that are made from the code."""

import re
from collections.abc import Iterator
from pathlib import Path

from manual import codes, commands, flow_keys, formats, packages, python_api

_NOTICE = "<!-- Made from the code by scripts/update-docs. -->\n\n"
_PAGES = {
    "reference/codes.md": codes.page,
    "reference/commands.md": commands.page,
    "reference/flow-keys.md": flow_keys.page,
    "reference/python.md": python_api.page,
}
# Each stands in a written page, between `<!-- NAME -->` and `<!-- end -->`.
_PARTS = {
    "reference/formats.md": ("formats", formats.part),
    "contributing/architecture.md": ("packages", packages.part),
}


def pages(docs: Path) -> Iterator[tuple[Path, str]]:
    for name, page in _PAGES.items():
        yield docs / name, _NOTICE + "\n".join(page())
    for name, (mark, part) in _PARTS.items():
        old = (docs / name).read_text("utf-8")
        before, after = re.split(rf"(?s)(?<=<!-- {mark} -->\n).*?(?=<!-- end -->)", old)
        yield docs / name, before + part() + after
