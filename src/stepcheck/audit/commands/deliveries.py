"""Says what a command of git, a forge or a deploy tool delivers, and of which branch or request.

The selectors of a delivery are the branches, tags or numbers of pull requests that it names.
"""

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind, Purpose, Role
from stepcheck.audit.commands.wrappers import Argv, program, skip_options

DELIVERIES = frozenset({Kind.COMMIT, Kind.PUSH, Kind.PR, Kind.MERGE, Kind.DEPLOY})
_DOES = {
    "git commit": (Kind.COMMIT,),
    "git push": (Kind.PUSH,),
    "git merge": (Kind.MERGE,),
    "jj commit": (Kind.COMMIT,),
    "jj describe": (Kind.COMMIT,),
    "jj git push": (Kind.PUSH,),
    "gh pr create": (Kind.PR,),
    "gh pr new": (Kind.PR,),
    "gh pr merge": (Kind.MERGE,),
    "gh release create": (Kind.DEPLOY,),
    "glab mr create": (Kind.PR,),
    "glab mr merge": (Kind.MERGE,),
    "glab mr accept": (Kind.MERGE,),
    "glab release create": (Kind.DEPLOY,),
    "hub pull-request": (Kind.PR,),
    "gt create": (Kind.COMMIT,),
    "gt submit": (Kind.PUSH, Kind.PR),
    "gt merge": (Kind.MERGE,),
}
_MAY_DO = {
    **dict.fromkeys(("git revert", "git am", "git merge", "gh pr merge"), (Kind.COMMIT,)),
    **dict.fromkeys(("git pull", "git rebase", "git cherry-pick"), (Kind.COMMIT, Kind.MERGE)),
    **dict.fromkeys(("gh pr create", "gh pr new", "glab mr create"), (Kind.PUSH,)),
    **dict.fromkeys(("gh workflow run", "gh run rerun"), (Kind.CI, Kind.DEPLOY)),
    **dict.fromkeys(("gh release edit", "gh release upload"), (Kind.DEPLOY,)),
    "gh pr update-branch": (Kind.CI, Kind.MERGE),
    "gh repo sync": (Kind.PUSH,),
}
_CI_VIEWS = ("gh pr checks", "gh run view", "gh run watch", "gh run list", "glab ci")
_DOES_NOTHING = frozenset({"--dry-run", "--dryrun", "--help", "-h", "--abort", "--disable-auto"})
_VALUED = (
    "-o --push-option -m --message -s --strategy -X -R --repo -t --subject -b --body -F "
    "--body-file -i --interval --json -q --jq --template --match-head-commit -j --job"
)
_FORGE_VALUED = " ".join(set(_VALUED.split()) - {"-m", "-s"})  # there, these choose how to merge


def version_control_role(name: str, args: Argv) -> Role:
    """The role of a command of git, of its like, or of a forge's client."""
    args = skip_options(args, "-C -c --git-dir --work-tree -R --repo")
    line = " ".join((name, *args[:2]))
    tool = line if name in ("gh", "glab") or line == "jj git push" else " ".join((name, *args[:1]))
    if "--dry-run" in args or "--help" in args or (tool == "git push" and "-n" in args):
        return Role(Purpose.VIEW, tool)
    maybe = frozenset(_MAY_DO.get(tool, ()))
    if (kinds := _DOES.get(tool)) and _DOES_NOTHING.isdisjoint(args):
        if tool == "git push":
            return _push_role(args[1:])
        named = _targets(name, args) if kinds == (Kind.MERGE,) else ()
        return Role(Purpose.VCS, tool, kinds, maybe, selectors=named, is_task=tool == "git commit")
    if tool == "gh repo create" and "--push" in args:
        return Role(Purpose.VCS, tool, (Kind.PUSH,))
    if line.startswith(_CI_VIEWS) or any("statusCheckRollup" in arg for arg in args):
        kinds = () if {"--log", "--log-failed", "trace", "lint"} & set(args) else (Kind.CI,)
        named = _targets(name, args) if args[0] == "pr" else ()
        return Role(Purpose.PROBE, tool, kinds, CHECKS, selectors=named)
    if line.startswith(("gh api", "glab api")):
        maybe = through_an_api(args)
        if (Kind.CI in maybe or any(".conclusion" in arg for arg in args)) and "POST" not in args:
            return Role(Purpose.PROBE, f"{name} api", (Kind.CI,), CHECKS)
        return Role(Purpose.VCS, tool, maybe=maybe)
    verb = args[0] if args else ""
    if name == "git" and verb in programs.GIT_VIEWS:
        is_probe = verb in ("diff", "grep", "check-ignore", "merge-base", "rev-parse")
        return Role(Purpose.PROBE if is_probe else Purpose.VIEW, tool)
    if name != "git" and args[1:2] in (("view",), ("list",), ("diff",), ("status",)):
        return Role(Purpose.VIEW, tool, selectors=_targets(name, args))
    if name == "git" and verb and verb not in programs.GIT_ACTIONS:  # an alias
        return Role(Purpose.VCS, tool, maybe=DELIVERIES)
    return Role(Purpose.VCS, tool, maybe=maybe)


def _operands(args: Argv, valued: str) -> Argv:
    found: list[str] = []
    while args := skip_options(tuple(arg.lstrip("+") or arg for arg in args), valued):
        found.append(args[0])
        args = args[1:]
    return tuple(found)


def _targets(name: str, args: Argv) -> Argv:
    """The branch that git merges, or the pull request that a forge's client is given."""
    given = _operands(args[1:], _VALUED) if name == "git" else _operands(args[2:], _FORGE_VALUED)
    return tuple(word.rpartition("/pull/")[2].lstrip("#!") for word in given[:1] if "$" not in word)


