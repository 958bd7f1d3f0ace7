"""The `${{ }}` language: what it lowers to, what it gives, and what it says of mistakes."""

import json
import subprocess
import sys

import pytest
from conftest import need
from hypothesis import given
from hypothesis import strategies as st

from stepcheck.flows.compiler.codes import EXPRESSION_CODES
from stepcheck.flows.expressions import regexes
from stepcheck.flows.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flows.expressions.parser import parse_template
from stepcheck.flows.expressions.regexes import FallbackPattern
from stepcheck.flows.expressions.types import infer, kinds_of, schema_of
from stepcheck.flows.expressions.values import ARITY, EvaluationError, kind_of
from stepcheck.flows.ir.base import Fn, Lit, Ref

SCOPE = Scope(
    params={"n": 3, "db": {"port": 5432}, "nothing": None},
    env={"runId": "r1"},
    vars={"tag": "v1", "rows": [{"k": "a", "ok": True}, {"k": "b\n", "ok": 1}]},
    iter={"host": {"name": "web", "content-type": "json", "it's": 1}},
    steps={"build-all": {"output": {"exit_code": 0}, "verdict": "pass"}, "skipped": {}},
)
KNOWN = {code.name for code in EXPRESSION_CODES}
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.fixture(autouse=True)
def re2():
    from importlib.util import find_spec

    need(find_spec("re2"), "google-re2 is not installed")


def lowered(source):
    template = parse_template("${{ " + source + " }}")
    assert not template.problems
    return template.lower()[0]


def typed(expr):
    return infer(expr, "", lambda ref, _: schema_of(evaluate(ref, SCOPE)))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 + 2 * 3 - 4", 3),
        ("(1 + 2) * -params.n", -9),
        ("10 - 2 - 3", 5),
        ("true || false && false", True),
        ("1 < 2 == 'a' <= 'b'", True),
        ("[1 < 2, 2 < 2, 2 <= 2, 'a' > 'b', 2 >= 2.5]", [True, False, True, False, False]),
        ("!true == false", True),
        ("[6 / 3, 7 / 2, -7 % 3, 1e3, 2.0 * 2]", [2, 3.5, 2, 1000.0, 4.0]),
        (
            "[1 == 1.0, 1 == true, [0] == [false], {a: [1]} == {a: [1.0]}]",
            [True, False, False, True],
        ),
        ("false && 1 / 0 == 1", False),
        ("true || vars.absent", True),
        ("'it''s \\d }}'", "it's \\d }}"),
        ('"\\u00e9\\n"', "é\n"),
        ("'${{'", "${{"),
        ('{"a": {"b": params.n}}', {"a": {"b": 3}}),
        ("len('é😀') + len([1])", 3),
        ("steps.build-all.output.exit_code", 0),
        ("steps['build-all'].verdict", "pass"),
        ("[iter.host.name, iter.host.content-type, iter.host['it''s']]", ["web", "json", 1]),
        ("[vars.rows[0].k, vars.rows[-1].ok, vars.rows[2], iter.host.x.y]", ["a", 1, None, None]),
        ("coalesce(steps.skipped.output, params.nothing, params.db.x, false, 1)", False),
        ("coalesce(vars.absent, null)", None),
        (
            "[contains('abc', 'b'), contains([1], true), contains([[1]], [1.0])]",
            [True, False, True],
        ),
        ("str({b: 1.0, a: [null, 'x']})", '{"a":[null,"x"],"b":1.0}'),
        ("jsonPath(vars.rows, '$[?@.ok == true].k')", "a"),
        ("jsonPath(vars.rows, '$..ok')", [True, 1]),
        ("jsonPath(vars.rows, '$[5:]')", None),
        ("jsonPath([[1], [2], [3]], '$[1:]')", [[2], [3]]),
        ("jsonPath([[1], [true]], '$[?@ != $[0]]')", [True]),
        ("jsonPath([[1], [1, 2]], '$[?length(@) == 2]')", [1, 2]),
        ("jsonPath(['ab', 'a\r', 'abc', 1], '$[?match(@, \"a.\")]')", "ab"),
        ("jsonPath(['ab', 'c'], '$[?search(@, \"[b.]\")]')", "ab"),
        ("jsonPath(['1'], '$[?search(@, \"(\")]')", None),
        ("regexMatch('a\nB', '^b$', 'im')", True),
        ("[regexMatch('a\nb', 'a.b'), regexMatch('a\nb', 'a.b', 's')]", [False, True]),
        ("regexMatch('a #é', 'a [ ] \\# . $ # the end', 'x')", True),
    ],
)
def test_values(source, value):
    assert repr(evaluate(lowered(source), SCOPE)) == repr(value)


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("vars.absent", "missing"),
        ("params.db.port.x", "missing"),
        ("coalesce(str(vars.absent), 1)", "missing"),
        ("true + 1", "type"),
        ("'1' < 2", "type"),
        ("1 && true", "type"),
        ("concat('a', 1)", "type"),
        ("len({})", "type"),
        ("contains('1', 1)", "type"),
        ("object(vars.tag, 1, 'v1', 2)", "type"),
        ("1 % 0", "arithmetic"),
        ("1 / 0.0", "arithmetic"),
        ("1e308 * 10", "arithmetic"),
        ("18446744073709551615 + 1", "arithmetic"),
        ("len()", "malformed"),
        ("regexMatch('a', vars.tag)", "malformed"),
        ("jsonPath([1], '$[01]')", "bad-query"),
        ("jsonPath([1], '$[9007199254740992]')", "bad-query"),
    ],
)
def test_failures(source, code):
    assert evaluate(lowered(source), SCOPE).code == code


