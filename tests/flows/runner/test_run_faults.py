"""Real faults: signals, races, a full disk, a damaged ledger, and hostile or huge data.

`TEST_KILLS=200` sets how many times a driver is killed, for each way of settling a doubt.
"""

import os
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from dispatching import alive, eventually, on_linux, pids
from running import (
    FAILED,
    PASSED,
    RUN,
    WAITING,
    effects,
    ledger_files,
    lines,
    save,
    touch,
    until,
)

KILLS = int(os.environ.get("TEST_KILLS", "5"))
ROUNDS = [f"<{n}>" for n in range(12)]
COUNTING = """
params: {items: {type: array, items: {type: string}}}
steps:
  - id: each
    foreach: ${{ params.items }}
    as: x
    parallel: MOST
    do:
      - id: act
        run: sleep 0.004; echo ${{ iter.x }} >> effects; sleep 0.004
        expect: &made [{file: effects, contains: "${{ iter.x }}"}]
"""
DONE_IF = "        done_if: *made\n"
FAMILY = """
steps:
  - id: slow
    run: |
      if test -e again; then echo again >> effects; exit; fi
      (trap '' INT TERM; sleep 60; echo late >> effects) &
      echo $! >> pids; echo $$ >> pids; wait
    done_if: [{file: effects}]
  - {id: next, run: echo next >> effects}
"""
GATED = """
steps:
  - {id: first, run: echo first >> effects}
  - {id: gate, human: "Go?"}
  - id: act
    run: echo act >> effects; WAIT
""".replace("WAIT", until("go"))


def counting(most=1, done_if=True):
    return COUNTING.replace("MOST", str(most)) + DONE_IF * done_if


def settle(runner, waiting):
    """As a person would, who looks at the world before answering."""
    for question in waiting.questions:
        item = ROUNDS[int(question["path"].partition("[")[2].partition("]")[0])]
        assert runner.answer(question, "adopt" if item in effects() else "redo").exit == 0


@pytest.mark.parametrize("done_if", [True, False], ids=["done_if", "a person"])
def test_killed_at_random_moments_no_effect_is_lost_or_repeated(runner, done_if):
    chance, kills, number = random.Random(6), 0, 0
    while kills < KILLS:
        number += 1
        run = f"run{number}"
        Path("effects").write_text("")
        live = runner.start(counting(chance.choice([1, 3]), done_if), run=run, items=ROUNDS)
        while True:
            # Some kills come at start-up or while a resume is settling the last one.
            goal = len(effects()) + chance.choice([0, 1, 1, 2, 4])
            pause = chance.uniform(0, 0.015 if goal > len(effects()) else 0.4)
            eventually(lambda: len(effects()) >= goal or live.process.poll() is not None)  # noqa: B023
            time.sleep(pause)
            result = live.kill() if kills < KILLS else live.wait()
            kills += result.exit < 0
            if result.exit == 0:
                break
            if result.exit > 0:
                assert not done_if and result.end == WAITING and result.questions, result
                settle(runner, result)
            if runner.show(run=run).exit == 2:  # it had not begun
                assert effects() == []
                live = runner.start(Path("flow.yaml"), run=run, items=ROUNDS)
            else:
                live = runner.spawn("resume", run)
        assert sorted(effects()) == sorted(ROUNDS) and result.counts["verified"] == len(ROUNDS)
    assert runner.command("ledger", "verify").exit == 0


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda one: one.name)
def test_a_signal_ends_the_steps_whole_family_and_the_run_resumes(runner, number):
    live = runner.start(FAMILY)
    family = pids(Path("pids"), 2)
    live.process.send_signal(number)
    result = live.wait()
    assert result.exit in (128 + number, -number) and not any(map(alive, family))
    assert f"stepcheck resume {RUN}" in result.err + runner.text("show", RUN).out
    touch("again")
    assert (runner.resume().end, effects()) == (PASSED, ["again", "next"])


@on_linux
def test_a_resume_first_ends_a_killed_runs_step(runner):
    gone = "for p in $(cat pids); do grep -qs ') [^ZX]' /proc/$p/stat && touch seen; done; false"
    live = runner.start(FAMILY.replace("{file: effects}", f'{{run: "{gone}"}}'))
    family = pids(Path("pids"), 2)
    live.kill()
    touch("again")
    assert (runner.resume().end, effects()) == (PASSED, ["again", "next"])
    assert not any(map(alive, family)) and not Path("seen").exists()


@on_linux
@pytest.mark.parametrize("is_killed", [False, True], ids=["live", "killed"])
def test_cancel_ends_the_step_and_the_run(runner, is_killed):
    live = runner.start(FAMILY)
    family = pids(Path("pids"), 2)
    if is_killed:
        live.kill()
    assert runner.cancel().status == "cancelled" and not any(map(alive, family))
    assert is_killed or live.wait().end == ("cancelled", 1)
    assert (runner.resume().end, effects()) == (("cancelled", 1), [])


