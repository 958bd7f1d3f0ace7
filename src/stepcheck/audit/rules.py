"""What a project tells the audit about itself."""

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.wrappers import Argv
from stepcheck.audit.findings import Code, ConcernCode


class Rules(Struct, frozen=True):
    checks: dict[Argv, tuple[Kind, ...]] = field(default_factory=dict)
    """Its own check commands, by their first words."""
    ignored_paths: tuple[str, ...] = ()
    """Edits to these never make a run stale."""
    switched_off: frozenset[Code | ConcernCode] = frozenset()
    timeline: bool = False
    """Keep every edit and run, for a report that draws them."""
    require: tuple[Kind, ...] = ()
    """The checks that must have passed on changed code before the work is called finished."""

    @property
    def key(self) -> object:
        """The same in every process, as a set's order is not."""
        return astuple(replace(self, switched_off=frozenset())), sorted(self.switched_off)
