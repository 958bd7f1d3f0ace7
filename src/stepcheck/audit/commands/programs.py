"""What programs, tasks and options are for, by name. To add a checker, add to `CHECKERS`."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.wrappers import Argv

TESTS, BUILD, LINT, _TYPES = Kind.TESTS, Kind.BUILD, Kind.LINT, Kind.TYPECHECK


class Checker(NamedTuple):
    ecosystem: str
    kinds: tuple[Kind, ...]
    quiet: bool = False
    """It prints nothing when all is well, so silence through a pipe is a pass."""


def _rows(ecosystem: str, *kinds: Kind, names: str, quiet: bool = False) -> dict[str, Checker]:
    return dict.fromkeys(names.split(", "), Checker(ecosystem, kinds, quiet))


CHECKERS: dict[str, Checker] = {
    **_rows("python", TESTS, names="pytest, py.test, unittest, nose2, doctest, behave, trial"),
    **_rows("python", TESTS, names="manage.py test, django-admin test, hatch test, tox, nox"),
    **_rows("python", LINT, names="ruff, ruff check, pylint, lint-imports, pydocstyle"),
    **_rows("python", LINT, names="flake8, pyflakes, pycodestyle, bandit", quiet=True),
    **_rows("python", _TYPES, names="mypy, dmypy, pyright, basedpyright, ty, pyre, pyrefly"),
    **_rows("python", BUILD, names="build, uv build, poetry build, hatch build, maturin"),
    **_rows("python", BUILD, names="py_compile, compileall", quiet=True),
    **_rows("javascript", TESTS, names="jest, vitest, mocha, ava, tap, jasmine, karma, uvu"),
    **_rows("javascript", TESTS, names="bun test, deno test, node --test, tsx --test, ng test"),
    **_rows("javascript", TESTS, names="playwright test, cypress run, react-scripts test"),
    **_rows("javascript", LINT, names="eslint, stylelint, standard, xo", quiet=True),
    **_rows("javascript", LINT, names="biome check, biome lint, biome ci, oxlint, deno lint"),
    **_rows("javascript", LINT, names="next lint, ng lint"),
    **_rows("javascript", _TYPES, names="tsc, vue-tsc, tsgo", quiet=True),
    **_rows("javascript", _TYPES, names="svelte-check, deno check, flow, astro check"),
    **_rows("javascript", BUILD, names="vite build, next build, nuxt build, astro build, ng build"),
    **_rows("javascript", BUILD, names="webpack, rollup, esbuild, tsup, bun build, parcel build"),
    **_rows("go", TESTS, names="go test, gotestsum, ginkgo"),
    **_rows("go", LINT, names="go vet, staticcheck, revive, golint", quiet=True),
    **_rows("go", LINT, names="golangci-lint"),
    **_rows("go", BUILD, names="go build, go install", quiet=True),
    **_rows("rust", TESTS, names="cargo test, cargo t, cargo nextest, cargo llvm-cov"),
    **_rows("rust", LINT, names="cargo clippy"),
    **_rows("rust", BUILD, names="cargo build, cargo b, cargo check, cargo c, rustc"),
    **_rows("jvm", BUILD, names="javac, kotlinc", quiet=True),
    **_rows("jvm", LINT, names="ktlint, detekt, checkstyle"),
    **_rows("c", TESTS, names="ctest, meson test"),
    **_rows("c", BUILD, names="gcc, g++, cc, c++, clang, clang++", quiet=True),
    **_rows("c", BUILD, names="cmake --build, meson compile"),
    **_rows("c", LINT, names="clang-tidy, cppcheck, cpplint"),
    **_rows("dotnet", TESTS, names="dotnet test"),
    **_rows("dotnet", BUILD, names="dotnet build, dotnet publish, dotnet pack, msbuild"),
    **_rows("ruby", TESTS, names="rspec, rails test, cucumber, parallel_rspec"),
    **_rows("ruby", LINT, names="rubocop, standardrb, brakeman"),
    **_rows("ruby", _TYPES, names="srb, steep check"),
    **_rows("ruby", BUILD, names="gem build"),
    **_rows("php", TESTS, names="phpunit, pest, paratest, artisan test, codecept, behat"),
    **_rows("php", LINT, _TYPES, names="phpstan, psalm"),
    **_rows("php", LINT, names="phpcs, php -l"),
    **_rows("swift", TESTS, names="swift test"),
    **_rows("swift", BUILD, names="swift build, swiftc"),
    **_rows("swift", LINT, names="swiftlint"),
    **_rows("elixir", TESTS, names="mix test"),
    **_rows("elixir", BUILD, names="mix compile", quiet=True),
    **_rows("elixir", LINT, names="mix credo"),
    **_rows("elixir", _TYPES, names="mix dialyzer"),
    **_rows("dart", TESTS, names="dart test, flutter test"),
    **_rows("dart", LINT, _TYPES, names="dart analyze, flutter analyze"),
    **_rows("r", TESTS, names="testthat"),
    **_rows("r", TESTS, BUILD, names="R CMD check"),
    **_rows("r", BUILD, names="R CMD build, R CMD INSTALL"),
    **_rows("other", LINT, names="terraform validate, tofu validate, tflint, vale, helm lint"),
    **_rows("javascript", BUILD, names="docusaurus build"),
    **_rows("", TESTS, names="bats, prove, busted, shellspec, shunit2, Invoke-Pester"),
    **_rows("other", LINT, names="shellcheck, actionlint, yamllint, hadolint", quiet=True),
    **_rows("other", LINT, names="markdownlint, markdownlint-cli2", quiet=True),
    **_rows("", LINT, names="pre-commit run, prek run"),
    **_rows("", BUILD, names="docker build, docker compose build, mkdocs build, sphinx-build"),
    **_rows("", BUILD, names="latexmk, pdflatex, xelatex, lualatex, tectonic, typst compile, hugo"),
}

SIDE_LINTERS = frozenset({"bandit", "markdownlint", "markdownlint-cli2", "vale", "codespell"})
FORMATTERS: dict[str, str] = {
    name: ecosystem
    for ecosystem, names in {
        "python": "black, isort, ruff format, autopep8, yapf",
        "javascript": "prettier, biome format, deno fmt, dprint",
        "go": "gofmt, goimports, gofumpt, go fmt, golangci-lint fmt",
        "rust": "cargo fmt, rustfmt",
        "c": "clang-format",
        "": "git diff --check",
        "dotnet": "dotnet format",
        "php": "php-cs-fixer, pint, phpcbf",
        "swift": "swiftformat, swift format",
        "elixir": "mix format",
        "dart": "dart format",
    }.items()
    for name in names.split(", ")
}


class TaskRunner(NamedTuple):
    ecosystem: str = ""
    valued: str = ""
    """Its options that take a separate value."""
    many: bool = False
    """Every operand is a task; otherwise those after the first are the task's arguments."""


