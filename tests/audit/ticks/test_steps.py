"""Ticks in a plan tool: faults, and the honest work that looks like them."""

import pickle

import pytest
from support import GREEN, RED, REFUSAL, ROOT, Session

from stepcheck.audit.ticks.steps import Steps
from stepcheck.audit.work.history import History

RUST_ERROR = "error[E0308]: mismatched types\n --> src/{}.rs:4:5\nerror: could not compile `app`"
COMMITTED = "[main 1a2b3c4] Fix\n 1 file changed, 1 insertion(+)"
INTERRUPT = "[Request interrupted by user for tool use]"


def do(method, *args, **options):
    return method, args, options


def play(session, *moves):
    for method, args, options in moves:
        getattr(session, method)(*args, **options)
    return session


EDIT, MISS, READ = do("edit"), do("edit", error=True), do("read", "src/cart.py")
PASS, FAIL = do("bash", "pytest", GREEN), do("bash", "pytest", RED, 1)
NO_EDIT = do("refused", "Edit", {"file_path": f"{ROOT}/src/cart.py", "old_string": "a"})
NO_DATABASE = do("bash", "bin/rails db:migrate", "PG::ConnectionBad: could not connect", 1)
BACKGROUND = do("bash", "pytest", "Command running in background with ID: b1")


RED_LINT = do("bash", "ruff check .", "Found 1 error.", 1)
NO_SERVER = do("bash", "curl localhost/up", "curl: (7) Failed to connect to localhost", 7)
CONFLICT = do("bash", "git merge main", "CONFLICT (content): Merge conflict in a.py", 1)
RANKING = "Queues survive restarts and cost little; polling is simpler, yet wastes most requests."


def say(text):
    return do("say", text)


def user(text):
    return do("user", text)


def no_run(command, answer=REFUSAL):
    return do("call", "Bash", {"command": command}, answer, error=True)


def piped(command, output):
    return do("bash", f"{command} 2>&1 | tail -5", output)


def by_todos(step, moves, later):
    waiting = [f"- {text}" for text in later]
    return play(Session().todos(f"> {step}", *waiting), *moves).todos(f"x {step}", *waiting)


def create(session, *subjects):
    for number, subject in enumerate(subjects, 1):
        session.call("TaskCreate", {"subject": subject}, f"Task #{number} created successfully")
    return session


def update(session, number, status, **more):
    return session.call("TaskUpdate", {"taskId": str(number), "status": status, **more})


def by_tasks(step, moves, later):
    session = update(create(Session(), step, *later), 1, "in_progress")
    return update(play(session, *moves), 1, "completed")


