"""Providers from other packages, installed as pip would leave them."""

import inspect
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from performing import kind, perform
from running import FAILED, PASSED, WAITING, effects
from support import REPOSITORY, cli

from stepcheck import provider
from stepcheck.flows.providers import plugins

EXAMPLE = REPOSITORY / "examples" / "provider-plugin"
PAGE = (REPOSITORY / "docs" / "reference" / "providers.md").read_text("utf-8")
PUSH = "uses: queue.push, with: {file: q.db, job: a}"
OFFERING = """from stepcheck.provider import *
PLUGIN = Plugin(version="1", offers=[{}], start=lambda: 1 / 0)"""
SURFACE = """\
Action(*, name, arguments, output, effect='mutating')
Plugin(*, version, offers, start)
Probe(*, name, arguments)
failed(message, *, retryable=False, details=UNSET, sent=True)
seen(holds, what)
succeeded(output, message='')
timed_out(message)"""


@pytest.fixture(autouse=True)
def install(monkeypatch):
    """Installs the example, and gives the means to install more."""
    site = Path("site").resolve()

    def add(name, source, value=""):
        value = value or f"plug_{name}:PLUGIN"
        module = value.partition(":")[0]
        details = site / f"{module}-1.0.dist-info"
        details.mkdir(parents=True)
        (details / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (details / "entry_points.txt").write_text(f"[stepcheck.providers]\n{name} = {value}\n")
        (site / f"{module}.py").write_text(source)
        sys.modules.pop(module, None)
        monkeypatch.syspath_prepend(site)

    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((name, value),) = project["entry-points"]["stepcheck.providers"].items()
    add(name, (EXAMPLE / "stepcheck_queue.py").read_text(), value)
    forget()
    yield add
    forget()


def forget():
    plugins._entries.cache_clear()
    plugins._load.cache_clear()


def flow(step):
    Path("f.yaml").write_text(f"flow: f\nsteps:\n  - {{id: s, {step}}}\n")
    return "f.yaml"


def test_the_example_compiles_and_fits_the_editors_schema():
    outcome = cli("flow", "compile", "--strict", EXAMPLE / "enqueue.yaml")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.json["providers"] == {"queue": {"version": "1"}}
    assert outcome.json["body"][0]["effect"] == "mutating"
    Path("ir.json").write_text(outcome.out)
    assert cli("flow", "check", "--strict", "ir.json").status == 0
    schema = Draft202012Validator(cli("flow", "schema", "yaml").json)
    schema.validate(yaml.safe_load((EXAMPLE / "enqueue.yaml").read_text()))


def test_the_example_pushes_once_for_one_key():
    job = {"file": "q.db", "job": "a"}
    assert kind(perform("queue.has", timeout=20_000, **job)) is False
    assert [perform("queue.push", **job).output for _ in range(2)] == [{"id": 1}] * 2
    assert perform("queue.has", **job).message == "q.db has 1 of that job"
    assert kind(perform("queue.push", file="no/q.db", job="a")) == "retryable, unsent"


def test_the_manuals_examples(install):
    install("disk", re.search(r"(?s)```python\n(.*?)```", PAGE)[1])
    assert [kind(perform("disk.has_room", gib=gib)) for gib in (0, 1e12)] == [True, False]
    Path("f.yaml").write_text("flow: f\nsteps:\n" + re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1])
    assert cli("flow", "check", "--strict", "f.yaml").status == 0


