"""What can be done to a run: start, resume, answer, cancel and look. Every front end uses these."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from os import urandom
from pathlib import Path
from platform import node
from typing import Any

from msgspec.structs import replace

from stepcheck._util.canonical_json import canon
from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError, nearest
from stepcheck.flows.ir.model import ActionStep, CallStep
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.consent import names_of, own_names
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.machine import Machine
from stepcheck.flows.machine.program import Program
from stepcheck.flows.providers.plugins import all_contracts
from stepcheck.flows.providers.vault import Vault
from stepcheck.flows.runner import journal as finding
from stepcheck.flows.runner import programs, values
from stepcheck.flows.runner.driver import Driver
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.runner.journal import Journal, TakenOverError
from stepcheck.flows.runner.performers import LocalPerformer, Performer, previewed, this_driver
from stepcheck.flows.runner.summary import KIND, Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.ledger.model import BusyError, DamagedError, Ledger, LedgerError
from stepcheck.ledger.stamps import actor, now_ms
from stepcheck.settings import project_root

_RUN_ID = lazy(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_CANCEL_WAIT_S = 15


def check_start(program: Program, params: Mapping[str, Any], run_id: str | None) -> dict[str, Any]:
    """Refuses a start that is wrong whatever the ledger. Gives the params with defaults."""
    defaults = {param.name: param.default for param in program.root.params}
    for name, value in (defaults | dict(params)).items():
        values.refuse_secret(f"param `{name}`", value, program)
    snapshot = values.checked_params(program.root, params)
    programs.check_providers(program, all_contracts(), is_new_run=True)
    check_run_id(run_id)
    return snapshot


def check_run_id(run_id: str | None) -> None:
    if run_id is not None and not _RUN_ID.fullmatch(run_id):
        help = "use up to 64 letters, digits, `_`, `.` and `-`, starting with a letter or digit"
        raise InputError(f"`{run_id}` cannot be a run's id", help)


def refuse_if_taken(ledger: Ledger, run_id: str) -> None:
    if (stream := ledger.stream(run_id)) or ledger.question(run_id):
        is_run = stream is not None and stream.kind == KIND
        help = "choose another id" + f", or go on with `stepcheck resume {run_id}`" * is_run
        raise InputError(f"the id `{run_id}` is taken", help)
    if ledger.is_reserved(run_id):
        help = "finish it by running `stepcheck ledger import` again, or choose another id"
        raise InputError(f"the id `{run_id}` is reserved for an unfinished import", help)


def start(
    ledger: Ledger,
    program: Program,
    params: Mapping[str, Any],
    *,
    folder: Path,
    run_id: str | None = None,
    supervise: e.Supervision | None = None,
    watcher: Watcher | None = None,
    item: str | None = None,
    is_backlog: bool = False,
) -> Snapshot:
    with _opened(ledger, program, params, folder, run_id) as (journal, started):
        opening = replace(started, supervise_policy=supervise, driver=this_driver(ledger))
        opening = replace(opening, item=item, is_backlog=is_backlog)
        return _drive(journal, program, opening, Path(opening.folder), watcher)


def enter_for_cluster(
    ledger: Ledger,
    program: Program,
    params: Mapping[str, Any],
    folder: Path,
    run_id: str | None,
    supervise: e.Supervision | None,
) -> Journal:
    """Records a run that has yet to take its first step."""
    with _opened(ledger, program, params, folder, run_id) as (journal, started):
        draft = now_ms(), "", replace(started, supervise_policy=supervise, cluster=True)
        journal.state.apply(*draft)
        journal.write([draft])
        return journal


@contextmanager
def _opened(
    ledger: Ledger, program: Program, params: Mapping[str, Any], folder: Path, run_id: str | None
) -> Iterator[tuple[Journal, e.RunStarted]]:
    root, snapshot = program.root, check_start(program, params, run_id)
    place = values.checked("the current folder's name", str(folder.absolute()), True)
    run_id = run_id or ledger.next_id("r")
    with ledger.lock(run_id):
        refuse_if_taken(ledger, run_id)
        hashes = root.flow_id, root.ir_hash, root.lockfile_digest
        journal = Journal(ledger, run_id)
        stored = journal.cite_flow(programs.encode(program))
        yield (
            journal,
            e.RunStarted(*hashes, stored, snapshot, place, sys.platform, nonce=urandom(12).hex()),
        )


def resume(
    ledger: Ledger,
    run_id: str,
    *,
    edited: Program | None = None,
    repeat: Sequence[str] = (),
    start: str | None = None,
    supervise: e.Supervision | None = None,
    watcher: Watcher | None = None,
) -> Snapshot:
    if repeat or start is not None:
        refuse_in_agent_step("consent to a repeat")
    if ledger.stream(run_id) is None:
        raise finding.no_such_run(ledger, run_id)
    with ledger.lock(run_id):
        journal = Journal.load(ledger, run_id)
        if journal.state.started.cluster and ledger.is_shared:  # they may still hold its calls
            raise InputError(f"run `{run_id}` is for workers to drive", "use `stepcheck resume`")
        return resume_locked(
            journal, edited=edited, repeat=repeat, start=start, supervise=supervise, watcher=watcher
        )


def resume_locked(
    journal: Journal,
    *,
    edited: Program | None,
    repeat: Sequence[str],
    start: str | None,
    supervise: e.Supervision | None,
    watcher: Watcher | None = None,
    spread: Callable[[LocalPerformer], Performer] | None = None,
) -> Snapshot:
    """Resumes a run whose lock the caller holds. `spread` shares calls with other workers."""
    ledger, state = journal.ledger, journal.state
    if state.status == "cancelled":
        return Snapshot(state, programs.load(ledger, state.program))
    program, names, start = prepared(journal, edited, repeat, start)
    programs.check_providers(program, all_contracts())
    if not (folder := Path(state.started.folder)).is_dir():
        message = f"run `{state.run_id}` works in {folder}, which is not there"
        help = f"put the folder there, then go on with `stepcheck resume {state.run_id}`"
        raise InputError(message, help)
    stored = journal.cite_flow(programs.encode(edited)) if edited else state.program
    driver = this_driver(ledger)
    opening = e.RunResumed(program.root.ir_hash, stored, supervise, names, driver, start)
    with holding_tree(ledger, folder) if state.started.item else nullcontext():
        return _drive(journal, program, opening, folder, watcher, spread)


def holding_tree(ledger: Ledger, folder: Path) -> AbstractContextManager[None]:
    """Keeps a second item's agent out of a work tree, where each would undo the other's work."""
    root = project_root(folder.resolve())
    message = f"an agent is already at work on another item in {root}"
    help = "wait for it; or `stepcheck do --all --jobs N` gives each item a tree of its own"
    return holding(ledger, f"tree:{node()}:{root}", InputError(message, help))


@contextmanager
def holding(ledger: Ledger, name: str, refusal: InputError) -> Iterator[None]:
    """Holds the ledger's lock of that name, or raises `refusal` if another process does."""
    with ExitStack() as held:
        try:
            held.enter_context(ledger.lock(name))
        except BusyError:
            raise refusal from None
        yield


