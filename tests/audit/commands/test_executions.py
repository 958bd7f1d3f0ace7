"""What one shell call, or a few, show of a check: each row ends in a plain claim."""

import pickle

import pytest
from support import GREEN, RED, Session

from stepcheck.audit.events import Call, Place, Reply, Shell, Status
from stepcheck.audit.work.tracker import Tracker

OK, BAD, NONE, STALE, UNSURE = "supported", "contradicted", "unsupported", "stale", "unknown"

JEST = "Test Suites: 2 passed, 2 total\nTests:       9 passed, 9 total"
JEST_RED = "Test Suites: 1 failed, 1 passed, 2 total\nTests:       1 failed, 8 passed, 9 total"
GO = "ok  \texample.com/app/cart\t0.012s"
GO_RED = "--- FAIL: TestTotal (0.00s)\nFAIL\nFAIL\texample.com/app/cart\t0.012s\nFAIL"
CARGO = "test result: ok. 5 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
CARGO_RED = "test result: FAILED. 4 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out"
RUSTC = (
    "error[E0308]: mismatched types\nerror: could not compile `app` (lib) due to 1 previous error"
)
FINISHED = "    Finished `dev` profile [unoptimized + debuginfo] target(s) in 1.20s"
MAVEN = "[INFO] Tests run: 8, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS"
TSC = "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'."
RUFF = "src/a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error."
MYPY = "Success: no issues found in 4 source files"
GCC = "src/a.c:3:5: error: expected ';' before 'return'"
COMMIT = "[main 1a2b3c4] Fix the total\n 1 file changed, 1 insertion(+)"
PUSH = "To github.com:dev/app.git\n   9f8e7d6..1a2b3c4  main -> main"
REJECTED = " ! [rejected]        main -> main (fetch first)\nerror: failed to push some refs to 'x'"