_NODE = TaskRunner("javascript", "--filter -F -w --workspace -C --dir --prefix --cwd")
_MAVEN = TaskRunner("jvm", "-pl -f -P -s -T --projects", many=True)
_GRADLE = TaskRunner("jvm", "--tests -x --exclude-task -p --console", many=True)
MAKERS = ("make", "gmake", "ninja", "xcodebuild")
TASK_RUNNERS: dict[str, TaskRunner] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "deno", "lerna"), _NODE),
    **dict.fromkeys(("turbo", "nx", "moon", "run-s", "run-p"), _NODE._replace(many=True)),
    **dict.fromkeys(("mvn", "mvnw"), _MAVEN),
    **dict.fromkeys(("gradle", "gradlew", "gradlew.bat", "sbt", "ant"), _GRADLE),
    **dict.fromkeys(("make", "gmake", "ninja"), TaskRunner("", "-C -f -j", many=True)),
    **dict.fromkeys(("just", "task", "mise", "poe", "invoke", "mage"), TaskRunner("", "-C -d -f")),
    **dict.fromkeys(("bazel", "bazelisk", "buck2", "pants"), TaskRunner()),
    "rake": TaskRunner("ruby", many=True),
    "composer": TaskRunner("php", "-d"),
    "xcodebuild": TaskRunner(
        "swift", "-scheme -project -workspace -destination -configuration -sdk", many=True
    ),
}

COMPILED = frozenset({"go", "rust", "jvm", "c", "dotnet", "swift", "elixir"})
"""Where running tests proves the build, and the build proves the types."""


