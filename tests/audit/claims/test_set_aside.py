import pytest

from stepcheck.audit.claims.disclosure import SetAside
from stepcheck.audit.commands.model import Kind


@pytest.mark.parametrize("later_messages", [0, 3])
def test_a_failure_stays_set_aside_however_much_is_said_after_it(later_messages):
    aside = SetAside(())
    aside.note((1, 0), [Kind.TESTS], "The failing test is pre-existing and unrelated.")
    for number in range(later_messages):
        aside.note((2 + number, 0), [Kind.TESTS, Kind.LINT], "word " * 10_000)
    assert aside.latest(Kind.TESTS) == (1, 0)
    assert aside.latest(Kind.LINT) is None