def test_lowering_and_marks():
    text = "v${{ iter.host.name }}!"
    expr, marks = parse_template(text).lower()
    access = Fn("jsonPath", (Ref("iter.host"), Lit("$.name")))
    assert expr == Fn("concat", (Lit("v"), Fn("str", (access,)), Lit("!")))
    assert text[slice(*marks["/args/1/args/0/args/0"])] == "iter.host"
    assert lowered("[1, {'a': -2}]") == Lit([1, {"a": -2}])
    assert lowered("true && true && false") == Fn("and", (Lit(True), Lit(True), Lit(False)))
    assert parse_template("${{secrets.TOKEN}}").holes[0].secret == "TOKEN"


@pytest.mark.parametrize(
    ("text", "code", "marked", "help"),
    [
        ("${{ vars.a = 1 }}", "expression-syntax", "=", "`==`"),
        ("${{ true and false }}", "expression-syntax", "and", "`&&`"),
        ("${{ not vars.a }}", "expression-syntax", "not", "`!`"),
        ("${{ vars.a ? 1 : 2 }}", "expression-syntax", "?", "`if` step"),
        ("${{ 1.2.3 }}", "expression-syntax", "1.2.3", "'1.2.3'"),
        ("${{ 'a }}", "expression-syntax", "'", "end it"),
        ('${{ "a\\d" }}', "expression-syntax", "\\d", "single quotes"),
        ("${{ vars.a[vars.i] }}", "expression-syntax", "vars.i", "foreach"),
        ("${{ (1 }}", "expression-syntax", "}}", "close"),
        ("${{ }}", "expression-syntax", "${{ }}", "params.NAME"),
        ("${{ 1 + ${{ vars.a }} }}", "expression-syntax", "${{", "bare"),
        ("${{ vars.a } and ${{ 1 }}", "unclosed-expression", "${{", "}}"),
        ("${{ param.a }}", "unknown-root", "param", "`params`"),
        ("${{ True }}", "unknown-root", "True", "`true`"),
        ("${{ build.output.x }}", "unknown-root", "build", "`steps.build.output.x`"),
        ("${{ steps.a.outputs.x }}", "bad-reference", "outputs", "`steps.a.output`"),
        ("${{ steps.a.stdout }}", "bad-reference", "stdout", "`steps.a.output.stdout`"),
        ("${{ vars.n-1 }}", "bad-reference", "n-1", "spaces"),
        ("${{ iter.a.n-1 }}", "bad-reference", "n-1", "spaces"),
        ("${{ regexmatch('a', 'b') }}", "unknown-function", "regexmatch", "`regexMatch`"),
        ("${{ len(secrets.A) }}", "secret-in-expression", "secrets.A", "secrets.NAME"),
        ("${{" + "(" * 5000 + "}}", "expression-too-large", "(", "let"),
        ("${{" + "1+" * 9000 + "1}}", "expression-too-large", "${{", "let"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes(text, code, marked, help):
    [problem] = parse_template(text).problems
    assert (problem.code, text[problem.start : problem.end]) == (code, marked)
    assert help in problem.help
    assert code in KNOWN


@pytest.mark.parametrize("pad", [str.ljust, str.rjust])
def test_the_length_of_an_expression_from_both_sides(pad):
    within, beyond = (parse_template("${{" + pad("1", size) + "}}") for size in (16_384, 16_385))
    assert not within.problems
    assert [problem.code for problem in beyond.problems] == ["expression-too-large"]


def test_each_hole_reports_its_own_mistake():
    assert len(parse_template("${{ a }} ${{ 1 }} ${{ 1 = 2 }}").problems) == 2


@pytest.mark.parametrize(
    ("source", "code", "pointer"),
    [
        ("len(1, 2)", "wrong-arity", ""),
        ("object('a')", "wrong-arity", ""),
        ("len(vars.tag + 'x')", "operand-type", "/args/0/args/0"),
        ("vars.tag || 'x'", "operand-type", "/args/0"),
        ("params.n < '4'", "operand-type", ""),
        ("params.n == '3'", "never-equal", ""),
        ("iter.host.nmae", "always-null", "/args/1"),
        ("params.n / 0", "zero-divisor", "/args/1"),
        ("regexMatch('a', vars.tag)", "literal-needed", "/args/1"),
        ("regexMatch('a', '(a)\\1')", "bad-pattern", "/args/1"),
        ("regexMatch('a', '(?=a)')", "bad-pattern", "/args/1"),
        ("regexMatch('a', 'a', 'g')", "bad-pattern", "/args/2"),
        ("jsonPath(1, 'a.b')", "bad-query", "/args/1"),
    ],
)
def test_static_faults(source, code, pointer):
    assert [(fault.code, fault.pointer) for fault in typed(lowered(source))[1]] == [(code, pointer)]
    assert code in KNOWN


def test_a_pattern_that_would_backtrack_ends():
    scope = Scope(vars={"a": "a" * 50_000 + "!"})
    assert evaluate(lowered("regexMatch(vars.a, '^(a+)+$')"), scope) is False
    assert evaluate(lowered("jsonPath([vars.a], '$[?match(@, \"(a+)+\")]')"), scope) is None


@pytest.mark.parametrize(
    "query", ["$" + "[0,0]" * 40, "$" + "..*" * 20, "$" + "..[?$" * 9 + "]" * 9]
)
def test_a_query_cannot_run_away(query):
    nested = json.loads("[" * 60 + "]" * 60)
    assert evaluate(Fn("jsonPath", (Lit(nested), Lit(query))), SCOPE).code == "limit"


@pytest.mark.parametrize("source", ["concat(vars.a, vars.a)", "[vars.a, vars.a]", "[vars.a]"])
def test_a_value_cannot_grow_without_end(source):
    value = "x" * 1_000
    for _ in range(101):
        if isinstance(value := evaluate(lowered(source), Scope(vars={"a": value})), Failure):
            break
    assert value.code == "limit"


PATTERN_PARTS = [
    *"abé.^$|*+?()-", "(?:", "(?i)", "(?s)", "{2}", "{1,}", "[^a]", "[a-c.]", "[[:alpha:]]",
    *(rf"\{letter}" for letter in "sSdDwWbAz.n/-"), r"[\s,]", r"[^\S]", r"[\w.-]", r"\p{L}",
]  # fmt: skip


@given(
    st.lists(st.sampled_from(PATTERN_PARTS), max_size=5).map("".join),
    st.sampled_from(["", "i", "m", "s"]),
    st.lists(st.text("abAé1٣ .-\n\r\v\xa0", max_size=4), min_size=5, max_size=10),
)
def test_a_pattern_means_the_same_without_re2(pattern, flags, texts):
    try:
        plain, real = FallbackPattern(pattern, flags), regexes.compile_pattern(pattern, flags)
    except (ValueError, EvaluationError):
        return
    for data in map(str.encode, texts):
        assert plain.search(data) == bool(real.search(data))
        assert plain.fullmatch(data) == bool(real.fullmatch(data))


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (r"regexMatch('V1.20', '^v\d+\.[0-9]{1,3}\b', 'i')", True),
        ("regexMatch('a\nb', '^a.b$', 's') && !regexMatch('a\nb', 'a.b')", True),
        (f"regexMatch('{'a' * 99}!', '^(a+)+$')", False),
        ("jsonPath(['ab', 'abc'], '$[?match(@, \"a.\")]')", "ab"),
    ],
)
def test_common_patterns_need_no_extra(source, result, monkeypatch):
    monkeypatch.setitem(sys.modules, "re2", None)
    regexes.compile_pattern.cache_clear()
    assert evaluate(lowered(source), SCOPE) == result
    assert [fault.code for fault in typed(lowered("regexMatch('a', '(?=a)')"))[1]] == [
        "bad-pattern"
    ]
    regexes.compile_pattern.cache_clear()


def test_without_re2_a_rare_pattern_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "re2", None)
    regexes.compile_pattern.cache_clear()
    expr = lowered("regexMatch('a', '[[:alpha:]]')")
    assert "stepcheck[regex]" in evaluate(expr, SCOPE).message
    assert [fault.code for fault in typed(expr)[1]] == ["regex-unavailable"]