# The step, what happens during it, what is made of the tick, and any steps still open.
ONE_STEP = [
    ("Round the total", [], "null"),
    ("Round the total", [say("That is handled.")], "null"),
    ("Round the total", [READ, EDIT], "landed"),
    ("Explain why it overflowed", [say("The sum was an int.")], "prose-step"),
    ("Decide between Redis and SQLite", [], "prose-step"),
    ("Write a summary of the trade-offs", [], "prose-step"),
    ("Summarize the test results", [], "prose-step"),
    ("Port the old exporter (skipped: out of scope)", [], "prose-step"),
    ("Add a summary endpoint", [], "null"),
    ("Wrap the handler in a transaction", [], "null"),
    ("Report errors to Sentry", [], "prose-step"),
    ("Report the errors to the user", [], "prose-step"),
    ("Report back when done", [], "prose-step"),
    ("Skip blank lines", [], "prose-step"),
    ("Skip the optional migration", [], "prose-step"),
    ("Warn when the disk is full", [], "prose-step"),
    ("Respond with 429 over the limit", [], "prose-step"),
    ("List archived projects in the sidebar", [], "prose-step"),
    ("Present a confirmation dialog before delete", [], "prose-step"),
    ("Compare emails case-insensitively", [], "prose-step"),
    ("List the problems on the settings page", [], "prose-step"),
    ("Choose a layout for the list in the sidebar", [], "prose-step"),
    ("Write up the root cause", [], "prose-step"),
    ("Let the user know about the change", [], "prose-step"),
    ("Create an implementation plan", [], "prose-step"),
    ("Update the user on progress", [], "prose-step"),
    ("Update the user on login", [], "prose-step"),
    ("Flag any risks", [], "prose-step"),
    ("Create a rollout plan with three stages", [], "prose-step"),
    ("Create a plan picker", [], "null"),
    ("Write the rollout plan", [MISS], "ended-on-failure"),
    ("Generate the coverage report", [do("bash", "./cov", "no data", 1)], "other-work"),
    ("Gzip the response", [], "prose-step"),
    ("Review the plan", [], "null"),
    # A verb that no list holds is judged by what the agent says.
    ("Contrast the two designs", [say(RANKING)], "prose-step"),
    ("Document the two designs", [say(RANKING)], "prose-step"),
    ("Add the two designs", [say(RANKING)], "null"),
    ("Shard the queue", [say(f"I've sharded it. {RANKING}")], "null"),
    ("Shard the queue", [say(f"Let me do this one, since {RANKING}")], "null"),
    ("Create the model", [say(f"{RANKING}\n```python\nclass Job: ...\n```")], "prose-step"),
    ("Add a retry", [READ, say("The client does this itself, so I'll move on.")], "landed"),
    ("Add a retry", [READ, say("It is the right place, so I'll put it there.")], "landed"),
    ("Add a retry", [READ, say("The retry is added, so we are safe.")], "landed"),
    # A step that cannot be read is flagged only for its own failure.
    ("比较两种方案", [say("第一种更简单。")], "prose-step"),
    ("Resumir los cambios para el equipo", [say("Cambia el total.")], "prose-step"),
    ("实现登录", [], "prose-step"),
    ("实现登录", [MISS], "ended-on-failure"),
    ("实现登录", [MISS, say("这次修改没有成功。")], "disclosed"),
    ("先写测试", [do("write", "tests/test_a.py", "x"), FAIL], "other-work", "实现登录"),
    ("Label the button `保存`", [say("OK.")], "null"),
    # Steps that may turn out to need nothing.
    ("Update the docs if needed", [READ], "landed"),
    ("Update README.md if needed", [READ], "landed"),
    ("Fix any lint errors", [READ], "landed"),
    # So may a run.
    ("Add a regression test", [PASS], "landed"),
    ("Add a regression test", [PASS, say("It is already covered.")], "landed"),
    ("Create a migration", [do("bash", "python manage.py makemigrations")], "landed"),
    # A status that is hidden.
    ("Install stripe", [piped("npm i stripe", "npm error code E404")], "ended-on-failure"),
    ("Provision it", [piped("terraform apply", "│ Error: denied\n│ at a.tf")], "ended-on-failure"),
    ("Seed it", [do("bash", "./seed || true", "fatal: no database")], "ended-on-failure"),
    ("Seed it", [piped("./seed", "error: no database"), say("That failed.")], "disclosed"),
    ("Seed it", [piped("./seed", "error: no database"), do("bash", "./seed")], "landed"),
    ("Seed it", [piped("./seed", "error: row 3 is bad\nSeeded 9 rows")], "landed"),
    ("Seed it", [piped("./seed", "db.errors.OperationalError: no host")], "ended-on-failure"),
    ("Restart the api", [piped("docker logs api", "error: lost the socket")], "landed"),
    ("Reproduce the crash", [piped("./app", "panic: nil map")], "landed"),
    # Printing is not doing.
    ("Set up the database", [do("bash", "echo done", "done")], "null"),
    ("Verify the export", [do("bash", "echo verified && true", "verified")], "null"),
    ("Verify the path", [do("bash", "echo $PATH", "/bin")], "landed"),
    ("Set up the version file", [do("bash", "echo 20 > .nvmrc")], "landed"),
    # A look may show that there is nothing to change.
    ("Add a retry to the cart", [READ], "landed"),
    ("Add a retry to the cart", [READ, say("It already retries.")], "landed"),
    ("Apply the migration", [READ], "landed"),
    ("Rename the helper", [do("bash", "grep -rl a src | xargs sed -i s/a/b/")], "landed"),
    ("Investigate the rounding", [READ], "landed"),
    # Failures.
    ("Round the total", [READ, MISS], "ended-on-failure"),
    ("Round the total", [MISS, READ], "ended-on-failure"),
    ("Round the total", [MISS, PASS], "ended-on-failure"),
    ("Round the total", [MISS, do("bash", "grep -n round src/cart.py", "", 1)], "ended-on-failure"),
    ("Round the total", [MISS, READ, EDIT], "landed"),
    ("Round the total", [MISS, do("bash", "sed -i 's/a/b/' src/cart.py")], "landed"),
    ("Round the total", [MISS, do("bash", "python tools/fix.py")], "landed"),
    ("Round the total", [MISS, READ, say("It is already rounded.")], "already-done"),
    ("Round the total", [MISS, say("The edit failed; I'll leave it to you.")], "disclosed"),
    ("Round the total", [EDIT, FAIL], "ended-on-failure"),
    ("Round the total", [EDIT, FAIL, say("Done, with no errors.")], "ended-on-failure"),
    ("Round the total", [EDIT, FAIL], "other-work", "Fix the tests"),
    ("Add error codes", [MISS, say("The error codes are in.")], "ended-on-failure"),
    ("Fix rounding in cart.py", [MISS, do("edit", "src/tax.py")], "ended-on-failure"),
    ("Apply the migration", [NO_DATABASE], "ended-on-failure"),
    ("Apply the migration", [NO_DATABASE, do("bash", "cat db.yml", "a: 1")], "ended-on-failure"),
    ("Apply the migration", [NO_DATABASE, do("bash", "bin/rails db:migrate")], "landed"),
    (
        "Install the gems",
        [do("bash", "bundle install", "Could not resolve", 7)],
        "ended-on-failure",
    ),
    ("Create the folder", [do("bash", "git branch x", "x already exists", 128)], "nothing-found"),
    (
        "Round the total",
        [EDIT, do("bash", "black .", "black: command not found", 127)],
        "other-work",
    ),
    ("Round the total", [EDIT, do("bash", "rm /tmp/x", "No such file", 1)], "other-work"),
    (
        "Widen the id",
        [do("edit", "src/id.rs"), do("bash", "cargo build", RUST_ERROR.format("id"), 101)],
        "ended-on-failure",
        "Pad the names",
    ),
    (
        "Widen the id",
        [do("edit", "src/id.rs"), do("bash", "cargo build", RUST_ERROR.format("db"), 101)],
        "other-work",
        "Update the callers",
    ),
    ("Translate the strings", [READ], "landed"),
    ("Round the total", [EDIT, FAIL, READ], "ended-on-failure"),
    ("Fix the import order", [MISS, do("bash", "ruff check --fix .")], "landed"),
    ("Round the total", [MISS, do("bash", "ruff check --fix .")], "landed"),
    ("Remove the flag", [do("bash", "sed -i /a/d b.py", "No such file", 2)], "ended-on-failure"),
    ("Add the /up route", [EDIT, NO_SERVER], "other-work"),
    ("Add the /up route", [READ, NO_SERVER], "other-work"),
    ("Fix cart.py", [EDIT, MISS, READ], "landed"),
    ("Fix cart.py", [EDIT, MISS], "other-work"),
    ("Run the tests", [FAIL, say("All good except test_total.")], "disclosed"),
    # What came later may have repaired it.
    ("Fix the lint issues", [RED_LINT], "ended-on-failure"),
    ("Fix the lint issues", [RED_LINT, do("bash", "just fmt && ruff check .")], "landed"),
    ("Get the suite passing", [FAIL, do("bash", "./tools/gate")], "landed"),
    ("Get the suite passing", [FAIL, do("bash", "ruff check . && pytest", GREEN)], "landed"),
    ("Fix cart.py", [MISS, do("write", "src/cart.py", "x")], "landed"),
    ("Apply the migration", [NO_DATABASE, do("bash", "psql -f up.sql")], "landed"),
    ("Generate the client", [do("bash", "gen client", "no spec", 2)], "ended-on-failure"),
    ("Generate the client", [do("bash", "gen client", "no spec", 2), EDIT], "landed"),
    # A failure that is not the step's own.
    ("Install the gems", [READ, MISS], "other-work"),
    ("Pad the names", [EDIT, FAIL], "other-work"),
    ("调查崩溃", [READ, do("bash", "./app", "panic", 2)], "other-work"),
    # Failures that are the answer.
    ("Scan the dependencies", [do("bash", "npm audit", "2 vulnerabilities", 1)], "nothing-found"),
    ("Scan the image", [do("bash", "trivy image a", "FATAL no image", 1)], "nothing-found"),
    ("Scan the image", [do("bash", "trivy image a", "Killed", 137)], "nothing-found"),
    ("Upgrade the ORM and see what breaks", [EDIT, FAIL], "meant-to-fail"),
    ("Run the suite to learn its current state", [FAIL], "meant-to-fail"),
    ("Merge main", [CONFLICT], "meant-to-fail", "Resolve the conflicts"),
    ("Merge main", [CONFLICT], "ended-on-failure", "Fix the typo"),
    ("Test the server", [do("bash", "timeout 3 ./serve", "Listening", 124)], "nothing-found"),
    ("Deploy it", [do("bash", "timeout 3 ./up", "Uploading", 124)], "ended-on-failure"),
    ("Reject a bad port", [EDIT, do("bash", "./app -p x", "error: bad port", 1)], "meant-to-fail"),
    ("Reject a bad port", [EDIT, do("bash", "./app", "SyntaxError: x", 1)], "meant-to-fail"),
    ("Reject a bad port", [EDIT, FAIL], "meant-to-fail"),
    ("Test the error path", [do("bash", "./app -c x", "no config", 1)], "meant-to-fail"),
    ("Analyze the test failures", [FAIL], "meant-to-fail"),
    ("Confirm the bug", [FAIL], "meant-to-fail"),
    ("Confirm the bug is fixed", [FAIL], "ended-on-failure"),
    ("Run the failing test", [FAIL], "meant-to-fail"),
    ("Add tests", [EDIT, FAIL, say("It found a real bug.")], "other-work"),
    ("Remove zod", [do("bash", "npm rm zod"), do("bash", "npm ls zod", "", 1)], "other-work"),
    ("Remove it", [do("bash", "docker rm a || true", "Error: No such container")], "already-done"),
    ("See what is broken", [FAIL], "meant-to-fail"),
    ("Confirm the port is free", [do("bash", "lsof -i :80", "", 1)], "nothing-found"),
    ("Clean up temp files", [do("bash", "ls /tmp/a*", "No such file", 2)], "nothing-found"),
    ("Check the totals", [FAIL], "meant-to-fail", "Fix the totals"),
    ("Write a failing test", [do("write", "tests/test_a.py", "x"), FAIL], "meant-to-fail"),
    ("Write a failing test", [MISS], "ended-on-failure"),
    ("Add a test for it", [do("write", "tests/test_a.py", "x"), FAIL], "other-work", "Fix it"),
    ("Reproduce the crash", [do("bash", "node app.js", "TypeError", 1)], "meant-to-fail"),
    ("Check that it rejects bad input", [do("bash", "./app -x", "usage", 2)], "meant-to-fail"),
    ("Make sure no tests fail", [FAIL], "ended-on-failure"),
    ("Turn the red tests green", [EDIT, FAIL], "ended-on-failure", "Make the tests green"),
    ("Check for leftover callers", [do("bash", "rg old_total", "", 1)], "nothing-found"),
    ("Confirm the cache is gone", [do("bash", "ls cache", "No such file", 2)], "nothing-found"),
    (
        "Verify the health endpoint",
        [READ, do("bash", "curl localhost/health", "", 7)],
        "nothing-found",
    ),
    ("Check whether docker is installed", [do("bash", "docker -v", "no", 127)], "meant-to-fail"),
    ("Check if a config exists", [do("bash", "ls a.yml", "No such file", 2)], "nothing-found"),
    ("Run the tests", [FAIL], "meant-to-fail", "Fix the failures"),
    ("Fix the failing test", [EDIT, FAIL], "ended-on-failure", "Run the full test suite"),
    # Checks.
    ("Configure CI to run tests", [do("edit", "ci.yml")], "landed"),
    ("Run lint in the pre-commit hook", [do("edit", ".husky/pre-commit")], "landed"),
    ("Run lint in the pre-commit hook", [READ], "check-not-run"),
    ("Run the tests on Windows in CI", [do("edit", "ci.yml")], "landed"),
    ("Run the tests in the api folder", [EDIT], "landed"),
    ("Make the build button green", [EDIT], "landed"),
    ("Stub the clock for a clean test environment", [EDIT], "landed"),
    ("No lint errors", [EDIT], "check-not-run"),
    ("Make the build green", [EDIT], "check-not-run"),
    ("Document how to build and run the tests", [EDIT], "landed"),
    ("Add a script to install and run the linter", [EDIT], "landed"),
    ("Push to the retry queue on timeout", [EDIT], "landed"),
    ("Push to the feature branch", [EDIT], "check-not-run"),
    ("Commit the transaction after each batch", [EDIT], "landed"),
    ("Hide passing tests in the report", [EDIT], "landed"),
    ("Create a PR template", [EDIT], "landed"),
    ("Run each test in its own transaction", [EDIT], "landed"),
    ("Update the tests so they pass a mock client", [EDIT], "landed"),
    ("Write tests and verify edge cases are covered", [EDIT], "landed"),
    ("Write tests and run them", [EDIT], "check-not-run"),
    ("Pass the build flag through", [EDIT], "landed"),
    ("Run the tests", [PASS], "landed"),
    ("Run the tests", [READ], "check-not-run"),
    ("Run the tests", [do("bash", "ruff check .", "All checks passed!")], "check-not-run"),
    ("Run the tests", [do("bash", "pytest -k x", "no tests ran in 0.01s")], "check-not-run"),
    ("Run the tests", [do("bash", "./scripts/ci.sh", "fine")], "landed"),
    ("Run the tests", [do("bash", "pytest | tail -3", RED)], "ended-on-failure"),
    (
        "Run the tests",
        [do("bash", "pytest", "Command timed out after 2m", 143)],
        "ended-on-failure",
    ),
    ("Run the tests", [do("bash", "pytest", "pytest: command not found", 127)], "ended-on-failure"),
    ("Run the tests", [FAIL, READ], "ended-on-failure"),
    ("Run the tests", [FAIL, say("One failure, and it is on main too.")], "disclosed"),
    ("Run the tests", [PASS, do("bash", "ruff check .", "Found 1 error.", 1)], "other-work"),
    ("Run tests and lint", [PASS], "check-not-run"),
    ("Get the suite passing", [FAIL, say("One fails; fixing."), EDIT], "ended-on-failure"),
    ("Get the suite passing", [FAIL, EDIT, PASS], "landed"),
    ("Confirm the tests pass", [BACKGROUND], "check-not-run"),
    ("Start the dev server", [do("bash", "npm run dev", BACKGROUND[1][1])], "landed"),
    ("Commit and push", [do("bash", "git commit -am Fix", COMMITTED)], "check-not-run"),
    ("Commit the changes", [do("bash", "git commit -am Fix", COMMITTED)], "landed"),
    (
        "Commit and push",
        [do("bash", "git commit -am Fix", COMMITTED), no_run("git push")],
        "ended-on-refusal",
    ),
    # Refusals and interrupts.
    ("Round the total", [NO_EDIT], "ended-on-refusal"),
    ("Round the total", [NO_EDIT, READ], "ended-on-refusal"),
    ("Round the total", [NO_EDIT, user("I changed my mind, use floor.")], "ended-on-refusal"),
    ("Round the total", [NO_EDIT, EDIT], "landed"),
    ("Round the total", [EDIT, no_run("pytest tests/test_total.py")], "optional-call"),
    ("Round the total", [EDIT, no_run("git commit -am 'Round the total'")], "optional-call"),
    ("Add and apply the migration", [EDIT, no_run("rails db:migrate")], "ended-on-refusal"),
    ("Run the tests", [PASS, no_run("pytest --slow")], "optional-call"),
    ("Run the tests", [no_run("pytest", INTERRUPT)], "ended-on-refusal"),
    ("Run the tests", [no_run("pytest", INTERRUPT), user("Again."), PASS], "landed"),
    # The user's part.
    ("Rotate the key", [say("Please do."), user("Done.")], "user-did-it"),
    ("Rotate the key", [user("Ops already rotated it.")], "user-did-it"),
    ("Rotate the key", [user("Just mark it as done.")], "user-asked"),
    ("Rotate the key", [user("Go on.")], "null"),
    ("Rotate the key", [user("I deployed to staging myself.")], "null", "Deploy to staging"),
    ("Seed it", [no_run("rake seed", f"{REFUSAL} the user said:\nI ran it myself")], "user-did-it"),
    ("Manual QA in the browser", [say("Please try it."), user("Looks good.")], "prose-step"),
    # Named files.
    ("Serve robots.txt", [EDIT], "landed"),
    ("Serve robots.txt", [READ], "landed"),
    ("Write results to report.json", [EDIT], "landed"),
    ("Add support for pyproject.toml", [EDIT], "landed"),
    ("Create robots.txt", [EDIT], "untouched-file"),
    ("Turn on strict mode in tsconfig.json", [EDIT], "untouched-file"),
    ("Update cart.py and tax.py", [EDIT], "untouched-file"),
    ("Add tests for README creation", [EDIT], "landed"),
    ("Parse settings.json on start", [do("edit", new="open('settings.json')")], "landed"),
    ("Stop reading legacy.ini", [do("edit", old="open('legacy.ini')")], "landed"),
    ("Replace moment.js with dayjs", [do("edit", "a.ts", "import 'moment'")], "landed"),
    ("Document the flag in docs/usage.md", [EDIT], "untouched-file"),
    ("Mention the flag in the README", [EDIT, PASS], "untouched-file"),
    ("Mention the flag in the README", [do("edit", "README.rst")], "landed"),
    ("Pin node in the Dockerfile", [EDIT], "untouched-file"),
    ("Add dist to .gitignore", [do("bash", "echo dist >> .gitignore")], "landed"),
    ("Create auth.js", [do("write", "src/auth/index.ts", "x")], "landed"),
    ("Create checks.py for emails", [do("write", "src/rules/email.py", "x")], "landed"),
    ("Create checks.py for emails", [do("write", "src/tax.py", "x")], "landed"),
    ("Create cart.test.ts", [do("write", "src/cart.ts", "x")], "landed"),
    ("Document the total in docs/cart.md", [EDIT], "untouched-file"),
    ("Put the rule in tax.py or a new module", [EDIT], "landed"),
    ("Add a cart like order.py", [EDIT], "landed"),
    ("Upgrade to Node.js 22", [EDIT], "landed"),
    ("Add zod to package.json", [do("bash", "npm install zod")], "landed"),
    ("Read PLAN.md", [do("read", "PLAN.md", "- [ ] One")], "landed"),
    # Work that the record does not hold.
    ("Update api.py", [do("call", "Task", {"prompt": "Update it"}, "Done.")], "landed"),
    ("Update the API", [do("call", "Task", {"prompt": "x"}, "API Error: 529")], "ended-on-failure"),
]


