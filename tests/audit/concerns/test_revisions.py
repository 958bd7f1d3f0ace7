import random

from stepcheck.audit.concerns.revisions import lines_only_in, without_numbers


def test_the_lines_that_an_edit_added_are_the_last_of_their_kind():
    chance = random.Random(1)
    for _ in range(3_000):
        head, old, new, tail = (
            "".join(chance.choices("ab \n\n", k=chance.randrange(8))) for _ in range(4)
        )
        before, after = head + old + tail, head + new + tail
        had, has = ([line.strip() for line in text.split("\n")] for text in (before, after))
        added = [x for n, x in enumerate(has, 1) if x and has[:n].count(x) > had.count(x)]
        assert lines_only_in(after, before) == added


def test_a_listing_loses_its_numbers_on_every_line():
    assert without_numbers("   1\ta = 1\n   2\t\n  10\t2: b") == "a = 1\n\n2: b"
    assert without_numbers("a = 1\nb") == "a = 1\nb"
