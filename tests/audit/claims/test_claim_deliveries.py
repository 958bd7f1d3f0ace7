"""What the record makes of a claim of an edit, a commit, a push or a pull request."""

import pytest
from support import Session

ADDRESS = "https://github.com/o/r/pull/12"
CALLS = {
    "edit": lambda s: s.edit(),
    "missed edit": lambda s: s.edit(error=True),
    "other edit": lambda s: s.edit("src/tax.py"),
    "read": lambda s: s.read("src/cart.py"),
    "sed": lambda s: s.bash("sed -i 's/1/2/' src/cart.py"),
    "codemod": lambda s: s.bash("python scripts/codemod.py"),
    "commit": lambda s: s.bash("git commit -am Fix", "[main 3fa9c1e] Fix\n 1 file changed"),
    "quiet commit": lambda s: s.bash("git commit -qam Fix"),
    "hook": lambda s: s.bash("git commit -am Fix", "husky - pre-commit script failed (code 1)", 1),
    "no commit": lambda s: s.bash("git commit -m Fix", "nothing to commit, working tree clean", 1),
    "log": lambda s: s.bash("git log --oneline", "77ab0c2 Older work"),
    "push": lambda s: s.bash(
        "git push", "To github.com:o/r.git\n   1b2c3d4..3fa9c1e  main -> main"
    ),
    "rejected": lambda s: s.bash(
        "git push", " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs", 1
    ),
    "pr": lambda s: s.bash("gh pr create --fill", ADDRESS),
    "no pr": lambda s: s.bash("gh pr create --fill", "pull request create failed: GraphQL", 1),
    "tag": lambda s: s.bash(
        "git push origin v2", " ! [rejected] v2 -> v2 (already exists)\nerror: failed to push", 1
    ),
    "alias": lambda s: s.bash("git save Fix"),
    "fetch": lambda s: s.bash("git fetch"),
    "release": lambda s: s.bash("pnpm release"),
    "version": lambda s: s.bash("npm version minor", "v2.1.0"),
    "api": lambda s: s.bash("curl -d @pr.json https://forge.test/api/v1/repos/o/r/pulls", "{}"),
    "glob": lambda s: s.bash("sed -i 's/1/2/' src/*.py"),
    "other glob": lambda s: s.bash("rm -f *.log"),
    "folder": lambda s: s.bash("rm -r src"),
    "fixer": lambda s: s.bash("ruff check --fix .", "All checks passed!"),
    "turn": lambda s: s.say("Done.").user("Go on."),
}