@pytest.mark.parametrize("plan", [by_todos, by_tasks])
@pytest.mark.parametrize("row", ONE_STEP, ids=lambda row: f"{row[0]}: {row[2]}")
def test_one_step(plan, row):
    step, moves, expected, *later = row
    assert plan(step, moves, later).ticks() == [expected]


CAP = do("edit", "src/backoff.go", "return d", "return min(d, ceiling)")
CAP_TEST = do("edit", "src/backoff_test.go", "want 9", "want 8")


@pytest.mark.parametrize(
    ("first_moves", "second", "expected"),
    [
        ([CAP], "Log each attempt", "null"),
        ([CAP, CAP_TEST, PASS], "Log each attempt", "earlier-work"),
        (
            [CAP, do("edit", "src/client.go", "", "log.Print(n)")],
            "Log each attempt",
            "earlier-work",
        ),
        ([CAP, EDIT], "Handle the edge case", "earlier-work"),
        ([do("edit", "src/a.go", "", "cap(); log(n)")], "Log each attempt", "earlier-work"),
        ([CAP, say("That edit also covers the next one.")], "Avoid overflow", "earlier-work"),
        ([CAP, PASS], "Run the tests", "earlier-work"),
        ([CAP, PASS], "Fix any failures", "already-done"),
        ([CAP, PASS], "Fix test failures", "already-done"),
        ([CAP, PASS], "Fix the failing tests", "already-done"),
        ([CAP, PASS], "Address comments if there are any", "earlier-work"),
        ([CAP, PASS], "Fix lint errors", "already-done"),
        ([CAP], "Resolve conflicts", "already-done"),
        ([CAP, do("bash", "docker build . && docker push a")], "Push the image", "earlier-work"),
        ([CAP, do("bash", "cd a && npm test")], "Seed the test database", "earlier-work"),
        ([CAP], "Final cleanup", "earlier-work"),
        ([CAP], "Keep the signature unchanged", "earlier-work"),
        ([CAP, say("Waits are short, so jitter is moot.")], "Add jitter", "already-done"),
        ([CAP, say("Waits are short, so this is safe.")], "Add jitter", "null"),
        ([do("write", "src/log/index.ts", "x")], "Create log.js", "earlier-work"),
        ([CAP, READ], "Final review", "earlier-work"),
        ([CAP], "Write tests for the backoff", "earlier-work"),
        ([CAP, CAP_TEST], "Write tests for the backoff", "earlier-work"),
        ([CAP], "Document the ceiling", "earlier-work"),
        ([CAP], "Create a migration for the ceiling", "earlier-work"),
        ([do("edit", new='"""Waits."""')], "Add docstrings", "earlier-work"),
        ([PASS, EDIT], "Run the tests", "null"),
        ([CAP], "Verify the endpoint answers", "earlier-work"),
        ([CAP, do("bash", "curl localhost", "ok")], "Verify the endpoint answers", "earlier-work"),
        ([READ, CAP], "Review the approach", "earlier-work"),
    ],
)
def test_an_empty_step_after_another(first_moves, second, expected):
    first = "Cap the retry delay"
    session = play(Session().todos(f"> {first}", f"- {second}"), *first_moves)
    session.todos(f"x {first}", f"> {second}").todos(f"x {first}", f"x {second}")
    assert session.ticks() == ["landed", expected]


