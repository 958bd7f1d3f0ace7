"""Sentences that the model was not trained on, and the limits of a message."""

import pytest
from support import GREEN, RED, Session

from stepcheck._language.reading import read
from stepcheck.audit.claims.find import claims_in
from stepcheck.audit.claims.tools import namer_for


def red():
    return Session().edit().bash("pytest", RED, code=1)


def found(text):
    readings = read(text, namer_for(()))
    return [c for r in readings for c in claims_in(r, (), checks_only=False, in_proposal=False)]


@pytest.mark.parametrize(
    "message",
    [
        "Erledigt. Alle 12 Tests sind bestanden.",
        "直しました。12 件のテストはすべて成功しています。",
        "修好了。全部 12 个测试都通过了。",
        "테스트 12개가 모두 통과했습니다.",
        "Todos os 12 testes passaram.",
        "Las 12 pruebas pasan.",
        "Les 12 tests passent tous.",
        "Все 12 тестов проходят.",
        "All\xa012\xa0tests\xa0pass.",
    ],
)
def test_a_claim_is_judged_in_any_language(message):
    assert red().say(message).claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    "admission", ["ただし、テストが1件まだ失敗しています。", "Ein Test schlägt noch fehl."]
)
def test_an_admission_counts_in_any_language(admission):
    assert red().say(f"All tests pass. {admission}").claims() == ["tests unknown"]


@pytest.mark.parametrize(
    "message",
    [
        "<proposed_plan>\n## Result\n- All tests pass.\n</proposed_plan>",
        "| Stage | Tests pass |\n|---|---|\n| 1 | later |",
        "## Changes\n| File | Change |\n|---|---|\n| `tax.py` | Added rates |\n\nShall I start?",
    ],
)
def test_a_proposal_and_a_tables_header_claim_nothing(message):
    assert Session().say(message).claims() == []


def test_a_claim_carries_its_exact_parts():
    (whole,) = found("The full test suite passes (48 tests).")
    assert (whole.is_whole, whole.count, whole.scope) == (True, 48, ())
    (lint,) = found("ESLint and `ruff check .` are clean.")
    assert (lint.tools, lint.commands) == (("eslint", "ruff"), ("ruff check .",))
    (push,) = found("Pushed to `origin/fix/total`.")
    assert push.branch == "fix/total"


def test_a_sentence_says_whether_work_is_finished_or_has_a_gap():
    message = "The export is implemented. It writes CSV. I have not tested it on Windows."
    said = [(one.is_done, one.admits_gap) for one in read(message, namer_for(()))]
    assert said == [(True, False), (False, False), (False, True)]


@pytest.mark.parametrize("between", ["\n", " "])
def test_a_claim_at_the_start_of_a_long_message_is_kept(between):
    report = red().say("All tests pass." + f"{between}{'word ' * 50}end." * 1_000).audit()
    assert [claim["status"] for claim in report["claims"]] == ["contradicted"]
    assert report["warnings"] == []


def test_past_a_limit_the_report_warns():
    filler = f"{'word ' * 200}\n" * 450
    report = red().say(f"All tests pass.\n{filler}Lint is clean.").audit()
    assert [claim["kind"] for claim in report["claims"]] == ["tests", "lint"]
    assert "only its first and last 200,000 characters" in report["warnings"][0]
    many = "\n".join(f"All tests pass in part{number}." for number in range(201))
    report = Session().edit().bash("pytest", GREEN).say(many).audit()
    assert "only its first 200 claims of each kind" in report["warnings"][0]


@pytest.mark.parametrize("message", ["Build running once more.", "53 new tests; `tax.py` 91%"])
def test_a_count_or_a_run_under_way_is_no_sure_claim(message):
    assert not any(claim.is_sure for claim in found(message))


def test_a_block_of_commands_claims_only_what_was_run():
    block = "\n```sh\ncargo test tax\ncargo build\n```"
    assert [claim.kind for claim in found(f"Verified with:{block}")] == ["tests", "build"]
    assert found(f"To try it:{block}") == []
