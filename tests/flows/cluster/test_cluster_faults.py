"""Real faults on a cluster, in mid-round: workers that die, stall or drain, and servers that go.

A step that acts adds a line to `effects`. Each worker's first step acts at once, and its others
only when the test lets them, so a fault finds one effect made and one still to come.
"""

import asyncio
import os
import socket
from collections import Counter
from pathlib import Path
from signal import SIGCONT, SIGINT, SIGSTOP, SIGTERM

import pytest
from clustering import Workers
from conftest import need
from dispatching import alive, eventually, on_linux
from running import PASSED, RUN, WAITING, Runner, effects, lines, save, touch
from servers import Temporal

pytestmark = on_linux

ITEMS = [f"<{n}>" for n in range(6)]
HELD = """
params: {items: {type: array, items: {type: string}}}
steps:
  - id: each
    foreach: ${{ params.items }}
    as: x
    parallel: MOST
    do:
      - id: act
        run: |
          x=${{ iter.x }}
          if mkdir $WORKER.first; then when=early; echo $x >> effects; else when=late; fi
          echo $WORKER $when $x $$ >> begun
          for _ in $(seq 1200); do test -e go -o -e go-$WORKER && break; sleep 0.05; done
          test $when = early || echo $x >> effects
"""
DONE_IF = """        done_if: [{file: effects, contains: "${{ iter.x }}"}]\n"""
GATED = """
steps:
  - {id: first, run: echo first >> effects}
  - {id: gate, human: "Go?"}
  - {id: last, run: echo last >> effects}
"""
ROLES = pytest.mark.parametrize("role", ["driver", "performer"])


class Cluster(Runner):
    """Two workers of two slots each. Those that a test leaves alive serve the next."""

    def __init__(self, workers, postgres, temporal):
        super().__init__("--cluster")
        self.workers, self.postgres, self.temporal = workers, postgres, temporal

    def staff(self):
        self.workers.start(2 - len(self.workers.living), concurrency=2)

    def hold(self, most=4, done_if=True):
        """Starts a run, and gives its follower once that many of its steps are under way."""
        self.staff()
        before = {worker: len(worker.said) for worker in self.workers.living}
        follower = self.start(HELD.replace("MOST", str(most)) + DONE_IF * done_if, items=ITEMS)
        eventually(lambda: len(lines("begun")) >= most or follower.process.poll() is not None)
        assert len(lines("begun")) == most, follower.wait()
        # Temporal may send a second worker to wait its turn, but only the ledger makes a driver.
        name = self.drivers()[-1]
        self.driver, self.performer = sorted(before, key=lambda one: one.process.pid != name)
        return follower

    def drivers(self):
        """The pid of each worker that has driven the run."""
        from stepcheck.flows.providers.processes.identity import Identity

        named = (event.get("driver") for event in self.events())
        return [Identity.parse(text).pid for text in named if text]

    def events(self):
        return [event["payload"] for event in self.show("--events").events]

    def begun(self, worker):
        """By `early` and `late`: the path of a step that it began, and that step's pid."""
        rows = (line.split() for line in lines("begun"))
        return {
            when: (f"each[{ITEMS.index(item)}]/act", int(pid))
            for name, when, item, pid in rows
            if name == worker.name
        }

    def at_work(self, *workers):
        return [pid for one in workers for _, pid in self.begun(one).values() if alive(pid)]

    def let_go_all_but(self, victim):
        for worker in self.workers.living:
            if worker is not victim:
                touch(f"go-{worker.name}")

    def workflows(self):
        """Each with its history."""
        from temporalio.client import Client

        async def fetch():
            client = await Client.connect(self.temporal.address)
            return [
                await client.get_workflow_handle(one.id, run_id=one.run_id).fetch_history()
                async for one in client.list_workflows()
            ]

        return asyncio.run(fetch())

    def is_idle(self):
        return all(_has_ended(history) for history in self.workflows())


def _has_ended(history):
    last = history.events[-1].WhichOneof("attributes")
    return last.startswith("workflow_execution_") and "started" not in last


