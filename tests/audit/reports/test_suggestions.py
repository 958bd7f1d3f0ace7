"""A command is suggested exactly as it ran, or not at all."""

import pytest
from support import GREEN, Session, cli


def help_after(command, form="text"):
    path = Session().bash(command, GREEN).edit().say("All tests pass.").save()
    return cli("audit", path, "--format", form).out.partition("help: ")[2].partition("\n")[0]


@pytest.mark.parametrize(
    "command",
    [
        "pytest -k 'a or b' tests/*.py",
        "pytest 'tests/test_a.py::test_b[1]' \"$EXTRA\"",
        "CI=1 uv run pytest -q",
        "cd api && source .venv/bin/activate && pytest",
        f"pytest {'tests/test_a_long_name.py ' * 5}-q",
    ],
)
@pytest.mark.parametrize("form", ["text", "markdown"])
def test_it_is_suggested_as_it_was_written(command, form):
    assert help_after(command, form) == f"run `{command}` again"


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("pytest -k 'a|b' 2>&1 | tail -5", "pytest -k 'a|b'"),
        ("export TZ=UTC; rm -rf out; pytest \\\n  -q", "export TZ=UTC && pytest -q"),
        ("F=tests/a.py; pytest $F", "F=tests/a.py && pytest $F"),
        ("(cd web && ls); pytest", "pytest"),
        ("bash -lc 'cd api && pytest -q'", "cd api && pytest -q"),
    ],
)
def test_it_keeps_what_set_it_up_and_nothing_else(script, command):
    assert help_after(script) == f"run `{command}` again"


@pytest.mark.parametrize(
    "script",
    [
        f"pytest {'tests/test_a_long_name.py ' * 10}",
        "pytest -k 'a\nor b'",
        "pytest `cat chosen`",
        "pytest --token Zq7Xw2Lk9Vb4Nm8R",
        "for f in a.py b.py; do pytest $f; done",
        "F=$(ls tests); pytest $F",
        "git ls-files tests | xargs pytest",
        "ssh build 'cd app && pytest'",
        "docker exec app sh -c pytest",
        "if [ -d api ]; then cd api; fi; pytest",
    ],
)
def test_one_that_cannot_be_given_exactly_is_not_suggested(script):
    assert help_after(script) == "run the tests, or correct the statement"


def test_evidence_keeps_its_quotes():
    session = Session().bash("go test -run 'TestA|TestB' ./...", "ok  \tshop\t0.1s")
    printed = cli("audit", session.edit("cart.go").say("All tests pass.").save()).out
    assert printed.count("go test -run 'TestA|TestB' ./...") == 2
