"""Where each client keeps its hooks, and what it needs of them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from pathlib import Path

from stepcheck.audit.readers import copilot_cli
from stepcheck.audit.readers.claude_code import places as claude_code
from stepcheck.audit.readers.codex import places as codex
from stepcheck.audit.readers.gemini import places as gemini
from stepcheck.audit.readers.pi import places as pi
from stepcheck.errors import InputError
from stepcheck.hooks.clients import cursor


class Scope(StrEnum):
    """Whose settings a file holds, from the weakest to the strongest."""

    USER = "user"
    PROJECT = "project"
    LOCAL = "local"


class Quirk(Enum):
    """What stepcheck reads in a JSON file, though not every client does."""

    COMMENTS = auto()
    BYTE_ORDER_MARK = auto()
    OLD_ENCODING = auto()
    OTHER_KEYS = auto()
    """Any at the top but `hooks` and `description`."""


@dataclass(frozen=True)
class Switch:
    """The setting that turns a client's plan tools on."""

    keys: tuple[str, ...]
    on: str | bool
    toml_file: str = ""
    """Its file beside the hooks' own, if they do not share one."""

    def path(self, hooks_file: Path) -> Path:
        return hooks_file.with_name(self.toml_file or hooks_file.name)

    def is_on(self, value: object) -> bool:
        return str(value).lower() in ("1", "true")


@dataclass(frozen=True)
class ClientConfig:
    """Where one client keeps its hooks, and how its settings are written."""

    name: str
    title: str
    home: Callable[[], Path]
    folder: str
    file: str
    local_file: str = ""
    events: Mapping[str, str] = field(default_factory=dict)
    """Each with its matcher."""
    script: str = ""
    """In place of `events`: the template, in this folder, of the plug-in that `file` becomes.

    It opens with ``// Written by `stepcheck install NAME` ``. `$CLIENT` stands for that name, and
    `$HOOK` for the command and its timeout. `proof` says what else a plug-in needs.
    """
    is_flat: bool = False
    """Its file has a `version`, and lists each event's hooks without groups."""
    timeout_units_per_second: int = 1
    refuses: frozenset[Quirk] = frozenset()
    """What makes it pass over a whole settings file, or not start."""
    only_at_root: bool = False
    """It reads the project's shared file only when it is started at the git root."""
    plan_tools: Switch | None = None
    shows_warnings: bool = True
    """It has a way to show the person a hook's line."""
    caveat: str = ""
    """What `install` and `doctor` always say of it."""
    to_do: tuple[str, ...] = ()
    to_do_in_project: tuple[str, ...] = ()

    def path(self, scope: Scope, root: Path) -> Path:
        if scope is Scope.USER:
            return self.home().absolute() / self.file
        if scope is Scope.LOCAL and not self.local_file:
            raise InputError(f"{self.title} has no local settings file", "use --user instead")
        return root / self.folder / (self.local_file if scope is Scope.LOCAL else self.file)

    def call(self, command: str, scope: Scope) -> str:
        flag = "" if scope is Scope.PROJECT and not self.local_file else f" --{scope}"
        return f"stepcheck {command} {self.name}{flag}"

    @property
    def own_scope_flags(self) -> str:
        return "--local or --user" if self.local_file else "--user"

    def paths(self, root: Path) -> dict[Scope, Path]:
        """Each file once: in the home folder, the project's is the user's."""
        found: dict[Scope, Path] = {}
        for scope in Scope:
            if scope is not Scope.LOCAL or self.local_file:
                if (path := self.path(scope, root)) not in found.values():
                    found[scope] = path
        return found


def _opencode_home() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get("OPENCODE_CONFIG_DIR") or config / "opencode").expanduser()


CLAUDE_CODE = ClientConfig(
    "claude-code",
    "Claude Code",
    claude_code.home,
    ".claude",
    "settings.json",
    local_file="settings.local.json",
    # Only a batch knows the calls beside a tick.
    events={"PostToolBatch": "", "Stop": "", "SubagentStop": ""},
    refuses=frozenset({Quirk.COMMENTS}),
    only_at_root=True,
    plan_tools=Switch(("env", "CLAUDE_CODE_ENABLE_TODO_TOOLS"), "1"),
    to_do=("trust the folder when Claude Code asks: until then it runs no hook",),
)
CODEX = ClientConfig(
    "codex",
    "Codex",
    codex.home,
    ".codex",
    "hooks.json",
    events={"PostToolUse": "update_plan|apply_patch|Bash", "Stop": "", "SubagentStop": ""},
    refuses=frozenset(Quirk),
    plan_tools=Switch(("tools", "update_plan", "enabled"), True, "config.toml"),
    to_do=(
        "trust the hooks in the dialog that `codex` shows at start-up, and again whenever they "
        "change: until then `codex exec` skips them silently",
    ),
    to_do_in_project=("trust the project when Codex asks: until then it ignores .codex/",),
)
COPILOT = ClientConfig(
    "copilot",
    "Copilot CLI",
    copilot_cli.home,
    ".github",
    "hooks/stepcheck.json",
    events={"PostToolUse": "", "Stop": "", "SubagentStop": ""},
    is_flat=True,
    refuses=frozenset({Quirk.COMMENTS, Quirk.BYTE_ORDER_MARK}),
    shows_warnings=False,
    to_do_in_project=(
        "trust the folder when Copilot CLI asks: until then it ignores .github/hooks/",
    ),
)
CURSOR = ClientConfig(
    "cursor",
    "Cursor",
    lambda: Path.home() / ".cursor",
    ".cursor",
    "hooks.json",
    events=dict.fromkeys((*cursor.LOGGED, "stop"), ""),
    is_flat=True,
    shows_warnings=False,
    caveat="this hook follows Cursor's documentation, and is untested on Cursor itself",
    to_do_in_project=("trust the workspace when Cursor asks: until then it ignores .cursor/",),
)
GEMINI = ClientConfig(
    "gemini",
    "Gemini CLI",
    gemini.home,
    ".gemini",
    "settings.json",
    events={
        "AfterTool": "^(write_todos|tracker_update_task|replace|write_file|run_shell_command)$",
        "AfterAgent": "",
    },
    timeout_units_per_second=1000,
    refuses=frozenset({Quirk.BYTE_ORDER_MARK}),
    only_at_root=True,
    plan_tools=Switch(("experimental", "taskTracker"), True),
    to_do_in_project=("trust the folder when Gemini CLI asks: until then it ignores .gemini/",),
)
OPENCODE = ClientConfig(
    "opencode",
    "OpenCode",
    _opencode_home,
    ".opencode",
    "plugins/stepcheck.js",
    script="opencode.js",
)
PI = ClientConfig(
    "pi",
    "Pi",
    pi.home,
    ".pi",
    "extensions/stepcheck.js",
    script="pi.js",
    only_at_root=True,
    to_do_in_project=(
        "trust the project when Pi asks: until then it ignores .pi/, in --print mode silently",
    ),
)
CLIENTS = {
    client.name: client for client in (CLAUDE_CODE, CODEX, COPILOT, CURSOR, GEMINI, OPENCODE, PI)
}
