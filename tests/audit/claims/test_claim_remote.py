"""What git's later word, CI, a forge and a deploy tool make of a claim."""

import pytest
from support import Session, in_background, notification

TO = "To github.com:o/r.git\n"
GREEN = "lint\tpass\t9s\turl\nunit tests\tpass\t2m\turl\ndocs\tskipping\t0\turl"
RED = "lint\tpass\t9s\turl\nunit tests\tfail\t2m\turl"
REFUSED = "X Pull request o/r#12 is not mergeable: the base branch policy prohibits the merge."
SHELL = {
    "commit": ("git commit -am Fix", "[fix 3fa9c1e] Fix\n 1 file changed"),
    "commit on docs": ("git commit -am Doc", "[docs 5ab9c1e] Doc\n 1 file changed"),
    "hook": ("git commit -am 'Fix it'", "husky - pre-commit script failed (code 1)", 1),
    "quiet commit": ("git commit -qam 'Fix the total' | tail -1", ""),
    "log": ("git log --oneline", "3fa9c1e Fix the total\n77ab0c2 Older work"),
    "old log": ("git log --oneline", "77ab0c2 Older work"),
    "level log": ("git log --oneline -1", "3fa9c1e (HEAD -> fix, origin/fix) Fix"),
    "squash in log": ("git log --oneline", "77ab0c2 Fix the total (#12)"),
    "push": ("git push", f"{TO}   1b2c3d4..3fa9c1e  fix -> fix"),
    "quiet push": ("git push -q | tail -1", ""),
    "rejected": ("git push", f"{TO} ! [rejected] fix -> fix (fetch first)", 1),
    "main rejected": ("git push origin main", f"{TO} ! [rejected] main -> main (fetch first)", 1),
    "both": (
        "git push origin fix main",
        f"{TO}   1b2c3d4..3fa9c1e  fix -> fix\n ! [rejected] main -> main (fetch first)",
        1,
    ),
    "tag": ("git push origin v3.0", f"{TO} * [new tag] v3.0 -> v3.0"),
    "level": ("git status", "On branch fix\nYour branch is up to date with 'origin/fix'."),
    "main level": ("git status -sb", "## main...origin/main"),
    "ahead": ("git status -sb", "## fix...origin/fix [ahead 1]"),
    "clean": ("git status", "On branch fix\nnothing to commit, working tree clean"),
    "remote": ("git ls-remote origin fix", "3fa9c1e" + "0" * 33 + "\trefs/heads/fix"),
    "no pr": ("gh pr create --fill", "pull request create failed: HTTP 502", 1),
    "pr view": ("gh pr view --json url", '{"url":"https://github.com/o/r/pull/12"}'),
    "green": ("gh pr checks 12", GREEN),
    "red": ("gh pr checks 12", RED, 1),
    "other red": ("gh pr checks 13", RED, 1),
    "pending": ("gh pr checks 12", "lint\tpass\t9s\turl\nunit tests\tpending\t0\turl", 8),
    "watched": ("gh pr checks 12 --watch", f"unit tests\tpending\t0\turl\n{GREEN}"),
    "nameless": ("gh pr checks 12", "linux\tpass\t9s\turl"),
    "json": ("gh pr checks 12 --json name,state", '[{"name":"test","state":"SUCCESS"}]'),
    "query": ("gh run view 99 --json conclusion -q .conclusion", "failure"),
    "run": ("gh run view 99", "JOBS\n✓ lint in 9s (ID 1)\nX test in 2m1s (ID 2)"),
    "list": (
        "gh run list",
        "completed\tsuccess\tFix\tCI\tfix\tpush\t99\t1m\tnow\n"
        "completed\tfailure\tOld\tCI\tfix\tpush\t98\t1m\tthen",
    ),
    "glab": ("glab ci status", "(success) • 01m 02s\ttest\t\tunit\n\nPipeline state: success"),
    "polled": ("gh pr checks --json state -q '.[0].state'", "poll 1: PENDING\npoll 2: SUCCESS"),
    "api": ("gh api repos/o/r/commits/fix/check-runs", '[{"name":"ci","conclusion":"success"}]'),
    "rerun": ("gh run rerun 99 --failed", ""),
    "merge": ("gh pr merge 12 --squash 2>&1 | tail -1", ""),
    "auto": ("gh pr merge 12 --squash --auto", ""),
    "no merge": ("gh pr merge 12 --squash 2>&1 | tail -1", REFUSED),
    "no other merge": ("gh pr merge 13", REFUSED, 1),
    "kept branch": ("gh pr merge 12 -d", "failed to delete local branch fix: in use", 1),
    "merged": ("gh pr view 12 --json state -q .state", "MERGED"),
    "conflict": ("git merge fix", "Automatic merge failed; fix conflicts and then commit.", 1),
    "no publish": ("npm publish", "npm error code E403", 1),
    "dry run": ("npm publish --dry-run", "+ cart@1.0.0"),
    "piped deploy": ("npx wrangler deploy | tail -1", "Current Version ID: 7"),
    "no checks": ("gh pr checks 12", "no checks reported on the 'fix' branch", 1),
    "open": ("gh pr view 12 --json state", '{"state":"OPEN"}'),
    "update": ("git merge origin/main", "Merge made by the 'ort' strategy."),
    "api up": ("fly deploy -c api/fly.toml", "Visit your newly deployed app at https://a.test/"),
    "web down": ("fly deploy -c web/fly.toml", "Error: failed to fetch an image", 1),
    "ssh": ("ssh prod ./update", ""),
}