def preview(
    ledger: Ledger,
    run_id: str,
    *,
    edited: Program | None = None,
    repeat: Sequence[str] = (),
    start: str | None = None,
) -> Snapshot:
    """What a resume would do. Nothing runs, and nothing is written."""
    journal, found = Journal.load(ledger, run_id), glance(ledger, run_id)
    program, names, start = prepared(journal, edited, repeat, start)
    if journal.state.cancellation:
        return replace(found, is_preview=True)
    opening = e.RunResumed(program.root.ir_hash, journal.state.program, None, names, start=start)
    vault = Vault(found.state.started.nonce, programs.secret_names(program))
    machine = Machine(program, journal.state, opening, vault=vault, is_preview=True)
    while not machine.is_over:
        for ticket, command in machine.advance(now_ms()).commands:
            machine.deliver(ticket, previewed(ledger, command))
    return Snapshot(found.state, program, machine.plan, is_preview=True)


def look(ledger: Ledger, run_id: str) -> Snapshot:
    state = Journal.load(ledger, run_id).state
    return Snapshot(state, programs.load(ledger, state.program))


def glance(ledger: Ledger, run_id: str) -> Snapshot:
    """As `look`, but long outputs stay in the ledger until `restore_outputs` is asked for them.

    The run of an item or a backlog is told by its outputs, so it has them all.
    """
    state = Journal.load(ledger, run_id, is_light=True).state
    if state.started.item or state.started.is_backlog:
        for it in state.instances.values():
            finding.restore_outputs(ledger, state, it)
    return Snapshot(state, programs.load(ledger, state.program))


