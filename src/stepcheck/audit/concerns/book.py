"""Keeps a session's concerns and the gaps that it admitted."""

from stepcheck.audit.findings import AdmittedGap, Concern


class Concerns:
    """Raises a session's concerns at the end of each turn, and notes when one is made good."""

    def __init__(self) -> None:
        self.entries: list[Concern] = []
        self.gaps: list[AdmittedGap] = []