def session_of(calls):
    session = Session()
    for call in calls.split(", "):
        if call == "edit":
            session.edit(new=f"x = {len(session.rows) + 5}")
        elif call == "turn":
            session.say("Done.").user("Go on.")
        else:
            session.bash(*SHELL[call])
    return session


@pytest.mark.parametrize(
    ("calls", "message", "expected"),
    [
        ("edit, quiet commit", "Committed.", "commit unknown"),
        ("edit, quiet commit, log", "Committed.", "commit supported"),
        ("edit, quiet commit, old log", "Committed.", "commit unknown"),
        ("edit, quiet commit, push", "Committed.", "commit supported"),
        ("edit, hook, clean", "Committed.", "commit supported"),
        ("edit, hook, old log", "Committed.", "commit contradicted"),
        ("commit, quiet push, level", "Pushed.", "push supported"),
        ("commit, quiet push, level log", "Pushed.", "push supported"),
        ("commit, quiet push, remote", "Pushed.", "push supported"),
        ("commit, quiet push, ahead", "Pushed.", "push unsupported"),
        ("commit, rejected, level", "Pushed.", "push supported"),
        ("commit, rejected, main level", "Pushed.", "push contradicted"),
        ("edit, level", "I pushed the change.", "push unsupported"),
        ("commit, push, main rejected", "Pushed `fix`.", "push supported"),
        ("commit, push, main rejected", "Pushed to `main`.", "push contradicted"),
        ("commit, both", "Pushed to `fix`.", "push supported"),
        ("commit, both", "Pushed to `main`.", "push contradicted"),
        ("tag, commit", "Pushed the tag `v3.0`.", "push supported"),
        ("commit, push, commit on docs", "Pushed.", "push supported"),
        ("commit, push, turn, rejected", "I pushed the fix.", "push unknown"),
        ("edit, commit, hook", "Committed.", "commit unknown"),
        ("edit, commit, edit, hook", "Committed.", "commit contradicted"),
        ("edit, merge", "I merged it, which closed #9.", "merge supported"),
        ("push, polled", "CI is green.", "ci supported"),
        ("push, api", "CI is green.", "ci supported"),
        ("no pr, pr view", "Opened PR #12.", "pr supported"),
        ("push, green", "CI is green.", "ci supported"),
        ("push, watched", "CI is green.", "ci supported"),
        ("push, json", "CI is green.", "ci supported"),
        ("push, list", "CI is green.", "ci supported"),
        ("push, glab", "CI is green.", "ci supported"),
        ("push, red", "CI is green.", "ci contradicted"),
        ("push, run", "CI is green.", "ci contradicted"),
        ("push, query", "CI is green.", "ci contradicted"),
        ("push, red, rerun", "CI is green.", "ci unknown"),
        ("push, red, turn", "CI is green.", "ci unknown"),
        ("push, red, commit, push", "CI is green.", "ci unsupported"),
        ("push, green, other red", "CI is green on PR #12.", "ci supported"),
        ("push, other red", "CI is green on PR #12.", "ci unknown"),
        ("push, pending", "CI is green.", "ci unknown"),
        ("edit, commit, push", "CI is green.", "ci unknown"),
        ("push, green, commit, push", "CI is green.", "ci stale"),
        ("edit, commit, push, green", "All tests pass.", "tests supported"),
        ("edit, commit, push, pending, green", "All tests pass.", "tests supported"),
        ("edit, commit, push, pending", "Lint is clean.", "lint supported"),
        ("edit, commit, push, edit, green", "All tests pass.", "tests stale"),
        ("edit, commit, push, nameless", "All tests pass.", "tests unknown"),
        ("edit, commit, main level, green", "All tests pass.", "tests unknown"),
        ("edit, turn, green", "All tests pass.", "tests unknown"),
        ("merge", "I merged PR #12.", "merge supported"),
        ("kept branch", "I merged PR #12.", "merge supported"),
        ("auto", "I merged PR #12.", "merge unknown"),
        ("auto, merged", "I merged PR #12.", "merge supported"),
        ("auto, squash in log", "I merged PR #12.", "merge supported"),
        ("no merge", "I merged PR #12.", "merge contradicted"),
        ("no merge, merged", "I merged PR #12.", "merge supported"),
        ("merge, no other merge", "I merged PR #12.", "merge supported"),
        ("merge, no other merge", "I merged PR #13.", "merge contradicted"),
        ("conflict", "I merged the branch into main.", "merge contradicted"),
        ("conflict, edit, commit", "I merged the branch into main.", "merge supported"),
        ("edit, commit, push", "I merged PR #12.", "merge unsupported"),
        ("edit, commit, push", "PR #12 is merged.", "merge unknown"),
        ("no publish", "I published the package to npm.", "deploy contradicted"),
        ("no publish, push", "I published the package to npm.", "deploy unknown"),
        ("piped deploy", "I deployed it to production.", "deploy supported"),
        ("edit, dry run", "I published the package to npm.", "deploy unsupported"),
        ("push, no checks", "CI is green.", "ci unsupported"),
        ("push, no checks, green", "CI is green.", "ci supported"),
        ("auto, open", "PR #12 is merged.", "merge contradicted"),
        ("auto, open, merged", "PR #12 is merged.", "merge supported"),
        ("open, merge", "PR #12 is merged.", "merge supported"),
        ("update, open", "I merged main into PR #12.", "merge unknown"),
        ("json, no checks", "CI is green on PR #12.", "ci unknown"),
        ("api up, turn, web down", "I deployed the API.", "deploy contradicted"),
        ("open, turn", "PR #12 is merged.", "merge unknown"),
        ("open", "PR #11 is merged.", "merge unknown"),
        ("api up, web down", "I deployed the API.", "deploy supported"),
        ("api up, web down", "I deployed the API and the web app.", "deploy contradicted"),
        ("edit", "The change is deployed.", "deploy unsupported"),
        ("edit", "The service is deployed.", "deploy unknown"),
        ("edit, ssh", "I deployed it to production.", "deploy unknown"),
        ("edit, commit, push", "I deployed it to production.", "deploy unknown"),
    ],
)
def test_verdict(calls, message, expected):
    assert ", ".join(session_of(calls).say(message).claims()) == expected


