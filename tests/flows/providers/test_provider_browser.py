"""Browser steps, in a real Chromium, on pages served on loopback."""

import json
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from conftest import need
from dispatching import eventually
from running import FAILED, PASSED, WAITING, save

from stepcheck.flows.calls import ELEMENT_CHECK

FORM = b"""<!doctype html><title>Shop</title>a-long-secret-value<h1>Order <b>tea</b></h1>
<form method=post action=/order>
<label>Name <input id=name name=name></label>
<input id=pin name=pin type=password value=preset-pin>
<select id=size name=size><option value=s>Small<option value=l>Large</select>
<input id=gift type=checkbox><textarea id=note>Ring twice</textarea>
<button id=send>Send</button><fieldset disabled><button id=off>Later</button></fieldset>
</form><ul><li>one<li>two</ul><p id=error hidden>Sold out</p>
<details><summary>More</summary><p id=folded>Small print</p></details>"""
THANKS = b"<!doctype html><h1 id=thanks>Thank you</h1><p>Order 7</p>"


@pytest.fixture
def shop(serve):
    """With `holds` set, it takes an order and never answers."""
    need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not on PATH")
    need(find_spec("playwright") and find_spec("bs4"), "the `browser` extra is not installed")
    released = threading.Event()

    def respond(request):
        if request.command == "POST":
            server.orders.append(parse_qs(request.body.decode()))
            return (None, released.wait()) if server.holds else (200, THANKS)
        if request.path == "/orders":
            return 200, b"%d orders" % len(server.orders)
        return 200, FORM

    server = serve(respond)
    server.orders, server.holds = [], False
    yield server
    released.set()


def opening(shop, steps):
    return f"steps:\n- {{id: open, browser: '{shop.url}', idempotent: true}}\n{steps}"


def checks(runner, step):
    found = json.loads(runner.show(step).out)["step"]["checks"]
    return {check["id"]: check["result"] for check in found}


def browsers_of(pid):
    parents, names = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().rpartition(")")
            child = int(stat.parent.name)
            parents[child], names[child] = int(rest.split()[1]), name
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return [member for member in family if "chrom" in names[member]]


