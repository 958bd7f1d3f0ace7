"""Temporal behind TLS, with an API key or a client's certificate, as it is run in production."""

import shutil
from contextlib import closing

import pytest
from clustering import Workers
from conftest import need
from dispatching import on_linux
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
    ],
    ids=["no tls", "unknown authority", "no proof", "wrong key", "another's private key"],
)
def test_a_refusal_names_its_cause_and_leaves_no_run(reach, gateway, settings, words):
    runner = reach(settings)
    result = runner.text("run", save(FLOW), "--cluster")
    assert result.is_refusal(gateway.address, *words) and "api-key" not in result.err, result
    assert (runner.command("runs").runs, effects()) == ([], [])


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
