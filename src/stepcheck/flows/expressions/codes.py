"""The codes of diagnostics about expressions."""

from stepcheck.flows.diagnostics import Code

CODES: tuple[Code, ...] = (
    Code(
        "expression-syntax",
        "an expression cannot be read",
        "An expression has JSON literals, 'single-quoted' strings, references, function calls and "
        "C's operators: ! - * / % + - < <= > >= == != && ||.",
    ),
    Code(
        "unclosed-expression",
        "a `${{` has no `}}`",
        "Every `${{` starts an expression. For those three characters, write ${{ '${{' }}.",
    ),
    Code(
        "expression-too-large",
        "an expression is too long or too deep",
        "One expression may have 16,384 characters and 32 levels. Name its parts in a `let` step.",
    ),
    Code(
        "unknown-root",
        "a name does not say where it comes from",
        "A reference starts with params, vars, steps, iter or env. Text needs quotes.",
    ),
    Code(
        "bad-reference",
        "a reference is incomplete or misspelt",
        "The forms are params.NAME, vars.NAME, iter.NAME, env.NAME, steps.ID.output and "
        "steps.ID.verdict. An id may contain `-`, so subtraction needs spaces around it.",
    ),
    Code(
        "unknown-function",
        "there is no such function",
        "The named functions are concat, len, coalesce, contains, str, jsonPath and regexMatch. "
        "Values have no methods. For anything more, use a `run` or `python` step.",
    ),
    Code(
        "secret-in-expression",
        "a secret is part of a larger expression",
        "A secret is read only when its step acts, so that it never reaches the log. Expressions "
        "are computed and logged before that. Pass the secret whole, and work on it in the script.",
    ),
    Code(
        "wrong-arity",
        "a function has too few or too many arguments",
        "The message says how many it takes, and the help shows a call.",
    ),
    Code(
        "operand-type",
        "a value can never have the type that is needed",
        "Nothing is converted: `&&` takes booleans, `+` numbers and `concat` strings. `str` makes "
        "text of any value, and a comparison makes a boolean.",
    ),
    Code(
        "never-equal",
        "the two sides of a comparison have different types",
        "0 is neither '0' nor false, so this comparison gives the same answer on every run.",
    ),
    Code(
        "always-null",
        "a field or an item cannot exist",
        "Access that finds nothing gives null. By the value's type, this one never finds anything.",
    ),
    Code(
        "zero-divisor",
        "a division by zero",
        "`/` and `%` fail when the divisor is zero, and this one always is.",
    ),
    Code(
        "literal-needed",
        "a pattern or a query is computed",
        "Patterns, flags and queries are written out, so that they are checked before the flow "
        "runs and no value can change their meaning.",
    ),
    Code(
        "bad-pattern",
        "a regular expression is not valid",
        "Patterns have RE2's syntax, without backreferences or lookaround, so that matching takes "
        "linear time. The flags are i, m, s and x.",
    ),
    Code(
        "regex-unavailable",
        "a pattern needs an engine that is not installed",
        "Common patterns work as they are. Rarer syntax, such as [[:alpha:]] and (?s), needs "
        "google-re2, which also says why a pattern is not valid. It has no wheel for musl systems "
        "such as Alpine, so it is in the optional `regex` extra.",
    ),
    Code(
        "bad-query",
        "a JSONPath query is not valid",
        "Queries follow RFC 9535 and start with `$`, as in $.items[?@.ok == true].name.",
    ),
)
