"""Performs steps: shell, files, HTTP, Python, browser, agent."""