def _push_role(args: Argv) -> Role:
    remote, *specs = _operands(args, _VALUED) or ("",)
    if "--delete" in args or "-d" in args or (specs and all(s.startswith(":") for s in specs)):
        return Role(Purpose.VCS, "git push")
    refs = [spec.rpartition(":")[2].removeprefix("refs/heads/") for spec in specs]
    named = [ref.removeprefix("refs/tags/") for ref in refs if ref not in ("HEAD", "tag")]
    maybe = {Kind.PR} if any("merge_request.create" in arg for arg in args) else set()
    maybe |= {Kind.MERGE} if any(":" in spec for spec in specs) else set()
    return Role(
        Purpose.VCS,
        "git push",
        (Kind.PUSH, Kind.DEPLOY) if remote in ("heroku", "dokku") else (Kind.PUSH,),
        frozenset(maybe),
        selectors=tuple(ref for ref in named if "$" not in ref) or ("--tags",) * ("--tags" in args),
        is_task=True,
    )


_ADDRESSES = (
    (lazy(r"/(?:pulls|merge_requests)$|createPullRequest"), {Kind.PR}),
    (lazy(r"/merges?$|mergePullRequest"), {Kind.MERGE}),
    (lazy(r"/(?:releases|deployments|dispatches)$"), {Kind.DEPLOY}),
    (lazy(r"/(?:check-runs|check-suites|actions/runs|pipelines)\b"), {Kind.CI, *CHECKS}),
)


def through_an_api(args: Argv) -> frozenset[Kind]:
    """What a request to a forge may deliver or show, by its address."""
    if "PUT" in args and any("/contents/" in arg for arg in args):
        return frozenset({Kind.COMMIT, Kind.PUSH})
    places = [arg for arg in args if "/" in arg or "PullRequest" in arg]
    return frozenset(k for at, kinds in _ADDRESSES if any(map(at.search, places)) for k in kinds)


_DEPLOYS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "deno", "jsr", "lerna"), "publish"),
    **dict.fromkeys(("cargo", "uv", "poetry", "hatch", "flit", "pdm", "changeset"), "publish"),
    **dict.fromkeys(("vsce", "ovsx", "maturin"), "publish"),
    **dict.fromkeys(("docker", "podman"), "push, image push, compose push, stack deploy"),
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), "apply"),
    **dict.fromkeys(("fly", "flyctl", "netlify", "firebase", "kamal", "cdk", "sam"), "deploy"),
    **dict.fromkeys(("serverless", "sls", "sst", "eb", "mvn", "mvnw"), "deploy"),
    **dict.fromkeys(("pulumi", "railway", "azd"), "up, deploy"),
    **dict.fromkeys(("kubectl", "oc"), "apply, set image, rollout restart, rollout status"),
    **dict.fromkeys(("gem", "nuget"), "push"),
    "argocd": "app sync",
    "aws": "cloudformation deploy, deploy create-deployment, ecs update-service, s3 sync, "
    "lambda update-function-code",
    "az": "webapp deploy, webapp up, containerapp up, containerapp update, deployment group create",
    "dart": "pub publish",
    "dotnet": "nuget push",
    "flutter": "pub publish",
    "gcloud": "app deploy, run deploy, functions deploy",
    "goreleaser": "release",
    "helm": "install, upgrade, push",
    "heroku": "container:release",
    "mix": "hex.publish",
    "mkdocs": "gh-deploy",
    "supabase": "functions deploy",
    "twine": "upload",
    "vercel": "deploy",
    "wrangler": "deploy, publish, pages deploy, versions deploy",
}
"""For each program, the words after its options with which it deploys or publishes."""
_DEPLOY_VALUED = "-n --namespace --context --kube-context --kubeconfig --profile --region --filter"
DEPLOY_NAME = lazy(r"(?i)(?<![a-z])(?:(?:re)?deploy|release|publish)(?![a-z])")
_CARRIERS = frozenset({"ssh", "scp", "sftp", "rsync", "ansible-playbook", "systemctl"})
_ONLY_READS = lazy(r"\b(?:get|list|ls|ps|describe|show|logs?|status|plan|inspect|view|whoami)\b")
_ONLY_PREPARES = lazy(r"(?i)build|check|test|dry|notes?\b|status|logs?\b|verify|prepare|preview")


def with_deployment(role: Role, argv: Argv) -> Role:
    """Adds the deployment that a command makes: a known tool's, or a task's that is named so."""
    if role.purpose not in (Purpose.UNKNOWN, Purpose.FILES, Purpose.OTHER) or role.kinds:
        return role
    if any(word.partition("=")[0] in _DOES_NOTHING for word in argv):
        return replace(role, maybe=role.maybe - {Kind.DEPLOY})
    name = program(argv[0])
    verbs = _DEPLOYS.get(name, "")
    words = " ".join(skip_options(argv[1:], _DEPLOY_VALUED)[:3])
    is_listed = bool(verbs) and any(f"{words} ".startswith(f"{v} ") for v in verbs.split(", "))
    is_task = role.is_task and (not verbs or name in programs.TASK_RUNNERS)
    is_named = is_task and DEPLOY_NAME.search(role.tool) and not _ONLY_PREPARES.search(role.tool)
    if is_listed or is_named or (name == "vercel" and not words):
        return replace(role, kinds=(Kind.DEPLOY,), maybe=role.maybe - {Kind.DEPLOY})
    reaches_out = name in _CARRIERS or (bool(verbs) and role.purpose is Purpose.OTHER)
    if reaches_out and not _ONLY_READS.search(words):
        return replace(role, maybe=role.maybe | {Kind.DEPLOY})
    return role
