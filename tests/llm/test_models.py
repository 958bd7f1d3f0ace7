"""The model client: its routes, and each way in which a server can fail."""

import socket
import time
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest
from model_server import drips, hangs_up, http, says, serving, stalls

from stepcheck._util.network import is_loopback
from stepcheck.errors import InputError
from stepcheck.llm import (
    Message,
    ModelError,
    Profile,
    RefusedError,
    Route,
    Shape,
    TruncatedError,
    UnreachableError,
    UnusableError,
    client,
    complete,
    find_route,
)
from stepcheck.settings import Settings, user_file

KEY = "quite-an-ordinary-looking-key"
APART = """
[models]
url = "http://127.0.0.1:1/v1/"
model = "small"
key-variable = "OWN_KEY"
[models.standard]
url = "http://127.0.0.1:2/v1"
model = "large"
"""


def ask(server, deadline=60, **more):
    route = Route(server.url, "m", KEY, deadline)
    return complete(route, [Message("user", "Hello")], most_tokens=9, **more).text


def route(profile=Profile.FAST, own=None, warn=pytest.fail):
    if own is not None:
        user_file().parent.mkdir(parents=True, exist_ok=True)
        user_file().write_text(own)
    return find_route(Settings(Path.cwd()), profile, warn)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(monotonic=time.monotonic, time=time.time, sleep=taken.append)
    monkeypatch.setattr(client, "time", clock)
    return taken


def test_the_request(model):
    server = model("Hi")
    assert ask(server, shape=Shape("s", {"type": "object"})) == "Hi"
    ((path, headers, body),) = server.requests
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert body["messages"] == [{"role": "user", "content": "Hello"}]
    assert body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "s", "strict": True, "schema": {"type": "object"}},
    }


def test_content_in_parts(model):
    parts = [{"type": "thinking", "text": "Hm"}, {"text": None}, {"type": "text", "text": "Hi"}]
    assert ask(model(says(parts))) == "Hi"


@pytest.mark.parametrize(
    ("content", "reply"),
    [
        ('<think>Maybe {"a": 1}</think>{"a": 2}', '{"a": 2}'),
        ('Maybe {"a": 1}</think>{"a": 2}', '{"a": 2}'),
        ('<think>Maybe {"a": 1}', ""),
        ('{"a": "drop </think> tags"}', '{"a": "drop </think> tags"}'),
    ],
)
def test_a_draft_in_the_reasoning_is_not_the_reply(model, content, reply):
    assert ask(model(says(content))) == reply


@pytest.mark.parametrize(
    ("answer", "error", "words", "requests"),
    [
        (http(503), UnreachableError, "HTTP 503", 3),
        (http(429, {"error": "slow down"}), UnreachableError, "slow down", 3),
        (http(429, Retry_After=3_600), UnreachableError, "would pass the deadline", 1),
        (http(429, Retry_After="9" * 400), UnreachableError, "would pass the deadline", 1),
        (hangs_up, UnreachableError, "cannot be reached", 3),
        (http(200, b"{", Content_Length=99), UnreachableError, "cannot be reached", 3),
        (http(401, {"error": {"message": f"bad: {KEY}"}}), RefusedError, "bad: [masked]", 1),
        (http(404, {"detail": "no\x1b[2J"}), RefusedError, r"HTTP 404: no\x1b[2J", 1),
        (says(None, refusal="No."), RefusedError, "declined", 1),
        (says([{"type": "refusal", "refusal": "No."}]), RefusedError, "declined", 1),
        (says('{"a": 1}', "error"), UnusableError, "failed before the end", 1),
        (http(400, [{"error": {"message": "no such model"}}]), RefusedError, "no such model", 1),
        (http(408), UnreachableError, "HTTP 408", 3),
        (says("", "content_filter"), RefusedError, "declined", 1),
        (says("Once upon", "length"), TruncatedError, "ran out of tokens", 1),
        (http(200, b"<html>"), UnusableError, "/v1?", 1),
        (http(200, b"[" * 100_000), UnusableError, "no chat completion", 1),
        (http(200, {"choices": []}), UnusableError, "no chat completion", 1),
        (http(200, {"error": {"message": KEY}}), UnusableError, "[masked]", 1),
        (says("x" * client.MAX_BYTES), UnusableError, "limit of 1 MiB", 1),
    ],
)
def test_faults_are_told_apart(model, answer, error, words, requests):
    server = model(answer)
    with pytest.raises(ModelError) as caught:
        ask(server)
    assert (caught.type, len(server.requests)) == (error, requests)
    assert words in str(caught.value)
    assert KEY not in str(caught.value)


