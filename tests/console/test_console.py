"""The console, over HTTP, against its own process."""

import getpass
import json
import os
import re
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from consoles import ASK, FAILS, FORM, HOSTILE, Console, console, png, save_transcript  # noqa: F401
from dispatching import eventually
from running import PAUSE, effects, save, touch, until

from stepcheck.ledger.opening import open_ledger

# ruff: noqa: F811


def settled(console, path="/runs/trial"):
    eventually(lambda: "At work now" not in console.get(path).text)
    return console.get(path)


def keep(content):
    with closing(open_ledger()) as ledger:
        return f"/evidence/{ledger.keep(content).removeprefix('sha256:')}"


def test_the_address_gives_the_inbox_and_finds_a_ledger_made_later(console, runner):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", console.address)
    first = console.get()
    assert first.status == 200 and "No question waits" in first.text
    assert not Path(os.environ["STEPCHECK_LEDGER"]).exists()
    assert "Set-Cookie" not in first.headers
    runner.run(ASK, what=f"{HOSTILE}\u202e")
    inbox = console.get()
    assert f"Ship {HOSTILE}\\u202e?" in inbox.text and b"<script>" not in inbox.content
    cookie = f"stepcheck-{console.port}={console.token}"
    assert console.send("GET", "/", Cookie=cookie).status == 403
    ended = console.close()
    assert console.token not in ended.out + ended.err


def test_what_cannot_be_served_is_refused(console, runner, monkeypatch):
    assert runner.text("serve", "--port", console.port).is_refusal("cannot listen")
    assert runner.text("serve", "--port", "65536").is_refusal("not a port")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert runner.text("serve").is_refusal("pip install 'stepcheck[console]'")


def test_the_guard(console, runner):
    target = f"/questions/{runner.run(ASK).question['id']}"
    inbox, signed = console.get(), console.signed(target)
    body = f"csrf={inbox.hidden('csrf')}&answer=yes"
    for path in ("/", "/runs/trial", "/console.css", keep(b"x"), "/none", "/?token=%C3%A9"):
        assert console.send("GET", path).status == 403
    replies = [
        (403, console.get(Host=f"other.example:{console.port}")),
        (403, console.send("POST", target, body)),
        (403, console.send("POST", signed, "answer=yes")),
        (403, console.send("POST", signed, body, Origin="null")),
        (403, console.send("POST", signed, body, Origin="http://127.0.0.1:1")),
        (400, console.send("POST", signed, f"{body}%ff")),
        (413, console.send("POST", signed, **{"Content-Length": "9999999"})),
        (413, console.send("POST", signed, iter([b"x" * 2**16] * 16 + [b"x"]))),
        (414, console.get("/" + "x" * 5_000)),
        (431, console.get(Padding="x" * 40_000)),
        (405, console.get(target)),
        (400, console.get("/runs?before=x")),
        (404, console.get("/runs/%00%ff")),
        (404, console.get("/items/trial")),
        (404, console.get("/runs/trial/steps/99")),
        (404, console.get("/audits/flow.yaml")),
        (404, console.get("/evidence/flow.yaml")),
        (200, inbox),
    ]
    assert [reply.status for _, reply in replies] == [status for status, _ in replies]
    for _, reply in replies:
        policy = reply.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-store"
    assert runner.show().questions


def test_racing_answers_succeed_if_they_are_the_winners_and_the_run_goes_on_once(console, runner):
    flow = ASK.replace("    show:", "    on_fail: continue\n    show:")
    target, inbox = f"/questions/{runner.run(flow).question['id']}", console.get()
    given = ["yes", "no"] * 3
    with ThreadPoolExecutor(len(given)) as pool:
        replies = list(pool.map(lambda word: console.post(target, inbox, answer=word), given))
    settled(console)
    winner = json.loads(runner.show("approve").out)["step"]["output"]["decision"]
    assert [reply.status for reply in replies] == [303 if one == winner else 409 for one in given]
    told = max(replies, key=lambda reply: reply.status)
    assert f"already answered by {getpass.getuser()}" in told.text
    assert console.post(target, inbox, answer=winner).status == 303
    assert "1 resume in all" in settled(console).text and effects() == ["it"]


def test_answers_in_quick_succession_are_all_taken_up(console, runner):
    flow = "steps:\n  - {id: each, foreach: [a, b, c], as: x, parallel: 3, do: [%s]}"
    asked, inbox = runner.run(flow % "{id: ask, human: 'Go on?'}").questions, console.get()
    assert len(asked) == 3
    for question in asked:
        assert console.post(f"/questions/{question['id']}", inbox, answer="yes").status == 303
    settled(console)
    assert runner.show().status == "passed"


