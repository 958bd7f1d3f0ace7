"""The two experiments on one seed's flow: crashes, and edits."""

from collections import Counter
from contextlib import contextmanager
from random import Random

from simulation.comparing import compare
from simulation.driving import Cut, Run
from simulation.edits import edited
from simulation.flows import Author, compiled
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import keys


def crashes(seed, most=None):
    """Cuts it at every event, or at `most` of them. Gives a count of what was tried."""
    random = Random(seed)
    program = _program(Author(random))
    with _noted(f"seed {seed}, uninterrupted"):
        whole = Run(program, seed).finish()
    lengths = range(1, len(whole.ledger))
    tally = Counter(flows=1)
    tally.update(type(event).__name__ for _, _, event in whole.events())
    plans = []
    for length in random.sample(lengths, min(most, len(lengths))) if most else lengths:
        plans += [[Cut(length)], *[[Cut(length, acts=True)]] * whole.open_intents.get(length, 0)]
    tally["crash points"] = len(plans)
    for _ in range(len(plans) // 6 + 1):
        plans.append([Cut(random.choice(lengths), random.random() < 0.5, is_clean=True)])
        length, cuts = random.choice(lengths), []
        for _ in range(random.randint(2, 8)):
            cuts.append(Cut(length, random.random() < 0.5, random.random() < 0.2))
            length += random.randint(1, 8)
        plans.append(cuts)
        tally.update(["interrupts", "series of cuts"])
    for cuts in plans:
        with _noted(f"seed {seed}, {cuts}"):
            tally[compare(whole, Run(program, seed).finish(cuts), cuts[0].length)] += 1
    return tally


def edits(seed):
    random = Random(seed)
    author = Author(random)
    run, tally = Run(_program(author), seed), Counter(flows=1)
    programs = [run.program]
    with _noted(f"seed {seed}, with edits"):
        for _ in range(8):
            cut = Cut(len(run.ledger) + random.randint(1, 40), random.random() < 0.5)
            _resume(run, cut if random.random() < 0.4 else None, tally, random)
            while not run.is_finished and random.random() < 0.6:
                run.attend()
                _resume(run, None, tally, random)
            tally[f"edited when {run.state.status}"] += 1
            # Going back to an earlier text brings back steps that were deleted.
            programs.append(random.choice(programs) if random.random() < 0.25 else edited(author))
            run.program = programs[-1]
        _resume(run, None, tally, random, always_consents=True)
        if not run.is_finished:
            run.attend()
            run.finish()
    return tally


def _resume(run, cut, tally, random, always_consents=False):
    if not run.ledger:
        run.drive(cut)
        return
    if not (needs := _previewed(run, cut, (), tally)):
        return
    tally["refused"] += 1
    if always_consents or random.random() < 0.8:
        consent = [need.path for need in needs]
        more = _previewed(run, cut, consent, tally)
        assert not more, f"consent to {consent} is not enough: {more}"


def _previewed(run, cut, consent, tally):
    """Resumes, and gives what needs consent."""
    preview, length = run.preview(consent), len(run.ledger)
    # A preview runs no probe, and supposes that each would pass.
    if run.drive(cut, consent):
        fates = [[(one.path, one.fate) for one in plan.steps] for plan in (preview, run.plan)]
        assert fates[0] == fates[1], f"the preview differs: {fates}"
        assert preview.needs == run.plan.needs, "the preview names other needs"
        tally["previews compared"] += 1
    kept = {f"/{one.path}" for one in run.plan.steps if one.fate == "kept"}
    for _, key, event in run.events(length):
        is_work = isinstance(event, e.StepEntered | e.ActionIntent | e.HumanRequested)
        assert not (is_work and key in kept), f"`{key}` was to be kept, but has {event}"
    if run.is_finished and not run.plan.needs and not run.stop_key:
        _check_record(run)
    tally["resumes"] += 1
    return run.plan.needs


def _check_record(run):
    """A run that was not aborted ends with a record of the flow as it now is."""
    instances = run.state.instances
    for key, it in instances.items():
        trail = run.program.trail(key)
        holders = (instances.get(at.key) for at in trail if at.key != key)
        is_history = keys.is_in_repair(key) or any(not one or one.attempt > 1 for one in holders)
        if not (is_history or it.passed_over):
            assert it.exit, f"`{key}` never ended"
            assert trail[-1].key == key, f"`{key}` is no longer in the flow"
            assert it.effect_hash == trail[-1].step.effect_hash, f"`{key}` ran as it used to be"


def _program(author):
    program, errors = compiled(author.files)
    assert program, errors
    return program


@contextmanager
def _noted(case):
    try:
        yield
    except Exception as error:
        error.add_note(case)
        raise