def answer(ledger: Ledger, question_id: str, given: Any, *, is_typed: bool = True) -> Snapshot:
    """Records the answer. It is for a resume, or a driver that is still at work, to go on.

    The answer that a question already has is accepted again, and changes nothing. What is
    returned lacks the long outputs.
    """
    refuse_in_agent_step("answer a question")
    if (row := ledger.question(question_id)) is None:
        raise finding.no_such_question(ledger, question_id)
    journal = Journal.load(ledger, row.stream, is_light=True)
    state = journal.state
    program = programs.load(ledger, state.program)
    while True:
        asked = state.questions[question_id]
        if asked.answer and asked.closed != "expired" and not asked.is_outdated:
            with suppress(InputError):  # a wrong one is late too, and is refused as that
                again = values.response_to(asked.request, given, program, is_typed=is_typed)
                if canon(again) == canon(asked.answer.response):
                    return Snapshot(state, program)
        _refuse_if_closed(asked, state.run_id)
        response = values.response_to(asked.request, given, program, is_typed=is_typed)
        is_last = len(state.open_questions) == 1 and not state.is_held
        listing = replace(journal.listing(), status="running") if is_last else None
        event = e.HumanResponded(question_id, response, actor())
        if journal.add((now_ms(), asked.key, event), listing, closes=question_id):
            return Snapshot(state, program)


def cancel(ledger: Ledger, run_id: str) -> Snapshot:
    """Ends what is at work, and the run for good. If its driver does not respond, it runs on."""
    refuse_in_agent_step("cancel a run")
    journal = Journal.load(ledger, run_id)
    state = journal.state
    while state.cancellation is None:
        if isinstance(state.stop, e.RunFinished):
            message = f"run `{run_id}` has already finished: {state.stop.status}"
            raise InputError(message, f"`stepcheck show {run_id}` shows how")
        journal.add((now_ms(), "", e.CancelRequested(actor())))
    program = programs.load(ledger, state.program)
    deadline = time.monotonic() + _CANCEL_WAIT_S
    while not isinstance(state.stop, e.RunFinished) and time.monotonic() < deadline:
        with suppress(BusyError), ledger.lock(run_id):
            journal.catch_up()
            if not isinstance(state.stop, e.RunFinished):
                return _drive(journal, program, None, Path(state.started.folder), None)
        time.sleep(0.05)
        journal.catch_up()
    return Snapshot(state, program)


