"""The HTTP provider, against servers on loopback."""

import gzip
import shutil
import socket
import ssl
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from conftest import need
from performing import KEY, kind, perform
from servers import certify

from stepcheck.flows.calls import is_cut

SECRET = [{"name": "TOKEN", "header": "X-Token", "prefix": "Bearer "}]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self)
        script = self.server.script
        step = script[min(len(self.server.asked), len(script)) - 1]
        with suppress(OSError):
            step(self) if callable(step) else self.wfile.write(step)

    do_GET = do_HEAD = do_POST = do_PUT = answer


@pytest.fixture
def serve(monkeypatch):
    """Each request gets the script's next response, and the last one repeats."""
    monkeypatch.setenv("TOKEN", "hunter2-é")
    servers = []

    def start(*script, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.script, server.asked = script, []
        server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def reply(status=200, body=b"", *headers):
    lines = (f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}", *headers, "", "")
    return "\r\n".join(lines).encode() + body


def endless(start, piece=b"x"):
    def drip(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(piece)
            time.sleep(0.005)

    return drip


def request(url, **more):
    return perform("http.request", url=url, **more)


def check(url, **more):
    return perform("http.check", url=url, **more)


def test_what_is_sent_and_what_comes_back(serve):
    server = serve(reply(201, b'{"id": 7}', "X-Many: a", "X-MANY: b"))
    url = f"{server.url}/a b/é?q=50%&r=%20#part".replace("//", "//me:p%40@")
    outcome = request(url, method="post", json={"b": 1, "a": "é"}, headers={"X-N": True})
    headers = {"content-length": "9", "x-many": "a, b"}
    assert outcome.output == dict(status=201, headers=headers, text='{"id": 7}', json={"id": 7})  # noqa: C408
    (asked,) = server.asked
    assert (asked.command, asked.path) == ("POST", "/a%20b/%C3%A9?q=50%25&r=%20")
    assert asked.body == '{"a":"é","b":1}'.encode()
    names = ("X-N", "Content-Type", "Idempotency-Key", "Authorization")
    assert [asked.headers[n] for n in names] == ["true", "application/json", KEY, "Basic bWU6cEA="]
    assert "me:" not in outcome.message


def test_a_secret_is_sent_and_its_echo_is_masked(serve):
    server = serve(reply(200, '["hunter2-é"]'.encode(), "X-Echo: hunter2-é"))
    output = request(server.url, secrets=SECRET).output
    assert server.asked[0].headers["X-Token"].encode("latin-1").decode() == "Bearer hunter2-é"
    assert (output["json"], output["headers"]["x-echo"]) == (["***"], "***")
    assert "hunter2" not in check(server.url, secrets=SECRET, contains="x").message


@pytest.mark.parametrize(
    ("status", "more", "expected"),
    [
        (204, {}, "succeeded"),
        (404, {}, "final"),
        (429, {}, "retryable"),
        (503, {}, "retryable"),
        (503, {"status": [200, 503]}, "succeeded"),
        (200, {"status": 201}, "final"),
    ],
)
def test_statuses(status, more, expected, serve):
    server = serve(reply(status))
    outcome = request(server.url, method="PUT", **more)
    assert (kind(outcome), outcome.output["status"], len(server.asked)) == (expected, status, 1)
    assert kind(check(server.url, **more)) is (expected == "succeeded")
    assert "Idempotency-Key" not in server.asked[1].headers


def test_a_refused_connection_sent_nothing():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        assert kind(request(url)) == kind(check(url)) == "retryable, unsent"
        assert request(url).message == f"GET {url} could not connect: connection refused"


def test_an_unknown_host_sent_nothing(monkeypatch):
    def unknown(*given):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert kind(request("http://localhost", method="POST")) == "retryable, unsent"


@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"nonsense\r\n",
        reply(200, b"whole")[:-1],
        b"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nwh",
        reply(200, gzip.compress(b"whole", mtime=0)[:-9], "Content-Encoding: gzip"),
        b"HTTP/1.1 200 X\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"whole", mtime=0)[:-9],
        endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
        endless(b"HTTP/1.1 200 X\r\nX-Slow: "),
        endless(b"HTTP/1.1 200 X\r\n\r\n"),
    ],
)
def test_without_a_whole_answer_the_effect_is_in_doubt(response, serve):
    server = serve(response)
    outcome = request(server.url, method="POST", body="x", ms=400)
    assert (kind(outcome), outcome.gone, len(server.asked)) == ("timedOut", True, 1)
    assert check(server.url, contains="needle", ms=100).status == "failed"


