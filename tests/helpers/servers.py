"""Real PostgreSQL, PgBouncer, Temporal and nginx servers on loopback, for tests and benchmarks.

The fixtures share one in each test process, so leave it running. For one of your own:

    with Postgres() as postgres, Temporal(durable=True) as temporal: ...
"""

import atexit
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
_PATIENCE_S = 90


def _free_port():
    """Below the ports that the system hands out, so that no client takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class _Server:
    """It keeps its port and its folder from one start to the next, until `close`."""

    program: str
    stop_signal: signal.Signals

    def __init__(self):
        self.executable = self.find()
        if self.executable is None:
            raise FileNotFoundError(f"`{self.program}` is not installed; `.ci/run` shows how")
        self.port = _free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix=f"stepcheck-{self.program}-"))
        self.log = self.folder / "log"
        self.process = None
        self._options = {
            "cwd": self.folder,
            "env": {"HOME": str(self.folder), "PATH": os.defpath},
            "stdin": subprocess.DEVNULL,
        }
        atexit.register(self.close)

    @classmethod
    def find(cls):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        folders = [
            *os.get_exec_path(),
            *map(str, debian),
            "/usr/local/sbin",
            "/usr/sbin",
            str(_TOOLS),
        ]
        found = shutil.which(cls.program, path=os.pathsep.join(folders))
        return found and Path(found).resolve()

    def start(self):
        """Returns once it answers. Does nothing if it runs already."""
        if self.process and self.process.poll() is None:
            return
        command = self._command()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        deadline = time.monotonic() + _PATIENCE_S
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.program} did not start:\n{self.log.read_text()[-4000:]}")
            time.sleep(0.05)

    def stop(self):
        if self.process is None:
            return
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(_PATIENCE_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process = None

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.unregister(self.close)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    def _answers(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def _give_up_root(self):
        """For a server that refuses to run as root."""
        if os.name == "posix" and os.geteuid() == 0:
            import pwd

            users = {user.pw_name: user for user in pwd.getpwall()}
            user = users.get("postgres") or users["nobody"]
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def _run(self, *command):
        return subprocess.run(command, capture_output=True, text=True, check=False, **self._options)


class Postgres(_Server):
    """Keywords are the server's settings. Any local user is trusted, with any password."""

    program = "postgres"
    stop_signal = signal.SIGINT  # hangs up on its clients; SIGTERM would wait for them

    def __init__(self, **settings):
        super().__init__()
        self._settings = {"max_connections": 300} | settings
        self._numbers = count(1)
        self._give_up_root()
        self._tool("initdb", "-Ddata", "-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "--no-sync")

    def url(self, database="postgres"):
        return f"postgresql://postgres@{self.address}/{database}"

    def fresh_url(self):
        """Of a new, empty database."""
        name = f"ledger_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement, database="postgres"):
        """What it gives, a row to a line."""
        return self._tool("psql", "-XAt", "--command", statement, self.url(database)).strip()

    def _tool(self, name, *words):
        done = self._run(self.executable.with_name(name), *words)
        if done.returncode:
            raise RuntimeError(f"{name} failed: {done.stderr}")
        return done.stdout

    def _command(self):
        settings = (f"--{name}={value}" for name, value in self._settings.items())
        return [self.executable, "-Ddata", "-h127.0.0.1", f"-p{self.port}", "-k", "", *settings]

    def _answers(self):
        return not self._run(self.executable.with_name("pg_isready"), "-d", self.url()).returncode


class PgBouncer(_Server):
    """Before every database of a `Postgres`. Keywords are its settings."""

    program = "pgbouncer"
    stop_signal = signal.SIGQUIT if os.name == "posix" else signal.SIGTERM  # waits for no client

    def __init__(self, behind, **settings):
        super().__init__()
        self._behind = behind
        self._give_up_root()
        settings |= {"listen_addr": "127.0.0.1", "listen_port": self.port, "unix_socket_dir": ""}
        lines = ["[databases]", f"* = host=127.0.0.1 port={behind.port} user=postgres"]
        lines += ["[pgbouncer]", "auth_type = any", *(f"{k} = {v}" for k, v in settings.items())]
        (self.folder / "pgbouncer.ini").write_text("\n".join([*lines, ""]))

    def before(self, url):
        return url.replace(self._behind.address, self.address)

    def _command(self):
        return [self.executable, "pgbouncer.ini"]


class Temporal(_Server):
    """It forgets everything when it stops, unless `durable`. Words are options of `start-dev`."""

    program = "temporal"
    stop_signal = signal.SIGKILL if os.name == "posix" else signal.SIGTERM  # or it drains for long

    def __init__(self, *words, durable=False):
        super().__init__()
        self._words = [*words, *(["--db-filename=temporal.db"] if durable else [])]

    def lose_database(self):
        """It comes back at the same address, knowing nothing."""
        self.stop()
        for path in self.folder.glob("temporal.db*"):
            path.unlink()
        self.start()

    def _command(self):
        place = ("--ip=127.0.0.1", f"--port={self.port}")
        return [self.executable, "server", "start-dev", "--headless", *place, *self._words]

    def _answers(self):
        # The port opens before the namespace can be used.
        listing = (self.executable, "workflow", "list", "--address", self.address)
        return super()._answers() and not self._run(*listing).returncode


def certify(folder, name, *words):
    """Writes `NAME.key`, and `NAME.pem` for 127.0.0.1. Words are options of `openssl req`."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    command += f" -keyout {name}.key -out {name}.pem -subj /CN={name}"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), *words], cwd=folder, check=True, capture_output=True)


class Gateway(_Server):
    """nginx before a gRPC server. It speaks TLS, and wants either `key` or a client's certificate.

    Its folder holds `ca.pem`, and `client.pem` and `client.key`, which that authority signed.
    """

    program = "nginx"
    stop_signal = signal.SIGTERM
    _SETTINGS = """
        daemon off; master_process off; pid pid; events {{}}
        user root;  # keeps whoever starts it; the default group may not exist
        http {{
            access_log off;
            client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
            scgi_temp_path .; uwsgi_temp_path .;
            map "$ssl_client_verify $http_authorization" $is_stranger {{
                default 1; ~^SUCCESS 0; "NONE Bearer {key}" 0;
            }}
            server {{
                listen {address} ssl http2;
                ssl_certificate server.pem; ssl_certificate_key server.key;
                ssl_client_certificate ca.pem; ssl_verify_client optional;
                location / {{
                    if ($is_stranger) {{ {refusal} }}
                    grpc_pass {behind}; grpc_read_timeout 5m;
                }}
            }}
        }}
    """

    def __init__(self, behind, key, refusal="return 401;"):
        super().__init__()
        certify(self.folder, "ca")
        for name in ("server", "client"):
            signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false"
            certify(self.folder, name, *signed.split())
        settings = self._SETTINGS.format(
            address=self.address, behind=behind, key=key, refusal=refusal
        )
        (self.folder / "nginx.conf").write_text(settings)

    def _command(self):
        return [self.executable, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


def _shared(kind, **options):
    from conftest import need  # which imports this module

    need(kind.find(), f"`{kind.program}` is not installed; `.ci/run` shows how")
    with kind(**options) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    """No test cuts the power, so it need not wait for the disk."""
    yield from _shared(Postgres, fsync="off")


@pytest.fixture
def postgres_url(postgres):
    postgres.start()  # in case a test that stopped it has failed
    return postgres.fresh_url()


@pytest.fixture(scope="session")
def temporal():
    yield from _shared(Temporal)
