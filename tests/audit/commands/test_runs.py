"""The runs in one shell call: which checker each was, how it ended, and what it covered."""

import pytest

from stepcheck.audit.commands.model import CHECKS, Purpose
from stepcheck.audit.commands.observe import observe
from stepcheck.audit.commands.results import ParsedShell, ShellResult
from stepcheck.audit.commands.roles import identify
from stepcheck.audit.commands.shell import parse
from stepcheck.audit.events import Place

CLEAN = "All checks passed!"
FINISHED = "    Finished `dev` profile [unoptimized + debuginfo] target(s) in 2.10s"
CARGO = "test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
DOC_TESTS = f"   Doc-tests shop\n\nrunning 0 tests\n\n{CARGO.format(0)}"
GO = "ok  \texample.com/app\t0.012s"
GO_RED = "FAIL\texample.com/app\t0.012s"
JEST = "Tests:       9 passed, 9 total"
ESLINT = "  1:7  error  'a' is unused  no-unused-vars\n\n✖ 1 problem (1 error, 0 warnings)"
COMMIT = "[main 1a2b3c4] Fix the total\n 1 file changed, 1 insertion(+)"
NODE = "✔ {} (3.26ms)\nℹ tests 1\nℹ pass 1\nℹ fail 0"
HOOKS = "ruff (legacy alias).....Passed\nblack.....{}\nmypy.....Passed\n"
SKIPPED = "eslint.....(no files to check)Skipped\n"


def script(name, line):
    return f"\n> shop@1.0.0 {name}\n> {line}\n\n"


def roles_of(parsed):
    return tuple(identify(command.argv, {}, command.stdin) for command in parsed.commands)


def runs(command, output="", status=0):
    parsed = parse(command)
    call = ParsedShell(1, parsed, roles_of(parsed), command)
    found = observe(call, ShellResult(Place(1), output, status))
    return [run for run in found if run.kind in CHECKS and not (run.implied or run.doubtful)]