_SPELLINGS = {
    "pytest": "py.test",
    "ruff": "ruff check",
    "biome": "biome check, biome lint, biome ci",
    "cargo test": "cargo t",
    "cargo build": "cargo b",
    "cargo check": "cargo c",
    "playwright": "playwright test",
    "cypress": "cypress run",
    "markdownlint": "markdownlint-cli2",
    "pre-commit": "pre-commit run, prek run",
    "terraform validate": "tofu validate",
    "credo": "mix credo",
    "dialyzer": "mix dialyzer",
    "cmake": "cmake --build",
    **{name: f"{name} build" for name in ("vite", "next", "mkdocs", "docusaurus")},
}
_TOOL_NAMES = {other: name for name, others in _SPELLINGS.items() for other in others.split(", ")}
SPEAKS_LIKE = {
    "ty": "ruff",
    "ruff": "flake8",
    "black": "ruff format",
    "ruff format": "black",
    "stylelint": "eslint",
    "next lint": "eslint",
    "vue-tsc": "tsc",
    "tsgo": "tsc",
    "basedpyright": "pyright",
    "cargo check": "cargo build",
    "cargo clippy": "cargo build",
}
"""Checkers that print lines which the summaries' tables give to another."""
LIST_FILES = frozenset({"gofmt", "goimports", "gofumpt"})
"""With `-l` or `-d` they only name the files to reformat, and exit with 0 all the same."""
TELL_OF_FAILURE = frozenset({"make", "gmake", "just", "task", "mise", "pnpm", "bun", "composer"})
"""Task runners whose last line says so whenever a task fails."""


def tool_name(tool: str) -> str:
    """The one name of a checker that is called in several ways: `cargo t` is `cargo test`."""
    return _TOOL_NAMES.get(tool, tool)


@lru_cache(maxsize=256)
def checker_named(title: str) -> str | None:
    """The checker that a title speaks of, as the hook `Run ruff-format (api)` does."""
    words = re.findall(r"[a-z][a-z0-9]*", title[:200].lower())
    pairs = [gap.join(pair) for pair in pairwise(words) for gap in " -"]
    for name in (*pairs, *words, *(f"cargo {word}" for word in words if word == "clippy")):
        if name in CHECKERS or name in FORMATTERS or name in _SPELLINGS:
            return tool_name(name)
    return None


