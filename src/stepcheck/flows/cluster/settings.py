"""Where Temporal is, and how to use it. A project's own file has no say."""

import os
from os.path import expanduser  # `Path`'s own raises on `~nobody`
from pathlib import Path

from msgspec import Struct

from stepcheck.errors import InputError
from stepcheck.settings import Settings, user_file

_HEARTBEAT_S = 10


class Cluster(Struct, frozen=True, kw_only=True):
    address: str
    namespace: str
    task_queue: str | None
    step_queue: str | None
    heartbeat_s: float
    """A worker that is silent for this long is taken for dead."""
    tls: bool
    certificates: dict[str, Path]
    """By the name of the setting."""
    api_key: str | None

    def __repr__(self) -> str:
        return f"Cluster({self.address})"  # never the key


def find_cluster() -> Cluster:
    settings = Settings(Path.cwd())

    def text(key: str) -> str | None:
        return settings.own_text("temporal", key)[0]

    if not (address := os.environ.get("STEPCHECK_TEMPORAL", "").strip() or text("address")):
        help = f"set STEPCHECK_TEMPORAL=HOST:PORT, or `address` under [temporal] in {user_file()}"
        raise InputError("Temporal's address is not set", help)
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or set(host) & set("/@ "):
        raise InputError("Temporal's address is not HOST:PORT", "write it as in 127.0.0.1:7233")
    files = {key: path for key in ("tls-ca", "tls-cert", "tls-key") if (path := text(key))}
    if ("tls-cert" in files) != ("tls-key" in files):
        raise InputError("Temporal's `tls-cert` and `tls-key` go together", "set both, or neither")
    api_key = os.environ.get("STEPCHECK_TEMPORAL_API_KEY", "").strip() or None
    heartbeat_s = settings.number("temporal", "heartbeat", most=3600, own=True)
    return Cluster(
        address=address,
        namespace=text("namespace") or "default",
        task_queue=text("task-queue"),
        step_queue=text("step-queue"),
        heartbeat_s=heartbeat_s or _HEARTBEAT_S,
        tls=settings.switch("temporal", "tls", own=True) or bool(files or api_key),
        certificates={key: Path(expanduser(path)) for key, path in files.items()},  # noqa: PTH111
        api_key=api_key,
    )