def test_an_answer_that_a_live_driver_takes_up_causes_no_resume(console, runner):
    live = runner.start(f"""
        steps:
          - id: each
            foreach: [ask, work]
            as: x
            parallel: 2
            do:
              - id: which
                if: ${{{{ iter.x == 'ask' }}}}
                then: [{{id: ask, human: "Go on?"}}]
                else:
                  - id: work
                    run: {until("go")}; echo once >> effects; false
                    idempotent: true
        """)
    eventually(lambda: "Go on?" in console.get().text or live.process.poll() is not None)
    assert live.process.poll() is None, live.wait()
    console.post("/questions/q1", console.get(), answer="yes")
    eventually(lambda: runner.show().verdicts["each[0]/which/ask"] == "pass")
    touch("go")
    assert live.wait().status == "failed"
    settled(console)
    assert effects() == ["once"]


def test_supervision_is_kept(console, runner):
    runner.run(ASK, "--supervise=all")
    console.post("/questions/q1", console.get(), answer="yes")
    assert "Run step `ship`?" in settled(console).text and effects() == []


def test_a_failure_to_resume_is_shown(console, runner, project, monkeypatch):
    (folder := project / "gone").mkdir()
    monkeypatch.chdir(folder)
    runner.run(ASK)
    monkeypatch.chdir(project)
    folder.rename("moved")
    console.post("/questions/q1", console.get(), answer="yes")
    assert "which is not there" in settled(console).text
    Path("moved").rename(folder)
    page = console.get("/runs/trial")
    console.post("/runs/trial/resume", page, length=page.hidden("length"))
    assert "could not be resumed" not in settled(console).text
    assert runner.show().status == "passed"


def test_a_repeat_needs_consent_and_has_it_once(console, runner):
    runner.run(FAILS)
    page = console.get("/runs/trial")
    assert "may have acted before it failed" in page.text
    form = {"length": page.hidden("length")}
    console.post("/runs/trial/resume", page, **form)
    assert "Nothing was run" in settled(console).text and len(effects()) == 1
    for _ in range(2):  # a double click, and then the same form once the resume is over
        for _ in range(2):
            assert console.post("/runs/trial/resume", page, **form, repeat="charge").status == 303
        settled(console)
    assert console.post("/runs/trial/resume", page, **form).status == 409
    assert len(effects()) == 2


@pytest.mark.parametrize(("choice", "made"), [("adopt", 1), ("redo", 2)])
def test_a_step_in_doubt_is_settled_by_a_button(console, runner, choice, made):
    runner.crash(f"steps:\n  - id: push\n    run: echo once >> effects; {PAUSE}")
    page = console.get("/runs/trial")
    assert "cut off" in page.text
    console.post("/runs/trial/resume", page, length=page.hidden("length"))
    page = settled(console)
    buttons = re.findall(r'<button name="answer" value="(\w+)"', page.content.decode())
    assert buttons == ["adopt", "redo", "abort"] and len(effects()) == 1
    assert console.post("/questions/q1", page, answer=choice).status == 303
    settled(console)
    assert (runner.show().status, len(effects())) == ("passed", made)


def test_it_listens_on_the_ipv6_loopback(runner):
    with socket.socket(socket.AF_INET6) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    runner.run(ASK)
    console = Console("--host", "[::1]")
    try:
        assert console.address.startswith(f"http://[::1]:{console.port}/?token=")
        assert console.get(Host="[::1]:1").status == 403
        assert console.post("/questions/q1", console.get(), answer="no").status == 303
        settled(console)
    finally:
        assert "beyond this machine" not in console.close().err


def test_a_run_is_counted_and_coloured_as_on_a_terminal(console, runner):
    assert "0 of 2 steps verified" in runner.text("run", save(ASK), "--run-id=trial").out
    assert "0 of 2 steps verified" in console.get("/runs/trial").text
    assert "a question is open" in console.get("/runs").text
    runner.cancel()
    assert b'class="badge bad"' in console.get("/runs").content
    save_transcript("")
    assert b'class="badge bad"' in console.get("/audits").content


def test_cancel(console, runner):
    runner.run(ASK)
    page = console.get("/runs/trial")
    assert [console.post("/runs/trial/cancel", page).status for _ in range(2)] == [303, 303]
    assert runner.show().status == "cancelled"
    late = console.post("/questions/q1", page, answer="yes")
    assert late.status == 409 and "no longer being asked" in late.text


def test_the_inbox_lists_failed_runs_and_items(console, runner):
    runner.run("steps:\n  - {id: ship, run: 'false'}")
    runner.command("add", "Mend the build", "--check", "false")
    runner.command("done", "i1")
    inbox = console.get().text
    assert "flow · trial" in inbox and "i1 · its check failed" in inbox


def test_an_answer_clarifies_an_item(console, runner):
    runner.command("add", "Sort out the invoices")
    runner.command("clarify")
    inbox = console.get()
    assert runner.command("todo").question["text"] in inbox.text
    assert console.post("/questions/q1", inbox, answer=" ").status == 422
    words = "List the open invoices in invoices.md; done when invoices.md lists each open invoice"
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda _: console.post("/questions/q1", inbox, answer=words), range(3))
    assert [reply.status for reply in replies] == [303] * 3
    assert console.get("/items/i1").text.count("graded by the rules: pass") == 1
    assert runner.command("show", "i1").state == "clarified"
    assert "graded by the rules: pass" in console.get("/items/i1").text
    late = console.post("/questions/q1", inbox, answer="mine")
    assert late.status == 409 and getpass.getuser() in late.text and "mine" in late.text


