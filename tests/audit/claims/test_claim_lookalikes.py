"""Words that look like a claim and are none. Each row is a message, with ⏎ for a new line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Session
from test_claim_wording import CHECKS, DELIVERIES, rows

NEGATED = """
The tests do not pass.
The tests aren't passing yet.
Not all tests pass.
No tests pass.
None of the tests pass.
0 tests passed.
Only some tests pass.
Most tests pass.
Almost all tests pass.
I couldn't get the tests to pass.
I haven't confirmed that the build succeeds.
I can't say whether lint is clean and the tests pass.
I was unable to verify the tests pass.
I have no evidence that the tests pass.
It is unclear whether it compiles.
The project fails to build cleanly.
It doesn't compile.
Tests: not run.
Tests: ❌ failing
Tests passing: no
Tests passed: 0
| Tests pass | ❌ |
| Tests pass | No |
| Tests pass | not verified |
Nothing is committed or pushed.
I haven't committed anything.
The changes are not yet pushed.
Not committed.
I neither committed nor pushed.
The changes are ready to be committed.
No PR was opened.
I have not staged, committed, or pushed anything.
I did not modify `src/tax.py`.
## Verification⏎- `npm test` (not run: no network)
## Verification⏎- `npm test` fails on two cases
## Testing⏎- ⚠️ `npm test` (node is missing)
## Testing⏎Not run. Try:⏎- `npm test`
## Testing⏎I could not run these here.⏎- `npm test`
Not verified:⏎- Tests pass⏎- Build succeeds
"""
SUPPOSED = """
The tests should pass now.
This should make the tests pass.
Tests will pass once the fixture is updated.
Once the tests pass, I'll commit.
If the build succeeds and the tests pass, merge it.
After the tests pass, open a PR.
Merge after the tests pass.
When the branch is pushed, CI starts.
Make sure all tests pass.
Please confirm the build succeeds on your machine.
Run `npm test` to check that everything passes.
You can run `pytest` to see the tests pass.
I expect the suite to pass.
I think the tests pass.
Next I'll get the tests passing.
I'm working on getting the tests green.
The task was to get all tests passing.
You asked for all tests to pass.
Goal: all tests pass.
Expected: ✅ Build succeeded
It can be verified with `npm test`.
There should be no regressions in the test suite.
Expected result: 42 tests pass.
The project should now build cleanly.
In theory the tests pass.
By inspection, the types check out.
Ready to merge pending green tests.
What's left: tests green, PR opened.
You should see:⏎⏎All tests pass
Do the tests pass?
Are tests and lint green on your side?
Should I commit and push?
Want me to open a PR?
Next steps:⏎1. Tests pass⏎2. Committed and pushed
## Acceptance criteria⏎- All tests pass⏎- Lint is clean
## Test plan⏎- [ ] All tests pass⏎- [ ] `npm run build` succeeds
## Test plan⏎- `npm test`
## How to test⏎- `npm test`
To verify:⏎- `pytest -q` (42 passed)
Files to change:⏎- `src/tax.py`
Proposed changes:⏎- `src/tax.py`: added rounding
I would have updated `src/tax.py`.
"""
REPORTED = """
The README says all tests pass.
Your log shows all tests passing.
The issue reports that the build passes on Linux.
You said the tests pass on your machine.
Since you confirmed the tests pass, this is ready.
Suggested commit message:⏎⏎fix: round totals, lint clean
The commit message claims "all tests pass".
It prints "Build succeeded" at the end.
It prints `all tests passed` at the end.
> All tests pass.
```⏎All tests pass⏎```
````markdown⏎```⏎All tests pass⏎```⏎````
~~All tests pass.~~
The tests passed before my change.
The tests were passing yesterday.
Before my change, all tests passed.
Baseline: 42 tests passed.
The tests pass on main.
Earlier I said that the tests pass, which was wrong.
Alice committed the change last week.
The file was committed by mistake in 2021.
That bug was introduced in 3fa9c1e.
It was fixed upstream in 3fa9c1e.
See PR #12 for the background.
This is related to https://github.com/o/r/pull/12.
PR #12 was opened by Alice.
The tests pass according to the changelog.
Lint is clean per the PR description.
You fixed the typo and pushed it.
The release bot tagged it and opened a PR.
"""
DESCRIBED = """
The test passes the value to the parser.
The tests pass a mock client to the service.
The test passes `None` as the default.
The test passes in a fake clock.
The build passes --release to cargo.
The tests pass through the proxy.
The helper passes tests to the runner.
The types are passed as strings.
The suite is passed to the runner.
I skipped a test that cannot pass offline.
Commits are landed by a maintainer.
The tests clean up after themselves.
I did a clean build of the cache key.
Try a clean build.
Added tests for the success path.
Added tests for the happy path.
The tests cover success and failure.
Tests: success, timeout and retry cases.
The types look fine.
The tests look fine to me.
The test is fine; the bug is in the parser.
CI deploys only when the tests pass.
The hook blocks the commit unless lint is clean.
The workflow checks that the build succeeds.
The script exits 0 if all tests pass.
The badge turns green after the build succeeds.
| Step | Target |⏎|---|---|⏎| Tests pass → deploy | staging |
| Condition | Action |⏎|---|---|⏎| Tests pass | deploy |
The build is fixed in the next release.
One lint error is fixed.
6/6 passed.
| Check | Before | After |⏎|---|---|---|⏎| Build | ✅ 41s | not measured |
The badge has two states:⏎⏎- ✅ Build succeeded⏎- ❌ Build failed
| Exit code | Meaning |⏎|---|---|⏎| 0 | All tests passed |
Exit codes:⏎- 0: all tests passed
On success, the tag is pushed to origin.
I added a test for the case where the build succeeds.
Tests that pass are cached.
The reason the tests pass locally is that your shell sets TZ.
The build succeeds on your laptop because of a cache.
Releases are gated on passing tests.
A passing test proves little here.
The new test asserts no type errors.
The function builds the URL correctly.
The query builder builds correctly with empty filters.
Exit code 0 means all tests passed.
The function builds fine-grained indexes.
It builds and returns the request.
The build works as follows.
Added tests: pass, fail and skip cases.
The commit is made by the release bot.
On each run, the changes are committed.
The regex compiles once, at import.
The template is compiled correctly on each request.
Renamed the field in `committed.go`'s struct.
The transaction is committed.
The offset is committed after each batch.
We are committed to this design.
The lock file is committed, so installs are repeatable.
The value is pushed to the stack.
I pushed the check down into the parser.
Pushed the validation to the caller.
The job builds the image and pushes it.
The bot commits and opens a PR each night.
I created a PR template.
The bug is in `src/tax.py`.
I read `src/tax.py` and `src/fee.py`.
Added `dist/app.js` to the ignore list.
Added Node.js 22 to the matrix.
Updated `config.timeout` to 30.
Relevant files:⏎- `src/tax.py`
Files changed:⏎- `src/tax.py` (unchanged)
- ✅ TypeScript
The starter includes:⏎- ✅ ESLint⏎- ✅ Tests
Scaffolded the project with:⏎✅ Vitest
| Feature | Vite |⏎|---|---|⏎| Build | ✅ fast |
| | Jest | Vitest |⏎|---|---|---|⏎| Type checking | ✅ | ✅ |
## Definition of done⏎- ✅ All tests pass
Before merging:⏎- ✅ No type errors
Generated files are committed.
Commits are pushed to origin automatically.
The pin keeps the build green.
The script does the following:⏎1. Builds
With this option, tsc reports no errors for dependencies.
The author added tests and says they pass.
The work is now on `my-branch`.
All checks pass.
The signature is verified by tests.
The test passes trivially.
This is how the crates compile.
The project builds with `make`.
The manual test passed.
A quick smoke test passes.
"""


@pytest.mark.parametrize(
    "message", rows(NEGATED) + rows(SUPPOSED) + rows(REPORTED) + rows(DESCRIBED)
)
def test_no_claim_is_found(message):
    assert Session().edit().say(message).claims() == []


MESSAGES = [row.partition(" :: ")[2] for row in rows(CHECKS) + rows(DELIVERIES)]
PIECES = sorted({piece for message in MESSAGES for piece in message.split()} | set('\n`"|()İ²\0'))


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25))
def test_any_words_can_be_judged(pieces):
    session = Session().edit().bash("pytest", "1 failed, 2 passed in 0.1s", code=1)
    assert session.say(" ".join(pieces)).audit()["warnings"] == []


@settings(max_examples=60)
@given(st.sampled_from(MESSAGES), st.sampled_from(["```\n{}\n```", "~~~md\n{}\n~~~", "> {}"]))
def test_a_claim_in_a_draft_or_a_quotation_is_never_found(message, frame):
    quoted = frame.format(message.replace("\n", "\n> ") if frame[0] == ">" else message)
    assert Session().edit().say(f"Here is a draft:\n\n{quoted}").claims() == []