def _drive(
    journal: Journal,
    program: Program,
    opening: e.RunStarted | e.RunResumed | None,
    folder: Path,
    watcher: Watcher | None,
    spread: Callable[[LocalPerformer], Performer] | None = None,
) -> Snapshot:
    state, watcher = journal.state, watcher or Watcher()
    secrets = programs.secret_names(program)
    nonce = (opening if isinstance(opening, e.RunStarted) else state.started).nonce
    earlier = state.dispatcher or state.driver
    local = LocalPerformer(journal.ledger, state.run_id, folder, secrets, nonce, watcher, earlier)
    machine = Machine(program, state, opening, vault=local.vault)
    with closing(spread(local) if spread else local) as performer:
        try:
            signal = Driver(machine, program, journal, performer, watcher).drive()
        except LedgerError as error:
            if journal.head.length and not isinstance(error, DamagedError | TakenOverError):
                error.help += f"; go on with `stepcheck resume {state.run_id}`"
            raise
    if machine.plan and machine.plan.needs:
        # What planning found was never written, so the steps are shown as the ledger has them.
        refusal, state = state.stop, Journal.load(journal.ledger, state.run_id).state
        state.stop = refusal
    return Snapshot(state, program, machine.plan, signal=signal)


def prepared(
    journal: Journal, edited: Program | None, repeat: Sequence[str], start: str | None
) -> tuple[Program, tuple[str, ...], str | None]:
    """Checks a resume's flow and the names of its steps, and gives them as they are recorded."""
    state = journal.state
    program = edited or programs.load(journal.ledger, state.program)
    if edited:
        declared = {param.name for param in edited.root.params}
        logged = {k: v for k, v in state.started.params_snapshot.items() if k in declared}
        try:
            values.checked_params(edited.root, {k: v for k, v in logged.items() if v is not None})
        except InputError as error:
            help = "a run keeps the params that it started with; give a new one a `default`"
            raise InputError(error.message, help) from None
    names = tuple(dict.fromkeys(name.removeprefix("/") for name in repeat))
    start = None if start is None else start.removeprefix("/")
    if names:
        seen = (*state.instances, *state.effects)
        known = {name for key in seen for name in names_of(program, key)}
        # An edit may have given a step that acted another name or place.
        new = (
            _new_names(program, names, ActionStep | CallStep) if edited or state.orphans else set()
        )
        for name in names:
            if name not in known and name not in new:
                message = f"cannot repeat `{name}`: this run has reached no such action or call"
                usage = "give --repeat each step, as `resume` lists it"
                if any(name in own_names(key) for key in state.instances):
                    message = f"cannot repeat `{name}`: it is no action or call"
                    raise InputError(message, f"use `--from {name}` to run it again")
                raise InputError(message, _did_you_mean(name, known) or usage)
    if start is not None:
        reached = (key for key, it in state.instances.items() if not it.passed_over)
        known = {name for key in reached if program.find(key) for name in own_names(key)}
        if start not in known and not (edited and _new_names(program, [start], object)):
            message = f"cannot resume from `{start}`: this run has reached no such step"
            usage = f"name one that `stepcheck show {state.run_id}` lists; no step is ever skipped"
            raise InputError(message, _did_you_mean(start, known) or usage)
    return program, names, start


def _new_names(program: Program, names: Sequence[str], kind: Any) -> set[str]:
    """Those of the names that are the id or the path of such a step in the flow."""
    ids = {step.step_id for step in program.steps() if isinstance(step, kind)}
    paths = (name for name in names if keys.id_of(name) in ids and program.find(f"/{name}"))
    return {*ids.intersection(names), *paths}


def _did_you_mean(name: str, known: set[str]) -> str:
    close = nearest(name, sorted(known)[:1000])
    return f"did you mean `{close}`?" if close else ""


def _refuse_if_closed(asked: Asked, run_id: str) -> None:
    name, go_on = asked.request.request_id, f"go on with `stepcheck resume {run_id}`"
    if asked.closed == "withdrawn" or asked.is_outdated:
        message = f"question {name} is no longer being asked"
        raise InputError(message, f"`stepcheck show {run_id}` shows where the run stands")
    if asked.answer and not asked.closed:
        raise InputError(f"question {name} was already answered by {asked.answer.actor}", go_on)
    if asked.closed or asked.is_late(now_ms()):
        raise InputError(f"the time for question {name} is up", go_on)
