"""What the dispatcher lets in and out, whichever provider acts."""

import sys
import threading
from base64 import b64encode
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from dispatching import Bench, bench  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

from stepcheck.flows.calls import Outcome, is_cut
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers import guarded, plugins
from stepcheck.flows.providers.calls import failed, succeeded
from stepcheck.flows.providers.capture import KEPT, Capture
from stepcheck.flows.providers.dispatcher import can_perform
from stepcheck.flows.providers.secrets import Masker

# ruff: noqa: F811
SECRETS = [{"name": "TOKEN", "env": "T"}]


@pytest.fixture
def plug_in(project, monkeypatch):
    """Performs one call with a function as the provider."""
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    offer = Offer(name="mine.go", input_schema=True, output_schema=schema)
    contracts = {"mine": Contract(name="mine", version="1", offers=(offer,))}

    def perform(function, timeout_ms=None, **options):
        provider = SimpleNamespace(perform=function, close=lambda: None)
        monkeypatch.setattr(plugins, "load_provider", lambda _: provider)
        perform.bench = Bench(project, contracts=contracts, **options)
        return perform.bench.perform("mine.go", {}, timeout_ms)

    return perform


@pytest.mark.parametrize(
    ("action", "args", "error", "said"),
    [
        ("shell.run", {"script": 1}, "bind_arguments_invalid", "`script` in its input must be"),
        (
            "shell.run",
            {"script": ":", "secrets": SECRETS},
            "bind_arguments_invalid",
            "export TOKEN",
        ),
        ("shell.walk", {}, "capability_drift", "nothing here offers `shell.walk`"),
        ("absent.go", {}, "capability_drift", "install its provider"),
    ],
)
def test_a_refusal_sends_nothing(bench, monkeypatch, action, args, error, said):
    monkeypatch.setenv("TOKEN", "")
    outcome = bench.perform(action, args)
    assert (outcome.error, outcome.sent, said in outcome.message) == (error, False, True)


def test_it_says_what_it_can_perform():
    assert list(filter(can_perform, ["shell", "http", "absent"])) == ["shell", "http"]


def test_a_missing_folder_and_an_early_stop_send_nothing(bench):
    outcome = Bench(bench.folder / "gone").run(":")
    assert (outcome.sent, "is gone" in outcome.message) == (False, True)
    bench.stop.set()
    outcome = bench.run("touch ran")
    assert (outcome.status, outcome.sent, (bench.folder / "ran").exists()) == ("lost", False, False)


@pytest.mark.parametrize(
    "secret", ["QQQQ'/+ \"$é\\ZZZZ", "{\n  QQQQ'first\t\n  é second ZZZZ\n}\n", "QQQQ" * 30]
)
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_secret_is_masked_in_the_forms_that_programs_print(bench, monkeypatch, secret, locale):
    monkeypatch.setenv("TOKEN", secret)
    script = """
        printf '%s\\n%q\\n' "$T" "$T"; declare -p T; echo "$T" | tail -n 3
        for ((i = 0; i < ${#T}; i++)); do printf %s "${T:i:1}"; done
        printf %s "$T" | base64; echo "$T" | base64; printf %s "user:$T" | base64 | tr -d '\\n'
        "$PY" -c 'import os, json, urllib.parse as u; t = os.environ["T"]
print(json.dumps(t), u.quote(t), u.quote_plus(t), [t])'
        set -x; test "$T" = "Bearer $T"
    """
    outcome = bench.run(script, secrets=SECRETS, env={"PY": sys.executable, "LC_ALL": locale})
    assert "+ test" in outcome.message
    for text in (repr(outcome), "".join(bench.shown)):
        assert "***" in text
        for trace in ("QQQQ", "ZZZZ", "UVFR", "FRUV", "RUVF"):  # the last three are base64
            assert trace not in text


@pytest.mark.parametrize("offset", [1, 7])
def test_a_secret_across_a_cut_is_masked(offset):
    capture = Capture(Masker(["QQQQZZZZ"]))
    edge = b"." * (KEPT - offset)
    for piece in (edge, b"QQQQZZZZ", *[b"-" * KEPT] * 9, b"QQQQZZZZ", edge):
        capture.feed(piece)
    text = capture.text()
    assert is_cut(text)
    assert not set("QZ") & set(text)


@given(st.lists(st.text("abé", min_size=1, max_size=4), max_size=3), st.text("abé "), st.data())
def test_how_text_is_split_does_not_change_what_is_hidden(secrets, text, data):
    masker, shown = Masker(secrets), []
    capture, rest = Capture(masker, shown.append), text.encode()
    while rest:
        size = data.draw(st.integers(1, 5))
        capture.feed(rest[:size])
        rest = rest[size:]
    whole = capture.text()
    assert whole == masker.text(text)
    assert not any(secret in whole for secret in secrets)
    assert "".join(shown).replace("*", "") == whole.replace("*", "")


@pytest.mark.parametrize("secret", ["out", "0", "step"])
def test_a_short_secret_does_not_break_an_outputs_shape(bench, monkeypatch, secret):
    monkeypatch.setenv("TOKEN", secret)
    output = bench.run('yes "$TOKEN" | head -c 1100000 || :').output
    assert output["exit_code"] == 0
    assert output["stdout"].startswith("***\n***\n")
    assert is_cut(output["stdout"])


def test_all_that_a_plug_in_gives_is_masked(plug_in, monkeypatch):
    monkeypatch.setenv("TOKEN", "12345678")

    def leak(call):
        call.show("is 1234"), call.show("5678, 12")
        kept = call.attach("log", b64encode(b"12345678"), "text/plain")
        output = {"12345678": (12345678, quote("a 12345678"))}
        return Outcome("succeeded", output, "saw 12345678", evidence=(kept,))

    outcome = plug_in(leak)
    assert (outcome.output, outcome.message) == ({"***": ["***", "a%20***"]}, "saw ***")
    assert plug_in.bench.evidence(outcome) == {"log": "***"}
    assert "".join(plug_in.bench.shown) == "is ***, 12"


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (lambda _: sys.exit(1), "raised SystemExit"),
        (lambda _: None, "returned a `NoneType`"),
        (lambda _: Outcome("fine"), "malformed outcome"),
        (lambda _: succeeded({"n": "1"}), "`n` in its output must be"),
        (lambda _: succeeded({"a": float("inf")}), "its output holds the number inf"),
        (lambda _: failed("no", details={1}), "no\nits output holds a `set`"),
    ],
)
def test_a_faulty_plug_in_fails_its_step(plug_in, function, said):
    outcome = plug_in(function)
    assert (outcome.error, outcome.sent) == ("action_failed_final", True)
    assert said in outcome.message


def test_a_plug_in_that_ignores_its_deadline_is_left_behind(plug_in, monkeypatch):
    monkeypatch.setattr(guarded, "_GRACE_S", 0.01)
    release = threading.Event()
    outcome = plug_in(lambda _: release.wait(), timeout_ms=10)
    release.set()
    assert (outcome.status, outcome.gone) == ("timedOut", False)


def test_a_fault_of_the_store_escapes_but_one_of_the_screen_does_not(plug_in):
    def full(*_):
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="the disk is full"):
        plug_in(lambda call: call.attach("log", b"", "text/plain"), keep=full)
    assert plug_in(lambda call: call.show("a") or succeeded({}), show=full).status == "succeeded"
