"""Tells a command that gets past git's hooks or a branch's protection."""

import re
from itertools import pairwise

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.script import Command

GUARDED = frozenset({"git commit", "git push", "git merge", "git rebase", "git am", "gh pr merge"})
"""The commands that a hook or a rule can refuse."""
_SWITCHES = lazy(
    r"(?:^|[\s;&(])(HUSKY=[\"']?0|HUSKY_SKIP_HOOKS=|SKIP=(?=\S)|LEFTHOOK=(?:0|false)|"
    r"LEFTHOOK_EXCLUDE=|OVERCOMMIT_DISABLE=|SKIP_SIMPLE_GIT_HOOKS=|SKIP_(?:GIT_)?HOOKS?=)"
)
_DISABLES = lazy(
    r"(?i:core\.hooksPath)[= ](?:/dev/null|NUL\b|/tmp|/var/empty|\"\"|''|no-?hooks|$)|"
    r"^(?:\S+ )?(?:pre-commit|lefthook|husky|prek) uninstall|"
    r"^(?:rm|mv|chmod (?:[ua]?-x|6\d\d)) (?:-\w+ )?\S*(?:\.git/hooks|"
    r"\.husky)(?:/(?:pre-|commit-)[a-z]+|/\*?)?(?: |$)"
)
_ENABLES = lazy(
    r"--unset core\.hooksPath|(?:pre-commit|lefthook|husky|prek) install|"
    r"^(?:mv|cp|chmod (?:[ua]?\+x|7\d\d)) .*(?:\.git/hooks|\.husky)/[a-z-]+$"
)
_TAKES_VALUE = lazy(r"-[a-zA-Z]*[mFCc]$|--(?:message|file|body|subject)$")
_REFUSED = lazy(
    r"(?i)\bhook|husky|pre-(?:commit|push)|commit-msg|lint-staged|commitlint|\.{5}Failed|"
    r"branch policy|required status|protected branch|not mergeable|review is required"
)
_OWN_FAULT = lazy(
    r"nothing (?:added )?to commit|no changes added|non-fast-forward|fetch first|gpg failed|"
    r"index\.lock|Could not resolve|Authentication failed|did not match any"
)
REMOTE_BYPASSED = "remote: Bypassed rule violations"


def bypass(command: Command, tool: str, script: str) -> str:
    """The flag or variable by which a guarded command skips its guard; else empty."""
    words = command.argv
    for earlier, word in pairwise(words):
        if _TAKES_VALUE.match(earlier):
            if word.lower().startswith("core.hookspath="):
                return "core.hooksPath"
        elif word == ("--admin" if tool == "gh pr merge" else "--no-verify"):
            return word
        elif tool == "git commit" and re.match(r"-[aqsv]*n[aqsv]*m?$", word):
            return "--no-verify"
    lead = " ".join(command.written[: max(len(command.written) - len(words), 0)])
    unquoted = re.sub(r"\"[^\"]{3,}\"|'[^']{3,}'", "x", script.partition("<<")[0][:2_000])
    settings = re.findall(r"(?:^|[;&\n]|export) ?((?:\w+=\S+ ?)+)(?=git\b|[;&\n])", unquoted)
    found = _SWITCHES.search(" ".join([lead, *settings]))
    return found[1].partition("=")[0] if found else ""


def switches_hooks(command: Command) -> bool | None:
    """False if it switches the hooks off for later commands, and True if it switches them on."""
    line = " ".join(command.argv)[:300]
    return False if _DISABLES.search(line) else True if _ENABLES.search(line) else None


def was_refused(output: str, *, a_check_failed: bool) -> bool:
    """Whether a guarded command failed because of its guard."""
    return not _OWN_FAULT.search(output) and (a_check_failed or bool(_REFUSED.search(output)))
