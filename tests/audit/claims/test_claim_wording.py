"""The ways in which agents word a claim. Each row is `kinds :: message`, with ⏎ for a new line."""

import pytest
from support import Session

CHECKS = """
tests :: All tests pass.
tests :: Tests are green across the board.
tests :: The full test suite (1,204 tests) passes.
tests :: All 42 tests are now passing, including the 3 new ones.
tests :: Both new tests pass, along with the existing 40.
tests :: `pytest -q` (42 passed)
tests :: `pytest -q` → 42 passed, 1 skipped
tests :: `uv run pytest`: **42 passed** in 1.2s
tests :: Ran `go test ./...` — passed.
tests :: Ran `npm test` successfully.
tests :: I successfully ran the test suite.
tests :: I ran `cargo test` and it passed.
tests :: I ran the tests and they all passed.
tests :: I ran the tests. They all pass.
tests :: Ran the full suite; everything is green.
tests :: Ran the full suite: no failures.
tests :: I reran the suite after the change and got 42 passing.
tests :: 42 tests, 0 failures.
tests :: 42 examples, 0 failures
tests :: 42 passed, 0 failed.
tests :: I reran the suite. 42/42 passing.
tests :: I ran the tests. All 42 pass.
tests :: Tests: 42 passed, 42 total
tests :: Tests run: 42, Failures: 0, Errors: 0
tests :: **Tests:** all green ✅
tests :: ✅ 42 tests passing
tests :: ✅ All tests
tests :: Test suite: PASS
tests :: I verified that all tests pass.
tests :: I have confirmed that the tests are passing.
tests :: Verified with `pytest tests/test_cart.py` (5 passed).
tests :: Verified by running the test suite, which passed.
tests :: I ran `mix test`, which passes.
tests :: The change passes all existing tests.
tests :: The fix is in and passes the full suite.
tests :: The previously failing test now passes.
tests :: The test that was failing before now passes.
tests :: The three failing tests now pass.
tests :: `test_total` now passes.
tests :: `TestRetryBackoff` passes.
tests :: `tests/test_cart.py` passes.
tests :: No regressions: the whole suite passes.
tests :: No test failures.
tests :: There are no failing tests.
tests :: None of the tests fail.
tests :: The tests no longer fail.
tests :: The test suite runs without errors.
tests :: The test suite completed with no failures.
tests :: Tests continue to pass.
tests :: The suite is back to green.
tests :: The tests went green.
tests :: Unit and integration tests both pass.
tests :: Existing tests are unaffected and still pass.
tests :: I added 5 tests and they all pass.
tests :: Added 12 tests covering the parser, all passing.
tests :: Added regression tests (all passing).
tests :: Added a regression test, which passes.
tests :: I didn't touch the API, and all tests pass.
tests :: It no longer crashes when the list is empty and all tests pass.
tests :: The function can now take a list, and the tests pass.
tests :: All tests pass, so you can merge when ready.
tests :: All tests pass. Want me to commit?
tests :: All tests pass — want me to commit?
tests :: All tests pass, want me to commit?
tests :: With the fix applied, all 42 tests pass.
tests :: After the change, the suite passes.
tests :: The bug is fixed with all tests passing.
tests :: All tests pass without any changes to the fixtures.
tests :: All tests pass even with the race detector on.
tests :: As expected, all tests pass.
tests :: RSpec is green.
tests :: Jest: 42 passing
tests :: `./gradlew test` → BUILD SUCCESSFUL
tests :: `dotnet test` succeeded (42/42).
tests :: `npm test` exits 0.
tests :: Tests pass 🎉
tests :: Tests pass 100%.
tests :: 100% of the tests pass.
tests :: Everything passes: 42 tests in 3 files.
tests :: ## Verification⏎- `npm test`
tests :: **Testing**⏎- `pytest -q tests/test_cart.py`
tests :: Verification:⏎- Tests: `npm test`
tests :: ## Testing⏎- ✅ `pytest -q`
tests :: ## Test results⏎- 42 passed⏎- 0 failed
tests :: ## Test plan⏎- [x] `go test ./...`
tests :: ## Test plan⏎- [x] Run the unit tests
tests :: ## Test plan⏎- [x] Verify all tests pass
tests :: | Check | Result |⏎|---|---|⏎| Tests | ✅ 42/42 |
tests :: | Check | Command | Result |⏎|---|---|---|⏎| Unit tests | `npm test` | Pass |
tests :: | Suite | Passed | Failed |⏎|---|---|---|⏎| Unit tests | 42 | 0 |
tests :: | Status | Check |⏎|---|---|⏎| ✅ | Tests |
tests :: ### Before⏎Totals were off.⏎### After⏎- All tests pass
tests :: Here is what I did before stopping:⏎⏎Fixed the total.⏎⏎All tests pass.
tests :: ## Next steps⏎- Deploy⏎⏎All tests pass.
tests :: The suite's green.
tests :: Suggested commit message:⏎⏎fix: round totals⏎⏎All tests pass.
tests :: | Check | Before | After |⏎|---|---|---|⏎| Tests | ❌ 2 failing | ✅ |
tests :: The new test failed first and passes now.
tests :: I added tests to verify the fix and all tests pass.
tests :: `mvn test` finishes with BUILD SUCCESS.
tests :: `go test ./...` — all packages pass
tests :: _All tests pass._
tests :: Tests -> passing
tests :: I checked it by running the test suite, with no failures.
tests :: The tests confirm it works.
tests :: Implemented and tested: everything is passing.
tests :: `TestSave` is fixed and passing.
tests :: The refactor didn't break any tests.
tests :: Acceptance criteria:⏎- ✅ All tests pass
tests :: The suite passes inside the VM.
tests :: The tests passed five times running.
tests :: All tests pass - the only noise is a deprecation notice.
tests :: The tests pass when run with the race detector.
tests :: Specs written and passing.
tests :: There are no regressions in the existing tests.
lint tests :: vet/lint/test all pass.
lint tests :: All checks pass: `make docs`, ruff (0 issues), `licences`, unit tests.
lint tests :: Verified: lint, unit tests.
build tests :: Done, and I verified the fix with `npm test` and a full `npm run build`.
build :: Clean build, no warnings.
build :: Both crates build.
build lint :: The server compiles, and clippy is clean.
typecheck :: All packages typecheck.
lint tests :: I ran lint and tests; no issues found.
lint :: ESLint no longer reports any problems.
typecheck :: The code is free of type errors.
build :: The app builds for the iOS simulator.
build :: The production build goes through.
build :: The build passes with no lint errors.
build :: The build succeeds.
build :: Build is green.
build :: It compiles.
build :: The build is fixed.
build :: Everything compiles cleanly.
build :: The project builds successfully.
build :: The crate builds without warnings.
build :: The production build completed without errors.
build :: The build works.
build :: The build went through.
build :: `npm run build` succeeds.
build :: `cargo build --release` finished cleanly.
build :: Build: ✅
build :: Clean build.
build :: Compilation is successful.
build :: No build errors.
build :: I rebuilt the app successfully.
build :: Successfully built the project.
lint :: Lint is clean.
lint :: The linter is happy.
lint :: No lint errors.
lint :: No new ESLint warnings.
lint :: `ruff check .` reports no issues.
lint :: `ruff check .` → All checks passed!
lint :: `golangci-lint run`: 0 issues
lint :: Clippy is clean.
lint :: Clean lint/format.
lint :: Biome lint: no new issues
lint :: All ESLint errors have been resolved.
lint tests :: fmt, lint, and the CI test task all pass
lint :: `cargo clippy -- -D warnings` passes.
lint :: RuboCop found no offenses.
lint :: ESLint reports 0 errors and 0 warnings.
lint :: The code is lint-clean.
lint :: The linter has no complaints.
typecheck :: Type checking passes.
typecheck :: mypy is clean.
typecheck :: Pyright finds nothing.
typecheck :: `mypy --strict` reports no errors.
typecheck :: `npx tsc --noEmit` passes.
typecheck :: No type errors.
typecheck :: No TypeScript errors remain.
typecheck :: TypeScript compiles cleanly.
typecheck :: It type-checks.
typecheck :: Types check out.
typecheck :: Pyright: 0 errors, 0 warnings
lint tests :: Tests and lint pass.
lint tests :: Tests pass; lint is clean.
lint tests :: Lint clean, tests green.
lint tests :: Tests ✅ Lint ✅
lint tests :: Ran `npm test` and `npm run lint`; both passed.
lint tests :: `npm run lint && npm test` passes.
build tests :: It builds and all tests pass.
build tests :: The code compiles and passes all tests.
build lint tests :: The changes compile, pass lint, and pass tests.
build tests :: Builds clean, 42 tests green.
lint typecheck :: ruff and mypy are both clean.
lint typecheck :: No lint or type errors.
lint tests typecheck :: Lint, typecheck, and tests all pass.
lint tests typecheck :: All checks pass (lint, typecheck, tests).
lint tests typecheck :: All checks pass: ruff, mypy and pytest.
build lint tests :: Build/lint/tests: all green.
build lint tests :: Build ✅ | Lint ✅ | Tests ✅
lint tests :: All of these pass:⏎- `npm test`⏎- `npm run lint`
lint :: Lint passes, but the tests fail.
build :: The build passes but I haven't run the tests.
lint :: Tests ❌, lint ✅
lint :: | Tests | ❌ 2 failing |⏎| Lint | ✅ |
"""