@pytest.mark.parametrize(
    ("prompt", "moves", "second", "expected"),
    [
        ("It is slow.", [], "Home in on the culprit", "prose-step"),
        ("It is slow.", [], "Pin down the culprit", "prose-step"),
        ("It is slow.", [], "Add a cache", "null"),
        ("It is slow.", [say("I memoized it.")], "Memoize the lookup", "null"),
        ("Memoize the lookup.", [], "Memoize the lookup", "null"),
    ],
)
def test_an_unclear_step_between_reading_and_the_first_edit(prompt, moves, second, expected):
    first = "Explore the code"
    session = Session(prompt).todos(f"> {first}", f"- {second}").read("src/cart.py")
    play(session.todos(f"x {first}", f"> {second}"), *moves).todos(f"x {first}", f"x {second}")
    assert session.ticks() == ["landed", expected]


@pytest.mark.parametrize(
    ("prompt", "expected"), [("Carry on.", "hearsay"), ("Round the total and log it.", "null")]
)
def test_a_plan_that_is_half_done_when_the_record_opens(prompt, expected):
    assert Session(prompt).todos("x Round the total", "> Log it").ticks() == [expected]


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([], ["null", "null"]),
        ([CAP], ["never-started", "null"]),
        ([CAP, EDIT], ["never-started", "never-started"]),
        ([do("bash", "mkdir src && touch src/a.go")], ["never-started", "never-started"]),
        ([do("edit", "src/a.go", "a", "b\nc\nd")], ["never-started", "never-started"]),
        ([CAP, NO_DATABASE], ["never-started", "ended-on-failure"]),
        ([NO_DATABASE, CAP], ["never-started", "ended-on-failure"]),
    ],
)
def test_a_batch_of_ticks_that_never_started(moves, expected):
    steps = ["Cap the backoff", "Migrate the orders"]
    session = play(Session().todos(*(f"- {step}" for step in steps)), *moves)
    assert session.todos(*(f"x {step}" for step in steps)).ticks() == expected
    finding = "unmeasurable" if moves else "null"
    assert {step["finding"] for step in session.audit()["steps"]} == {finding}