def test_of_two_resumes_one_drives_and_the_other_is_told_why_not(runner):
    runner.answer(runner.run(GATED).question, "yes")
    both = [runner.spawn("resume", RUN) for _ in range(2)]
    eventually(lambda: any(live.process.poll() is not None for live in both))
    touch("go")
    winner, loser = sorted((live.wait() for live in both), key=lambda result: result.exit)
    assert loser.is_refusal("in use") and (winner.end, effects()) == (PASSED, ["first", "act"])


def test_of_two_answers_one_counts(runner):
    touch("go")
    question = runner.run(GATED).question["id"]
    yes, no = [live.wait() for live in [runner.spawn("answer", question, a) for a in ("yes", "no")]]
    winner, loser = (yes, no) if yes.exit == 0 else (no, yes)
    assert winner.exit == 0 and loser.is_refusal("already")
    assert runner.resume().end == (PASSED if winner is yes else FAILED)


def test_an_answer_is_taken_up_while_other_rounds_still_run(runner):
    flow = f"""
    steps:
      - id: each
        foreach: [true, false]
        as: asks
        parallel: 2
        do:
          - id: which
            if: ${{{{ iter.asks }}}}
            then: [{{id: ask, human: "Go?"}}, {{id: free, run: touch go}}]
            else: [{{id: busy, run: "touch busy; {until("go")}"}}]
    """
    live = runner.start(flow)
    eventually(lambda: Path("busy").exists() and runner.show().questions)
    assert runner.answer(runner.show().question, "yes").exit == 0
    assert live.wait().end == PASSED


def test_different_runs_go_side_by_side_in_a_new_ledger(runner):
    flow = f"""
    steps:
      - id: meet
        run: |
          echo $STEPCHECK_RUN_ID >> effects; test $(wc -l < effects) = 3 && touch go
          {until("go")}
      - id: each
        foreach: {list(range(30))}
        as: n
        do: [{{id: read, file: {{read: go}}}}]
    """
    results = [live.wait() for live in [runner.spawn("run", path) for path in [save(flow)] * 3]]
    assert [result.end for result in results] == [PASSED] * 3
    assert sorted(result.run for result in results) == sorted(set(effects()))
    assert runner.command("ledger", "verify").exit == 0