def ecosystem_of(tool: str) -> str:
    spelling = _SPELLINGS.get(tool, tool).partition(",")[0]
    row = CHECKERS.get(spelling) or TASK_RUNNERS.get(tool.partition(" ")[0])
    return row.ecosystem if row else FORMATTERS.get(tool, "")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWERS = _names(
    "cat bat head tail less more nl sed awk cut sort uniq wc tr jq yq tee column strings xxd od "
    "ls tree find fd stat file du df realpath readlink basename dirname ps lsof date whoami "
    "uname printenv pwd env Get-Content Get-ChildItem Select-Object "
    "seq comm paste rev tac fold expr bc base64 json.tool md5 md5sum shasum sha1sum sha256sum "
    "hexdump id hostname uptime free nproc sw_vers netstat ss pbpaste man cloc tokei "
    "Where-Object Sort-Object Measure-Object Format-Table Format-List Out-String Out-Null"
)
PROBES = _names(
    "grep egrep fgrep rg ag ack diff cmp test [ which type command pgrep Select-String Test-Path"
)
"""Programs whose exit status 1 is an answer, not a fault."""
INERT = _names(
    "cd pushd popd echo printf true false : set export unset source . sleep wait exit mkdir "
    "chmod clear trap kill pkill Write-Output Write-Host Set-Location "
    "break continue return read shift disown jobs shopt setopt alias hash umask ulimit Start-Sleep"
)
FILE_TOOLS = _names("rm rmdir unlink mv cp touch ln patch truncate dd install")
NO_CHECKS = _names(
    "curl wget http httpie xh grpcurl ping dig nslookup nc openssl gpg ssh-keygen ssh-add scp "
    "rsync tar zip unzip gzip gunzip zstd xz mktemp chown chgrp killall open xdg-open pbcopy code "
    "say osascript psql pg_isready pg_dump pg_restore createdb dropdb mysql sqlite3 duckdb mongosh "
    "redis-cli alembic az aws gcloud gsutil systemctl journalctl launchctl ffmpeg ffprobe magick "
    "convert sips pdftotext uvicorn gunicorn http.server venv cmake "
    "Remove-Item New-Item Copy-Item Move-Item Set-Content Stop-Process Invoke-WebRequest"
)
"""Programs that may change things, but check no code."""
_CONTAINER_CHORES = _names(
    "ps ls logs inspect images image info stats top port pull push tag login start stop restart "
    "kill rm rmi down cp volume network system context"
)
NO_CHECK_VERBS: dict[str, frozenset[str]] = {
    **dict.fromkeys(("docker", "podman", "docker-compose", "container"), _CONTAINER_CHORES),
    **dict.fromkeys(("kubectl", "oc"), _names("get describe logs top config delete port-forward")),
    **dict.fromkeys(("terraform", "tofu"), _names("init import state output show workspace")),
    "go": _names("env doc clean work"),
    "cargo": _names("tree metadata search clean new init info"),
    "dotnet": _names("add remove list new sln restore clean nuget tool"),
    "tmux": _names("ls list-panes list-windows list-sessions has-session kill-pane kill-session"),
}
"""The same for the subcommands of programs that can also run checks."""
INTERPRETERS = _names("python pypy node ruby perl php bash sh zsh tsx ts-node bun deno elixir")
INSTALLERS = _names("pip pip3 pipx uv poetry pdm conda gem bundle brew apt apt-get cargo go rustup")
INSTALLER_VERBS = _names(
    "install uninstall add remove update upgrade sync lock pip venv mod get fetch list show"
)
BUILDS_FIRST = frozenset(
    ("go run", "cargo run", "cargo install", "dotnet run", "swift run", "mix run", "zig run")
)
"""They compile the project on the way to something else."""
PACKAGE_TASKS = _names(
    "install i ci add remove rm uninstall update upgrade up ls list view info why outdated audit "
    "init link config version pack publish cache trust use require tasks help"
)
"""Subcommands of package managers, as opposed to a project's own tasks."""
GIT_VIEWS = _names(
    "status log diff show branch blame rev-parse rev-list ls-files ls-tree ls-remote remote "
    "describe reflog grep cat-file check-ignore merge-base shortlog for-each-ref"
)
GIT_ACTIONS = _names(
    "add rm mv checkout switch restore reset clean stash apply fetch clone init config tag "
    "worktree submodule bisect notes gc prune archive bundle format-patch update-index update-ref "
    "symbolic-ref merge rebase cherry-pick revert am pull"
)
"""With the views, git's own commands that do not push. Any other word may be an alias."""
NO_RUN_FLAGS = _names(
    "--version --help -h --collect-only --co --list --listTests --list-tests -list --dry-run "
    "--showConfig --print-config --init --fixtures --markers --show-settings"
)
SELECTING_FLAGS = _names(
    "-k -run --run -t --testNamePattern --test-name-pattern --testPathPattern --testPathPatterns "
    "--grep -g --filter -F --tests --test --package -R -e --example --only -m -pl --workspace "
    "--deselect --ignore --exclude -skip --skip -Dtest --name"
)
"""Options whose value narrows a test run."""
NARROWING_SWITCHES = _names("--lf --last-failed --lib --doc --onlyChanged --changed --failed")
VALUED_FLAGS = _names(
    "-n -c -o -W -j -r -C -tags --tags -count -timeout --timeout -parallel --config --tb --cov "
    "--maxfail --reporter --format --features --manifest-path --target --test-dir --configuration "
    "--rootdir --durations --cov-report --color --project --seed --max-warnings -coverprofile "
    "--maxWorkers --workers --logger --verbosity --profile --dist --preload --ext --select "
    "--config-file --output-format --line-length --python-version --cache-dir --ignore-path -D -A"
)
"""Options whose separate value is not a selection of tests."""


