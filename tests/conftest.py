"""Every test gets a home of its own, so none can read or change this machine's agent files."""

import os
import signal
from pathlib import Path

import pytest
from backlogs import backlog  # noqa: F401  (a fixture)
from hypothesis import settings
from model_server import model  # noqa: F401  (a fixture)
from on_cluster import cluster_runner, pool  # noqa: F401
from running import runner, serve  # noqa: F401  (fixtures)
from servers import postgres, postgres_url, temporal  # noqa: F401  (fixtures)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
# It ignores SIGQUIT too, by which PgBouncer is stopped.
if os.name == "posix" and signal.getsignal(signal.SIGQUIT) is signal.SIG_IGN:
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)

_OUTSIDE = (
    *("STEPCHECK_", "CLAUDE", "ANTHROPIC_", "OPENAI_", "CODEX_", "GEMINI_", "QWEN_", "OPENCODE_"),
    *(
        "COPILOT_",
        "CURSOR_",
        "OPENHANDS_",
        "MSWEA_",
        "PI_",
        "FACTORY_",
        "XDG_",
        "GITHUB_",
        "NO_COLOR",
    ),
)
SHARED = Path(os.environ.get("SHARED_DATA") or Path(__file__).parents[2] / "shared")


def need(present, reason):
    """Skip for want of outside data or a heavy program, except where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(_OUTSIDE)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("TZ", "UTC")  # for the processes that a test starts
    return folder


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder: an empty project."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def shared():
    if os.environ.get("SHARED_DATA") == "none":
        pytest.skip("SHARED_DATA is `none`")
    need(SHARED.is_dir(), "the public sample data is absent; SHARED_DATA names its folder")
    return SHARED
