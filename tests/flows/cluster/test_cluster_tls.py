"""Temporal behind TLS, with an API key or a client's certificate, as it is run in production."""

import shutil
import subprocess
from contextlib import closing

import pytest
from clustering import Workers
from conftest import need
from dispatching import eventually, on_linux
from running import PASSED, Runner, effects, save
from servers import Gateway

pytestmark = on_linux

KEY = "the-right-api-key"
FLOW = """
steps:
  - id: each
    foreach: ${{ [1, 2] }}
    as: x
    parallel: 2
    do: [{id: act, run: 'echo ${{ iter.x }} >> effects'}]
"""
TRUST = {"TLS_CA": "ca.pem"}
CERTIFICATE = {"TLS_CERT": "client.pem", "TLS_KEY": "client.key"}


@pytest.fixture(scope="module")
def gateway(temporal):
    need(Gateway.find(), "`nginx` is not installed; `.ci/run` shows how")
    need(shutil.which("openssl"), "openssl is not installed")
    with Gateway(temporal.address, KEY) as server:
        yield server


@pytest.fixture
def reach(gateway, postgres_url, monkeypatch):
    """Gives a runner with those of Temporal's settings. Files are the gateway's."""
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    monkeypatch.setenv("STEPCHECK_TEMPORAL", gateway.address)

    def with_settings(settings):
        for name, value in settings.items():
            text = str(gateway.folder / value) if name.startswith("TLS_") else value
            monkeypatch.setenv(f"STEPCHECK_TEMPORAL_{name}", text)
        return runner

    with closing(Runner("--cluster")) as runner:
        yield with_settings


@pytest.mark.parametrize("proof", [{"API_KEY": KEY}, CERTIFICATE], ids=["key", "certificate"])
def test_a_run_passes_over_tls(reach, project, proof):
    runner = reach(TRUST | proof)
    with Workers(project) as workers:
        (worker,) = workers.start()
        result = runner.run(FLOW)
    assert (result.end, sorted(effects())) == (PASSED, ["1", "2"])
    assert KEY not in f"{result}{worker}"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, ["cannot be reached", "STEPCHECK_TEMPORAL_TLS=true"]),
        ({"API_KEY": KEY}, ["is not trusted", "tls-ca"]),
        (TRUST, ["refuses us"]),
        (TRUST | {"API_KEY": "the-wrong-api-key"}, ["refuses us", "STEPCHECK_TEMPORAL_API_KEY"]),
        (TRUST | CERTIFICATE | {"TLS_KEY": "server.key"}, ["`tls-key`", "`tls-cert`"]),
        (TRUST | CERTIFICATE | {"TLS_KEY": "client.pem"}, ["`tls-key`", "`tls-cert`"]),
    ],
    ids=["no tls", "unknown authority", "no proof", "wrong key", "another's key", "no key"],
)
def test_a_refusal_names_its_cause_and_leaves_no_run(reach, gateway, settings, words):
    runner = reach(settings)
    result = runner.text("run", save(FLOW), "--cluster")
    assert result.is_refusal(gateway.address, *words) and "api-key" not in result.err, result
    assert (runner.command("runs").runs, effects()) == ([], [])


def grpc_status(code):
    """As Temporal itself refuses, where a proxy gives a status of HTTP."""
    return f"add_header grpc-status {code}; add_header content-type application/grpc; return 204;"


@pytest.mark.parametrize(
    "refusal",
    ["return 403;", grpc_status(7), grpc_status(16)],
    ids=["forbidden", "permission denied", "unauthenticated"],
)
def test_each_way_of_turning_us_away_is_a_refusal(reach, temporal, monkeypatch, refusal):
    with Gateway(temporal.address, KEY, refusal) as other:
        monkeypatch.setenv("STEPCHECK_TEMPORAL", other.address)
        assert reach({"TLS_CA": other.folder / "ca.pem"}).text("worker").is_refusal("refuses us")


def test_an_expired_certificate_is_named(reach, temporal, monkeypatch):
    other = Gateway(temporal.address, KEY)
    for command in (
        "-x509toreq -in server.pem -key server.key -out request",
        "-req -in request -CA ca.pem -CAkey ca.key -days 0 -out server.pem",
    ):
        words = ["openssl", "x509", "-copy_extensions", "copy", *command.split()]
        subprocess.run(words, cwd=other.folder, check=True, capture_output=True)
    monkeypatch.setenv("STEPCHECK_TEMPORAL", other.address)
    runner = reach({"TLS_CA": other.folder / "ca.pem"})
    with other:  # it expires within a second
        eventually(lambda: runner.text("worker").is_refusal("has expired"))


def test_a_certificate_for_another_name_is_told_from_an_untrusted_one(reach, gateway, monkeypatch):
    runner = reach(TRUST | {"API_KEY": KEY})
    monkeypatch.setenv("STEPCHECK_TEMPORAL", f"localhost:{gateway.port}")
    assert runner.text("worker").is_refusal("for another name")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_certificates_as_windows_saves_them(reach, gateway, project, encoding):
    files = TRUST | CERTIFICATE
    for name in files.values():
        (project / name).write_text((gateway.folder / name).read_text(), encoding, newline="\r\n")
    reach({setting: project / name for setting, name in files.items()})
    with Workers(project) as workers:
        assert all(worker.is_alive for worker in workers.start())