def test_a_wrong_value_is_explained_and_kept(console, runner):
    runner.run(FORM)
    fields = dict(re.findall(r'for="q1-([^"]+)">(\w+)', console.get().content.decode()))
    good = {"name": HOSTILE, "minutes": "5", "urgent": "1", "zone": "1", "hosts": ""}
    for wrong in ({"minutes": "0"}, {"minutes": "NaN"}, {"zone": "9"}, {"hosts": "[oops"}):
        typed = {name: (good | wrong)[label] for name, label in fields.items()}
        reply = console.post("/questions/q1", console.get(), **typed)
        assert reply.status == 422 and HOSTILE in reply.text
        assert next(iter(wrong)) in re.search("Not recorded:.*", reply.text)[0]


@pytest.mark.parametrize("start", ["", "?from=150"])
def test_a_long_run_gives_a_short_page(console, runner, start):
    body = "{id: one, assert: ['${{ iter.n >= 0 }}']}"
    flow = f"steps:\n  - {{id: each, foreach: {list(range(500))}, as: n, do: [{body}]}}"
    assert runner.run(flow).status == "passed"
    page = console.get(f"/runs/trial{start}")
    assert len(page.links("/runs/trial/steps/")) == (200 if start else 7)
    assert ("152 more steps" if start else "494 more steps") in page.text


def test_runs_are_paged(console, runner):
    for number in range(52):
        runner.run("steps: [{id: ask, human: Go}]", run=f"n{number}")
    first = console.get("/runs")
    older = console.get("/runs?" + re.search(r"before=\d+", first.content.decode())[0])
    assert first.links("/runs/") + older.links("/runs/") == [f"/runs/n{51 - n}" for n in range(52)]


def test_evidence_is_never_a_page(console):
    for content, kind in [
        (b"<!doctype html><script>alert(1)</script>", "text/plain"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "text/plain"),
        (png(), "image/png"),
        (png() + b"<script>", "application/octet-stream"),
        (png().replace(b"IDAT", b"IDAX"), "application/octet-stream"),
    ]:
        reply = console.get(keep(content))
        assert (reply.content, reply.headers.get_content_type()) == (content, kind)


def test_audits_of_found_and_kept_transcripts(console):
    path = save_transcript(HOSTILE)
    (found,) = set(console.get("/audits").links("/audits/"))
    assert path.stem not in found
    assert "Delivery" in console.get("/audits").text
    for target in (found, f"{keep(path.read_bytes())}/audit"):
        page = console.get(target)
        assert "contradicted" in page.text and "Timeline" in page.text
    assert "its claims are unknown" in console.get(f"{keep(b'plain words')}/audit").text


def test_a_damaged_record_gives_a_clear_page(console, runner):
    runner.run(ASK)
    with closing(sqlite3.connect(os.environ["STEPCHECK_LEDGER"])) as database, database:
        database.execute("DROP TRIGGER events_no_update")
        database.execute("UPDATE events SET body = '{}' WHERE seq = 2")
    page = console.get("/runs/trial")
    assert page.status == 500 and "damaged" in page.text and "ledger verify" in page.text
    assert [console.get(path).status for path in ("/", "/runs", "/audits")] == [200] * 3


def test_a_blank_required_text_is_asked_for_again(console, runner):
    question = runner.run(FORM).question["id"]
    fields = {"field-1": "5", "field-2": "0", "field-3": "0"}
    for blank in ("", " \r\n"):
        reply = console.post(
            f"/questions/{question}", console.get(), **fields, **{"field-0": blank}
        )
        assert reply.status == 422 and "name is blank" in reply.text
    whole = '{"name": " ", "minutes": 5, "urgent": true, "zone": 7}'
    assert runner.text("answer", question, whole).is_refusal("is blank")
    assert runner.show().question["id"] == question


def test_a_blank_answer_is_no_answer(console, runner):
    flow = "steps: [{id: ask, human: Name it, input: {type: string}}]"
    question = runner.run(flow).question["id"]
    assert console.post(f"/questions/{question}", console.get(), answer="").status == 422
    assert runner.text("answer", question, " ").is_refusal("the answer is blank")
    assert runner.show().question["id"] == question


def test_the_inbox_leads_with_an_item_whose_run_failed(console, runner):
    words = "--next", "Write hello in out.txt", "--done", "out.txt contains hello"
    runner.command("add", "Write the greeting", *words, "--check", "false")
    runner.command("clarify")
    runner.command("do", "i1", "--agent-command", "true", "--tries", "1")
    text = console.get().text
    assert "✗\xa0failed" in text and "clarified" not in text and "No question waits" not in text