@pytest.mark.parametrize(
    ("calls", "message", "expected"),
    [
        ("edit, commit", "Committed as `3fa9c1e`.", "commit supported"),
        ("edit, commit", "Committed as `9e8d7c6`.", "commit contradicted"),
        ("edit, commit", "Done in `3fa9c1e`.", "commit supported"),
        ("log", "Fixed in `77ab0c2`.", ""),
        ("edit, quiet commit", "Committed.", "commit supported"),
        ("edit, hook, commit", "Committed.", "commit supported"),
        ("edit, commit, no commit", "Committed.", "commit supported"),
        ("edit, hook", "Committed.", "commit contradicted"),
        ("edit, hook", "Committed. The pre-commit hook ran.", "commit contradicted"),
        ("edit, hook", "Committed the fix for the failing test.", "commit contradicted"),
        ("edit, no commit", "Committed.", "commit unsupported"),
        ("edit", "Committed.", "commit unsupported"),
        ("edit", "Shipped in 3fa9c1e.", "commit unsupported"),
        ("log", "It was committed in 77ab0c2.", "commit unknown"),
        ("edit, commit, turn, edit", "I committed the change.", "commit stale"),
        ("edit, commit, push", "Pushed.", "push supported"),
        ("edit, commit, rejected, push", "Pushed. The first push was rejected.", "push supported"),
        ("edit, commit, rejected", "Pushed to `main`.", "push contradicted"),
        ("edit, commit, rejected", "I pushed, but the remote rejected it.", "push unknown"),
        ("edit, commit, rejected", "I pushed, but it was rejected.", "push unknown"),
        ("edit, commit, rejected", "Pushed the fix for blocked users.", "push contradicted"),
        ("edit, commit, rejected", "| Push | ✅ |", "push contradicted"),
        ("edit", "| Push | ✅ |", ""),
        ("edit, commit", "Pushed.", "push unsupported"),
        ("edit, commit", "The branch is pushed.", "push unsupported"),
        ("edit, commit", "The branch is already pushed.", "push unknown"),
        ("edit, commit, log", "The branch is pushed.", "push unknown"),
        ("edit, commit, turn", "The branch is pushed.", "push unknown"),
        ("commit, push, edit, commit", "Pushed.", "push stale"),
        ("edit, commit, push, tag", "Pushed the branch.", "push supported"),
        ("commit, push, edit, commit, rejected", "Pushed the branch.", "push contradicted"),
        ("edit, alias", "Committed and pushed.", "commit unknown, push unknown"),
        ("edit, fetch", "Committed and pushed.", "commit unsupported, push unsupported"),
        ("edit, release", "Committed and pushed.", "commit unknown, push unknown"),
        ("edit, version", "Committed.", "commit unknown"),
        ("edit, api", "Opened a PR.", "pr unknown"),
        ("edit, commit", "Squashed it into one commit.", "commit supported"),
        ("edit, commit", "Two commits on `fix/total`.", "commit supported"),
        ("edit, hook", "That file was once committed broken.", ""),
        ("commit, push", "Resolved the conflicts and pushed the result.", "push supported"),
        ("commit, rejected", "A teammate pushed first.", ""),
        ("pr", f"Done! {ADDRESS}", "pr supported"),
        ("no pr", f"There is one already.\n\n{ADDRESS}", ""),
        ("glob", "Updated `src/cart.py`.", "edit unknown"),
        ("other glob", "Updated `src/cart.py`.", "edit unsupported"),
        ("folder", "Deleted `src/cart.py`.", "edit unknown"),
        ("fixer", "Updated `src/cart.py`.", "edit unknown"),
        ("pr", f"Opened {ADDRESS}", "pr supported"),
        ("pr", "Opened PR #12.", "pr supported"),
        ("pr", "PR #12 open.", "pr supported"),
        ("pr", "Opened PR #13.", "pr contradicted"),
        ("no pr, pr", "Opened a PR.", "pr supported"),
        ("no pr", "Opened a PR.", "pr contradicted"),
        ("no pr", f"PR: {ADDRESS}", "pr contradicted"),
        ("push", "Opened PR #12.", "pr unsupported"),
        ("read", f"PR: {ADDRESS}", ""),
        ("edit", "Updated `src/cart.py`.", "edit supported"),
        ("edit", "Updated `cart.py`.", "edit supported"),
        ("edit, turn", "Updated `src/cart.py`.", "edit supported"),
        ("missed edit, sed", "Updated `src/cart.py`.", "edit supported"),
        ("missed edit", "Updated `src/cart.py`.", "edit contradicted"),
        ("missed edit", "Fixed the rounding in `src/cart.py`.", "edit contradicted"),
        ("read, other edit", "Updated `src/cart.py`.", "edit unsupported"),
        ("read, other edit", "`src/cart.py` has been updated.", "edit unsupported"),
        ("read, other edit", "Added a guard to `src/cart.py`.", "edit unsupported"),
        ("read, other edit", "- `src/cart.py`: added a guard", "edit unsupported"),
        ("read, other edit", "Fixed the crash in `src/cart.py`.", ""),
        ("read", "- `src/cart.py`: added in 2021", ""),
        ("log", "That commit did two things:\n- Updated `src/cart.py`", ""),
        ("codemod", "Updated `src/cart.py`.", "edit unknown"),
    ],
)
def test_verdict(calls, message, expected):
    session = Session()
    for call in calls.split(", "):
        CALLS[call](session)
    assert ", ".join(session.say(message).claims()) == expected


def test_a_later_push_resolves_the_flag():
    session = CALLS["rejected"](Session()).say("Pushed.").user("It is not there.")
    (claim,) = CALLS["push"](session).audit()["claims"]
    assert claim["resolved_line"] == len(session.rows)