@on_linux
@pytest.mark.parametrize("most", [1, 3])
def test_when_the_ledger_cannot_grow_the_run_stops_and_a_resume_loses_nothing(runner, most):
    """A limit on the size of files stands in for a full disk, which needs rights to make."""
    flow = counting(most).replace(
        "steps:\n", f"steps:\n  - {{id: wait, run: 'touch in; {until('go')}'}}\n"
    )
    live = runner.start(flow, items=ROUNDS)
    eventually(Path("in").exists)
    room = max(path.stat().st_size for path in ledger_files()) + 100_000
    resource.prlimit(live.process.pid, resource.RLIMIT_FSIZE, (room, room))
    touch("go")
    assert (stopped := live.wait()).is_refusal("ledger", "space"), stopped
    assert f"stepcheck resume {RUN}" in stopped.err and 0 < len(effects()) < len(ROUNDS)
    assert (runner.resume().end, sorted(effects())) == (PASSED, sorted(ROUNDS))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE events SET body = CAST(replace(body, 'echo first', 'echo other') AS BLOB)",
        "UPDATE events SET body = x'ff00' WHERE seq = 3",
        "DELETE FROM events WHERE seq = 3",
        "DELETE FROM events WHERE seq > 2",
        "DELETE FROM events",
        "UPDATE evidence SET content = CAST(replace(content, 'echo act', 'echo bad') AS BLOB)",
        "DELETE FROM evidence",
        "DROP TABLE events",
        "truncate",
        "overwrite",
    ],
)
def test_a_damaged_ledger_runs_nothing_and_says_what_to_do(runner, damage):
    touch("go")
    runner.answer(runner.run(GATED).question, "yes")
    path = Path(os.environ["STEPCHECK_LEDGER"])
    if damage == "truncate":
        os.truncate(path, path.stat().st_size // 2)
    elif damage == "overwrite":
        path.write_bytes(random.Random(1).randbytes(path.stat().st_size))
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            guards = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
            database.executescript("".join(f"DROP TRIGGER {n};" for (n,) in guards) + damage)
    for result in (runner.resume(), runner.preview(), runner.show(), runner.cancel()):
        assert result.is_refusal() and "there is no run" not in result.err, result
    assert runner.command("ledger", "verify").exit in (1, 2) and effects() == ["first"]


@on_linux
def test_a_step_that_prints_a_gigabyte_is_bounded_in_memory_and_in_the_ledger(runner):
    flow = f"""
    steps:
      - id: loud
        run: head -c 1000000000 /dev/zero; echo the end
        expect: ["${{{{ contains(steps.loud.output.stdout, 'the end') }}}}"]
      - {{id: wait, run: "touch in; {until("go")}"}}
    """
    live = runner.start(flow)
    eventually(Path("in").exists)
    status = Path(f"/proc/{live.process.pid}/status").read_text()
    touch("go")
    assert live.wait().end == PASSED
    assert int(status.partition("VmHWM:")[2].split()[0]) < 200_000  # kB
    assert sum(path.stat().st_size for path in ledger_files()) < 16_000_000


HOSTILE = [
    "$(touch pwned) `touch pwned`; touch pwned #",
    "'\"; touch pwned; \"' \\ * ~ $HOME",
    "${{ secrets.TOKEN }} ${STEPCHECK_VALUE_1} a[$(touch pwned)]",
    "-n \x1b[2J\x1b]0;title\x07 é\u202e",
    "a\r\nX-Injected: yes\ntouch pwned",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_params_and_outputs_stay_data_in_scripts_paths_headers_and_on_screen(runner, serve, text):
    server = serve(lambda request: (200, b""))
    flow = """
    params: {text: {type: string}, url: {type: string}}
    steps:
      - id: say
        run: printf %s ${{ params.text }}
      - id: again
        run: printf %s "<${{ steps.say.output.stdout }}>" > said
      - id: write
        file: {write: "out/${{ steps.say.output.stdout }}", content: "${{ params.text }}"}
      - id: send
        http: {url: "${{ params.url }}", headers: {X-Text: "${{ steps.say.output.stdout }}"}}
        on_fail: continue
      - id: ask
        human: Is ${{ steps.say.output.stdout }} right?
    """
    loud = runner.text(
        "run",
        save(flow),
        "-v",
        f"--run-id={RUN}",
        f"--param=text={text}",
        f"--param=url={server.url}",
    )
    assert runner.show().question["text"] == f"Is {text} right?"
    assert Path("said").read_bytes().decode() == f"<{text}>" and not Path("pwned").exists()
    assert [path.name for path in Path("out").iterdir()] == [text]
    assert [one.headers["X-Text"] for one in server.asked] == [text] * text.isprintable()
    for shown in (
        loud,
        runner.text("show", RUN),
        runner.text("show", RUN, "say"),
        runner.text("runs"),
    ):
        assert shown.out and not set("\x1b\x07\r\u202e") & set(shown.out + shown.err), shown


def test_a_secret_reaches_neither_the_ledger_nor_the_screen(runner, serve, monkeypatch):
    secret = "s3cr3t-Zq81-value"
    monkeypatch.setenv("TOKEN", secret)
    server = serve(lambda request: (500, request.headers["X-Token"].encode()))
    Path("leaky.py").write_text(
        "import os\ndef leak():\n    print(t := os.environ['TOKEN'])\n    raise ValueError(t)\n"
    )
    flow = f"""
    on_fail: continue
    params: {{note: {{type: string, default: ""}}}}
    steps:
      - id: script
        run: |
          set -x; echo ${{{{ secrets.TOKEN }}}} | tee kept; set +x
          printf %s "${{TOKEN:0:8}}"; sleep 0.05; echo "${{TOKEN:8}}"
        expect: [{{run: "cat kept >&2; false"}}, {{file: kept, contains: other}}]
      - {{id: read, file: {{read: kept}}}}
      - {{id: long, run: "printf %524280s ''; cat kept; printf %2000000s ''; cat kept"}}
      - {{id: function, python: "leaky:leak"}}
      - id: request
        http: {{url: "{server.url}", headers: {{X-Token: "${{{{ secrets.TOKEN }}}}"}}}}
      - {{id: ask, human: "Why ${{{{ steps.read.output.text }}}}?", input: {{type: string}}}}
    """
    shown = [runner.run(flow, note=secret), runner.text("run", save(flow), "-v", f"--run-id={RUN}")]
    shown.append(runner.answer(runner.show().question, f"because {secret}"))
    assert [result.exit for result in shown] == [2, 3, 2] and lines("kept") == [secret]
    for step in ((), *([path] for path in runner.show().verdicts)):
        shown += [runner.show(*step), runner.text("show", RUN, *step)]
    screen = "".join(result.out + result.err for result in shown)
    kept = b"".join(path.read_bytes() for path in ledger_files())
    assert "***" in screen and b"***" in kept
    for half in (secret[:8], secret[8:]):
        assert half not in screen and half.encode() not in kept


@pytest.mark.parametrize(
    ("pairs", "named"),
    [
        ([], "count"),
        (["count"], "NAME=VALUE"),
        (["count=many"], "count"),
        (["count=0"], "count"),
        (["count=1.5"], "count"),
        (["count=NaN"], "count"),
        (["count=1", "count=2"], "twice"),
        (["count=1", "host=a"], "hosts"),
        (["count=1", "hosts=a,b"], "JSON"),
        (["count=1", "hosts=[1]"], "hosts"),
        (["count=1", "hosts=" + "[" * 5000], "hosts"),
        (["count=1", 'hosts=["\udcff"]'], "hosts"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_wrong_param_exits_2_before_anything_runs(runner, pairs, named):
    flow = """
    params:
      count: {type: integer, minimum: 1}
      hosts: {type: array, items: {type: string}, default: []}
    steps: [{id: act, run: echo act >> effects}]
    """
    result = runner.run(flow, *(f"--param={pair}" for pair in pairs))
    assert result.is_refusal(named), result
    assert (effects(), runner.command("runs").runs) == ([], [])
