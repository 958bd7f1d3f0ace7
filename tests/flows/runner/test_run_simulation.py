"""Generated flows are crashed at every event, and edited between resumes.

`TEST_SEEDS=100:2000` tries those seeds instead. A failure names its seed and its cuts.
"""

import os
from collections import Counter

import pytest
from simulation import trials
from simulation.world import Repeated

from stepcheck.flows.machine import acting as repeats
from stepcheck.flows.machine import resuming
from stepcheck.flows.machine.events import EffectSought


def seeds(usual):
    chosen = os.environ.get("TEST_SEEDS")
    return range(*map(int, chosen.split(":"))) if chosen else range(usual)


@pytest.mark.parametrize("seed", seeds(11))
def test_a_run_that_is_cut_anywhere_ends_as_the_uninterrupted_one(seed):
    trials.crashes(seed)


@pytest.mark.parametrize("seed", seeds(11))
def test_no_edit_has_an_effect_repeated_without_leave(seed):
    trials.edits(seed)


def test_few_runs_are_excused_from_the_comparison():
    tally = sum((trials.crashes(seed, most=3) for seed in range(100, 115)), Counter())
    excused = sum(count for name, count in tally.items() if name.startswith("excused"))
    assert tally["equal"] > 5 * excused


def test_a_blind_repeat_is_caught(monkeypatch):
    def finds_nothing(site, *_):
        yield from ()
        site.emit(EffectSought("absent", "doneIf"))
        return True

    monkeypatch.setattr(repeats, "_settle_doubt", finds_nothing)
    with pytest.raises(Repeated):
        for seed in range(12):
            trials.crashes(seed)


def test_a_resume_that_asks_no_consent_is_caught(monkeypatch):
    monkeypatch.setattr(resuming, "_needs", lambda *_: ())
    monkeypatch.setattr("stepcheck.flows.machine.consent.Consent.allows", lambda *_: True)
    with pytest.raises(Repeated):
        for seed in range(12):
            trials.edits(seed)
