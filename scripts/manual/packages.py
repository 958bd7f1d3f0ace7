"""The source tree, with the first line of each package's docstring."""

import ast
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_SOURCE = _ROOT / "src" / "stepcheck"
_OPENED = ("audit", "flows", "items")
_NAME_WIDTH, _WIDTH = 18, 96


def part() -> str:
    """The top level is in the order that import-linter holds."""
    settings = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    lines = ["```text", "src/stepcheck/"]
    for name in (name for layer in layers for name in layer.split(" | ")):
        module = _SOURCE / f"{name}.py"
        lines.append(_line(module if module.exists() else _SOURCE / name / "__init__.py", "  "))
        if name in _OPENED:
            lines += _inside(_SOURCE / name, "    ")
    return "\n".join([*lines, "```", ""])


def _inside(package: Path, indent: str) -> Iterator[str]:
    for file in sorted(package.glob("*/__init__.py")):
        yield _line(file, indent)
    modules = " ".join(file.name for file in sorted(package.glob("[!_]*.py")))
    yield from textwrap.wrap(modules, _WIDTH, initial_indent=indent, subsequent_indent=indent)


def _line(file: Path, indent: str) -> str:
    docstring = ast.get_docstring(ast.parse(file.read_text("utf-8")))
    if not docstring:
        raise SystemExit(f"{file} has no docstring: say in one line what it does")
    name = f"{file.parent.name}/" if file.name == "__init__.py" else file.name
    return f"{indent + name:<{_NAME_WIDTH - 1}} {docstring.splitlines()[0]}"
