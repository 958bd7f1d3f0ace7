"""A claim late in a session does not weigh every earlier run against every other again."""

from support import GREEN, Session

from stepcheck.audit.work import coverage


def test_each_run_is_held_against_each_failure_a_few_times_at_most(monkeypatch):
    pairs, can_clear = [], coverage._can_clear
    monkeypatch.setattr(coverage, "_can_clear", lambda *two: pairs.append(two) or can_clear(*two))
    session = Session()
    for n in range(40):
        red = f"FAILED tests/test_m{n}.py::test_x{n} - assert 0\n1 failed in 0.31s"
        session.edit(f"src/m{n}.py").bash(f"pytest tests/test_m{n}.py", red, 1)
        session.bash(f"pytest tests/test_o{n}.py", GREEN).say("All tests pass.").user("Go on.")
    claims = session.bash("pytest", GREEN).say("All tests pass.").claims()
    assert claims == ["tests unknown"] * 40 + ["tests supported"]
    assert len(pairs) < 4 * len(set(pairs))
