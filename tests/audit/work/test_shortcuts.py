"""What is done for speed alone must give what the slow way gives."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepcheck._util.patterns import lazy, required
from stepcheck.audit.commands.shell import parse, plain_pipelines


@pytest.mark.parametrize(
    ("source", "choices"),
    [
        (r"tests? pass", [(" pass",), ("test",)]),
        (r"\b(?:lint|vet)\b.*ok", [("lint", "vet"), ("ok",)]),
        (r"(?:all )?done|[✓✔]", [("done", "✓", "✔")]),
        (r"(?=.*fail)(?!.*none)", [("fail",)]),
        (r"\.py{0,2}", [("p",), (".",)]),
        (r"done|\d", []),
        (r"[a-c]|done", []),
        (r"(?i:done)", []),
        (r"\x41bc", []),
        (r"(?x) a b", []),
    ],
)
def test_the_text_that_a_pattern_requires(source, choices):
    assert required(source) == choices


_ATOMS = st.sampled_from(
    r"a b ab bc A i s . \. \w \b ^ $ [ab] [^a] [a-c] []a] [|)] [-a] \) \| \\ \x61 { } {a}".split()
)
_GROUPS = st.sampled_from("( (?: (?= (?! (?> (?i:".split())
_REPEATS = st.sampled_from("? * + ?? *+ +? {2} {0,1} {,1} {1,}".split())
_SOURCES = st.recursive(
    _ATOMS | st.tuples(_ATOMS, _REPEATS).map("".join),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.lists(inner | st.just(""), min_size=2, max_size=3).map("|".join),
        st.tuples(_GROUPS, inner, st.just(")"), _REPEATS | st.just("")).map("".join),
    ),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(_SOURCES, st.lists(st.text("abcAB.)|]-{}\\İıſ", max_size=4), min_size=8), st.booleans())
def test_a_lazy_pattern_answers_as_a_compiled_one(source, texts, any_case):
    flags = re.IGNORECASE if any_case else 0
    try:
        plain = re.compile(source, flags)
    except re.error:
        return
    used = lazy(source, flags)
    for text in texts:
        for method in ("match", "fullmatch", "search", "findall", "split"):
            expected = repr(getattr(plain, method)(text))
            assert repr(getattr(lazy(source, flags), method)(text)) == expected
            assert repr(getattr(used, method)(text)) == expected
        assert used.sub("-", text) == plain.sub("-", text)


_COMMANDS = st.sampled_from(
    ["pytest", "cd", "echo", "set", "bash -c", "uv run", "./a.sh", "time", "exit", "false", "test"]
)
_WORDS = st.one_of(
    st.sampled_from(
        ["-q", "-e", "-", "--a=b", "1", "a::b", "in", "'a; b'", '"a | b"', '" "', "2>&1"]
    ),
    st.sampled_from(['""', "''", '"a\\|b"', '"a\nb"', "'a\\'", "~/a", "HEAD~1", "*.py", "a@1"]),
    st.text("a1-=:,./_*~@", min_size=1, max_size=4),
    st.text("a #'(!é", min_size=1, max_size=3).map('"{}"'.format),
)
_LINKS = st.tuples(st.sampled_from(["&&", "||", "|", ";"]), _COMMANDS | _WORDS).map(" ".join)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(_COMMANDS, st.lists(_WORDS | _LINKS, max_size=8))
def test_a_plain_script_is_read_as_the_grammar_reads_it(first, rest):
    script = " ".join((first, *rest))
    assert plain_pipelines(f"{script}\n") is None
    assert parse(script) == parse(f"{script}\n")


def test_a_common_command_needs_no_grammar():
    assert plain_pipelines('cd app && uv run pytest -k "a or b" 2>&1 | tail -5')
