"""Finds the ledger and the name of the project, and opens the ledger."""

import os
import re
import shlex
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from stepcheck._util import extras, git
from stepcheck._util.folders import state_folder
from stepcheck.ledger.model import Ledger, LedgerError
from stepcheck.ledger.sqlite.store import SqliteLedger
from stepcheck.ledger.url import URL_HELP, LedgerUrl, is_postgres, split_url
from stepcheck.settings import Table, project_root, read_settings, user_file


def open_ledger(
    given: str | None = None, *, start: Path | None = None, create: bool = True
) -> Ledger:
    """Opens the SQLite or PostgreSQL ledger that `ledger_location` names.

    Without `create`, a ledger that does not exist reads as empty, and nothing is made.
    """
    location = ledger_location(given, start=start)
    if isinstance(location, Path):
        return SqliteLedger(location, create=create)
    try:
        from stepcheck.ledger.postgres.store import PostgresLedger
    except ImportError:  # of psycopg, or of the libpq that it loads
        raise extras.missing("postgres", "a PostgreSQL ledger") from None
    root, settings = _root(start), _settings()
    name = _project_name(main := _main_tree(root), settings)
    if main != root and (own := _project_name(root, settings)) != name:
        if (earlier := PostgresLedger.open(location, own, create=False)).project_number:
            return earlier
        earlier.close()
    return PostgresLedger.open(location, name, create=create)


def ledger_location(given: str | None = None, *, start: Path | None = None) -> Path | LedgerUrl:
    """Finds the ledger by the flag, the variable, the user's settings, or else the default.

    A project's own settings have no say: a clone must not be able to bring a ledger.
    """
    if given is not None:
        return _location(given, "--ledger", Path())
    if variable := os.environ.get("STEPCHECK_LEDGER", "").strip():
        return _location(variable, "STEPCHECK_LEDGER", Path())
    if "location" in (section := _settings()):
        return _location(section.values["location"], section.place("location"), user_file().parent)
    # Each work tree once had a file of its own. Where one is left, it stays in use.
    own = _default_file(root := _root(start))
    return own if os.path.exists(own) else _default_file(_main_tree(root))  # noqa: PTH110


def set_apart() -> tuple[str, str] | None:
    """A warning and its help, if this linked work tree still has a ledger of its own."""
    if (main := _main_tree(root := _root(None))) == root:
        return None
    location, joining = ledger_location(), "stepcheck ledger import - --renumber"
    if isinstance(location, Path):
        if location == (shared := ledger_location(start=main)):
            return None
        joining += f" --ledger {shlex.quote(str(shared))}"
        then = f"move {location} away, with any -wal and -shm file"
    else:
        if (name := _project_name(main, _settings())) == _project_name(root, _settings()):
            return None
        with closing(open_ledger(create=False)) as ledger:
            if not ledger.streams(limit=1) or getattr(ledger, "project", name) == name:
                return None
        variable = f"STEPCHECK_PROJECT={shlex.quote(name)}"
        joining, then = f"{variable} {joining}", f"set {variable} in this work tree"
    return (
        f"this work tree uses a ledger of its own, not that of {main}",
        f"to join them, run `stepcheck ledger export | {joining}`; then {then}",
    )


def _main_tree(root: Path) -> Path:
    """The main work tree of the repository that is checked out at `root`, or else `root`.

    A bare repository stands for itself. A submodule's git folder has no `commondir`.
    """
    folder = _pointed_at(root / ".git")
    if not (common := folder and _pointed_at(folder / "commondir")):
        return root
    if common.name == ".git" or _pointed_at(common.parent / ".git") == common:
        return common.parent
    with suppress(OSError):  # a submodule's settings name its main tree
        if b"worktree" in (common / "config").read_bytes():
            return _real(common / git.ask(common, "--git-dir=.", "config", "core.worktree").text)
    return common


def _pointed_at(file: Path) -> Path | None:
    """The folder that one of git's one-line files names."""
    with suppress(OSError, ValueError):
        if file.is_file():
            line = os.fsdecode(file.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
            return _real(file.parent / line)
    return None


def _default_file(root: Path) -> Path:
    label = re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:32].strip("-") or "project"
    return _real(state_folder() / "ledgers" / f"{label}-{_key(os.path.normcase(root))}.sqlite")


def scratch_folder(ledger: Ledger, stream: str) -> Path:
    """The folder for notes about a run's live processes.

    The caller makes it, with mode 0700, and removes it. It lies beside the ledger, so that every
    driver finds it whatever its home folder. It is named by a hash, since `Run` and `run` are two
    streams but may be one file name.
    """
    return Path(f"{ledger.name}-live-{_key(stream)}")


def _settings() -> Table:
    return read_settings(user_file() if user_file().is_file() else None).table("ledger")


def _root(start: Path | None) -> Path:
    return project_root(_real(start or Path.cwd()))


def _location(location: object, place: str, base: Path) -> Path | LedgerUrl:
    if not isinstance(location, str) or not location.strip() or "\0" in location:
        raise LedgerError(f"{place} is not a path", "name a file, such as ledger.sqlite")
    if is_postgres(location) and (address := split_url(location)).is_readable:
        return address
    if is_postgres(location) or re.search(r"(^|\s)(password|host|dbname)\s*=", location):
        raise LedgerError(f"{place} cannot be read as a PostgreSQL URL", URL_HELP)
    # No more of a URL than its scheme is shown, as the rest may hold a password.
    if url := re.match(r"\s*([A-Za-z][\w+.:-]+)://", location):
        message = f"{place} is a {url[1]}:// URL, which is not supported"
        raise LedgerError(message, "give the path of a SQLite file, or a postgresql:// URL")
    if location.endswith(("/", os.sep)):
        message = f"{place} names a folder, {location}"
        raise LedgerError(message, "name a file, such as ledger.sqlite")
    return _real(base / os.path.expanduser(location))  # noqa: PTH111  (Path's raises on `~nobody`)


def _real(path: Path) -> Path:
    """`Path.resolve` raises RuntimeError on a loop of links."""
    return Path(os.path.realpath(path))


def _key(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:16]


def _project_name(root: Path, settings: Table) -> str:
    """Names the project, whose records a shared ledger keeps apart from the others'."""
    if variable := os.environ.get("STEPCHECK_PROJECT", "").strip():
        return variable
    if "project" in settings:
        name = settings.values["project"]
        if not isinstance(name, str) or not name.strip():
            raise LedgerError(
                f"{settings.place('project')} is not a name", 'write project = "shop"'
            )
        return name.strip()
    return _normalised(_origin(root)) or str(root)


def _origin(root: Path) -> str:
    if not (root / ".git").exists():
        return ""
    # Named outright, so that git reads it whoever owns the folder.
    remote = git.ask(root, "--git-dir=.git", "config", "--get", "remote.origin.url").text.strip()
    return os.path.normpath(root / remote) if remote.startswith(".") else remote


def _normalised(remote: str) -> str:
    """As in `example.com/team/shop`, however the host is reached."""
    found = re.fullmatch(r"[\w+]+://(?:.*@)?(\[.*?\]|[^/:]*)(?::\d*)?(/[^?#]*).*", remote)
    found = found or re.fullmatch(r"(?:[^/]*@)?([^/:]{2,}):(.*)", remote)
    if found:
        remote = f"{found[1]}/{found[2].lstrip('/')}"
        remote = remote.lower() if found[1] else remote
    return remote.rstrip("/").removesuffix(".git")
