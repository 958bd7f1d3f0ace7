"""Files that set a project or its tools up, by name, and the checks that read each."""

from functools import lru_cache

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.work.facts import Reach

_TESTS, _LINT = frozenset({Kind.TESTS}), frozenset({Kind.LINT})
_TYPES = frozenset({Kind.TYPECHECK})
_COMPILING = frozenset({Kind.TESTS, Kind.BUILD})

_ROWS: tuple[tuple[str, Reach], ...] = (
    (
        r"\.?(?:eslint|stylelint|golangci|rubocop|swiftlint|credo|ruff|clippy|biome|oxlint|flake8|"
        r"pylint)(?:rc)?(?:\.config)?(?:\.(?:[cm]?js|jsonc?|ya?ml|toml))?|\.credo\.exs",
        Reach(_LINT, _LINT),
    ),
    (r"\.?(?:prettier|rustfmt|clang-format|markdownlint)(?:rc)?(?:\..+)?", Reach(possible=_LINT)),
    (r"\.?mypy\.ini|pyrightconfig\.json", Reach(_TYPES, _TYPES, "python")),
    (r"[tj]sconfig.*\.json", Reach(_TYPES | {Kind.BUILD}, CHECKS, "javascript")),
    (r"package\.json", Reach(_TESTS, CHECKS, "javascript")),
    (r"pyproject\.toml|setup\.cfg|(?:tox|pytest)\.ini", Reach(_TESTS, CHECKS, "python")),
    (r"Cargo\.toml", Reach(_COMPILING, CHECKS, "rust")),
    (r"go\.mod", Reach(_COMPILING, CHECKS, "go")),
    (r"pom\.xml|.+\.gradle", Reach(_COMPILING, CHECKS, "jvm")),
    (r"CMakeLists\.txt|meson\.build", Reach(_COMPILING, CHECKS, "c")),
    (r".+\.[cf]sproj", Reach(_COMPILING, CHECKS, "dotnet")),
    (
        r"\.(?:gitlab-ci|travis|pre-commit-config|readthedocs|goreleaser|mcp)\.\w+|"
        r"\.?(?:codecov|renovate|dependabot|lefthook|stepcheck)\.(?:ya?ml|json|toml)|"
        r"(?:coverage|junit)\.(?:xml|json)",
        Reach(),
    ),
    (
        r"(?:docker-)?compose.*\.ya?ml|.+-lock\.(?:json|yaml)|(?:mkdocs|openapi|swagger|vercel|"
        r"netlify|fly|render|Chart|values|Taskfile|\.?mise)\.(?:ya?ml|json|toml)",
        Reach(possible=CHECKS),
    ),
)
_NAMES = tuple((lazy(pattern), reach) for pattern, reach in _ROWS)


@lru_cache(maxsize=256)
def config_reach(name: str) -> Reach | None:
    return next((reach for pattern, reach in _NAMES if pattern.fullmatch(name[-100:])), None)
