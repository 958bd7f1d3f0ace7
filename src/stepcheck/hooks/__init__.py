"""Live hooks for agent clients, and their installation.

A hook runs after most tool calls, so each module imports the heavy parts only once it needs them.
"""

CLIENTS = ("claude-code", "codex", "gemini", "opencode")