def test_a_reply_may_have_exactly_1_mib(model):
    body = b'{"choices": [{"message": {"content": "Hi"}}]}'
    assert ask(model(http(200, body.ljust(1 << 20)))) == "Hi"
    with pytest.raises(UnusableError, match="limit of 1 MiB"):
        ask(model(http(200, body.ljust((1 << 20) + 1))))


def test_the_third_try_counts(model):
    assert ask(model(http(500), hangs_up, "Hi")) == "Hi"


@pytest.mark.parametrize(
    "error",
    [
        {"message": "Invalid schema: 'maxLength' is not permitted", "param": "response_format"},
        {"message": "This response_format type is unavailable now", "param": None},
    ],
)
def test_a_model_that_takes_no_schema_is_asked_without_one(model, error):
    server = model(http(400, {"error": error}), "Hi")
    assert ask(server, shape=Shape("s", {"type": "object"})) == "Hi"
    assert ["response_format" in request.body for request in server.requests] == [True, False]


def test_nobody_listens(pauses):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(UnreachableError, match="refused"):
            ask(SimpleNamespace(url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"))
    assert len(pauses) == 2
    assert 0 < pauses[0] < pauses[1]


def test_retry_after_is_honoured(model, pauses):
    date = formatdate(time.time() + 3_000, usegmt=True)
    server = model(http(429, Retry_After=7), http(503, Retry_After=date), "Hi")
    assert ask(server, deadline=3_600) == "Hi"
    assert pauses == [7, pytest.approx(3_000, abs=300)]


@pytest.mark.parametrize("header", ["soon", "-5", "²", "Mon, 01 Jan 2001 00:00:00 GMT"])
def test_a_useless_retry_after_is_passed_over(model, pauses, header):
    assert ask(model(http(429, Retry_After=header), "Hi")) == "Hi"
    assert pauses == [0]


@pytest.mark.parametrize(
    "answer",
    [stalls, drips(b"HTTP/1.1 200 OK\r\nX-Slow:"), drips(b"HTTP/1.1 200 OK\r\n\r\n")],
    ids=["silence", "headers", "body"],
)
def test_the_deadline_holds(model, answer):
    server = model(answer)
    with pytest.raises(UnreachableError, match="by the deadline"):
        ask(server, deadline=0.5)
    if answer is not stalls and server.requests:
        assert server.answered.wait(30), "the connection was left open"


def test_a_redirect_is_not_followed(model):
    with serving("Hi") as elsewhere:
        for status in (302, 307):
            with pytest.raises(RefusedError, match="redirects"):
                ask(model(http(status, Location=f"{elsewhere.url}/chat/completions")))
        assert not elsewhere.requests


def test_loopback_goes_through_no_proxy(model, monkeypatch):
    with serving("from the proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        server = model("direct")
        assert ask(server) == "direct"
        monkeypatch.setattr("stepcheck._util.network.is_loopback", lambda url: False)
        assert ask(server) == "from the proxy"


def test_what_counts_as_loopback():
    hosts = ["localhost", "LOCALHOST.", "127.8.0.1", "[::1]", "localhost.example", "192.0.2.1"]
    assert [is_loopback(f"http://{host}:1/v1") for host in hosts] == [True] * 4 + [False] * 2


def test_fields_that_a_reasoning_model_rejects_are_mended_once(model):
    fields = ("max_tokens", "temperature", "temperature")
    server = model(*(http(400, {"error": {"param": field}}) for field in fields))
    with pytest.raises(RefusedError):
        ask(server)
    _, _, last = server.requests
    assert last.body["max_completion_tokens"] == 9
    assert not {"max_tokens", "temperature"} & last.body.keys()


VIOLATION = {"loc": ["body", "temperature"], "input": {"max_tokens": 9}}


@pytest.mark.parametrize(
    ("status", "error", "field"),
    [
        (400, {"error": {"message": "invalid temperature: only 1 is allowed"}}, "temperature"),
        (400, {"error": {"message": "`temperature` is deprecated", "param": None}}, "temperature"),
        (422, {"message": "Invalid params: temperature must be in range (0, +inf)"}, "temperature"),
        (422, {"message": {"detail": [VIOLATION]}}, "temperature"),
        (400, {"error": {"message": "Failed", "metadata": {"raw": "Temperature"}}}, "temperature"),
        (400, {"error": {"message": "'max_tokens' is not supported", "param": None}}, "max_tokens"),
        (400, {"error": {"message": "This model does not support json_schema"}}, "response_format"),
    ],
)
def test_a_field_is_left_out_wherever_the_server_names_it(model, status, error, field):
    server = model(http(status, error), "Hi")
    assert ask(server, shape=Shape("s", {"type": "object"})) == "Hi"
    first, second = (request.body.keys() for request in server.requests)
    assert first - second == {field}


LOADING = http(503, {"error": {"code": 503, "message": "Loading model"}})


def test_a_server_that_is_loading_is_waited_for(model, pauses, monkeypatch):
    server = model(hangs_up, *[LOADING] * 40, hangs_up, "Hi")
    monkeypatch.setattr(client, "FIRST_PAUSE_S", 0.5)
    assert ask(server) == "Hi"
    assert sum(pauses) > 60 and max(pauses) == 2


def test_the_wait_for_a_loading_server_ends_by_the_callers_deadline(model, monkeypatch):
    server, waited = model(LOADING), []
    start = time.monotonic()
    clock = SimpleNamespace(monotonic=lambda: start + sum(waited), sleep=waited.append)
    monkeypatch.setattr(client, "time", clock)
    monkeypatch.setattr(client, "FIRST_PAUSE_S", 0.5)
    with pytest.raises(UnreachableError, match=r"Loading model; the wait .* deadline"):
        ask(server, deadline=600, until=start + 30)
    assert 28 <= sum(waited) < 30


def counting(tokens):
    answer = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": tokens}}
    return http(200, answer)


@pytest.mark.parametrize("tokens", [4_096, 4_095, 2_050])
def test_an_answer_to_a_prompt_that_was_cut_is_not_used(model, tokens):
    with pytest.raises(RefusedError, match="cut the prompt"):
        ask(model(counting(tokens)))
    assert ask(model(counting(tokens), counting(tokens + 16))) == "Hi"
    assert ask(server := model(counting(tokens + 100))) == "Hi" and len(server.requests) == 1


def test_one_key_is_never_sent_to_two_remote_servers(monkeypatch):
    monkeypatch.setenv("STEPCHECK_MODEL_KEY", "common")
    monkeypatch.setenv("OWN_KEY", KEY)
    apart = APART.replace("127.0.0.1:1", "a.example").replace("127.0.0.1:2", "b.example")
    assert (route(own=apart).key, route(Profile.STANDARD).key) == (KEY, "common")
    with pytest.raises(InputError, match=r"two servers, a\.example and b\.example"):
        route(own=apart.replace('key-variable = "OWN_KEY"', ""))


def test_there_is_no_default_route(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert route() is None


def test_profiles_are_routed_apart_and_a_key_stays_with_its_url(monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    assert route(own=APART) == Route("http://127.0.0.1:1/v1", "small", KEY)
    assert KEY not in repr(route())
    assert route(Profile.STANDARD) == Route("http://127.0.0.1:2/v1", "large", "")
    monkeypatch.setenv("STEPCHECK_MODEL_URL", "http://127.0.0.1:3/v1")
    assert route() == Route("http://127.0.0.1:3/v1", "small", "")
    monkeypatch.setenv("STEPCHECK_MODEL", "other")
    monkeypatch.setenv("STEPCHECK_MODEL_KEY", "another")
    assert {route(one) for one in Profile} == {Route("http://127.0.0.1:3/v1", "other", "another")}


def test_a_project_cannot_set_a_route():
    Path("stepcheck.toml").write_text(APART)
    warnings = []
    assert route(warn=warnings.append) is None
    assert "stepcheck.toml: `models` is ignored" in warnings[0]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("", "has no url"),
        ("url = 5", "`models.url` must be a text"),
        ('url = "127.0.0.1:1"', "not an http or https URL"),
        ('url = "file:///v1"', "not an http or https URL"),
        ('url = "http://127.0.0.1:port"', "not an http or https URL"),
        (f'url = "http://me:{KEY}@127.0.0.1:1"', "cannot hold a password"),
        (f'url = "http://127.0.0.1:1"\nkey-variable = "{KEY}"', "variable that is not set"),
        ('url = "http://127.0.0.1:1"\nkey-variable = "TORN"', "holds a space"),
        (f'[models.fast]\nkey = "{KEY}"', "`models.fast.key` is not a setting"),
    ],
)
def test_a_faulty_route_is_named_without_its_key(lines, words, monkeypatch):
    monkeypatch.setenv("TORN", f"{KEY}\nmore")
    with pytest.raises(InputError, match=words) as caught:
        route(own=f'[models]\nmodel = "m"\n{lines}')
    assert KEY not in caught.value.message + caught.value.help
