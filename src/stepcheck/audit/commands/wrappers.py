"""Programs that only start another one, and how to find that one among their arguments."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from stepcheck._util.patterns import lazy

Argv = tuple[str, ...]


class _Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a separate value."""
    operands: int = 0
    """How many words of its own stand before the command."""


_UV = _Wrapper(
    "--with --with-requirements --with-editable --python -p --project --directory --extra "
    "--group --only-group --package --env-file --from --index"
)
_NODE = _Wrapper("-p --package -w --workspace --filter -F -C --dir --prefix --cwd")
_CONTAINER = _Wrapper(
    "-e --env -v --volume -w --workdir -u --user -p --name --network --platform --entrypoint "
    "--env-file --mount -f --file",
    operands=1,
)
_PLAIN = _Wrapper()
_WRAPPERS: dict[str, _Wrapper] = {
    "env": _Wrapper("-u -C"),
    "sudo": _Wrapper("-u -g"),
    "nice": _Wrapper("-n"),
    "timeout": _Wrapper("-s -k --signal --kill-after", operands=1),
    "gtimeout": _Wrapper("-s -k --signal --kill-after", operands=1),
    "xargs": _Wrapper("-n -I -P -d -L"),
    "flock": _Wrapper("-w", operands=1),
    "kubectl exec": _Wrapper("-n -c", operands=1),
    "wsl": _Wrapper("-d --distribution -u --user --cd"),
    "pixi run": _Wrapper("-e --environment --manifest-path"),
    "rustup run": _Wrapper(operands=1),
    "dotenv": _Wrapper("-e -f"),
    "direnv exec": _Wrapper(operands=1),
    "ssh": _Wrapper("-p -i -o -l -J", operands=1),
    "coverage run": _Wrapper("--source --rcfile --include --omit"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _Wrapper("-n --name -p")),
    **dict.fromkeys(("uv run", "uvx", "uv tool run", "pipx run"), _UV),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "bun x", "pnpm exec", "pnpm dlx"), _NODE),
    **dict.fromkeys(("yarn exec", "yarn dlx"), _NODE),
    **dict.fromkeys(("docker exec", "docker run", "podman exec", "podman run"), _CONTAINER),
    **dict.fromkeys(("docker compose exec", "docker compose run"), _CONTAINER),
    **dict.fromkeys(("docker-compose exec", "docker-compose run"), _CONTAINER),
    **dict.fromkeys(("time", "nohup", "exec", "stdbuf", "xvfb-run", "caffeinate"), _PLAIN),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "rtk summary"), _PLAIN),
    **dict.fromkeys(
        ("devenv shell", "nix shell", "flox activate", "dotenvx run", "op run"), _PLAIN
    ),
    **dict.fromkeys(("doppler run", "infisical run", "rbenv exec", "pyenv exec", "fvm"), _PLAIN),
    **dict.fromkeys(("cross-env", "c8", "nyc", "xcrun"), _PLAIN),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "rye run"), _PLAIN),
    **dict.fromkeys(("hatch run", "bundle exec", "composer exec", "go tool", "corepack"), _PLAIN),
    **dict.fromkeys(("mise exec", "mise x", "asdf exec", "nix develop", "devbox run"), _PLAIN),
}
_OPENINGS = frozenset(" ".join(name.split()[:n]) for name in _WRAPPERS for n in (1, 2, 3))
_BEFORE_SUBCOMMAND = "-f --file -p -n -C --project --project-name --directory --profile --env-file"
_MARK_THE_COMMAND = ("mise", "nix", "kubectl", "dotenvx", "op ", "doppler", "infisical", "flox")
"""Their own words end at `--` or the like."""
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "pwsh", "powershell", "nix-shell"})
_ASSIGNMENT = lazy(r"[A-Za-z_]\w*=")
_VERSIONED = lazy(r"^(python|pypy|pip|php|ruby|gcc|g\+\+|clang(?:\+\+|-tidy)?)-?[\d.]+$")
_SCRIPT_FLAG = lazy(r"-[a-z]{0,5}c|-Command|--run")
_MAX_WRAPPERS = 8


@lru_cache(maxsize=512)
def program(word: str) -> str:
    """The name that the tables know a program by: `.venv/bin/python3.12` is `python`."""
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    name = name.partition("@")[0] or name
    return _VERSIONED.sub(r"\1", name) if name[-1:].isdigit() else name


def skip_options(words: Argv, valued: str) -> Argv:
    """Drop leading options and assignments, given the options that take a value."""
    index = 0
    while index < len(words) and (
        (word := words[index])[:1] in "-+" or ("=" in word and _ASSIGNMENT.match(word))
    ):
        index += 2 if word in valued and word in valued.split() else 1
    return words[index:]


def unwrap(argv: Argv) -> Argv:
    """The command that really runs."""
    for _ in range(_MAX_WRAPPERS):
        inner = _inside(argv) if argv else ()
        if not inner:
            break
        argv = inner
    return argv


def _inside(argv: Argv) -> Argv:
    name = program(argv[0])
    if name in ("python", "pypy", "py"):
        options = argv[1 : len(argv) - len(skip_options(argv[1:], "-X -W"))]
        return argv[argv.index("-m") + 1 :] if "-m" in options else ()
    if name == "command":
        return () if argv[1:2] in (("-v",), ("-V",)) else argv[1:]
    if name not in _OPENINGS:
        return ()
    rest = argv[1:]
    while (verb := skip_options(rest, _BEFORE_SUBCOMMAND)) and f"{name} {verb[0]}" in _OPENINGS:
        name, rest = f"{name} {verb[0]}", verb[1:]
    if (wrapper := _WRAPPERS.get(name)) is None:
        return ()
    if name.startswith(_MARK_THE_COMMAND):
        for mark in ("--", "--command", "-c") if name.startswith(("mise", "nix")) else ("--",):
            if mark in rest:
                inner = rest[rest.index(mark) + 1 :]
                return ("sh", "-c", *inner) if name.startswith("mise") and mark != "--" else inner
    rest = skip_options(rest, wrapper.valued)[wrapper.operands :]
    if rest and (
        name == "ssh" or (len(rest) == 1 and " " in rest[0] and "/" not in rest[0].split(" ")[0])
    ):
        return ("sh", "-c", " ".join(rest))
    return rest[1:] if rest[:1] == ("--",) else rest


def inner_script(argv: Argv, stdin: str | None) -> str | None:
    """The script of `bash -c SCRIPT`, `bash <<EOF` and the like."""
    if argv[:1] == ("eval",) and not any(word.startswith("$") for word in argv):
        return " ".join(argv[1:])
    if not argv or program(argv[0]) not in _SHELLS:
        return None
    for flag, script in pairwise(argv[1:8]):
        if _SCRIPT_FLAG.fullmatch(flag):
            return script
    return None if skip_options(argv[1:], "") else stdin