@pytest.fixture(scope="module")
def shared_parts(postgres, tmp_path_factory):
    need(Temporal.find(), "`temporal` is not installed; `.ci/run` shows how")
    folder = tmp_path_factory.mktemp("workers")
    with Temporal(durable=True) as temporal, Workers(folder) as workers:
        yield postgres.fresh_url(), workers, temporal


@pytest.fixture
def cluster(shared_parts, postgres, monkeypatch):
    url, workers, temporal = shared_parts
    monkeypatch.setenv("STEPCHECK_LEDGER", url)
    monkeypatch.setenv("STEPCHECK_TEMPORAL", temporal.address)
    monkeypatch.setenv("STEPCHECK_TEMPORAL_HEARTBEAT", "3")
    cluster = Cluster(workers, postgres, temporal)
    yield cluster
    touch("go")
    postgres.start()
    temporal.start()
    for worker in workers.living:
        worker.send(SIGCONT)
    cluster.close()
    cluster.cancel()  # so that a test which has failed leaves the workers free
    assert cluster.command("ledger", "verify").exit == 0
    assert max(Counter(effects()).values(), default=1) == 1
    assert not any("Traceback" in worker.said for worker in workers.living), workers.living


def assert_each_made_once(result):
    assert (result.end, sorted(effects())) == (PASSED, ITEMS), result


def assert_undisturbed(result):
    """No step was so much as begun twice."""
    assert_each_made_once(result)
    assert len(lines("begun")) == len(ITEMS)


def asked(result):
    assert result.end == WAITING, result
    return {question["path"]: question for question in result.questions}


@ROLES
def test_after_a_kill_done_if_has_each_effect_made_once(cluster, role):
    follower = cluster.hold()
    victim = getattr(cluster, role)
    victim.kill()
    cluster.let_go_all_but(victim)
    assert_each_made_once(follower.wait())
    assert len(lines("begun")) == len(ITEMS) + 1 and not cluster.at_work(victim)


@ROLES
def test_after_a_kill_without_done_if_a_person_is_asked(cluster, role):
    follower = cluster.hold(done_if=False)
    victim = getattr(cluster, role)
    victim.kill()
    cluster.let_go_all_but(victim)
    questions, begun = asked(follower.wait()), cluster.begun(victim)
    assert questions.keys() == {path for path, _ in begun.values()}
    for when, answer in (("early", "adopt"), ("late", "redo")):
        assert cluster.answer(questions[begun[when][0]], answer).exit == 0
    assert_each_made_once(cluster.resume())


def test_a_lone_call_dies_with_its_driver_and_is_adopted(cluster):
    follower = cluster.hold(most=1)
    cluster.driver.kill()
    cluster.let_go_all_but(cluster.driver)
    assert_undisturbed(follower.wait())
    assert not cluster.at_work(cluster.driver)


@ROLES
def test_a_stalled_worker_may_yet_act_so_nothing_is_repeated(cluster, role):
    follower = cluster.hold()
    victim = getattr(cluster, role)
    victim.send(SIGSTOP)
    cluster.let_go_all_but(victim)
    questions = asked(follower.wait())
    late = cluster.begun(victim)["late"][0]
    assert list(questions) == [late] and len(effects()) == len(ITEMS) - 1

    touch("go")  # and act it does
    eventually(lambda: not cluster.at_work(victim))
    before = cluster.events()
    victim.send(SIGCONT)
    # A worker exits only when all that it held is done with, so it has had its say by then.
    victim.send(SIGTERM)
    assert (victim.wait(), cluster.events()) == (0, before) and "Traceback" not in victim.said
    assert cluster.answer(questions[late], "adopt").exit == 0
    assert_undisturbed(cluster.resume())


