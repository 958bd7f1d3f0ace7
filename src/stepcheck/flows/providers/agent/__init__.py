"""Gives a task to a coding agent, and audits what it prints."""

from stepcheck.flows.providers.agent.provider import AgentProvider

__all__ = ["AgentProvider"]
