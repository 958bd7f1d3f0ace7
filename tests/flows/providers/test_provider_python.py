"""Python functions, called in a real child through the dispatcher."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from dispatching import alive, bench, driver, eventually, on_linux, pids  # noqa: F401

# ruff: noqa: F811
TOOLS = """
import collections, enum, functools, os, subprocess, sys, time

def value(of): return eval(of)
def do(code): exec(code)
def typed(a): return a + ""
def wrap(function): return functools.wraps(function)(lambda **given: function(**given))
wrapped = wrap(typed)
class Box:
    @staticmethod
    async def later(a): return [a]
class Colour(enum.StrEnum): RED = "red"

def start(name):
    child = subprocess.Popen(["sleep", "60"], start_new_session=name == "left")
    print(child.pid, file=open(name, "w"), flush=True)
def hang():
    start("stayed"), start("left")
    print(os.getpid(), file=open("ready", "w"), flush=True)
    time.sleep(60)
def meet(me, other):
    open(me, "w").close()
    while not os.path.exists(other): time.sleep(0.005)
    return os.getpid()
"""


@pytest.fixture(autouse=True)
def tools(project):
    (project / "tools.py").write_text(TOOLS)


def call(bench, name, action="python.call", **keywords):
    return bench.perform(
        action, {"call": name if ":" in name else f"tools:{name}", "with": keywords}
    )


def value(bench, expression):
    return call(bench, "value", of=expression).output["value"]


def test_calls_share_one_light_child_and_each_starts_afresh(bench):
    pid = value(bench, "os.chdir('/') or os.getpid()")
    assert value(bench, "os.getpid(), os.getcwd()") == [pid, str(bench.folder)]
    assert pid != os.getpid()
    assert not {"stepcheck", "msgspec", "json", "plain"} & set(value(bench, "list(sys.modules)"))
    args = {"call": "tools:value", "with": {"of": "os.environ['STEPCHECK_IDEMPOTENCY_KEY']"}}
    assert bench.perform("python.call", args, key="key2").output == {"value": "key2"}
    assert call(bench, "Box.later", a="x" * 300_000).output == {"value": ["x" * 300_000]}
    assert call(bench, "http.client:HTTPException").message.endswith("which JSON lacks")
    (bench.folder / "new.py").write_text("def one(): return 1")
    assert call(bench, "new:one").output == {"value": 1}
    bench.dispatcher.close()
    assert not alive(pid)
    assert not bench.scratch.exists()


def test_prints_are_shown_and_kept_and_do_no_harm(bench):
    code = "print('é', sys.stdin.read()); os.write(2, b'\\0' * 200000); os.system('echo end')"
    outcome = call(bench, "do", code=code)
    printed = "é \n" + "\0" * 200_000 + "end\n"
    assert outcome.output == {"value": None}
    assert bench.evidence(outcome) == {"output": printed}
    assert "".join(bench.shown) == printed
    assert call(bench, "do", code="os.fork()").evidence == ()
    assert value(bench, "1") == 1


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("1 / 0", 'ZeroDivisionError: division by zero\n  File "'),
        ("sys.exit(0)", "SystemExit: 0"),
        ("typed(1)", "TypeError: unsupported"),
        ("import absent", "ModuleNotFoundError"),
        ("raise ValueError('\\ud800' + 'é' * 9000)", "ValueError: ?é"),
        ("os._exit(4)", "Python exited with status 4 while it ran `tools:do`"),
        ("os.fork() or time.sleep(60); os.kill(os.getpid(), 9)", "Python was killed by SIGKILL"),
    ],
)
def test_an_exception_or_a_death_is_retryable(bench, code, said):
    outcome = call(bench, "do", code=code)
    assert (outcome.error, outcome.sent, outcome.gone) == ("action_failed_retryable", True, True)
    assert outcome.message.startswith(said)
    assert len(outcome.message.encode()) < 2048
    assert value(bench, "1") == 1


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("absent.tools:f", "there is no module `absent.tools`"),
        ("broken:f", "cannot import `broken`: ModuleNotFoundError: No module named 'absent'"),
        ("Box.absent", "there is no `Box.absent` in"),
        ("os:sep", "not a function"),
        ("typed", "`with` does not fit `tools:typed(a)`"),
        ("wrapped", "`with` does not fit"),
        ("Box.later", "`with` does not fit"),
    ],
)
def test_what_cannot_be_called_is_final_and_not_sent(bench, name, said):
    (bench.folder / "broken.py").write_text("import absent")
    outcome = call(bench, name, b=1)
    assert (outcome.error, outcome.sent) == ("action_failed_final", False)
    assert said in outcome.message


def test_only_json_comes_back(bench):
    assert value(bench, "collections.OrderedDict(a=(Colour.RED, 1.5))") == {"a": ["red", 1.5]}
    for expression, said in {
        "{'a': [{1}]}": "holds a `set`, which JSON lacks (at ['a'][0])",
        "float('nan')": "the number nan",
        "{1: 2}": "a key of type `int`",
        "2 ** 64": "beyond 64 bits",
        "'\\ud800'": "not valid Unicode",
        "(a := []).append(a) or a": "nested more than 100 deep",
        "[['x' * 999] * 99999] * 99999": "larger than 4 MiB",
    }.items():
        outcome = call(bench, "value", of=expression)
        assert (outcome.error, outcome.sent) == ("action_failed_final", True)
        assert said in outcome.message


def test_a_probe_must_return_a_boolean(bench):
    answers = [call(bench, "value", "python.check", of=of) for of in ("True", "False", "1", "None")]
    assert [each.output for each in answers[:2]] == [{"holds": True}, {"holds": False}]
    assert [each.status for each in answers[2:]] == ["failed", "failed"]


def test_concurrent_calls_get_a_child_each(bench):
    with ThreadPoolExecutor() as pool:
        outcomes = pool.map(
            lambda pair: call(bench, "meet", me=pair[0], other=pair[1]), ["ab", "ba"]
        )
    assert len({outcome.output["value"] for outcome in outcomes}) == 2


def test_a_time_out_replaces_the_child(bench):
    first = value(bench, "os.getpid()")
    outcome = bench.perform("python.call", {"call": "signal:pause"}, 50)
    assert (outcome.status, outcome.gone, alive(first)) == ("timedOut", True, False)
    assert value(bench, "os.getpid()") != first


@on_linux
@pytest.mark.parametrize("ended_by", ["stop", "reap"])
def test_a_call_is_ended_with_its_own_processes_only(bench, ended_by):
    calls = [{"call": "tools:start", "with": {"name": "daemon"}}, {"call": "tools:hang"}]
    if ended_by == "stop":
        bench.stop_at("ready")
        outcomes = [bench.perform("python.call", args) for args in calls]
        assert (outcomes[1].status, outcomes[1].gone) == ("lost", True)
    else:
        with driver(f"for args in {calls}: bench.perform('python.call', args)") as process:
            [child] = pids(bench.folder / "ready")
            process.kill()
        eventually(lambda: not alive(child))
        assert bench.dispatcher.reap()
    found = {name: pids(bench.folder / name)[0] for name in ("ready", "stayed", "left", "daemon")}
    assert [name for name, pid in found.items() if alive(pid)] == ["daemon"]
    os.kill(found["daemon"], signal.SIGKILL)