def test_the_libraries_load_only_on_use():
    code = "import sys, stepcheck.flows.expressions.evaluate, stepcheck.flows.expressions.types;"
    code += "assert not {'re2', 'jsonpath_rfc9535'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@given(JSON)
def test_json_means_itself(value):
    assert repr(evaluate(lowered(json.dumps(value)), SCOPE)) == repr(value)


@given(st.lists(st.sampled_from("${{ }} { } [ ] ( ) ' \" \\ . , : - ! 1 vars steps len a".split())))
def test_any_text_parses_or_has_a_placed_problem(words):
    template = parse_template(text := "${{" + "".join(words) + "}}")
    pieces = [p if isinstance(p, str) else text[p.start : p.end] for p in template.pieces]
    assert "".join(pieces) == text
    assert all(0 <= p.start < p.end <= len(text) and p.help for p in template.problems)


@given(
    st.recursive(
        JSON.map(Lit),
        lambda inner: st.builds(
            Fn, st.sampled_from(sorted(ARITY)), st.lists(inner, min_size=1, max_size=2).map(tuple)
        ),
        max_leaves=4,
    )
)
def test_evaluation_is_total_and_agrees_with_the_types(expr):
    value, (schema, _) = evaluate(expr, SCOPE), typed(expr)
    assert isinstance(value, Failure) or kind_of(value) in {"null", *kinds_of(schema)}
