"""The hooks that agent clients call, and their installer.

A hook runs after most tool calls, so each module imports the heavy parts only once it needs them.
"""

CLIENTS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "pi")
DEFAULT_SECONDS = 8.0  # until a hook gives up
