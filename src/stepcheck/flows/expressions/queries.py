"""RFC 9535 queries. The library sees values only through views that charge for each visit.

Importing this module imports the library, so import it on use.
"""

from collections.abc import Iterator
from typing import Any

import iregexp_check
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathQuery
from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction

from stepcheck.flows.expressions import regexes
from stepcheck.flows.expressions.access import MAX_PATH
from stepcheck.flows.expressions.values import Budget, EvaluationError, Value, equal

_CHARACTERS_PER_UNIT = 8  # a longer query can do more at each value that it visits
_MOST_GROUPS = 100  # the checker of patterns recurses in native code
_HELP = "write an RFC 9535 query, such as `$.items[0].name` or `$.items[?@.ok == true]`"


class Query:
    def __init__(self, text: str, budget: Budget) -> None:
        self.budget = budget
        self._toll = 1 + len(text) // _CHARACTERS_PER_UNIT
        environment = JSONPathEnvironment()
        environment.function_extensions["match"] = _Matcher(budget, whole=True)
        environment.function_extensions["search"] = _Matcher(budget, whole=False)
        budget.spend(len(text))
        self._compiled = _compile(environment, text)

    def find(self, value: Value) -> list[Value]:
        try:
            return [_plain(node.value) for node in self._compiled.finditer(self.view(value))]
        except (JSONPathError, RecursionError, TypeError, AttributeError) as error:
            raise EvaluationError("bad-query", f"the query failed: {_reason(error)}") from None

    def view(self, value: Value) -> Value:
        self.budget.spend(self._toll, on=value)
        if isinstance(value, dict):
            return _Object(value, self)
        return _Array(value, self) if isinstance(value, list) else value


def _compile(environment: JSONPathEnvironment, text: str) -> JSONPathQuery:
    if len(text) > MAX_PATH:
        message = f"the query is over {MAX_PATH:,} characters long"
        raise EvaluationError("bad-query", message, "split it in two")
    try:
        return environment.compile(text)
    except (JSONPathError, RecursionError, ValueError, OverflowError, LookupError) as error:
        help = _HELP if text.startswith("$") else f"start it with `$`; {_HELP}"
        message = f"the query is not valid: {_reason(error)}"
        raise EvaluationError("bad-query", message, help) from None


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return str(error.args[0] if error.args else error)[:100]


class _View:
    """The library asks for real dicts and lists, so a view is an empty one that forwards."""

    def __init__(self, plain: Value, query: Query) -> None:
        self.plain, self._query = plain, query

    def __len__(self) -> int:
        return len(self.plain)

    def __getitem__(self, key: Any) -> Any:
        return self._query.view(self.plain[key])

    def __iter__(self) -> Iterator[Any]:
        return map(self._query.view, self.plain)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _View) and equal(self.plain, other.plain, self._query.budget)


class _Array(_View, list[Any]):
    pass


class _Object(_View, dict[str, Any]):
    def items(self) -> Any:
        return ((key, self[key]) for key in self.plain)


def _plain(value: Value) -> Value:
    return value.plain if isinstance(value, _View) else value


class _Matcher(FilterFunction):
    """`match` and `search`. The library's own use an engine that backtracks."""

    def __init__(self, budget: Budget, *, whole: bool) -> None:
        self._budget, self._whole = budget, whole
        self._compiled: dict[str, Any] = {}

    @property
    def arg_types(self) -> list[ExpressionType]:
        return [ExpressionType.VALUE, ExpressionType.VALUE]

    @property
    def return_type(self) -> ExpressionType:
        return ExpressionType.LOGICAL

    def __call__(self, text: object, pattern: object) -> bool:
        if not isinstance(text, str) or not isinstance(pattern, str):
            return False
        if pattern not in self._compiled:
            self._compiled[pattern] = self._compile(pattern)
        compiled = self._compiled[pattern]
        return bool(compiled) and regexes.matches(compiled, text, self._budget, whole=self._whole)

    def _compile(self, pattern: str) -> Any:
        regexes.check_length(pattern)
        self._budget.spend(len(pattern))
        if pattern.count("(") > _MOST_GROUPS:
            raise EvaluationError("limit", f"the pattern has over {_MOST_GROUPS} groups")
        if not iregexp_check.check(pattern.encode("utf-8", "replace").decode()):
            return None  # the RFC says that it matches nothing
        compiled = regexes.compile_pattern(regexes.from_iregexp(pattern))
        self._budget.spend(50 + compiled.programsize)
        return compiled
