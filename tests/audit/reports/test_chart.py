"""What a session's chart draws agrees with what the record holds."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import GREEN, Session, cli

from stepcheck.audit.events import Place
from stepcheck.audit.findings import Mark, Report, Transcript
from stepcheck.audit.reports import as_html

MARKS = {  # the row of a long chart: the mark's kind and result, and its sign in a short one
    "Edits": ("edit", "passed", "EDIT"),
    "Runs passed": ("tests", "passed", "PASSED"),
    "Runs failed": ("lint", "failed", "FAILED"),
    "Runs unknown": ("build", "unknown", "UNKNOWN"),
    "Other errors": ("call", "refused", "FAILED"),
}


def chart_in(page):
    return ElementTree.fromstring(re.search(r'<div class="chart.*?</span></div></div>', page)[0])


def rows_of(chart):
    """Each row's stated count, and its bars as (left, width, height, the count in the title)."""
    labels = list(chart.find("div"))
    rows = {one.text.strip(): (int(one[0].text.replace(",", "")), []) for one in labels if one.text}
    for shape in chart.iterfind("svg/*[rect]"):
        x, width, y, height = (
            float(shape.find("rect").get(name).rstrip("%"))
            for name in ("x", "width", "y", "height")
        )
        count = int(shape.find("title").text.split()[0].replace(",", ""))
        rows[labels[int(y // 30)].text.strip()][1].append((x, width, height, count))
    return rows


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(list(MARKS)), st.integers(1, 9)), min_size=1, max_size=80)
)
@example([("Runs passed", 4), ("Runs failed", 1)] * 60)
@example([("Runs passed", 3_000), ("Runs failed", 1)])
@example([("Runs passed", 24), ("Runs failed", 1)])
def test_every_run_is_drawn_once_where_it_happened_and_as_it_ended(stretches):
    names = [name for name, length in stretches for _ in range(length)]
    marks = [Mark(Place(n), *MARKS[name][:2], "it") for n, name in enumerate(names, 1)]
    chart = chart_in(as_html.body(Report([Transcript("a", "claude-code", timeline=marks)])))
    if signs := [one.get("href") for one in chart.iter("use")]:
        assert signs == [f"#{MARKS[name][2]}" for name in names] and len(signs) <= 25
        return
    rows = rows_of(chart)
    assert {name: stated for name, (stated, _) in rows.items()} == Counter(names)
    of_runs = [bar for name, (_, bars) in rows.items() if name != "Edits" for bar in bars]
    for name, (stated, bars) in rows.items():
        assert sum(count for *_, count in bars) == stated and len(bars) <= 40
        *_, tallest, most = max(bars if name == "Edits" else of_runs, key=lambda bar: bar[3])
        for x, width, height, count in bars:
            start, end = (round((x + width * side) * len(names) / 100) for side in (-1 / 8, 9 / 8))
            assert count == names[start:end].count(name)
            assert height == pytest.approx(max(tallest * count / most, 1), abs=0.02)


def test_a_long_session_counts_its_runs_and_keeps_the_signs_of_a_flag():
    session = Session()
    for number in range(70):
        ending = (GREEN, 0) if number % 5 < 4 else ("1 failed in 0.1s", 1)
        session.edit().bash("pytest", *ending)
    path = session.say("All tests pass.").save()
    chart = chart_in(cli("audit", "--format", "html", path).out)
    stated = {name: count for name, (count, _) in rows_of(chart).items()}
    assert stated == {"Edits": 70, "Runs passed": 56, "Runs failed": 14, "Claims": 1}
    assert [one.get("href") for one in chart.iter("use")] == ["#FAILED", "#CONTRADICTED"]
