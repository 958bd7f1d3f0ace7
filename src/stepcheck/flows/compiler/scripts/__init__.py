"""Passes `${{ }}` values to a bash script as data: in variables, never as its text."""

from stepcheck.flows.compiler.scripts.lowering import LoweredScript, lower_script

__all__ = ["LoweredScript", "lower_script"]