def test_fallbacks_secrets_and_the_default_effect():
    has = "uses: queue.has, with: {file: a, job: b, secrets: [{name: TOKEN}]}"
    (step,) = cli("flow", "compile", flow(f"{has}, retry: 2")).json["body"]
    assert step["effect"] == "readonly"
    (step,) = cli("flow", "compile", flow(f"run: x, fallback: [{{{PUSH}}}]")).json["body"]
    assert [attempt["provider"] for attempt in step["binding"]["attempts"]] == ["shell", "queue"]


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        ("uses: queue.psh, retry: 3", "unknown-action", "did you mean `queue.push`?"),
        ("uses: queu.push", "unknown-action", "did you mean `queue`?"),
        ("uses: mail.send", "unknown-action", "install the package"),
        ("uses: queue", "unknown-action", "queue.has"),
        ("uses: actions/checkout@v4", "wrong-value", "`provider.action`"),
        ("uses: '${{ params.a }}'", "wrong-value", "`provider.action`"),
        ("uses: shell.run, with: {script: x}", "wrong-value", "write `run`"),
        ("uses: [a]", "wrong-value", "takes text"),
        ("uses: queue.push, with: {file: a, jbo: b}", "unknown-argument", "did you mean `job`?"),
        ("uses: queue.push, with: {file: a, job: 1}", "wrong-value", 'write "1"'),
        ("uses: queue.push, with: [a]", "wrong-value", "a mapping"),
        ("uses: queue.push", "missing-argument", "`file` and `job`"),
        ("uses: odd.get, with: {a: 1, b: 1}", "wrong-argument", "cannot take both"),
        (f"{PUSH}, effect: readonly", "not-readonly", "changes something"),
        (f"assert: [{{{PUSH}}}]", "not-readonly", "use `queue.has`"),
        ("assert: [{uses: odd.get}]", "wrong-value", "needs `holds`"),
        (
            "assert: [{uses: queue.has, with: {file: a, job: b, timeout: 1}}]",
            "misplaced-key",
            "beside `uses`",
        ),
    ],
)
def test_one_mistake_gives_one_error(step, code, words, install):
    either = {"not": {"required": ["a", "b"]}}
    get = f'Action(name="odd.get", arguments={either}, output={{}}, effect="readonly")'
    install("odd", OFFERING.format(get))
    found = cli("flow", "check", "--json", flow(step)).json["diagnostics"]
    (error,) = [each for each in found if each["severity"] == "error"]
    assert error["code"] == code
    assert words.replace("`", "") in f"{error['message']} {error['help']}".replace("`", "")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_module", "No module named"),
        ("raise SystemExit", "SystemExit"),
        ("PLUGIN = 3", "not a `stepcheck.provider.Plugin`"),
        (OFFERING.format("3"), "an `Action` or a `Probe`"),
        (OFFERING.format('Probe(name="get", arguments={})'), "`get` is not `odd.`"),
        (OFFERING.format('Probe(name="odd.a", arguments={}), ' * 2), "the same name"),
        (OFFERING.format('Probe(name="odd.a", arguments={"type": "str"})'), "`arguments` of"),
        (
            OFFERING.format('Probe(name="odd.a", arguments={"properties": {"timeout": {}}})'),
            "reserved",
        ),
    ],
)
def test_a_broken_plug_in_troubles_only_the_flows_that_use_it(source, words, install):
    install("odd", source)
    outcome = cli("flow", "check", flow("uses: odd.a"))
    assert outcome.status == 2
    assert "the provider `odd` cannot be loaded" in outcome.err and words in outcome.err
    assert cli("flow", "check", flow(PUSH)).status == 0
    assert "did you mean `queue`?" in "".join(cli("flow", "check", flow("uses: queu.push"))[1:])


def test_one_that_cannot_start_sends_nothing(install):
    install("odd", OFFERING.format('Probe(name="odd.a", arguments={})'))
    outcome = perform("odd.a")
    assert not outcome.sent and "cannot be started: division by zero" in outcome.message


def test_no_name_can_be_taken_over(install):
    install("files", "raise RuntimeError")
    install("queue", "raise RuntimeError")
    assert plugins.load_provider("files") is plugins.load_provider("absent") is None
    assert kind(perform("files.check", path="site")) is True
    assert "declared by both" in cli("flow", "check", flow(PUSH)).err


@pytest.mark.parametrize(("step", "looks"), [("run: x, expect: {file: a}", False), (PUSH, True)])
def test_packages_are_searched_only_for_a_flow_that_needs_one(step, looks):
    command = [sys.executable, "-X", "importtime", "-m", "stepcheck", "flow", "check", flow(step)]
    environment = os.environ | {"PYTHONPATH": "site"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert ("importlib.metadata" in done.stderr) == looks


def test_the_public_names_are_those_promised():
    """They may be added to, and none may change."""
    kinds = {"Call", "Outcome", "Provider"}  # an author builds none of these
    assert kinds <= set(provider.__all__)
    lines = []
    for name in sorted(set(provider.__all__) - kinds):
        parameters = inspect.signature(getattr(provider, name)).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in parameters]
        lines.append(f"{name}{inspect.Signature(bare)}")
    assert "\n".join(lines) == SURFACE
    promised = "action args folder run_id path idempotency_key secrets show"
    assert {*promised.split(), "seconds_left", "is_over", "cut_short"} <= set(dir(provider.Call))


UNSURE = """from stepcheck.provider import *

class Sender:
    def perform(self, call):
        with open("effects", "a") as file:
            print("sent", file=file)
        return {}

    def close(self):
        pass

SEND = Action(name="far.send", arguments={{"type": "object"}}, output={{}})
PLUGIN = Plugin(version="1", offers=[SEND], start=Sender)"""


def test_a_lost_connection_holds_the_run_and_leaves_the_step_in_doubt(install, runner):
    install("far", UNSURE.format('Outcome("failed", error="transport_lost", message="no line")'))
    held = runner.run("steps: [{id: a, uses: far.send}]")
    assert (held.end, held.questions, held.message) == (WAITING, [], "no line")
    assert runner.resume().question["purpose"] == "doubt"
    assert runner.reply("abort").end == FAILED
    assert runner.resume().question["purpose"] == "doubt"
    assert (runner.reply("adopt").end, effects()) == (PASSED, ["sent"])


def test_work_that_may_go_on_is_not_repeated_on_the_word_of_done_if(install, runner):
    install("far", UNSURE.format('Outcome("timedOut", gone=False)'))
    result = runner.run("steps: [{id: a, uses: far.send, done_if: [{file: missing}]}]")
    assert "may still be at work" in result.question["reason"] and effects() == ["sent"]
