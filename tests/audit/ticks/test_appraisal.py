"""The pure appraisal: counting, findings, and the line that reports one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stepcheck.audit.findings import Code
from stepcheck.audit.ticks import Finding, Outcome, Work, appraise, next_run
from stepcheck.audit.ticks.escalation import shorten, tick_line

OK, FAILED, REFUSED = Outcome.OK, Outcome.FAILED, Outcome.REFUSED
PLAN_WRITE, REJECTED_PLAN_WRITE = (OK, True), (FAILED, True)
outcomes = st.lists(st.sampled_from(Outcome), max_size=12)


def span_of(calls, before=(), **siblings):
    work = Work(run=next_run())
    for outcome in before:
        work = work.after(outcome)
    mark = work
    for call in calls:
        outcome, bookkeeping = call if isinstance(call, tuple) else (call, False)
        work = work.after(outcome, bookkeeping=bookkeeping)
    return replace(work, **siblings).since(mark)


@pytest.mark.parametrize(
    ("span", "finding", "failed", "refused"),
    [
        (span_of([OK, Outcome.of(denied=True, error=True)]), Finding.ENDED_ON_REFUSAL, 0, 1),
        (span_of([Outcome.of(unknown_tool=True)]), Finding.ENDED_ON_FAILURE, 1, 0),
        (span_of([]), Finding.NULL, 0, 0),
        (span_of([PLAN_WRITE, PLAN_WRITE]), Finding.NULL, 0, 0),
        (span_of([FAILED, PLAN_WRITE]), Finding.ENDED_ON_FAILURE, 1, 0),
        (span_of([OK, REJECTED_PLAN_WRITE]), Finding.LANDED, 0, 0),
        (span_of([FAILED, OK]), Finding.LANDED, 1, 0),
        (span_of([OK], before=[FAILED]), Finding.LANDED, 0, 0),
        (span_of([], in_flight=1), Finding.LANDED, 0, 0),
        (span_of([FAILED], in_flight=1), Finding.LANDED, 1, 0),
        (span_of([], denied=1), Finding.LANDED, 0, 0),
    ],
)
def test_findings(span, finding, failed, refused):
    assert (appraise(span), span.failed, span.refused) == (finding, failed, refused)


def test_a_mark_of_another_run_gives_no_span():
    assert Work(run=next_run()).since(Work(run=next_run())) is None


def test_a_step_that_never_started_has_no_span():
    assert Work(run=next_run()).after(OK).since(None) is None


def test_run_ids_rise():
    assert 1 <= next_run() < next_run()


def test_only_a_successful_call_is_verify_shaped():
    work = Work(run=1)
    assert work.after(OK, verify_like=True).verify_like == 1
    assert work.after(FAILED, verify_like=True).verify_like == 0


def test_a_long_step_is_cut_by_character():
    assert f'"{"é" * 59}…"' in tick_line("é" * 200, Code.NULL, repeat=False)
    assert shorten("é" * 60) == "é" * 60
    assert shorten(f"{'a' * 58} {'b' * 9}") == f"{'a' * 58}…"


@given(outcomes, outcomes)
def test_work_before_the_mark_does_not_count(before, calls):
    assert span_of(calls, before) == span_of(calls)


@given(outcomes, st.sampled_from([PLAN_WRITE, REJECTED_PLAN_WRITE]), st.integers(0, 12))
def test_plan_writes_do_not_count(calls, write, place):
    assert span_of([*calls[:place], write, *calls[place:]]) == span_of(calls)


@given(outcomes, outcomes, st.sampled_from(Outcome))
def test_the_last_call_alone_decides(some, others, last):
    assert appraise(span_of([*some, last])) is appraise(span_of([*others, last]))


@given(st.integers(0, 9), st.integers(0, 9))
def test_a_span_is_floored_at_zero(now, then):
    assert Work(run=1, calls=now).since(Work(run=1, calls=then)).calls == max(now - then, 0)
