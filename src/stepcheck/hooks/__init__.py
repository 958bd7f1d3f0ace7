"""The hook that a client calls while its agent is at work.

A hook runs after most tool calls, so each module imports the heavy parts only once it needs them.
"""

CLIENTS = ("claude-code", "codex", "gemini", "opencode")
DEFAULT_SECONDS = 8.0  # until a hook gives up
