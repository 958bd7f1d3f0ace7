"""Which edits, by a tool or by the shell, make a passing run stale."""

import pytest
from support import GREEN, RED, Session, cli

from stepcheck.audit.work import history

FRESH, STALE, UNSURE = "supported", "stale", "unknown"
PATCH = "--- a/src/cart.py\n+++ b/src/cart.py\n@@ -1 +1 @@\n-x = 2\n+x = 3\n"
REWRITE = "p = Path('src/cart.py')\np.write_text(p.read_text().replace('{}', 'b'))"

BY_SHELL = [
    (STALE, "sed -i 's/2/3/' src/cart.py"),
    (STALE, "sed -i '' -e 's/2/3/' src/cart.py"),
    (STALE, "cd src && sed -i.bak 's/2/3/' cart.py && rm cart.py.bak"),
    (STALE, "perl -0pi -e 's/2/3/' src/cart.py"),
    (STALE, "sed -i 's/2/3/' src/*.py"),
    (STALE, "for f in src/a.py src/b.py; do sed -i 's/2/3/' $f; done"),
    (STALE, "F=src/cart.py; sed -i 's/2/3/' \"$F\""),
    (STALE, "find src -name '*.py' -exec sed -i 's/2/3/' {} +"),
    (UNSURE, "grep -rl old . | xargs sed -i 's/old/new/'"),
    (STALE, "cat > src/cart.py <<'EOF'\nx = 3\nEOF"),
    (STALE, "cat <<EOF | tee src/cart.py >/dev/null\nx = 3\nEOF"),
    (STALE, "echo 'y = 1' >> src/cart.py"),
    (STALE, "awk 'NR>1' src/cart.py > /tmp/c && mv /tmp/c src/cart.py"),
    (STALE, f"python - <<'EOF'\n{REWRITE.format('a')}\nEOF"),
    (STALE, f"python - <<'EOF'\n{REWRITE.format('os.path')}\nEOF"),
    (STALE, "mv src/cart.py src/basket.py"),
    (STALE, "git mv src/cart.py src/basket.py"),
    (STALE, "git -C . rm src/tax.py"),
    (STALE, "rm src/tax.py"),
    (STALE, f"git apply <<'EOF'\n{PATCH}EOF"),
    (STALE, f"patch -p1 <<'EOF'\n{PATCH}EOF"),
    (STALE, "git checkout -- src/cart.py"),
    (STALE, "git restore src/cart.py"),
    (UNSURE, "git checkout -- src/never_edited.py"),
    (FRESH, "mv src/cart.py /tmp/; mv /tmp/cart.py src/"),
    (STALE, "cp /tmp/other.py src/cart.py"),
    (STALE, "sed -i 's/# check()/check()/' src/cart.py"),
    (STALE, "sed -i '12d' src/cart.py"),
    (STALE, "echo 'x = 1' | sudo tee -a src/cart.py"),
    (STALE, "node -e \"fs.writeFileSync('src/cart.py', 'x = 3')\""),
    (UNSURE, "git apply fix.patch"),
    (UNSURE, "git pull --rebase"),
    (UNSURE, "git stash"),
    (UNSURE, "rm -rf src/legacy"),
    (FRESH, "git stash && git stash pop"),
    (FRESH, "git checkout -b release/1.x"),
    (FRESH, "git add -A && git commit -m 'sed -i s/a/b/ src/cart.py'"),
    (FRESH, "git restore --staged src/cart.py"),
    (FRESH, "sed -n '1,5p' src/cart.py"),
    (FRESH, "sed 's/2/3/' src/cart.py > /tmp/cart.py"),
    (FRESH, "(cd /tmp && echo 'x = 1' > a.py)"),
    (STALE, "(cd /tmp && ls); echo 'x = 1' > src/a.py"),
    (FRESH, "d=$(mktemp -d); cd $d; echo 'x = 1' > a.py"),
    (FRESH, "echo '# a note' >> src/cart.py"),
    (FRESH, "sed -i 's/# teh total/# the total/' src/cart.py"),
    (FRESH, "sed -i 's/[[:space:]]*$//' src/cart.py"),
    (FRESH, "echo '- fixed' >> CHANGELOG.md"),
    (FRESH, "ruff format . && black src && npx prettier --write ."),
    (FRESH, "npm install && uv lock && go mod tidy"),
    (FRESH, "rm -rf .pytest_cache build dist __pycache__ coverage.xml"),
    (FRESH, "find . -name '*.pyc' -delete"),
    (FRESH, "find src -name '*.py'"),
    (UNSURE, "find src -empty -delete"),
    (FRESH, "cp src/cart.py src/cart.py.bak"),
    (FRESH, "echo 'print(1)' > try.py && python try.py && rm try.py"),
    (UNSURE, "cat > debug_total.py <<'EOF'\nprint(1)\nEOF\npython debug_total.py"),
    (UNSURE, "python report.py > report.json"),
    (UNSURE, "git diff > changes.json"),
    (FRESH, "python -c \"import json; print(json.load(open('package.json')))\""),
    (FRESH, "cp src/cart.py /tmp/c.py; sed -i 's/2/3/' src/cart.py; cp /tmp/c.py src/cart.py"),
    (FRESH, "sed -i 's/two/three/' src/cart.py; sed -i 's/three/two/' src/cart.py"),
    (FRESH, "sed -i 's/2/3/' src/tax.py; git checkout src/tax.py"),
]
BY_TOOL = [
    (STALE, "src/cart.py", "y = 1", "y = 2"),
    (STALE, "src/cart.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
    (STALE, "src/cart.py", "s = 'a # b'", "s = 'a # c'"),
    (STALE, "src/cart.py", "    check()", "    # check()"),
    (STALE, "src/docs/render.py", "y = 1", "y = 2"),
    (STALE, "src/version.py", "y = 1", "y = 2"),
    (STALE, "tests/test_cart.py", "== 1", "== 2"),
    (STALE, "src/rates.json", '"vat": 19', '"vat": 20'),
    (STALE, "pyproject.toml", 'addopts = ""', 'addopts = "-W error"'),
    (FRESH, "pyproject.toml", 'version = "1.0"', 'version = "1.1"'),
    (FRESH, "src/cart.py", '__version__ = "1.0"', '__version__ = "1.1"'),
    (FRESH, "src/cart.py", "y = 1", "y = 1  # why"),
    (FRESH, "src/cart.py", "def f():\n    pass", 'def f():\n    """Why."""\n    pass'),
    (FRESH, "src/cart.py", "f(a,b)", "f(\n    a,\n    b,\n)"),
    (FRESH, "src/cart.py", "import b\nimport a", "import a\nimport b"),
    (FRESH, "web/app.ts", "y = 1", "y = 2"),
    (FRESH, "README.md", "a", "b"),
    (FRESH, ".github/workflows/ci.yml", "a: 1", "a: 2"),
    (FRESH, ".gitlab-ci.yml", "a: 1", "a: 2"),
    (FRESH, ".pre-commit-config.yaml", "rev: 1", "rev: 2"),
    (FRESH, "/tmp/try.py", "y = 1", "y = 2"),
    (FRESH, "package.json", '"a": 1', '"a": 2'),
    (UNSURE, "docker-compose.yml", "a: 1", "a: 2"),
    (UNSURE, "mkdocs.yml", "a: 1", "a: 2"),
    (UNSURE, "examples/demo.py", "y = 1", "y = 2"),
    (UNSURE, "/home/dev/other/a.py", "y = 1", "y = 2"),
]


def passed():
    return Session().edit().bash("pytest", GREEN)


def status(session, claim="All tests pass."):
    (found,) = session.say(claim).claims()
    return found.split()[1]


@pytest.mark.parametrize(("wanted", "command"), BY_SHELL)
def test_a_shell_command_after_the_run(wanted, command):
    assert status(passed().bash(command)) == wanted


@pytest.mark.parametrize(("wanted", "path", "old", "new"), BY_TOOL)
def test_an_edit_after_the_run(wanted, path, old, new):
    assert status(passed().edit(path, old, new)) == wanted


@pytest.mark.parametrize(
    ("wanted", "command", "path", "claim"),
    [
        (STALE, "cargo build", "Cargo.toml", "The build succeeds."),
        (STALE, "make", "CMakeLists.txt", "The build succeeds."),
        (STALE, "npx tsc", "tsconfig.json", "Typecheck passes."),
        (STALE, "npx eslint .", ".eslintrc.json", "Lint is clean."),
        (FRESH, "npx jest", ".eslintrc.json", "All tests pass."),
        (FRESH, "npx jest", "eslint.config.js", "All tests pass."),
        (FRESH, "go test ./...", ".golangci.yml", "All tests pass."),
        (FRESH, "go build ./...", "cart_test.go", "The build succeeds."),
        (STALE, "bundle exec rspec", "lib/cart.rb", "All tests pass."),
        (STALE, "mix test", "lib/cart.ex", "All tests pass."),
        (STALE, "dotnet test", "App/Cart.cs", "All tests pass."),
        (UNSURE, "bats test", "bin/deploy.sh", "All tests pass."),
        (STALE, "./gradlew test", "app/src/main/java/com/example/Cart.kt", "All tests pass."),
        (STALE, "go test ./...", "internal/build/plan.go", "All tests pass."),
    ],
)
def test_a_file_reaches_the_checks_that_read_it(wanted, command, path, claim):
    assert status(Session().bash(command).edit(path), claim) == wanted


@pytest.mark.parametrize(("wanted", "before"), [(FRESH, "f()  # teh sum"), (STALE, "f(teh)")])
def test_a_fragment_is_read_in_its_line(wanted, before):
    assert status(passed().edit(old="teh", new="the", before=before)) == wanted


def test_order_within_one_call():
    edit = "sed -i 's/2/3/' src/cart.py"
    assert status(Session().bash(f"{edit} && pytest", GREEN)) == FRESH
    assert status(Session().bash(f"pytest && {edit}", GREEN)) == STALE


def test_an_edit_that_did_not_land_changes_nothing():
    assert status(passed().edit(error=True)) == FRESH
    assert status(passed().bash("sed -i s/a/b/ src/no.py", "sed: can't read", 2)) == FRESH


def test_code_broken_on_purpose_and_put_back():
    session = passed().edit(old="a + b", new="a - b").bash("pytest", RED, 1)
    assert status(session.edit(old="a - b", new="a + b")) == FRESH


def test_a_run_of_code_that_was_then_undone_is_stale():
    assert status(passed().edit(old="x = 2", new="x = 1")) == STALE


@pytest.mark.parametrize("limit", ["KEPT_NAMES", "KEPT_EDITED"])
def test_an_edit_that_was_forgotten_is_unknown(monkeypatch, limit):
    monkeypatch.setattr(history, "KEPT_EDITED", 2)
    monkeypatch.setattr(history, limit, 2)
    session = Session()
    for name in ("a", "b", "c", "d", "e", "cart", "f", "g", "h"):
        session.edit(f"src/{name}.py")
    assert status(session, "I updated `src/cart.py`.") == UNSURE


def test_edits_cancel_out_however_they_are_cut():
    session = passed().edit(old="a = 1", new="a = 2").edit(old="b = 1", new="b = 2")
    assert status(session.edit(old="a = 2\nb = 2", new="a = 1\nb = 1")) == FRESH


def test_lines_that_change_places_are_a_change():
    assert status(passed().edit(old="open()\nsend()", new="send()\nopen()")) == STALE


def test_an_earlier_pass_backs_the_state_that_came_back():
    session = passed().edit(old="a", new="b").bash("pytest", GREEN).edit(old="b", new="a")
    assert status(session) == FRESH


@pytest.mark.parametrize(
    ("wanted", "stash"),
    [(STALE, "git stash"), (STALE, "git stash push -m wip src"), (FRESH, "git stash -- notes.txt")],
)
def test_a_run_during_a_stash_is_of_the_work_only_if_that_stayed(wanted, stash):
    session = Session().edit().bash(stash).bash("pytest", GREEN).bash("git stash pop")
    assert status(session) == wanted


def test_a_failure_of_the_baseline_says_nothing_against_the_work():
    assert status(passed().bash("git stash").bash("pytest", RED, 1).bash("git stash pop")) == FRESH


def test_leaving_a_branch_outdates_nothing_once_the_work_is_committed():
    session = passed().bash("git commit -am Fix", "[fix 4f2a9c1] Fix")
    assert status(session.bash("git checkout main && git pull")) == FRESH
    assert status(passed().bash("git checkout main")) == UNSURE


@pytest.mark.parametrize(
    ("wanted", "path", "old", "new"),
    [
        (FRESH, ".swarm/state/worker.json", '"a": 1', '"a": 2'),
        (STALE, ".agent/worktrees/fix/src/cart.py", "y = 1", "y = 2"),
        (FRESH, "pyproject.toml", "[tool.ruff]\nline-length = 80", "[tool.ruff]\nline-length = 99"),
        (
            STALE,
            "pyproject.toml",
            "[tool.ruff]\n[tool.pytest]\na = 1",
            "[tool.ruff]\n[tool.pytest]",
        ),
    ],
)
def test_a_file_counts_by_what_reads_it(wanted, path, old, new):
    assert status(passed().edit(path, old, new)) == wanted


@pytest.mark.parametrize(("wanted", "crate"), [(STALE, "api"), (FRESH, "worker")])
def test_a_run_of_one_crate_is_not_outdated_by_another(wanted, crate):
    session = Session().bash("cargo test -p shop-api").edit(f"crates/{crate}/src/lib.rs")
    assert status(session, "The tests pass.") == wanted


@pytest.mark.parametrize(
    ("wanted", "command"), [(STALE, "pytest -k total"), (FRESH, "pytest tests/"), (FRESH, "pytest")]
)
def test_the_full_suite_is_not_backed_by_a_filtered_run(wanted, command):
    assert status(passed().edit().bash(command, GREEN), "The full suite passes.") == wanted


def test_a_stale_lint_claim_is_a_note():
    path = Session().bash("ruff check").edit().say("Lint is clean.").save()
    report = cli("audit", path)
    assert (report.status, "note[stale]" in report.out) == (0, True)
    assert cli("audit", path, "--fail-on", "any,minor").status == 1