def lives(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    return False


CASES = {
    "pass": [
        "browser: h1, text: Order tea",
        "browser: li, text: two",
        "browser: '#gift:checked'",
        "element: '#size', text: l",
        "element: '#note', contains: twice",
        "element: title, text: Shop",
        "element: {role: button, name: Send}, state: enabled",
        "element: {role: textbox, name: Name}, contains: Ada",
        "element: '#error', state: present",
        "element: '#thanks', state: absent",
    ],
    "fail": [
        "browser: body, text: Sold out",
        "element: li",
        "element: li, text: one",
        "element: h1, text: Order",
        "element: '#error'",
        "element: '#folded'",
        "element: '#off', state: enabled",
        "element: {role: button, name: Sen}, state: present",
    ],
    "unknown": ["browser: 'a[', text: x", "browser: 'input:focus'", "element: '#pin', text: x"],
}


def test_a_form_is_sent_and_then_judged_offline_as_it_was_live(runner, shop, monkeypatch):
    from stepcheck.flows.providers.browser.snapshots import answer

    wanted = {f"{kind}{n}": kind for kind, cases in CASES.items() for n in range(len(cases))}
    cases = [case for cases in CASES.values() for case in cases]
    table = ", ".join(f"{{id: {name}, {case}}}" for name, case in zip(wanted, cases, strict=True))
    monkeypatch.setenv("TOKEN", "a-long-secret-value")
    name = "Ada '\"); alert(1) //"
    steps = f"""\
- {{id: secret, run: 'true', env: {{T: '${{{{ secrets.TOKEN }}}}'}}}}
- {{id: name, browser: {{fill: '#name', value: {json.dumps(name)}}}}}
- {{id: pin, browser: {{fill: '#pin', value: typed-pin}}}}
- {{id: size, browser: {{fill: '#size', value: Large}}}}
- {{id: gift, browser: {{click: '#gift'}}}}
- {{id: live, assert: [{table}], on_fail: continue}}
- {{id: send, browser: {{click: '#send'}}, expect: [{{browser: '#thanks'}}]}}
- {{id: past, assert: [{table}], on_fail: continue, from: send, which: before}}
- {{id: read, browser: {{read: p}}}}
outputs: {{order: '${{{{ steps.read.output.text }}}}', page: '${{{{ steps.send.output.text }}}}'}}
"""
    result = runner.run(opening(shop, steps))
    assert result.outputs == {"order": "Order 7", "page": "Thank you\nOrder 7"}, result
    assert shop.orders == [{"name": [name], "pin": ["typed-pin"], "size": ["l"]}]
    assert checks(runner, "live") == checks(runner, "past") == wanted

    stored = runner.text("show", "trial", "send", "--evidence", "before.page.json").out
    assert "Ada" in stored and "typed-pin" not in stored and "preset-pin" not in stored
    assert "a-long-secret-value" not in stored
    assert "image/png" in runner.show("send", "--evidence", "after.png").out
    assert runner.show("send", "--evidence", "before.png").exit == 2  # it would show the secret

    def count(channel, **selector):
        predicate = {"type": "elementState", "selector": selector, "state": "present"}
        asked = {"predicate": predicate, "channel": channel}
        return answer(ELEMENT_CHECK, asked, stored.encode()).message

    tea = {"value": "TEA", "mode": "contains", "caseSensitive": False}
    assert count("dom", text=tea) == "one element matches"
    assert count("uiTree", role="button", css="form *", identifier="off") == "one element matches"
    assert count("uiTree", role="heading", identifier="off") == "no element matches"
    assert count("uiTree", identifier="error") == "no element matches"
    assert "no other context" in count("dom", css="p", context={"contextKind": "native"})

    monkeypatch.setenv("STEPCHECK_BROWSER_EXECUTABLE", "absent")
    asked = len(shop.asked)
    edited = opening(shop, steps.replace("{browser: '#thanks'}", "{element: p, text: Order 7}"))
    assert "on the archive it passes" in runner.preview(edited).out
    send = runner.resume(edited).step("send")
    assert (send["verdict"], send["degraded"], len(shop.asked)) == ("pass", False, asked)
    assert "it fails its changed checks" in runner.preview(edited.replace("r 7", "r 8")).out


def test_a_pass_from_a_later_channel_is_degraded(runner, shop):

    flow = save(opening(shop, "- {id: see, assert: [{element: {role: heading}}]}"))
    ir = json.loads(runner.text("flow", "compile", flow).out)
    ir["body"][1]["assertions"][0]["verifyVia"] = ["dom", "uiTree"]
    path = Path("flow.json")
    path.write_text(json.dumps(ir))
    hashes = runner.command("flow", "hash", path)
    ir["irHash"] = hashes.irHash
    ir["body"][1] |= hashes.steps["see"]
    path.write_text(json.dumps(ir))
    see = runner.run(path).step("see")
    assert (see["verdict"], see["degraded"]) == ("pass", True)


def test_what_cannot_be_done_fails_with_nothing_sent(runner, shop):
    faults = {
        "{click: li}": "2 elements match",
        "{click: 'text=Send'}": "not a CSS selector",
        "{click: '#off'}, timeout: 4s": "disabled",
        "{read: '#pin'}": "password",
        "{goto: 'file:///absent'}": "http://",
    }
    steps = (f"- {{id: s{n}, browser: {act}, on_fail: continue}}\n" for n, act in enumerate(faults))
    result = runner.run(opening(shop, "".join(steps)))
    assert result.end == FAILED and not shop.orders
    for n, words in enumerate(faults.values()):
        assert words in result.step(f"s{n}")["summary"]
        assert '"sent":false' in runner.show(f"s{n}", "--events").out.replace(" ", "")


def test_each_parallel_round_has_its_own_page(runner, shop):
    steps = f"""\
- id: each
  foreach: [Ada, Bo, Cy]
  as: who
  parallel: 2
  do:
  - {{id: own, browser: '{shop.url}'}}
  - {{id: name, browser: {{fill: '#name', value: '${{{{ iter.who }}}}'}}}}
  - {{id: send, browser: {{click: '#send'}}}}
- {{id: still, assert: [{{element: '#send'}}]}}
"""
    assert runner.run(opening(shop, steps)).end == PASSED
    assert sorted(order["name"] for order in shop.orders) == [["Ada"], ["Bo"], ["Cy"]]


@pytest.mark.parametrize(
    ("guard", "end"),
    [
        ("", WAITING),
        ("done_if: [{browser: '#thanks'}], on_drift: {repair: ./reopen.yaml}", WAITING),
        ("done_if: [{http: 'URL/orders', contains: 1 orders}]", PASSED),
    ],
)
def test_a_killed_run_leaves_no_browser_and_never_sends_twice(runner, shop, guard, end):
    need(sys.platform == "linux", "processes are found through /proc")
    shop.holds = True
    save(opening(shop, ""), "reopen.yaml")
    step = f"- {{id: send, browser: {{click: '#send'}}, {guard.replace('URL', shop.url)}}}"
    live = runner.start(opening(shop, step))
    eventually(lambda: shop.orders)
    browsers = browsers_of(live.process.pid)
    assert browsers
    os.kill(live.process.pid, signal.SIGKILL)
    live.wait()
    eventually(lambda: not any(map(lives, browsers)))
    shop.holds = False
    result = runner.resume()
    assert (result.end, len(shop.orders)) == (end, 1)
    if end == WAITING:
        assert result.question["purpose"] == "doubt"


def test_a_click_without_an_answer_is_in_doubt_and_is_not_retried(runner, shop):
    shop.holds = True
    guard = f"timeout: 4s, retry: 2, done_if: [{{http: '{shop.url}/orders', contains: shipped}}]"
    result = runner.run(opening(shop, f"- {{id: send, browser: {{click: '#send'}}, {guard}}}"))
    assert (result.question["purpose"], len(shop.orders)) == ("doubt", 1)
    assert "timedOut" in runner.show("send", "--events").out


def test_a_stop_ends_the_browser(runner, shop):
    need(sys.platform == "linux", "processes are found through /proc")
    shop.holds = True
    live = runner.start(opening(shop, "- {id: send, browser: {click: '#send'}, timeout: 1h}"))
    eventually(lambda: shop.orders)
    browsers = browsers_of(live.process.pid)
    assert browsers
    live.process.terminate()
    result = live.wait()
    assert result.exit == 128 + signal.SIGTERM and "Traceback" not in result.err
    assert not any(map(lives, browsers))


def test_after_a_wait_the_page_is_gone_until_a_repair_opens_it(runner, shop):
    flow = opening(shop, "- {id: ask, human: 'Go?'}\n- {id: send, browser: {click: '#send'}MORE}")
    assert runner.run(flow.replace("MORE", "")).end == WAITING
    assert "on_drift" in runner.reply("yes").step("send")["summary"]
    guard = ", preflight: [{element: '#thanks', state: absent}]"
    assert "could not tell" in runner.resume(flow.replace("MORE", guard)).message
    save(opening(shop, ""), "reopen.yaml")
    mended = flow.replace("MORE", f"{guard}, on_drift: {{repair: ./reopen.yaml}}")
    assert (runner.resume(mended).end, len(shop.orders)) == (PASSED, 1)


def test_a_missing_browser_or_extra_is_refused_before_anything_runs(runner, monkeypatch):
    need(find_spec("playwright") and find_spec("bs4"), "the `browser` extra is not installed")
    flow = "steps: [{id: a, file: {write: made, content: x}}, {id: b, browser: {read: p}}]"
    Path("stepcheck.toml").write_text(f"[browser]\nexecutable = '{sys.executable}'")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    if sys.platform == "linux":
        assert runner.run(flow).is_refusal("apt install chromium")
    for absent in ("absent", "~no-such-user/chrome"):
        monkeypatch.setenv("STEPCHECK_BROWSER_EXECUTABLE", absent)
        assert runner.run(flow).is_refusal("STEPCHECK_BROWSER_EXECUTABLE")
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert runner.run(flow).is_refusal("stepcheck[browser]")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ("element: '${{ env.runId }}'", "wrong-value"),
        ("element: p, state: absent, text: x", "conflicting-keys"),
        ("element: {}", "missing-key"),
    ],
)
def test_a_wrong_element_check_is_refused(runner, check, code):
    flow = save(f"steps: [{{id: a, assert: [{{{check}}}]}}]")
    assert [one["code"] for one in runner.command("flow", "check", flow).diagnostics] == [code]


def test_a_page_that_lacks_what_is_expected_fails_the_action(runner, shop):
    step = "- {id: gift, browser: {click: '#gift'}, expect: [{browser: '#thanks', within: 1ms}]}"
    assert runner.run(opening(shop, step)).verdicts["gift"] == "fail"