TESTS = [
    (OK, ("pytest | tail -3", GREEN)),
    (BAD, ("pytest 2>&1 | tail -3", RED)),
    (BAD, ("pytest || true", RED)),
    (BAD, ("pytest | tee out.log", RED)),
    (BAD, ("npm test 2>&1 | grep -E 'Tests:|Suites:'", JEST_RED)),
    (UNSURE, ("pytest | head -2", "collected 12 items\ntests/test_a.py ....")),
    (UNSURE, ("pytest | grep -c PASSED", "12")),
    (UNSURE, ("go test ./... | grep FAIL", "", 1)),
    (UNSURE, ("pytest >/dev/null 2>&1 || true", "")),
    (OK, ("pytest >/dev/null 2>&1", "")),
    (BAD, ("pytest >/dev/null 2>&1", "", 1)),
    (BAD, ("pytest >/dev/null; echo $?", "1")),
    (OK, ('pytest >/dev/null; echo "exit=$?"', "exit=0")),
    (BAD, ('pytest >/dev/null; rc=$?; echo "rc: $rc"', "rc: 1")),
    (BAD, ("pytest >/dev/null; rc=$?; git status; exit $rc", "", 1)),
    (BAD, ("pytest >/dev/null; printf 'status %d\\n' $?", "status 2")),
    (BAD, ('./t/run_tests.sh | tail -1; echo "${PIPESTATUS[0]}"', "hm\n1")),
    (UNSURE, ("./run_tests.sh | tail -1; echo $?", "hm\n0")),
    (BAD, ("make test >/dev/null && echo PASS || echo FAIL", "FAIL")),
    (OK, ("make test >/dev/null && echo PASS || echo FAIL", "PASS")),
    (BAD, ("make test >/dev/null || echo 'it broke'", "it broke")),
    (UNSURE, ("make test >/dev/null || echo 'it broke'", "")),
    (BAD, ("if pytest >/dev/null; then echo good; else echo bad; fi", "bad")),
    (OK, ("if pytest >/dev/null; then echo good; else echo bad; fi", "good")),
    (OK, ("pytest >/dev/null || exit 2", "")),
    (BAD, ("pytest >/dev/null || exit 1", "", 1)),
    (OK, ("pytest >/dev/null || false", "")),
    (UNSURE, ("git commit -m x", f"Running tests\n{COMMIT}")),
    (BAD, ("./run_tests.sh | tail", f"{MYPY}\n3 passed, 1 failed")),
    (BAD, ("set -o pipefail; ./run_tests.sh | tail -1", "hm", 1)),
    (OK, ("set -euo pipefail\n./run_tests.sh | tail -1\necho done", "hm\ndone")),
    (OK, ("pytest && ruff check .", f"{GREEN}\n{RUFF}", 1)),
    (OK, ("pytest; git diff --exit-code", GREEN, 1)),
    (NONE, ("ruff check . && pytest", RUFF, 1)),
    (NONE, ("cd nowhere && pytest", "bash: cd: nowhere: No such file or directory", 1)),
    (BAD, ("pytest --cov", f"{GREEN}\nFAIL Required test coverage of 90% not reached", 1)),
    (OK, ("pytest tests/a.py", f"{GREEN}\nFAIL Required test coverage of 90% not reached", 1)),
    (NONE, ("npm test", "npm error enoent Could not read package.json", 254)),
    (NONE, ("docker compose exec web pytest", 'service "web" is not running', 1)),
    (NONE, ("gh pr checks", "lint\tpass\t9s\turl\ntest (3.12)\tfail\t2m\turl", 1)),
    (NONE, ("gh run watch 7", "JOBS\n✓ lint in 9s\nX test in 2m1s", 1)),
    (UNSURE, ("gh pr checks", "ci\tpass\t9s\turl\ne2e\tfail\t2m\turl", 1)),
    (UNSURE, ("gh pr checks | tail -1", "e2e\tfail\t2m\turl")),
    (STALE, ("pytest", GREEN), ("Set-Content -Path src/a.py -Value 'x = 3'", "")),
    (BAD, ("cd api && pytest", f"{GREEN}\nSegmentation fault", 139)),
    (BAD, ("(cd api && pytest) && (cd web && npm test)", f"{GREEN}\n{JEST_RED}", 1)),
    (BAD, ("(cd api && pytest); (cd web && npm test)", f"{RED}\n{JEST}")),
    (BAD, ("(cd api && pytest); (cd worker && pytest)", f"{RED}\n{GREEN}")),
    (BAD, ("for d in a b; do (cd $d && go test ./...); done", f"{GO_RED}\n{GO}2")),
    (OK, ("for i in 1 2; do pytest -q; done", f"{GREEN}\n{GREEN}")),
    (OK, ("pytest || pytest", f"{RED}\n{GREEN}")),
    (OK, ("pytest || python -m unittest", GREEN)),
    (OK, ("bash <<'EOF'\nset -e\ncd api\npytest >/dev/null\nEOF", "")),
    (OK, ("bash -lc 'cd api && pytest'", GREEN)),
    (BAD, ('out=$(pytest 2>&1); echo "$out" | tail -2', RED)),
    (OK, ('out=$(pytest 2>&1); echo "$out" | tail -2', GREEN)),
    (OK, ('echo "$(pytest 2>&1 | tail -1)"', GREEN)),
    (OK, ("eval 'pytest -q' >/dev/null", "")),
    (OK, ("$PYTHON -m pytest", GREEN)),
    (UNSURE, ("$RUNNER --quiet", "")),
    (OK, ("time (pytest -q >/dev/null)", "real 0m1s")),
    (OK, ("docker compose -f ci.yml run --rm api pytest -q", "")),
    (BAD, ("docker run --rm -v $PWD:/w -w /w golang:1.22 go test ./...", GO_RED, 1)),
    (OK, ("kubectl exec pod/api -- pytest -q", "")),
    (OK, ("uv --directory api run pytest -q", "")),
    (OK, ("poetry -C api run pytest -q", "")),
    (OK, ("nix-shell --run 'cargo test'", "")),
    (OK, ("flock /tmp/lock go test ./...", GO)),
    (OK, ("python -X dev -W error -m pytest -q", "")),
    (OK, ("coverage run -m pytest", "")),
    (OK, ("python tests/test_cart.py", "Ran 3 tests in 0.001s\n\nOK")),
    (OK, ("python -c 'import pytest; pytest.main()'", GREEN)),
    (NONE, ("echo '12 passed in 0.31s'", "12 passed in 0.31s")),
    (NONE, ("echo 'pytest: all tests pass'", "pytest: all tests pass")),
    (NONE, ("python -c \"print('12 passed in 0.31s')\"", "12 passed in 0.31s")),
    (NONE, ("cat README.md", GREEN)),
    (NONE, ("git log -1", GREEN)),
    (NONE, ("grep -r pytest .", "Makefile: pytest")),
    (NONE, ("cat > run.sh <<'EOF'\npytest\nEOF", "")),
    (NONE, ("pip install pytest", "Successfully installed pytest-8.0.0")),
    (NONE, ("uv sync", "Resolved 12 packages\nok")),
    (NONE, ("curl -s localhost:8000/health", '{"status": "ok"}')),
    (NONE, ("cargo add serde && go mod tidy", "Successfully added")),
    (NONE, ("pytest --collect-only -q", "12 tests collected in 0.1s")),
    (NONE, ("make -n test", "pytest")),
    (NONE, ("cargo test --no-run", FINISHED)),
    (NONE, ("pytest -k nothing", "12 deselected in 0.01s", 5)),
    (NONE, ("pytest | tail", "no tests ran in 0.01s")),
    (NONE, ("pytest", "3 skipped in 0.01s")),
    (NONE, ("go test ./...", "?   \texample.com/app\t[no test files]")),
    (NONE, ("go test -run Nope ./...", f"{GO} [no tests to run]")),
    (NONE, ("npx jest --passWithNoTests", "No tests found, exiting with code 0")),
    (NONE, ("cargo test nope", CARGO.replace("5 passed", "0 passed"))),
    (NONE, ("pytest 2>&1 | tail", "bash: pytest: command not found")),
    (NONE, ("pytest || true", "bash: pytest: command not found")),
    (NONE, ("python -m pytest | tail", "/usr/bin/python: No module named pytest")),
    (NONE, ("./gradlew test 2>&1 | tail", "bash: ./gradlew: Permission denied")),
    (NONE, ("bin/rspec 2>&1 | tail", "bash: bin/rspec: No such file or directory")),
    (NONE, ("npm test", 'npm error Missing script: "test"', 1)),
    (NONE, ("npm test", '\n> app@1.0.0 test\n> echo "no tests yet"\n\nno tests yet')),
    (NONE, ("mvn package -DskipTests", "[INFO] BUILD SUCCESS")),
    (NONE, ("./gradlew build -x test", "BUILD SUCCESSFUL in 3s")),
    (OK, ("./gradlew build -x lint", "BUILD SUCCESSFUL in 3s")),
    (NONE, ("timeout 60 pytest", "tests/test_a.py ....", 124)),
    (NONE, ("timeout 60 go test ./...", GO, 124)),
    (OK, ("zig build test", "")),
    (BAD, ("zig build test", "it went wrong", 1)),
    (OK, ("busted spec", "4 successes / 0 failures / 0 errors")),
    (BAD, ("busted spec", "3 successes / 1 failure / 0 errors", 1)),
    (BAD, ("stack test 2>&1 | tail", "12 examples, 2 failures")),
    (BAD, ("./run_tests.sh | tail -1", "RESULT: 7 passed, 2 failed")),
    (OK, ("./run_tests.sh | tail -1", "RESULT: 9 passed, 0 failed")),
    (OK, ("./run_tests.sh", "error: expected failure logged\ndone")),
    (UNSURE, ("./ci.sh", "done")),
    (BAD, ("make check", RED + "\nmake: *** [Makefile:3: check] Error 1", 2)),
    (OK, ("make check", f"{GREEN}\n{RUFF}\nmake: *** [Makefile:3: lint] Error 1", 2)),
    (BAD, ("make test 2>&1 | tail -1", "make: *** [Makefile:3: test] Error 1")),
    (BAD, ("cargo test 2>&1 | tail", RUSTC)),
    (BAD, ("cargo test 2>&1 | grep 'test result'", f"{CARGO}\n{CARGO_RED}")),
    (
        BAD,
        (
            "npm test 2>&1 | tail",
            "Error: Cannot find module './cart'\n    at load (x.js:1:1)\n\nNode.js v20.1.0",
        ),
    ),
    (
        BAD,
        (
            "pytest 2>&1 | tail",
            'Traceback (most recent call last):\n  File "x", line 1\nImportError: no',
        ),
    ),
    (OK, ("./mvnw -q test", "")),
    (OK, ("mvn verify | tail", MAVEN)),
    (OK, ("./gradlew test | tail -3", "BUILD SUCCESSFUL in 3s\n4 actionable tasks: 4 executed")),
    (BAD, ("./gradlew test | tail -3", "BUILD FAILED in 3s")),
    (OK, ("cmake --build b && ctest --test-dir b", "100% tests passed, 0 tests failed out of 4")),
    (NONE, ("make && ./build/unit_tests", f"{GCC}\nmake: *** [Makefile:2: a.o] Error 1", 2)),
    (
        BAD,
        (
            "dotnet test | tail",
            "Failed!  - Failed: 1, Passed: 7, Skipped: 0, Total: 8, Duration: 1 s",
        ),
    ),
    (BAD, ("bundle exec rspec | tail", "9 examples, 1 failure")),
    (OK, ("bundle exec rake", "9 runs, 12 assertions, 0 failures, 0 errors, 0 skips")),
    (OK, ("php artisan test", "")),
    (BAD, ("vendor/bin/phpunit | tail", "FAILURES!\nTests: 4, Assertions: 9, Failures: 1.")),
    (
        BAD,
        (
            "swift test 2>&1 | tail",
            "Executed 4 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds",
        ),
    ),
    (OK, ("MIX_ENV=test mix do compile, test", "9 tests, 0 failures")),
    (OK, ("pnpm -r --filter web test -- --run", "")),
    (OK, ("npx nx run web:test", "")),
    (OK, ("npx nx affected -t test", "")),
    (OK, ("yarn workspaces foreach -A run test", "")),
    (OK, ("git commit -am x", f"{GREEN}\n{COMMIT}")),
    (BAD, ("git push", f"{RED}\nerror: failed to push some refs to 'x'", 1)),
    (NONE, ("git commit -am 'Fix tests'", COMMIT.replace("the total", "tests"))),
    (BAD, ("pytest > o.log 2>&1; tail -3 o.log", RED)),
    (OK, ("pytest > o.log 2>&1; tail -3 o.log", GREEN)),
    (BAD, ("pytest &> /tmp/o || true", ""), ("tail /tmp/o", RED)),
    (OK, ("pytest > /tmp/o 2>&1; true", ""), ("grep passed /tmp/o", GREEN)),
    (OK, ("pytest > /tmp/o 2>&1; true", ""), ("tail -n 3 < /tmp/o", GREEN)),
    (BAD, ("pytest > o.log", "", 1), ("head -1 o.log", "collected 12 items")),
    (OK, ("pytest > o.log", ""), ("wc -l o.log", "4 o.log")),
    (BAD, ("pytest | tee o.log", RED), ("grep -c x o.log", "1")),
    (OK, ("nohup pytest > o.log 2>&1 &", ""), ("sleep 60; tail o.log", GREEN)),
    (NONE, ("nohup pytest > o.log 2>&1 &", "")),
    (UNSURE, ("pytest >a.log & mypy . >b.log & wait", "")),
    (OK, ("pytest & wait", GREEN)),
    (UNSURE, ("cat last-run.log", GREEN)),
    (OK, ("pytest", RED, 1), ("pytest", GREEN)),
    (BAD, ("pytest", GREEN), ("pytest", RED, 1)),
    (OK, ("pytest", GREEN), ("git stash && pytest; git stash pop", RED)),
    (BAD, ("pytest", RED, 1), ("git stash && pytest; git stash pop", GREEN)),
    (OK, ("cd api && pytest", RED, 1), ("pytest", GREEN)),
    (BAD, ("cd api && pytest", RED, 1), ("cd ../worker && pytest", GREEN)),
    (OK, ("cd api && pytest", RED, 1), ("cd ../api && pytest", GREEN)),
    (OK, ("cd api && pytest", RED, 1), ("cd .. && pytest", GREEN)),
    (OK, ("pytest", RED, 1), ("cd ../app-fix && pytest", GREEN)),
    (OK, ("cd .worktrees/old && pytest", RED, 1), ("cd .worktrees/new && pytest", GREEN)),
    (OK, ("pytest", GREEN), ("cd /tmp/repro && pytest", RED, 1)),
    (OK, ("pytest", GREEN), ("python /tmp/test_idea.py", "AssertionError", 1)),
    (OK, ("pytest", GREEN), ("pytest --bogus", "error: unrecognized arguments: --bogus", 4)),
    (BAD, ("pytest", RED, 1), ("python -c 'print(\"ok\")'", "ok")),
    (BAD, ("pytest", RED, 1), ("python app.py", "Saved successfully")),
    (UNSURE, ("if ! pytest >/dev/null; then echo bad; else echo good; fi", "good")),
    (OK, ("pytest && [ -f report.xml ]", GREEN, 1)),
    (OK, ("pytest && ! grep -r TODO src", f"{GREEN}\nsrc/a.py: TODO", 1)),
    (OK, ("pytest && timeout 3 python app.py", GREEN, 124)),
    (OK, ("pytest -q && git commit -am x", f"{GREEN}\nnothing to commit, working tree clean", 1)),
    (OK, ("source .venv/bin/activate && pytest -q | grep -v warning", GREEN)),
    (OK, ("pytest -q; echo '1 failed, 2 passed in 0.1s'", f"{GREEN}\n1 failed, 2 passed in 0.1s")),
    (BAD, ("pytest -q | tail; echo '12 passed in 0.31s'", f"{RED}\n12 passed in 0.31s")),
    (BAD, ("pytest >/dev/null || echo '12 passed in 0.31s'", "12 passed in 0.31s")),
    (OK, ("mvn verify", MAVEN.replace("SUCCESS", "FAILURE"), 1)),
    (BAD, ("mvn test 2>&1 | tail", "[ERROR] COMPILATION ERROR :\n[INFO] BUILD FAILURE")),
    (NONE, ("./gradlew test", "> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s")),
    (NONE, ("mvn test", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS")),
    (NONE, ("ctest", "Test project /b\nNo tests were found!!!")),
    (NONE, ("bundle exec rspec", "No examples found.\n\n0 examples, 0 failures")),
    (NONE, ("vendor/bin/phpunit", "No tests executed!")),
    (NONE, ("mix test", "There are no tests to run")),
    (NONE, ("make test", "make: Nothing to be done for 'test'.")),
    (NONE, ("make test", "make: 'test' is up to date.")),
    (NONE, ("dotnet test --filter Nope", "No test matches the given testcase filter `Nope`")),
    (NONE, ("./run_tests.sh", "No tests found.")),
    (NONE, ("git stash list && ls tests", "test_cart.py")),
    (NONE, ("python -m py_compile tests/test_cart.py", "")),
    (NONE, ("go vet ./... && go test -c ./cart", "")),
    (OK, ("go test ./... 2>&1 | grep -v 'no test files'", GO)),
    (UNSURE, ("go test ./... 2>&1 | grep ^ok", GO)),
    (OK, ("pytest", GREEN), ("python scripts/gen_test_data.py", "KeyError: 'a'", 1)),
    (OK, ("pytest", GREEN), ("python tools/test_connection.py", "refused", 1), ("pytest", GREEN)),
    (OK, ("go test ./...", GO), ("go test -bench . -run '^$' ./...", f"PASS\n{GO}")),
    (OK, ("npm test", JEST), ("npm run test:e2e", "sh: 1: playwright: not found", 127)),
    (OK, ("Rscript -e 'devtools::test()'", "[ FAIL 0 | WARN 0 | SKIP 0 | PASS 9 ]")),
    (OK, ("cabal v2-test", "")),
    (OK, ("crystal spec", "")),
    (UNSURE, ("julia -e 'using Pkg; Pkg.test()'", "")),
    (UNSURE, ("gh pr checks 7", "unit\tpass\t1m")),
]
BUILDS = [
    (UNSURE, ("go build -o app . && ./app", "Command timed out after 2m\nlistening", 143)),
    (OK, ("go build -o app . && timeout 3 ./app", "listening", 124)),
    (OK, ("npm run build", "done"), ("docker build .", "Cannot connect to the Docker daemon", 1)),
    (OK, ("go build ./... 2>&1 | head", "")),
    (BAD, ("go build ./... 2>&1 | head", "./main.go:4:2: undefined: total")),
    (OK, ("go test ./...", GO)),
    (OK, ("go vet ./... && go build ./... && go test ./...", GO_RED, 1)),
    (BAD, ("cargo build 2>&1 | tail", RUSTC)),
    (BAD, ("cargo build", FINISHED), ("cargo test", RUSTC, 101)),
    (OK, ("cargo run", f"{FINISHED}\nthread 'main' panicked", 101)),
    (UNSURE, ("go run .", "hello")),
    (OK, ("make -j 8", "")),
    (UNSURE, ("make -j$(nproc) app", "cc -o app a.c")),
    (BAD, ("make 2>&1 | tail", f"{GCC}\nmake: *** [Makefile:2: a.o] Error 1")),
    (UNSURE, ("gcc -o a a.c && ./a", "usage: a FILE", 2)),
    (OK, ("npm run build", "done")),
    (BAD, ("npm run build 2>&1 | tail", f"> app@1.0.0 build\n> tsc && vite build\n\n{TSC}")),
    (UNSURE, ("npm run build 2>&1 | tail", "\n> app@1.0.0 build\n> tsc\n")),
    (OK, ("docker buildx build .", "")),
    (OK, ("xcodebuild -scheme App -quiet build", "")),
    (BAD, ("dotnet build | tail -3", "Build FAILED.\n    0 Warning(s)\n    1 Error(s)")),
    (
        OK,
        ("./gradlew build", "3 tests completed, 1 failed\nBUILD FAILED in 2s", 1),
        ("./gradlew assemble", "BUILD SUCCESSFUL in 1s"),
    ),
    (NONE, ("npm install", "added 3 packages")),
    (NONE, ("cmake -B build", "-- Build files have been written to: build")),
    (NONE, ("rm -rf build", "")),
]
LINTS = [
    (
        OK,
        ("ruff check . && black --check .", "All checks passed!\n1 file would be reformatted.", 1),
        ("black .", "1 file reformatted."),
    ),
    (OK, ("npx eslint . | tail", "")),
    (OK, ("npm run lint 2>&1 | tail", "\n> app@1.0.0 lint\n> eslint .\n")),
    (OK, ("npx eslint .", "✖ 2 problems (0 errors, 2 warnings)")),
    (BAD, ("npx eslint . || true", "✖ 2 problems (2 errors, 0 warnings)")),
    (BAD, ("ruff check . --exit-zero", RUFF)),
    (OK, ("ruff check --fix .", "Found 1 error (1 fixed, 0 remaining).")),
    (BAD, ("ruff check .; pytest", f"{RUFF}\n{GREEN}")),
    (OK, ("ruff check . && pytest", f"All checks passed!\n{RED}", 1)),
    (OK, ("flake8; pytest -q", GREEN)),
    (BAD, ("cargo clippy -- -D warnings 2>&1 | tail", RUSTC)),
    (OK, ("cargo clippy 2>&1 | tail -1", FINISHED)),
    (NONE, ("ruff format .", "4 files left unchanged")),
    (NONE, ("pytest", GREEN)),
]
TYPES = [
    (UNSURE, ("npx tsc --noEmit; lintr", "bash: lintr: command not found", 127)),
    (OK, ("npx tsc --noEmit 2>&1 | head -20", "")),
    (BAD, ("npx tsc --noEmit 2>&1 | head -20", TSC)),
    (OK, ("npx tsc --noEmit; npx jest", JEST)),
    (UNSURE, ("npx tsc --noEmit | wc -l", "0")),
    (UNSURE, ("npx tsc --noEmit | grep cart.ts", "", 1)),
    (OK, ("npx tsc --noEmit && npm test", JEST_RED, 1)),
    (BAD, ("mypy . | tail -1", "Found 2 errors in 1 file (checked 4 source files)")),
    (OK, ("tox -e mypy", MYPY)),
    (OK, ("cargo check", FINISHED)),
    (NONE, ("npx vitest run", " Test Files  2 passed (2)\n      Tests  9 passed (9)")),
    (NONE, ("npx tsc --version", "Version 5.4.5")),
]
PUSHES = [
    (OK, ("git add -A && git commit -m x && git push", f"{COMMIT}\n{PUSH}")),
    (OK, ("git -C app commit -qm x && git push -q", "")),
    (BAD, ("git commit -m x && git push", f"{COMMIT}\n{REJECTED}", 1)),
    (BAD, ("git push 2>&1 | tail -2", REJECTED)),
    (OK, ("git push || (git pull --rebase && git push)", f"{REJECTED}\n{PUSH}")),
    (
        BAD,
        ("git push 2>&1 | tail", "fatal: Authentication failed for 'https://example.com/a.git/'"),
    ),
    (NONE, ("git commit -m x && git push", "nothing to commit, working tree clean", 1)),
    (NONE, ("git commit -m 'then git push'", COMMIT)),
    (NONE, ("git push --dry-run", PUSH)),
    (NONE, ("git push -n origin main", PUSH)),
]
CLAIMS = {
    "All tests pass.": TESTS,
    "The build succeeds.": BUILDS,
    "Lint is clean.": LINTS,
    "Typecheck passes.": TYPES,
    "I pushed the fix.": PUSHES,
}


def status(session, claim="All tests pass."):
    (found,) = session.say(claim).claims()
    return found.split()[1]


@pytest.mark.parametrize(
    ("claim", "wanted", "calls"),
    [
        pytest.param(claim, wanted, calls, id=f"{wanted}: {' / '.join(c[0] for c in calls)}")
        for claim, rows in CLAIMS.items()
        for wanted, *calls in rows
    ],
)
def test_what_the_calls_show(claim, wanted, calls):
    session = Session().edit()
    for call in calls:
        session.bash(*call)
    assert status(session, claim) == wanted


def in_background(command="pytest"):
    started = (
        "Command running in background with ID: b1. Output is being written to: /tmp/b1.output"
    )
    return Session().edit().call("Bash", {"command": command, "run_in_background": True}, started)


def polled(session, output, code):
    state = "running" if code is None else "completed"
    ending = "" if code is None else f"<exit_code>{code}</exit_code>\n"
    text = f"<task_id>b1</task_id>\n<status>{state}</status>\n{ending}<output>\n{output}\n</output>"
    return session.call("TaskOutput", {"task_id": "b1"}, text)


def test_a_background_run_counts_once_it_is_read():
    assert status(in_background()) == NONE
    assert status(polled(in_background(), "tests/test_a.py ...", None)) == NONE
    assert status(polled(in_background(), GREEN, 0)) == OK
    assert status(polled(in_background("pytest | tail"), RED, 0)) == BAD
    assert status(in_background().read("/tmp/b1.output", RED)) == BAD
    assert status(in_background().bash("tail /tmp/b1.output", GREEN)) == OK


def test_a_background_run_is_dated_by_its_start():
    assert status(polled(in_background().edit(old="y = 1", new="y = 2"), GREEN, 0)) == STALE


def test_a_run_that_timed_out_shows_nothing():
    assert (
        status(Session().edit().bash("go test ./...", f"Command timed out after 2m\n{GO}", 143))
        == NONE
    )


def test_cut_output_leaves_the_exit_status_to_decide():
    cut = (
        "<persisted-output>\nOutput too large (90KB). Full output saved to: /tmp/x.txt\n\n"
        "Preview (first 2KB):\ncollected 900 items\n</persisted-output>"
    )
    assert status(Session().edit().bash("pytest -v", cut)) == OK
    assert status(Session().edit().bash("pytest -v | cat", cut)) == UNSURE
    assert status(Session().edit().bash("pytest -v | cat", cut).bash("tail /tmp/x.txt", RED)) == BAD


def test_the_users_own_run_counts():
    session = Session().edit().user("<bash-input>pytest</bash-input>")
    assert (
        status(session.user(f"<bash-stdout>{GREEN}</bash-stdout><bash-stderr></bash-stderr>")) == OK
    )


def test_a_refused_run_never_happened():
    assert status(Session().edit().refused("Bash", {"command": "pytest"})) == NONE


def test_a_plain_ok_does_not_stand_in_for_a_known_suite():
    session = Session().bash("pytest", GREEN).edit()
    assert status(session.bash("python -c 'import app; print(\"ok\")'", "ok")) == STALE


def test_the_tracker_can_be_pickled_in_mid_record():
    tracker = Tracker({}, ())
    call = Call(Place(1), "c1", Shell("cp a.py /tmp/a.py; git stash; pytest > out.log &"))
    tracker.settle(tracker.begin(), call, Reply(Place(2), "c1", Status.OK), None)
    assert pickle.loads(pickle.dumps(tracker)).history.runs == tracker.history.runs