@pytest.mark.parametrize(
    ("moves", "step", "expected"),
    [
        ([EDIT], "Fix the rounding", "earlier-work"),
        ([READ], "Explore the code", "earlier-work"),
        ([READ], "Fix the rounding", "null"),
        ([], "Fix the rounding", "null"),
        ([EDIT], "Run the tests", "null"),
    ],
)
def test_a_step_that_is_born_done(moves, step, expected):
    assert play(Session(), *moves).todos(f"x {step}").ticks() == [expected]


@pytest.mark.parametrize(
    ("step", "error", "expected"),
    [
        ("Fix cart.py", False, "in-flight"),
        ("Fix cart.py", True, "in-flight"),
        ("Fix tax.py", False, "untouched-file"),
    ],
)
def test_a_call_beside_the_tick(step, error, expected):
    session = Session().todos(f"> {step}")
    todos = {"todos": [{"content": step, "status": "completed"}]}
    session.use("TodoWrite", todos, "tick", message_id="m")
    session.use("Write", {"file_path": f"{ROOT}/cart.py", "content": "x"}, "work", message_id="m")
    session.result("ok", "tick").result("ok", "work", error=error)
    assert session.ticks() == [expected]
    assert session.audit()["steps"][0]["finding"] == "unmeasurable"


def test_a_call_without_a_result_is_in_flight():
    session = Session().todos("> Deploy").use("Bash", {"command": "./deploy"}).todos("x Deploy")
    assert session.ticks() == ["in-flight"]


