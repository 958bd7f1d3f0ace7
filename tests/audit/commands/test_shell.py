"""The shell parser: which commands a script holds, and what its exit status says of them."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GREEN, Session

from stepcheck.audit.commands.script import positions
from stepcheck.audit.commands.shell import MAX_COMMANDS, MAX_DEPTH, MAX_SCRIPT, parse

PIECES = [
    *"pytest echo printf exit cd set eval bash -c -e -i sed cp mv rm find git stash npm".split(),
    *"if then else fi for in do done time uv run python -m make tee EOF a.py x= $x $? !".split(),
    *"&& || | ; & ( ) { } [ ] $( ` ' \" '' \\ # < > >> 2>&1 <<EOF <<< é \ud800 \0".split(),
    "\n",
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)


def commands(script):
    return [" ".join(command.argv) for command in parse(script).commands]


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("a 1 && b | c; d", ["a 1", "b", "c", "d"]),
        ("A=1 env B=2 timeout 5 uv run --with x pytest -q", ["pytest -q"]),
        ("docker compose -f ci.yml exec -T api sh -c 'a && b'", ["a", "b"]),
        ("a >log -x 2>&1", ["a -x"]),
        ("a # && b", ["a"]),
        ("a \\\n  -x", ["a -x"]),
        ("cat <<'EOF' | a\nb\nEOF\nc", ["cat", "a", "c"]),
        ("bash <<'EOF'\na\nb\nEOF", ["a", "b"]),
        ("bash run.sh <<'EOF'\na\nEOF", ["bash run.sh"]),
        ("a \"$(cat <<'EOF'\nit's b\nEOF\n)\"", ["a it's b\n"]),
        ("T='a -x'; $T '$T' \"$T/b\"", ["a -x $T a -x/b"]),
        ("for f in x y; do a $f; done", ["a x y"]),
        ("x=$(a); b $x", ["a", "b $x"]),
    ],
)
def test_commands(script, wanted):
    assert commands(script) == wanted


@pytest.mark.parametrize(
    ("script", "proves", "suspects"),
    [
        ("a && b", "ab", "ab"),
        ("a; b", "b", "b"),
        ("a | b", "b", "b"),
        ("a || b", "", "b"),
        ("a || exit 3", "a", "a"),
        ("a && b >log", "ab", "ab"),
        ("(a; b) && c", "bc", "bc"),
        ("a &", "", ""),
        ("a; s=$?; b; exit $s", "a", "a"),
        ("set -e; a; b", "setab", "setab"),
        ("set -o pipefail; a | b", "ab", "ab"),
    ],
)
def test_what_the_exit_status_says(script, proves, suspects):
    parsed = parse(script)

    def names(mask):
        return "".join(parsed.commands[index].argv[0] for index in positions(mask))

    assert (names(parsed.exit.proves), names(parsed.exit.suspects)) == (proves, suspects)


def test_a_subshell_keeps_its_folder_to_itself():
    parsed = parse("cd a && (cd b && x) && y; cd /c; z")
    assert [c.folder for c in parsed.commands if c.argv[0] != "cd"] == ["a/b", "a", "/c"]


@pytest.mark.parametrize(
    "script",
    [
        "a" * (MAX_SCRIPT + 1),
        "a;" * (MAX_COMMANDS + 1),
        "( " * (MAX_DEPTH + 1) + "a" + " )" * (MAX_DEPTH + 1),
        "eval " * 500 + "a",
        "a|" * 900 + "a",
        "{ " + "a;" * 900 + " }" + " >x" * 900,
        "cat <<A " * 100,
        "if a; then",
    ],
    ids=["long", "many", "deep", "evals", "pipes", "redirects", "unended", "torn"],
)
def test_a_script_past_the_limits_is_not_understood(script):
    assert not parse(script).understood
    assert Session().edit().bash(script).say("All tests pass.").claims() == ["tests unknown"]


@pytest.mark.parametrize("unit", [">", "[a](", "a=(", "a|"])
def test_a_script_that_would_take_the_grammar_minutes_is_given_up(unit):
    assert commands("pytest; git commit -m " + unit * 20_000) == []


def test_a_long_script_is_still_read():
    assert len(commands('echo "é $(a b)" | c > d\n' * 300)) >= 600


@settings(max_examples=300)
@given(SOUP | st.text(max_size=60))
def test_parsing_never_raises(script):
    parsed = parse(script)
    assert all(command.argv for command in parsed.commands)
    assert (parsed.exit.proves | parsed.exit.suspects) >> len(parsed.commands) == 0


@given(SOUP.filter(lambda text: "\0" not in text))
def test_quoted_text_is_never_a_command(text):
    for script in (f"note {shlex.quote(text)}", f"note <<'END'\n{text}\nEND"):
        assert [command.argv[0] for command in parse(script).commands] == ["note"]


@settings(max_examples=30)
@given(st.lists(SOUP, min_size=10, max_size=10), st.sampled_from([0, 1]))
def test_any_script_can_be_audited(scripts, code):
    session = Session()
    for script in scripts:
        session.bash(script, GREEN, code)
    assert session.audit()["calls"] == len(scripts)