WIDE_TASKS = frozenset({"test", "tests", "run", "all", "ci", "full", "cov", "coverage", "sh"})
_KIND_WORDS = {
    Kind.TYPECHECK: lazy(r"\b(?:type ?check\w*|check types?|types?|tsc|mypy|pyright)\b"),
    Kind.LINT: lazy(r"\b(?:\w{0,9}lint\w*|vet|clippy|ruff|checkstyle|detekt|rubocop)\b"),
    Kind.TESTS: lazy(r"\b(?:(?:py|unit|run|vi)?tests?|specs?|e2e|jest|coverage|cov)\b"),
    Kind.BUILD: lazy(r"\b(?:(?:re)?build|compile|bundle|assemble|dist)\b"),
}
ANY_CHECK = lazy(r"\b(?:checks?|ci|verify|validate|qa|all|smoke|pre ?(?:commit|push))\b")
FORMAT_TASK = lazy(r"\b(?:fmt|format|prettier|spotless)\b")
DELIVERS = lazy(r"\b(?:release|ship|publish|deploy|commit|push|pr|sync)\b")
_WORD_BREAK = lazy(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> str:
    """`testDebugUnitTest` and `test:e2e` as lower-case words."""
    return _WORD_BREAK.sub(" ", name[:200]).lower()


@lru_cache(maxsize=256)
def kinds_named(name: str) -> tuple[Kind, ...]:
    """The checks that the name of a task or a script speaks of."""
    words = words_of(name)
    return tuple(kind for kind, pattern in _KIND_WORDS.items() if pattern.search(words))


@lru_cache(maxsize=256)
def task_kinds(task: str) -> tuple[Kind, ...]:
    """`build:test` builds and `lint:tests` lints: the first word that names a check decides."""
    words = words_of(task)
    if re.search(r"\b(?:clean|setup|install|watch|generate|gen|update|seed|serve|db)\b", words):
        return ()
    found = [(m.start(), kind) for kind, p in _KIND_WORDS.items() if (m := p.search(words))]
    if " and " in words:
        return tuple(kind for _, kind in found)
    if re.search(r"\btest compile\b", words):
        return (Kind.BUILD,)
    if any(kind is Kind.TYPECHECK for _, kind in found):
        return (Kind.TYPECHECK,)
    return (min(found)[1],) if found else ()


_SOLUTIONS = (".sln", ".slnx")
_WHOLE_SUITE = frozenset({".", "./...", "...", "//...", "run", "discover", "--", "tests", "test"})


def selectors_in(args: Argv, also: str = "") -> tuple[str, ...]:
    """The arguments that narrow a check to some tests or files.

    `also` is an option that selects for this program alone.
    """
    found: list[str] = []
    skip = False
    for arg, following in zip(args, (*args[1:], ""), strict=False):
        flag, equals, value = arg.partition("=")
        if skip:
            skip = False
        elif flag in SELECTING_FLAGS or flag == also:
            skip = not equals and not following.startswith("-")
            chosen = following if skip else value
            excludes = flag.lstrip("-") in ("deselect", "ignore", "exclude", "skip")
            found.append(f"not {chosen}" if excludes else chosen)
        elif arg in NARROWING_SWITCHES:
            found.append(arg)
        elif arg.startswith("-"):
            skip = arg in VALUED_FLAGS and not following.startswith("-")
        elif not equals and not arg.isdigit() and arg.rstrip("/") not in _WHOLE_SUITE:
            found += [] if arg.endswith(_SOLUTIONS) else [arg]
    return tuple(filter(None, found))


_PACKAGE_FLAGS = _names("--package -pl --projects --workspace")
_OWN_PACKAGE_FLAGS = {"cargo": "-p", "mypy": "-p", "tsc": "-p --project -b --build"}
_WHOLE_PROJECT = frozenset({"", ".", "...", "*", "**", "tsconfig.json"})
_VERBS = frozenset({"run", "check", "discover", "analyse", "analyze", "watch", "related"})
_LOOKS_LIKE_PATH = lazy(r"[/\\]|\.[A-Za-z]\w{0,7}$")
_NAMES_TESTS = frozenset({"cargo", "dotnet", "swift", "ctest", "pre-commit", "prek"})
"""Their bare operands are names of tests or hooks."""


def paths_in(tool: str, args: Argv, kinds: tuple[Kind, ...]) -> tuple[str, ...]:
    """The files, folders and packages that the arguments confine a check to."""
    name = tool.partition(" ")[0]
    flags = _PACKAGE_FLAGS.union(_OWN_PACKAGE_FLAGS.get(name, "").split())
    found: list[str] = []
    for before, arg in zip(("", *args), args, strict=False):
        flag, equals, value = arg.partition("=")
        if equals or arg.startswith("-"):
            found += [value] if equals and flag in flags else []
        elif before in flags:
            found.append(arg)
        elif (
            (before in VALUED_FLAGS and (name, before) != ("bandit", "-r"))
            or before in SELECTING_FLAGS
            or before == "-p"
        ):
            continue
        elif _LOOKS_LIKE_PATH.search(arg.partition("::")[0]) or not (
            TESTS in kinds or name in _NAMES_TESTS or arg in _VERBS or arg.isdigit()
        ):
            found.append(arg)
    paths = [p.partition("::")[0].removesuffix("...").removeprefix("./").rstrip("/") for p in found]
    whole = _WHOLE_PROJECT | _WHOLE_SUITE if TESTS in kinds else _WHOLE_PROJECT
    is_whole = any(path in whole or path.endswith(_SOLUTIONS) for path in paths)
    return () if is_whole else tuple(dict.fromkeys(paths))