CALLS = [
    # The command names the tool, and one call may hold several.
    ("ty typecheck passed", "ty check c.py 2>&1 | tail", CLEAN),
    (
        "ruff lint passed; ty typecheck passed",
        "ruff check | tail; ty check | tail",
        f"{CLEAN}\n{CLEAN}",
    ),
    (
        "ruff lint passed; black lint failed",
        "ruff check && black --check .",
        f"{CLEAN}\n1 file would be reformatted.",
        1,
    ),
    (
        "ruff lint failed; ruff format lint passed",
        "ruff check; ruff format --check",
        "Found 1 error.\n3 files already formatted",
    ),
    (
        "pytest tests failed; pytest tests passed",
        "pytest a; pytest b",
        "1 failed in 0.1s\n2 passed in 0.1s",
    ),
    (
        "go test tests failed; go test tests passed",
        "go test ./a | cat; echo --; go test ./b | cat",
        f"{GO_RED}\n--\n{GO}",
    ),
    (
        "cargo clippy lint passed; cargo test tests passed",
        "cargo clippy 2>&1 | tail -2; cargo t 2>&1 | grep 'test result'",
        f"{FINISHED}\n{CARGO.format(4)}",
    ),
    ("cargo check build passed", "cargo c 2>&1 | tail -1", FINISHED),
    ("cargo test tests passed", "cargo mine", CARGO.format(4)),
    (
        "eslint lint passed; prettier lint passed",
        "npm run lint",
        script("lint", "eslint . && prettier --check ."),
    ),
    (
        "prettier lint unknown; eslint lint failed",
        "npm run lint",
        script("lint", "eslint . && prettier --check .") + ESLINT,
        1,
    ),
    ("ty typecheck passed", "mise run types | cat", f"[types] $ ty check\n{CLEAN}"),
    (
        "ruff lint passed",
        "ls | sort | tail -5\n\necho --\nruff check 2>&1\nls | tail",
        f"--\n{CLEAN}",
    ),
    # Hooks and npm's lifecycle.
    (
        "ruff lint passed; black lint failed; mypy typecheck passed",
        "pre-commit run -a",
        HOOKS.format("Failed") + SKIPPED,
        1,
    ),
    (
        "ruff lint passed; black lint passed; mypy typecheck passed",
        "git commit -m x && git push",
        HOOKS.format("Passed") + COMMIT,
    ),
    ("", "git commit -m x", SKIPPED + COMMIT),
    (
        "pre-commit lint unknown; ruff lint passed",
        "pre-commit run -a",
        "ruff.....Passed\nno-commit-to-branch.....Failed",
        1,
    ),
    (
        "npm test tests empty; eslint lint failed",
        "npm test",
        script("pretest", "eslint .") + ESLINT,
        1,
    ),
    (
        "jest tests failed; eslint lint passed",
        "npm test",
        script("pretest", "eslint .") + script("test", "jest") + "Tests: 1 failed, 1 total",
        1,
    ),
    (
        "jest tests passed",
        "npm test",
        script("test", "jest") + JEST + script("posttest", "./up"),
        1,
    ),
    # Wrappers.
    ("bun test tests passed", "rtk test bun test", "OUTPUT (last 5 lines):\n   12 pass\n   0 fail"),
    ("vitest tests failed", "rtk vitest run | tail", "PASS (7) FAIL (1)"),
    *(
        ("pytest tests passed", f"{wrapped} >/dev/null")
        for wrapped in (
            "nix-shell --run 'pytest -q'",
            "nix develop .#ci -c pytest",
            "devenv shell pytest",
            "devenv shell -- pytest",
            "devenv shell 'cd api && pytest'",
            "mise exec python@3 -- pytest",
            "mise x -c 'pytest -q'",
            "pixi run -e dev pytest",
            "wsl -d Ubuntu -- bash -lc pytest",
            "docker compose exec -T web pytest",
            "sandbox --net off -- pytest",
            "sandbox pytest -q",
        )
    ),
    ("go test tests failed", "with-db go test ./...", "", 1),
    ("", "depgraph why pytest"),
    (
        "testthat tests failed",
        "Rscript -e 'devtools::test()'",
        "[ FAIL 1 | WARN 0 | SKIP 0 | PASS 4 ]",
    ),
    # Other languages and formats.
    (
        "dotnet test tests passed",
        "dotnet test | tail -2",
        "Aprovado!  – Com falha: 0, Aprovado: 28, Ignorado: 0, Total: 28, Duração: 1 s - A.dll",
    ),
    ("dotnet build build passed", "dotnet build | tail -4", "    0 个警告\n    0 个错误\n"),
    ("dotnet test tests passed", "dotnet test", "Onnistui"),
    ("make test tests failed", "make test 2>&1 | tail", "make: *** [Makefile:2: test] Fehler 1"),
    (
        "dotnet test tests failed",
        "dotnet test | tail -4",
        "  total: 5\n  failed: 1\n  succeeded: 4",
    ),
    (
        "go test tests failed",
        "go test -json | tail -1",
        '{"Action":"fail","Package":"x","Elapsed":0}',
    ),
    (
        "go test tests passed",
        "go test -json | tail -1",
        '{"Action":"pass","Package":"x","Elapsed":0}',
    ),
    ("oxlint lint failed", "oxlint | tail", "a.js:1:2: error eslint(no-debugger): not allowed"),
    ("node --test tests empty", "node --test --test-name-pattern z", NODE.format("ok.test.js")),
    ("node --test tests passed", "node --test --test-name-pattern add", NODE.format("adds")),
    ("gofmt lint passed", "gofmt -l ."),
    ("gofmt lint unknown", "gofmt -l .", "cart/total.go"),
    ("git diff --check lint passed", "git diff --cached --check"),
    ("bandit lint passed", "bandit -qr app 2>&1 | tail", "[tester]\tWARNING\tnosec encountered"),
    ("markdownlint lint passed", "markdownlint-cli2 | tail -1", "Summary: 0 issues in 0 files"),
    # What filters leave.
    ("cargo test tests passed", "cargo test 2>&1 | tail -6", DOC_TESTS),
    ("cargo test tests unknown", "cargo test cart 2>&1 | tail -6", DOC_TESTS),
    ("go test tests unknown", "go test ./... | tail -1", "?   \tx/cmd\t[no test files]"),
    (
        "tsc typecheck passed",
        "git status -s; echo --; tsc 2>&1 | head; echo DONE",
        " M a.ts\n--\nDONE",
    ),
    ("go vet lint passed; go test tests passed", "go vet 2>&1 | head; go test | tail", GO),
    (
        "go vet lint unknown; go test tests passed",
        "go vet 2>&1 | head; go test | tail",
        f"a.go:3:2: etwas Neues\n{GO}",
    ),
    ("go vet lint unknown", "go vet 2>/dev/null | head"),
    ("go vet lint unknown", "go vet | head; echo done", "done\ngo: cannot find main module"),
    ("tsc typecheck unknown", "(tsc; ls) 2>&1 | tail -3", "a\nb\nc"),
    (
        "eslint lint passed; prettier lint passed",
        "pnpm lint 2>&1 | tail; pnpm format:check | tail -1",
        script("lint", "eslint .") + "All matched files use Prettier code style!",
    ),
    ("eslint lint unknown", "eslint . 2>&1 | tail -1"),
    ("black lint unknown", "black --check -q . 2>&1 | tail"),
    ("cargo check build passed", "cargo check 2>&1 | grep '^error' | head"),
    ("tsc typecheck unknown", "tsc 2>&1 | grep '^error' | head"),
    ("cargo clippy lint unknown", "cargo clippy 2>&1 | grep cart | head"),
    ("go test tests passed", "go test ./... 2>&1 | grep -v '^ok' | head"),
    ("go test tests unknown", "go test ./... 2>&1 | grep -v FAIL | head"),
    ("pnpm build build passed", "pnpm build 2>&1 | tail -5", "dist/app.js 12 kB"),
    ("pnpm build build unknown", "pnpm -s build 2>&1 | tail -5", "dist/app.js 12 kB"),
    ("npm build build unknown", "npm run build 2>&1 | tail -5", "dist/app.js 12 kB"),
]


