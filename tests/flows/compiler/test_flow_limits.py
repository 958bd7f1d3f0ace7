"""Limits of docs/reference/expressions.md, each at its size and just past it."""

import json

import pytest

from stepcheck.flows.compiler.scripts import lower_script
from stepcheck.flows.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flows.expressions.parser import parse_template

VALUE = "${{ vars.a }}"


def fault(source, value=None):
    """The code of what stops it, when it is read or else when it is evaluated."""
    template = parse_template("${{ " + source + " }}")
    if template.problems:
        return template.problems[0].code
    result = evaluate(template.lower()[0], Scope(vars={"a": value}))
    return result.code if isinstance(result, Failure) else None


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.mark.parametrize(
    ("most", "attempt", "code"),
    [
        (32, lambda n: fault("[" * (n - 1) + "1" + "]" * (n - 1)), "expression-too-large"),
        (1_024, lambda n: fault(f"jsonPath(vars.a, '{'$..'.ljust(n, 'k')}')", {}), "bad-query"),
        (2**24, lambda n: fault("concat(vars.a, 'x')", "x" * (n - 1)), "limit"),
        (100, lambda n: fault("[vars.a]", nested(n - 1)), "limit"),
        (2**64 - 1, lambda n: fault("vars.a + 1", n - 1), "arithmetic"),
        (2**63, lambda n: fault("vars.a - 1", 1 - n), "arithmetic"),
    ],
    ids=["levels", "query", "text", "nesting", "greatest", "least"],
)
def test_an_expression(most, attempt, code):
    assert (attempt(most), attempt(most + 1)) == (None, code)


def test_an_evaluation_may_visit_about_two_million_values():
    assert [fault("[vars.a]", [0] * size) for size in (1_999_000, 2_000_001)] == [None, "limit"]


def lowered(script):
    return lower_script(parse_template(script), ())


def padded_to(length):
    start = f'echo "{VALUE}" #'
    return start + "x" * (length - len(lowered(start).text))


@pytest.mark.parametrize(
    ("most", "script"),
    [
        (131_072, padded_to),
        (1_000, lambda n: "echo" + f" {VALUE}" * n),
        (100, lambda n: f"echo {VALUE}\n" + "cat <<EOF\nx\nEOF\n" * n),
        (500, lambda n: f"echo {VALUE}\n" + "a=(x)\n" * n),
        (5_000, lambda n: f"echo {VALUE}\n" + "true | cat\n" * n),
        (2_000, lambda n: f"echo {VALUE}" + " x \\\n" * n + " x"),
    ],
    ids=["characters", "values", "here-documents", "arrays", "pipes", "continued lines"],
)
def test_a_script_with_values(most, script):
    assert not lowered(script(most)).problems
    (problem,) = lowered(script(most + 1)).problems
    assert "too large" in problem.message