@pytest.mark.parametrize("most", [1, 4], ids=["a lone call", "a round"])
def test_a_woken_driver_ends_its_own_steps_and_no_others_and_works_on(cluster, most):
    follower = cluster.hold(most)
    stalled, other = cluster.driver, cluster.performer
    stalled.send(SIGSTOP)
    eventually(lambda: cluster.drivers()[-1] == other.process.pid)
    eventually(lambda: len(cluster.at_work(other)) == min(most, 2))
    others = cluster.at_work(other)
    said = len(stalled.said)
    stalled.send(SIGCONT)
    eventually(lambda: "another process has taken over" in stalled.said[said:])
    assert all(map(alive, others))
    touch("go")
    if (result := follower.wait()).end == WAITING:
        (question,) = result.questions
        item = ITEMS[int(question["path"].removeprefix("each[")[0])]
        assert question["path"] == cluster.begun(stalled)["late"][0]
        cluster.answer(question, "adopt" if item in effects() else "redo")
        result = cluster.resume()
    assert_each_made_once(result)

    other.kill()
    assert cluster.run("steps: [{id: who, run: echo $WORKER > who}]", run="next").end == PASSED
    assert lines("who") == [stalled.name]


def test_postgres_restarts(cluster):
    follower = cluster.hold(done_if=False)
    cluster.postgres.stop()
    touch("go")  # the results come while there is nowhere to put them
    eventually(lambda: not cluster.at_work(cluster.driver, cluster.performer))
    cluster.postgres.start()
    assert_undisturbed(follower.wait())


def test_temporal_restarts(cluster):
    follower = cluster.hold(done_if=False)
    cluster.temporal.restart()
    touch("go")
    assert_undisturbed(follower.wait())


def test_temporal_loses_its_database_as_the_driver_dies_and_a_resume_goes_on(cluster):
    cluster.hold().kill()
    cluster.driver.kill()
    cluster.temporal.lose_database()
    cluster.let_go_all_but(cluster.driver)
    assert_each_made_once(cluster.resume())


def test_temporal_loses_its_database_under_a_follower(cluster):
    follower = cluster.hold(done_if=False)
    cluster.temporal.lose_database()
    touch("go")
    assert_undisturbed(follower.wait())


def test_a_question_holds_no_worker_and_outlasts_everything(cluster):
    cluster.staff()
    assert cluster.run(GATED).end == WAITING
    eventually(cluster.is_idle)
    for worker in cluster.workers.living:
        worker.kill()
    cluster.temporal.stop()
    cluster.postgres.restart()
    assert cluster.answer(cluster.show().question, "yes").exit == 0
    assert cluster.resume().is_refusal(cluster.temporal.address)
    cluster.temporal.start()
    cluster.staff()
    assert (cluster.resume().end, effects()) == (PASSED, ["first", "last"])


@pytest.mark.parametrize(("role", "most"), [("driver", 1), ("driver", 4), ("performer", 4)])
def test_a_draining_worker_finishes_its_steps_and_hands_the_run_on(cluster, role, most):
    follower = cluster.hold(most, done_if=False)
    victim = getattr(cluster, role)
    victim.send(SIGTERM)
    victim.wait_to_say("draining")
    assert len(cluster.at_work(victim)) == min(most, 2)
    touch("go")
    assert victim.wait() == 0
    assert_undisturbed(follower.wait())
    assert sum(line.split()[0] == victim.name for line in lines("begun")) == min(most, 2)
    assert cluster.drivers()[-1] != victim.process.pid


@pytest.mark.parametrize(("role", "most"), [("driver", 1), ("driver", 4), ("performer", 4)])
def test_a_second_signal_ends_that_workers_steps_and_no_others(cluster, role, most):
    follower = cluster.hold(most)
    victim = getattr(cluster, role)
    (other,) = {cluster.driver, cluster.performer} - {victim}
    others = cluster.at_work(other)
    victim.send(SIGTERM)
    victim.wait_to_say("draining")
    victim.send(SIGTERM)
    assert victim.wait() == 0 and not cluster.at_work(victim) and all(map(alive, others))
    touch("go")
    assert_each_made_once(follower.wait())