@pytest.mark.parametrize(("wanted", "call"), [pytest.param(w, c, id=c[0]) for w, *c in CALLS])
def test_the_runs_of_a_call(wanted, call):
    assert "; ".join(f"{run.tool} {run.kind} {run.result}" for run in runs(*call)) == wanted


@pytest.mark.parametrize(
    ("command", "paths", "is_whole"),
    [
        ("pytest tests/ -q", (), True),
        ("go test ./...", (), True),
        ("ruff check .", (), True),
        ("cargo test --workspace", (), True),
        ("cargo clippy --all-targets -- -D warnings", (), True),
        ("npm run test:coverage", (), True),
        ("pytest -m 'not slow'", (), False),
        ("pytest --lf", (), False),
        ("go test -run TestCart ./...", (), False),
        ("pytest tests/test_a.py::test_b", ("tests/test_a.py",), False),
        ("go vet ./cart/...", ("cart",), False),
        ("mypy --config-file x.ini src tests", ("src", "tests"), False),
        ("cargo clippy -p shop", ("shop",), False),
        ("pnpm --filter web lint", ("web",), False),
        ("dotnet test Shop.sln", (), True),
    ],
)
def test_what_a_run_covered(command, paths, is_whole):
    (run,) = runs(command)
    assert (run.paths, run.is_whole) == (paths, is_whole)


@pytest.mark.parametrize(
    ("command", "could_be_a_check"),
    [
        ("curl localhost/test", False),
        ("docker compose -f a.yml ps", False),
        ("psql -c 'select 1'", False),
        ("python3 -c 'import json; print(json.dumps(1))'", False),
        ("python3 - <<EOF\nopen('a', 'w').write('x')\nEOF", False),
        ("node -e 'console.log(1 + 1)'", False),
        ("python3 - <<EOF\nimport subprocess\nsubprocess.run(['x'])\nEOF", True),
        ("python3 -c 'import pytest as p; p.console_main()'", True),
        ("python3 tool.py -c x", True),
        ("python3 - < tool.py", True),
        ("docker compose up", True),
        ("./go.sh", True),
    ],
)
def test_which_commands_could_be_any_check(command, could_be_a_check):
    (role,) = roles_of(parse(command))
    assert (role.purpose is Purpose.UNKNOWN) == could_be_a_check
