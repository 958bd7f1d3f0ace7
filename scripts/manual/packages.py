"""The table of packages, from their docstrings, in the order that import-linter holds."""

import ast
import tomllib
from pathlib import Path

from manual.markdown import table

_ROOT = Path(__file__).parents[2]


def part() -> str:
    settings = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    names = (name for layer in layers for name in layer.split(" | "))
    return table(("Module", "Job"), ((f"`{name}`", _job(name)) for name in names))


def _job(name: str) -> str:
    base = _ROOT / "src" / "stepcheck" / name
    module = base.with_suffix(".py")
    file = module if module.exists() else base / "__init__.py"
    return (ast.get_docstring(ast.parse(file.read_text("utf-8"))) or "").partition("\n")[0]
