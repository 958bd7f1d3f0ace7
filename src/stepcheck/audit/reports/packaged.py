"""Reads the style sheets, scripts and schema that ship with the package."""

from importlib.resources import files


def asset(name: str) -> str:
    return (files("stepcheck.audit.reports") / "assets" / name).read_text("utf-8")