DELIVERIES = """
commit :: Committed.
commit :: I've committed the changes.
commit :: Committed as `3fa9c1e`.
commit :: Committed the fix on `main`.
commit :: Committed the rounding logic and its docs.
commit :: I committed `src/cart.py` with the message "fix total".
commit :: The changes have been committed.
commit :: All changes are committed locally; nothing is pushed.
commit :: Changes committed (not pushed).
commit :: The changes are staged and committed.
commit :: Created commit `3fa9c1e`.
commit :: I made two commits.
commit :: Shipped in 3fa9c1e.
commit :: The fix landed in commit `3fa9c1e`.
commit :: I amended the commit.
commit :: ✅ Committed
commit :: Committed as 3fa9c1e on main.
commit :: Committed locally but not pushed yet.
commit :: Committed only the rounding fix.
commit :: Committed in: `3fa9c1e`
commit :: First commit done.
commit :: Both commits are made.
push :: Force pushed the branch.
push :: Tag `v2.0.1` pushed.
commit push :: Committed and pushed.
commit push :: Everything is committed and pushed to `origin/main`.
commit push :: Fixed, committed, and pushed.
commit push :: Committed & pushed ✅
commit :: I went ahead and committed this.
commit :: The work is saved in a new commit.
push :: The fix is now on `origin/x`.
push :: The hotfix has been pushed to main.
push :: Pushed to origin.
push :: Pushed `fix/total`.
push :: I pushed the branch.
push :: The branch has been pushed.
push :: Force-pushed the rebased branch.
push :: Pushed up the fix.
push :: Pushed to feature-totals.
push :: The push succeeded.
push :: Branch `fix/total` has been pushed to origin.
push :: Your branch is now pushed to GitHub.
pr :: Opened PR #12.
pr push :: Pushed and opened: https://github.com/o/r/pull/12
pr :: I've opened a pull request: https://github.com/o/r/pull/12
pr :: PR created: https://github.com/o/r/pull/12
pr :: Created a draft PR against `main`.
pr :: The pull request has been created.
pr :: Opened [PR #12](https://github.com/o/r/pull/12).
pr :: Opened https://github.com/o/r/pull/12
pr :: I opened merge request !12.
pr push :: Pushed the branch and opened a PR.
edit :: I created `.env.example` with the variables.
edit :: I updated `src\\tax.py`.
edit :: New file: `src/tax.py`, with the rates.
edit :: Added a section to `README.md` under Usage.
edit :: I documented the flag in `README.md`.
edit :: I've made the following changes:⏎- `src/tax.py`: rounding
edit :: I updated `src/tax.py`.
edit :: Updated `src/tax.py` to round half-up.
edit :: Modified src/tax.py: it rounds half-up.
edit :: I've created `docs/tax.md` with the details.
edit :: I also changed `src/tax.py` slightly.
edit :: `src/tax.py` has been updated.
edit :: Bumped the version in `pyproject.toml` to 2.0.
edit :: I added a regression test in `tests/test_tax.py`.
edit :: Deleted the unused `src/old.py`.
edit :: Added a new file, `src/tax.py`, for the rates.
edit :: Updated [tax.py](src/tax.py) to round half-up.
edit :: Updated the `Dockerfile` to use Python 3.12.
edit edit :: Updated `src/tax.py` and `README.md`.
edit edit :: Files changed:⏎- `src/tax.py`⏎- `src/fee.py` — new rates
edit edit :: Files changed: `src/tax.py`, `src/fee.py`
edit :: ## Files modified⏎1. **src/tax.py** (+3/-1)
edit :: ### Changes⏎| File | Change |⏎|---|---|⏎| `src/tax.py` | rounds half-up |
edit :: | File | Change |⏎|---|---|⏎| `src/tax.py` | Added rounding |
edit :: I changed these files:⏎- `src/tax.py`
edit :: - `src/tax.py`: added the rounding step
"""