def test_a_stop_hangs_up(serve):
    stop, hung_up = Event(), Event()

    def wait(handler):
        stop.set()
        handler.rfile.read(1)
        hung_up.set()

    outcome = request(serve(wait).url, stop=stop, ms=None)
    assert (kind(outcome), outcome.gone) == ("lost", True) and hung_up.wait(10)


def test_control_characters_are_refused(serve, monkeypatch):
    server = serve(reply())
    monkeypatch.setenv("TOKEN", "hunter2\n")
    for tail, more in [
        ("/a\r\nX: y", {}),
        ("\t/", {}),
        ("x/", {}),
        ("", {"headers": {"A": "b\r\n C: d"}}),
        ("", {"secrets": SECRET}),
    ]:
        assert kind(request(server.url + tail, **more)) == "final, unsent"
    assert not server.asked


def test_headers_stay_with_their_origin(serve):
    other = serve()
    home = serve(
        reply(302, b"", "Location: /é"), reply(307, b"", f"Location: {other.url}"), reply()
    )
    other.script = [reply(301, b"", f"Location: {home.url}/back")]
    assert kind(request(home.url, secrets=SECRET, headers={"X-Mine": "1"})) == "succeeded"
    assert [asked.path for asked in home.asked] == ["/", "/%C3%A9", "/back"]
    ours = {"X-Token", "X-Mine", "Idempotency-Key"}
    carried = [ours & set(asked.headers) for asked in (*home.asked, *other.asked)]
    assert carried == [ours, ours, set(), set()]


@pytest.mark.parametrize(
    ("location", "more", "expected", "requests"),
    [
        ("/next", {"method": "POST"}, "final", 1),
        ("/next", {"status": 302}, "succeeded", 1),
        ("/again", {}, "final", 11),
        ("file:no-such-file", {}, "final", 1),
        ("http://[", {}, "final", 1),
    ],
)
def test_redirects_that_are_not_followed(location, more, expected, requests, serve):
    server = serve(reply(302, b"", f"Location: {location}"))
    outcome = request(server.url, **more)
    assert (kind(outcome), outcome.output["status"], len(server.asked)) == (expected, 302, requests)


@pytest.mark.parametrize(
    "response",
    [
        reply(200, b'"\xe9"', "Content-Type: text/plain; charset=ISO-8859-1"),
        reply(200, '"é"'.encode("utf-16-le"), "Content-Type: text/plain; charset=utf-16"),
        reply(200, '"é"'.encode("utf-8-sig")),
        reply(200, '"é"'.encode(), "Content-Type: text/plain; charset=zlib"),
        reply(200, gzip.compress('"é"'.encode(), mtime=0), "Content-Encoding: gzip"),
        reply(200, gzip.compress(b'"') + gzip.compress('é"'.encode()), "Content-Encoding: GZIP "),
        reply(200, zlib.compress('"é"'.encode()), "Content-Encoding: deflate"),
        reply(200, zlib.compress('"é"'.encode(), wbits=-15), "Content-Encoding: deflate"),
        reply(200, gzip.compress(zlib.compress('"é"'.encode())), "Content-Encoding: deflate, gzip"),
        reply(200, '"é"'.encode(), "Content-Encoding: utf-8"),
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + reply(200, '"é"'.encode()),
    ],
    ids=lambda _: "",
)
def test_the_ways_to_send_one_text(response, serve):
    output = request(serve(response).url).output
    assert (output["text"], output["json"]) == ('"é"', "é")


