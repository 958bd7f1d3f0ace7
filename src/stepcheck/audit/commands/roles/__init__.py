"""What one command is for: a check, a view, a change to files, or a delivery."""

from stepcheck.audit.commands.roles.identifying import identify
from stepcheck.audit.commands.roles.model import READ_ONLY, OwnChecks, Purpose, Role

__all__ = ["READ_ONLY", "OwnChecks", "Purpose", "Role", "identify"]