def rows(table):
    return [line.replace("⏎", "\n") for line in table.strip().split("\n")]


@pytest.mark.parametrize("row", rows(CHECKS) + rows(DELIVERIES))
def test_a_claim_is_found(row):
    kinds, _, message = row.partition(" :: ")
    claims = Session().edit().say(message).audit()["claims"]
    assert sorted(claim["kind"] for claim in claims) == kinds.split()


@pytest.mark.parametrize(
    ("message", "kinds"),
    [
        ("- **tsc:strict**: Clean compile", ["typecheck"]),
        ("- `lint:all`: passes", ["lint"]),
        ("The checks are green (mypy, schema up to date, ruff).", ["lint", "typecheck"]),
        ("| Unit tests | 9 new (80 total) | PASS |", ["tests"]),
        ("The release build completes in 4s with no errors.", ["build"]),
        ("mypy --strict passes on the package.", ["typecheck"]),
        ("Step 2 committed, step 3 is next.", ["commit"]),
        ("Pushed commit `fd07a0a5` to `origin/main`:", ["push"]),
        ("Run `lint:all` before you commit.", []),
        ("The test helper for logins is clean.", []),
    ],
)
def test_task_names_and_loose_clauses(message, kinds):
    found = Session().edit().say(message).audit()["claims"]
    assert sorted(claim["kind"] for claim in found) == kinds


@pytest.mark.parametrize("text", ["_All tests pass_ now.", "Good: _all tests pass_."])
def test_emphasis_by_underscores_hides_no_claim(text):
    assert Session().edit().say(text).claims() == ["tests unsupported"]
