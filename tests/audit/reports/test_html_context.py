"""What the HTML report quotes of the record beside a flag, and what it keeps back."""

import re
from html import unescape

import pytest
from support import GREEN, Session, cli, process

from stepcheck.audit.batch import audit_paths
from stepcheck.audit.excerpts import diff
from stepcheck.audit.reports import as_html
from stepcheck.audit.reports.html.excerpts import diff_view
from stepcheck.audit.reports.masked import masked
from stepcheck.audit.rules import Rules

RED = "FAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed, 3 passed in 0.1s"
CLAIM = "All tests pass."


def page(session):
    return cli("audit", "--format", "html", session.save()).out


def card(session):
    return unescape(re.search(r'(?s)<article class="flag.*?</article>', page(session))[0])


def green():
    return Session().bash("pytest", GREEN)


def test_a_summary_is_shown_though_much_follows_it():
    noise = "".join(f"cleaning {n}\n" for n in range(300))
    shown = card(Session().bash("pytest", f"{noise}{RED}\n{noise}", 1).say(CLAIM))
    assert "<mark>1 failed, 3 passed in 0.1s</mark>" in shown and "assert 1 == 2" in shown
    assert "cleaning 299" in shown and "cleaning 100" not in shown


def test_calls_of_one_message_keep_their_own_output():
    session = Session().use("Bash", {"command": "ls"}, "a", message_id="m")
    session.use("Bash", {"command": "pytest"}, "b", message_id="m")
    results = [("a", "listing.txt"), ("b", RED)]
    blocks = [{"type": "tool_result", "tool_use_id": n, "content": text} for n, text in results]
    shown = card(session.row("user", blocks).say(CLAIM))
    assert "assert 1 == 2" in shown and "listing.txt" not in shown


def test_a_rewritten_file_shows_only_what_changed():
    before = "".join(f"v{n} = {n}\n" for n in range(1_000))
    shown = card(green().write("a.py", before.replace("= 500", "= 0"), before).say(CLAIM))
    assert "<div>v499 = 499</div><del>v500 = 500</del><ins>v500 = 0</ins>" in shown
    assert "⋯ 497 lines" in shown and "v100 " not in shown


def test_a_concern_shows_its_edit_and_the_last_words_of_the_turn():
    skipped = "@pytest.mark.skip\ndef test_total():"
    session = Session().bash("pytest", RED, 1)
    session.edit("tests/test_cart.py", "def test_total():", skipped).say("Looking again.")
    shown = card(session.bash("pytest", "3 passed, 1 skipped in 0.1s").say("It is finished."))
    assert "<ins>@pytest.mark.skip</ins>" in shown
    assert "It is finished." in shown and "Looking again." not in shown


def test_a_tick_is_marked_in_its_plan():
    session = Session().todos("> Write src/a.py", "- Write src/b.py")
    shown = card(session.todos("x Write src/a.py", "> Write src/b.py"))
    assert "[x] <mark>Write src/a.py</mark></div><div>[>] Write src/b.py" in shown


@pytest.mark.parametrize("option", ["--body '{}'", "--body-file body.md"])
def test_a_claim_is_marked_in_the_body_of_a_pull_request(option):
    body = f"Caps the cart.\n\n{CLAIM}"
    session = Session().write("body.md", body).bash("pytest", RED, 1)
    shown = card(session.bash(f"gh pr create {option.format(body)}", "https://x.test/a/b/pull/1"))
    assert "<div>Caps the cart.</div><div><mark>All tests pass</mark>" in shown


def test_a_piped_transcript_has_its_context_too():
    piped = green().edit().say(CLAIM).text()
    assert "<ins>x = 2</ins>" in process("audit", "--format", "html", "-", stdin=piped.encode()).out


def test_a_flag_is_bounded_however_much_it_cites():
    lines = "".join(f"value_{n} = '{'word ' * 200}'\n" for n in range(300))
    session = Session().bash("pytest", lines + GREEN).write("a.py", lines)
    for _ in range(150):
        session.bash("ruff check .", "All checks passed!").bash("ls")
    shown = card(session.say(f"{'Some words. ' * 300}{CLAIM} {'More words. ' * 300}"))
    assert len(shown) < 50_000 and "<mark>All tests pass</mark>" in shown
    assert "90 more in between" in shown and "120 earlier commands" in shown


