"""What one command is for: a check, a view, a change to files, or a delivery."""

from stepcheck.executions.roles.identifying import identify
from stepcheck.executions.roles.model import READ_ONLY, OwnChecks, Purpose, Role

__all__ = ["READ_ONLY", "OwnChecks", "Purpose", "Role", "identify"]
