"""Grades a next action and its done-condition.

Only `pipeline` and `by_models` do I/O.
"""