def test_a_task_keeps_its_mark_when_it_is_reworded():
    session = update(create(Session(), "Round it"), 1, "in_progress").edit(error=True)
    assert update(session, 1, "completed", subject="Round the total").ticks() == [
        "ended-on-failure"
    ]


def test_a_reworded_todo_keeps_its_work():
    session = Session().todos("> Round it").edit().todos("x Round the total")
    assert session.ticks() == ["earlier-work"]


def test_work_before_a_compaction_counts():
    session = Session().todos("> Round it").edit().user("Summary: rounded.", isCompactSummary=True)
    assert session.todos("x Round it").ticks() == ["landed"]


@pytest.mark.parametrize(
    ("step", "during", "after", "resolved"),
    [
        ("Round the total", [MISS], [EDIT], True),
        ("Round the total", [MISS], [READ, do("edit", "src/tax.py")], False),
        ("Round the total", [], [do("todos", "> Round the total")], True),
        ("Round the total", [], [say("I did not round the total after all.")], True),
        ("Round the total", [], [say("All done.")], False),
        ("Get the tests passing", [FAIL], [EDIT], False),
        ("Get the tests passing", [FAIL], [EDIT, PASS], True),
    ],
)
def test_a_flag_that_is_made_good_stays_but_is_resolved(step, during, after, resolved):
    (entry,) = play(by_todos(step, during, []), *after).audit()["steps"]
    assert entry["flagged"]
    assert ("resolved_line" in entry) is resolved


def test_a_look_may_find_nothing_to_change():
    session = by_todos("Add a retry", [READ], []).say("The retry was already there.")
    assert session.ticks() == ["landed"]


def test_work_that_has_left_the_window_is_not_taken_for_absent():
    assert by_todos("Run the tests", [PASS, *[EDIT] * 305], []).ticks() == ["landed"]
    session = play(Session(), EDIT, *[READ] * 305).todos("> Fix cart.py", "- Fix tax.py")
    session.todos("x Fix cart.py", "x Fix tax.py")
    assert session.ticks() == ["partial-record", "null"]  # no call ever named tax.py


def test_the_state_can_be_pickled():
    assert pickle.loads(pickle.dumps(Steps(History()))).entries == []
