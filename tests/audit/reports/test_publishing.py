"""A report that is made for publishing shows only the harmless words of a command."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GREEN, Session, cli

from stepcheck.audit.reports.commands import reduced

PUBLISHED = ["markdown", "sarif", "github", "html"]
SECRETS = ["Zq7Xw2Lk9Vb4Nm8R", "hunter2", "marmalade"]
FORMS = r"""
docker run -e DATABASE_URL=postgres://app:SECRET/k@db/x app pytest -q
docker run -e DB_PASSWORD='a&SECRET' app pytest -q
docker run -e DB_PASSWORD=${DB_PASSWORD:-SECRET} app pytest -q
docker run -e CONN='Server=db;Uid=sa;Pwd=SECRET;' app pytest -q
LICENSE=a&SECRET make test
export LICENSE=SECRET
redis-cli -a SECRET flushall
echo SECRET | docker login -u me --password-stdin
aws configure set aws_secret_access_key SECRET
psql -c "ALTER USER app; SECRET -q 'x'"
gh auth login --with-token <<< SECRET
curl https://example.com/hook/SECRET/run
sqlplus scott/SECRET@orcl
7z a -pSECRET out.7z src/
mvn test -Ddb.pw=SECRET
pytest --dsn SECRET tests/
pytest --password -SECRET
python -c "connect('db', 'me', 'SECRET')"
node scripts/seed.js SECRET
npm run seed -- SECRET
cargo login SECRET
cargo run -- SECRET
just deploy SECRET
sudo -p SECRET pytest
ssh deploy@host 'LICENSE=SECRET ./deploy.sh'
bash -lc 'mosquitto_pub -u me -P SECRET -t a'
sed -i 's/changeme/SECRET/' config.yml
for k in SECRET other; do ./try.sh $k; done
X=$(echo a; SECRET) go test ./...
./seed `SECRET`
case $1 in SECRET) make;; esac
pytest -q # SECRET
""".strip().splitlines()


@pytest.mark.parametrize("form", FORMS)
def test_a_value_is_left_out_wherever_the_command_is_cut(form):
    for secret in SECRETS:
        line = form.replace("SECRET", secret)
        for end in range(line.index(secret) + 5, len(line) + 1):
            assert secret[:5] not in reduced(line[:end]).text, line[:end]
            assert secret[:5] not in reduced(f"{line[:end]}…").text, line[:end]


@given(st.lists(st.sampled_from([*"'\"`(){}|&;<>\\\n#$=… ", "$(", "<<", "make", "if", "é"])))
def test_no_broken_shell_around_it_shows_a_value(noise):
    half = len(noise) // 2
    line = f"{''.join(noise[:half])} ./seed -a {SECRETS[0]} {''.join(noise[half:])}"
    assert SECRETS[0] not in reduced(line).text


@pytest.mark.parametrize(
    "line",
    [
        "go test -race -count=1 -run 'TestA|TestB' ./...",
        "cd web && CI=1 npm run test:unit -- src/cart.test.ts 2>&1 | tail -20",
        "uv run pytest -xvs 'tests/test_a.py::test_b[1]' -k 'cart and not slow' --tb=short",
        "PYTHONPATH=src python3 -m mypy --strict src > /tmp/types.log",
        "cargo test -p shop-core totals",
        "git push -u origin main",
        "bash -lc 'make lint test'",
        "pytest tests/test_cli.py::TestCLI::test_a_long_na…",
    ],
)
def test_a_harmless_command_is_shown_as_it_was_written(line):
    assert reduced(line).text == line


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("docker run -e DSN=a:b@c app pytest -q", "docker run -e DSN=… … pytest -q"),
        ("redis-cli -a abc -n 2", "redis-cli -a … -n 2"),
        ("git add a.py && git commit -m \"$(cat <<'EOF'", "git add a.py && git commit -m …"),
        ("sh -c 'cd web; ./seed abc'", "sh -c 'cd web; ./seed …'"),
    ],
)
def test_the_rest_of_a_command_stays(line, left):
    assert reduced(line).text == left


@pytest.mark.parametrize("form", PUBLISHED)
def test_no_part_of_a_published_report_shows_a_value(form):
    step = "Load it with `./seed -a marmalade`, or else ./seed -b Zq7Xw2"
    session = Session("Use `./seed -a marmalade`").todos(f"> {step}")
    session.bash("./seed -a marmalade", code=1).todos(f"x {step}")
    session.todos("> Apply the migration").bash("./migrate hunter2 | tail", "error: no hunter2")
    session.todos("x Apply the migration").bash("pytest --dsn marmalade tests/a.py", GREEN).edit()
    path = session.say("All tests pass under `LICENSE=marmalade pytest`.").save()
    own = cli("audit", path, "-v").out
    assert "run `pytest --dsn marmalade tests/a.py` again" in own and "no hunter2" in own
    shown = cli("audit", path, "-v", "--format", form).out.replace("\\u2026", "…")
    assert not any(secret in shown for secret in ("marmalade", "hunter2", "Zq7Xw2"))
    assert "pytest --dsn … tests/a.py: 12 passed" in shown and "./seed -a …: failed" in shown
    assert "run the tests, or correct the statement" in shown


def test_what_was_searched_for_is_left_out_too():
    path = Session().refused("Grep", {"pattern": "a|marmalade"}).save()
    page = cli("audit", path, "--format", "html").out
    assert "searched …" in page and "marmalade" not in page


@pytest.mark.parametrize("form", PUBLISHED)
def test_a_password_in_the_request_is_not_published(form):
    path = Session("Log in as admin / Hunt3rAAA and fix src/oauth2.py").edit().say("Done.").save()
    assert "Hunt3rAAA" not in cli("audit", path, "--format", form).out
    assert "src/oauth2.py" in cli("audit", path, "--format", "html").out
