"""Audits a session while the agent is still at work. Pure."""
