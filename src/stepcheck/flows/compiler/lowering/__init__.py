"""The second phase: YAML nodes become IR, with defaults filled in and stand-ins for errors."""

from stepcheck.flows.compiler.lowering.envelope import lower

__all__ = ["lower"]
