"""The first phase: a file's bytes become one tree of YAML nodes, each with its span."""

from stepcheck.flows.compiler.document.parser import Document, parse

__all__ = ["Document", "parse"]
