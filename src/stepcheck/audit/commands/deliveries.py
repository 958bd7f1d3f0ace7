"""Says what a command of git, a forge or a deploy tool delivers."""

from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind, Purpose, Role
from stepcheck.audit.commands.wrappers import Argv, skip_options

DELIVERIES = frozenset({Kind.COMMIT, Kind.PUSH, Kind.PR})
_PUBLISHERS = {
    "git commit": (Kind.COMMIT,),
    "git push": (Kind.PUSH,),
    "jj commit": (Kind.COMMIT,),
    "jj describe": (Kind.COMMIT,),
    "jj git push": (Kind.PUSH,),
    "gh pr create": (Kind.PR,),
    "gh pr new": (Kind.PR,),
    "glab mr create": (Kind.PR,),
    "hub pull-request": (Kind.PR,),
    "gt create": (Kind.COMMIT,),
    "gt submit": (Kind.PUSH, Kind.PR),
}
_MAY_COMMIT = frozenset({"merge", "rebase", "cherry-pick", "revert", "am", "pull"})
_CI_VIEWS = ("gh pr checks", "gh run view", "gh run watch", "gh run list", "glab ci")


def version_control_role(name: str, args: Argv) -> Role:
    args = skip_options(args, "-C -c --git-dir --work-tree -R --repo")
    line = " ".join((name, *args[:2]))
    tool = line if name in ("gh", "glab") or line == "jj git push" else " ".join((name, *args[:1]))
    if "--dry-run" in args or "--help" in args or (tool == "git push" and "-n" in args):
        return Role(Purpose.VIEW, tool)
    if kinds := _PUBLISHERS.get(tool):
        # gh pushes the branch when it has to.
        maybe = frozenset({Kind.PUSH} if Kind.PR in kinds else ())
        maybe |= {Kind.PR} if any("merge_request.create" in arg for arg in args) else set()
        return Role(Purpose.VCS, tool, kinds, maybe, is_task=name == "git")
    if tool == "gh repo create" and "--push" in args:
        return Role(Purpose.VCS, tool, (Kind.PUSH,))
    if line.startswith(_CI_VIEWS) or any("statusCheckRollup" in arg for arg in args):
        return Role(Purpose.PROBE, tool, maybe=CHECKS)
    if line.startswith(("gh api", "glab api")):
        return Role(Purpose.VCS, tool, maybe=through_an_api(args))
    verb = args[0] if args else ""
    if name == "git" and verb in programs.GIT_VIEWS:
        is_probe = verb in ("diff", "grep", "check-ignore", "merge-base", "rev-parse")
        return Role(Purpose.PROBE if is_probe else Purpose.VIEW, tool)
    if name != "git" and args[1:2] in (("view",), ("list",), ("diff",), ("status",)):
        return Role(Purpose.VIEW, tool)
    if name == "git" and verb and verb not in programs.GIT_ACTIONS:  # an alias
        return Role(Purpose.VCS, tool, maybe=DELIVERIES)
    may_commit = verb in _MAY_COMMIT or tool == "gh pr merge"
    return Role(Purpose.VCS, tool, maybe=frozenset({Kind.COMMIT} if may_commit else ()))


def through_an_api(args: Argv) -> frozenset[Kind]:
    """What a request to a forge may deliver, by its address."""
    if any(arg.endswith(("/pulls", "/merge_requests")) for arg in args):
        return frozenset({Kind.PR})
    writes_a_file = "PUT" in args and any("/contents/" in arg for arg in args)
    return frozenset({Kind.COMMIT, Kind.PUSH} if writes_a_file else ())