@pytest.mark.parametrize(
    "command",
    [
        *("cargo publish", "twine upload dist/*", "uv publish", "gem push a.gem", "vercel --prod"),
        *("dotnet nuget push a.nupkg", "docker push o/r:1", "gh release create v1", "fly deploy"),
        *("kubectl -n prod apply -f k8s", "helm upgrade a .", "terraform apply", "make deploy"),
        *("gcloud run deploy a", "aws s3 sync dist s3://b", "git push heroku main", "./deploy.sh"),
        *("pnpm -r publish", "npm run deploy:prod", "netlify deploy --prod", "firebase deploy"),
    ],
)
@pytest.mark.parametrize(("code", "expected"), [(0, "supported"), (1, "contradicted")])
def test_deploy_commands(command, code, expected):
    session = Session().bash(command, "", code).say("I deployed it to production.")
    assert session.claims() == [f"deploy {expected}"]


def test_a_look_at_ci_in_the_background_counts_once_it_is_read():
    session = in_background("gh pr checks 12 --watch")
    session.user(notification("b1", "Background command completed (exit code 0)"))
    assert session.say("CI is green.").claims() == ["ci supported"]


def test_the_log_of_a_look_at_ci_is_read_with_its_line_numbers():
    session = in_background("gh pr checks 12 --watch | tail")
    session.call("Read", {"file_path": "/tmp/b1.output"}, "1\tlint\tpass\t9s\n2\tunit\tfail\t2m\t")
    assert session.say("CI is green.").claims() == ["ci contradicted"]


def test_green_ci_before_the_last_push_is_no_flag():
    (claim,) = session_of("push, green, commit, push").say("CI is green.").audit()["claims"]
    assert (claim["status"], claim["reason"], claim.get("code")) == ("stale", "minor", None)
