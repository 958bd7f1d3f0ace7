"""What a script has set up before a command, so that the command can be given again alone."""

from typing import NamedTuple

from stepcheck._util.shell_grammar import MARK
from stepcheck.audit.commands.wrappers import Argv

_LONGEST = 200  # every report shows this much whole
_SETTERS = frozenset("cd pushd popd source . eval ulimit umask nvm Set-Location".split())


class Scene(NamedTuple):
    prefix: str = ""
    """The commands that chose the folder and the environment, each followed by `&&`."""
    is_known: bool = True
    has_own_variables: bool = False
    """Some variables have values that `prefix` does not give them."""

    def after(self, setter: str) -> "Scene":
        whole = self.exactly(setter)
        return self._replace(prefix=f"{whole} && ") if whole else UNKNOWN

    def exactly(self, command: str) -> str:
        """A line that runs the command as it ran here. Empty if none can be shown unchanged."""
        line = self.prefix + command
        if not self.is_known or len(line) > _LONGEST or (self.has_own_variables and "$" in command):
            return ""
        # Reports spell controls out, and the markup of some cannot hold the rest.
        is_altered = "`" in line or "  " in line or "##" in line or MARK in line
        return line if line.isprintable() and not is_altered else ""


UNKNOWN = Scene(is_known=False)


def sets_the_scene(argv: Argv) -> bool:
    return argv[0] in _SETTERS or argv[1:2] == ("activate",)