@pytest.mark.parametrize("is_killed", [False, True], ids=["live driver", "killed driver"])
def test_cancel_ends_the_steps_on_every_worker(cluster, is_killed):
    follower = cluster.hold()
    if is_killed:
        cluster.driver.kill()
    assert cluster.cancel().status == "cancelled"
    eventually(lambda: not cluster.at_work(cluster.driver, cluster.performer))
    assert follower.wait().end == ("cancelled", 1)
    assert (len(lines("begun")), len(effects())) == (4, 2)


def test_the_run_outlives_its_followers(cluster):
    cluster.hold(done_if=False).kill()
    again = cluster.spawn("resume", RUN)
    assert cluster.resume("steps: [{id: other, run: 'true'}]").is_refusal("workers' hands")
    touch("go")
    assert_undisturbed(again.wait())
    assert len(cluster.drivers()) == 1


def test_ctrl_c_stops_only_the_following(cluster):
    follower = cluster.hold(done_if=False)
    follower.process.send_signal(SIGINT)
    left = follower.wait()
    assert left.exit in (128 + SIGINT, -SIGINT) and "Traceback" not in left.err
    touch("go")
    eventually(lambda: cluster.show().status != "running")
    assert_undisturbed(cluster.show())


def test_temporal_sees_only_ids_and_no_more_of_a_longer_run(cluster):
    flow = """
    params: {items: {type: array, items: {type: string}}}
    steps:
      - id: private-step
        foreach: ${{ params.items }}
        as: x
        parallel: 3
        do: [{id: private-round, run: "echo private-script ${{ iter.x }}"}]
      - {id: private-failure, run: echo private-error >&2; exit 1}
    """
    cluster.staff()
    for run, rounds in (("short", 2), ("long", 40)):
        result = cluster.run(flow, run=run, items=[f"private-{n}" for n in range(rounds)])
        assert result.end == ("failed", 1) and len(result.steps) > rounds
    eventually(cluster.is_idle)
    histories = cluster.workflows()  # with those of the faults before
    recorded = b"".join(event.SerializeToString() for one in histories for event in one.events)
    assert b'"long"' in recorded
    for text in (b"private", b"effects", b"taken over", b"Traceback", os.fsencode(Path.cwd())):
        assert text not in recorded
    ours = [one for one in histories if one.workflow_id.split("/")[2] in ("short", "long")]
    assert any("/lane-" in one.workflow_id for one in ours)
    assert len({len(one.events) for one in ours}) == 1


def test_a_worker_without_the_folder_says_so_and_the_run_keeps(cluster, project, monkeypatch):
    cluster.staff()
    (folder := project / "part").mkdir()
    monkeypatch.chdir(folder)
    cluster.answer(cluster.run(GATED).question, "yes")
    monkeypatch.chdir(project)
    folder.rename("elsewhere")
    assert cluster.resume().is_refusal("on worker", str(folder), f"stepcheck resume {RUN}")
    Path("elsewhere").rename(folder)
    assert (cluster.resume().end, lines(folder / "effects")) == (PASSED, ["first", "last"])


@pytest.mark.parametrize("command", ["run", "worker"])
@pytest.mark.parametrize("fault", ["no temporal", "no postgres", "sqlite", "no address"])
def test_a_missing_part_is_named_and_leaves_no_run(cluster, monkeypatch, command, fault):
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        name, value, words = {
            "no temporal": ("TEMPORAL", address, (address, "start it")),
            "no postgres": ("LEDGER", f"postgresql://me:hush@{address}/db", (address,)),
            "sqlite": ("LEDGER", "own.sqlite", ("own.sqlite", "STEPCHECK_LEDGER=postgresql://")),
            "no address": ("TEMPORAL", "", ("STEPCHECK_TEMPORAL=HOST:PORT",)),
        }[fault]
        patch.setenv(f"STEPCHECK_{name}", value)
        more = (save(GATED), "--cluster") if command == "run" else ()
        result = cluster.text(command, *more)
        assert result.is_refusal(*words) and "hush" not in result.err, result
        assert fault != "sqlite" or cluster.command("runs").runs == []
    assert (cluster.command("runs").runs, effects()) == ([], [])