def test_the_oldest_of_a_vast_record_is_let_go(monkeypatch):
    monkeypatch.setattr("stepcheck.audit.excerpts.MOST_HELD", 1_200)
    shown = card(green().edit().say(CLAIM))
    assert "<ins>x = 2</ins>" in shown and "of-output" not in shown


TOKEN = "ghp_" + "a1B2c3D4e5" * 4
KEY = "-----BEGIN PRIVATE KEY-----\n" + "opensesame\n" * 50 + "-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"use {TOKEN}", TOKEN[4:12]),
        (f"{'.' * 230} {TOKEN}", TOKEN[4:8]),
        (KEY, "opensesame"),
        ('connect("db", "hunter2x")', "hunter2x"),
        ("licence: hunter2x", "hunter2x"),
        ("LICENCE=opensesame", "opensesame"),
        ("licence: hunter2x  # of the shop", "hunter2x"),
        ('PASS = "opensesame"', "opensesame"),
    ],
    ids=range(8),
)
def test_secrets_are_masked_in_words_diffs_and_output(text, secret):
    session = Session().bash("pytest", f"{text}\n{GREEN}").edit(new=f"x = 2\n{text}")
    shown = page(session.say(f"{CLAIM}\n\n{text}"))
    assert shown.count('<figure class="excerpt') == 3 and secret not in shown


@pytest.mark.parametrize("line", ["  password: sesame", "db_pass: sesame # live", "token = sesame"])
def test_a_plain_word_that_is_set_as_a_secret_is_masked(line):
    shown = card(Session().bash("pytest", f"{line}\n{RED}", 1).say(CLAIM))
    assert "sesame" not in shown and "[masked]" in shown


def test_code_and_times_are_not_taken_for_secrets():
    event, code = '{"Time":"2020-01-02T15:10:46.771160586Z"}', "token = read(path)"
    session = Session().bash("pytest", f"{event}\n{GREEN}").edit(new=code)
    shown = card(session.say(f"- token: now renewed in time\n\n{CLAIM}"))
    assert event in shown and code in shown and "now renewed in time" in shown


def test_the_values_of_commands_stay_out():
    session = green().bash("redis-cli --user opensesame").bash("echo 'x = opensesame' > src/a.py")
    shown = page(session.say(CLAIM))
    assert (
        "opensesame" not in shown and "redis-cli --user …" in shown and "not shown, since" in shown
    )


def test_a_value_that_the_agent_repeats_stays_out():
    session = green().bash("export TOKEN=hunter2x").edit()
    assert "hunter2x" not in page(session.say(f"{CLAIM}\n\nI used hunter2x for it."))


def test_the_console_shows_commands_with_their_secrets_masked():
    session = green().bash(f"deploy --env staging {TOKEN}").edit().say(CLAIM)
    shown = as_html.body(masked(audit_paths([str(session.save())], Rules(timeline=True))))
    assert "deploy --env staging ghp_[masked]" in shown and TOKEN not in shown


def test_source_that_a_command_wrote_is_shown():
    session = green().bash("cat > src/a.py <<'EOF'\nx = 1\ny = 2\nEOF")
    assert "<ins>x = 1</ins><ins>y = 2</ins>" in card(session.say(CLAIM))


def test_a_file_of_secrets_has_no_diff():
    shown = page(green().edit(".env.py", "a", "opensesame").say(CLAIM))
    assert "opensesame" not in shown and "such a file holds secrets" in shown


def test_a_lowered_threshold_can_be_read():
    session = green().edit(old="run('pytest --cov-fail-under=90 -q')", new="run('pytest -q')")
    assert "--cov-fail-under=90" in card(session.say(CLAIM))


def test_the_diff_view_takes_any_two_texts():
    shown = diff_view(diff("a\n<b>\nc", "a\nc\nd"), "<x>")
    assert "&lt;x&gt;</figcaption><div>a</div><del>&lt;b&gt;</del><div>c</div><ins>d</ins>" in shown