@pytest.mark.parametrize("body", [b"", b"NaN", b"[" * 100 + b"]" * 100, b"1e999", b'"\\ud800"'])
def test_json_that_cannot_be_kept_is_null(body, serve):
    outcome = request(serve(reply(200, body)).url)
    assert (kind(outcome), outcome.output["json"]) == ("succeeded", None)


def test_a_long_body_is_cut_but_searched_whole(serve):
    server = serve(reply(200, b'"' + b"a" * (1 << 20) + b"needle" + b"z" * (1 << 20) + b'"'))
    output = request(server.url).output
    assert is_cut(output["text"]) and output["json"] is None
    assert [kind(check(server.url, contains=word)) for word in ("needle", "pin")] == [True, False]


def test_a_probe_reads_no_more_than_it_needs(serve):
    server = serve(endless(b"HTTP/1.1 200 X\r\n\r\nready"))
    assert kind(check(server.url)) is kind(check(server.url, contains="ready")) is True


def test_a_proxy_serves_all_but_loopback(serve, monkeypatch):
    proxy, server = serve(reply(200, b"proxy")), serve(reply(200, b"direct"))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert request(server.url).output["text"] == "direct"
    monkeypatch.setattr("stepcheck._util.network.is_loopback", lambda url: False)
    assert request(server.url).output["text"] == "proxy"


def test_certificates_are_verified(serve, monkeypatch):
    need(shutil.which("openssl"), "openssl is not installed")
    certify(".", "server")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem", "server.key")
    server = serve(reply(), tls=tls)
    outcome = request(server.url)
    assert kind(outcome) == "final, unsent" and "not trusted" in outcome.message
    monkeypatch.setenv("SSL_CERT_FILE", "server.pem")
    assert kind(request(server.url)) == "succeeded"


def test_a_host_with_two_ascii_forms_is_not_guessed():
    outcome = request("http://faß.localhost/")
    assert (kind(outcome), "`xn--`" in outcome.message) == ("final, unsent", True)


def test_a_redirect_of_a_post_says_where_it_points(serve):
    server = serve(reply(308, b"", "Location: /moved"))
    outcome = request(server.url, method="POST", body="x")
    assert (kind(outcome), len(server.asked)) == ("final", 1)
    assert "pointing to /moved" in outcome.message


def test_a_body_in_an_unknown_coding_is_not_searched(serve):
    url = serve(reply(200, b"\x0b\x01\x80", "Content-Encoding: br")).url
    outcome = check(url, contains="ready")
    assert kind(outcome) not in (True, False) and "Accept-Encoding" in outcome.message
    assert (kind(check(url)), is_cut(request(url).output["text"])) == (True, True)


def test_a_packed_body_is_read_to_its_end_and_no_less(serve):
    packed = gzip.compress(b"a" * 300_000 + b"z")
    whole, cut = (serve(reply(200, it, "Content-Encoding: gzip")) for it in (packed, packed[:-9]))
    assert request(whole.url).output["text"] == "a" * 300_000 + "z"
    assert "before the end of the body" in request(cut.url).message
    assert request(whole.url, method="HEAD").output["text"] == ""


def test_a_header_has_neither_folds_nor_padding(serve):
    server = serve(reply(200, b"", "ETag: a \t", "Link: b,\r\n\tc"))
    headers = request(server.url).output["headers"]
    assert (headers["etag"], headers["link"]) == ("a", "b, c")


def test_ten_redirects_are_followed(serve):
    server = serve(*[reply(302, b"", "Location: /next")] * 10, reply(200, b"there"))
    assert request(server.url).output["text"] == "there"
