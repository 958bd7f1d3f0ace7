"""The files provider, on real files."""

import errno
import os
from hashlib import sha256
from pathlib import Path
from threading import Event, Timer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from performing import kind, perform

from stepcheck._util.text import decoded
from stepcheck.flows.calls import is_cut
from stepcheck.flows.providers.texts import search

HELLO = sha256(b"hello").hexdigest()


def files(operation, path, **more):
    return perform(f"files.{operation}", path=path, **more)


def tree():
    return sorted(str(path) for path in Path().rglob("*") if path.name != ".git")


@pytest.fixture
def hello():
    Path("a").write_text("hello")
    return Path("a")


@pytest.fixture
def huge():
    with Path("huge").open("wb") as file:
        file.truncate(1 << 36)  # sparse


@pytest.fixture
def two_file_systems(monkeypatch):
    """`far` is on another one."""
    rename = Path.replace

    def replace(source, target):
        if ("far" in source.parts) != ("far" in target.parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)


@pytest.mark.parametrize("path", ["x/y/z", "~/a", "*", "$HOME", "-rf", "a b\né"])
def test_a_path_is_data(path, home):
    assert files("write", path, content="hello").output == {
        "path": path,
        "sha256": HELLO,
        "text": "hello",
    }
    assert files("read", path).output["text"] == Path(path).read_text() == "hello"
    assert kind(files("delete", path)) == "succeeded"
    assert not Path(path).exists() and not any(home.iterdir())


@pytest.mark.parametrize(("content", "text"), [(True, "true"), (1e21, "1e+21"), ("", "")])
def test_other_values_are_written_as_json(content, text):
    files("write", "a", content=content)
    assert Path("a").read_text() == text


def test_a_write_keeps_a_link_and_a_mode(hello):
    hello.chmod(0o640)
    Path("link").symlink_to("a")
    files("write", "link", content="new")
    assert Path("link").is_symlink()
    assert (hello.read_text(), hello.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_full_disk_changes_nothing(hello, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for path in ("a", "x/y/z"):
        outcome = files("write", path, content="new")
        assert kind(outcome) == "retryable, unsent"
        assert outcome.message == f"cannot write {path}: no space left on device"
    assert (tree(), hello.read_text()) == (["a"], "hello")
    assert kind(files("delete", "a")) == "retryable"  # it is gone, but that was not synced


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_reads_the_same_however_it_was_saved(encoding):
    Path("a").write_bytes("é\r\nb".encode(encoding))
    assert files("read", "a").output["text"] == "é\r\nb"
    assert kind(files("check", "a", contains="é\nb")) is True


@pytest.mark.parametrize("data", [b"a\0b", b"a\xffb"])
def test_binary_content_is_text_only_when_read(data):
    Path("a").write_bytes(data * 500_000)
    digest = sha256(data * 500_000).hexdigest()
    assert files("copy", "a", to="b").output == {"path": "b", "sha256": digest, "text": None}
    assert Path("b").read_bytes() == data * 500_000
    assert files("read", "a").output["text"].startswith(data.decode(errors="replace"))


def test_a_long_file_is_cut_but_hashed_and_searched_whole():
    data = b"a" * ((2 << 20) - 3) + b"needle" + b"z" * (2 << 20)
    Path("a").write_bytes(data)
    output = files("read", "a").output
    assert is_cut(output["text"]) and "needle" not in output["text"]
    assert output["sha256"] == sha256(data).hexdigest()
    assert kind(files("check", "a", contains="needle", sha256=output["sha256"])) is True


@pytest.mark.parametrize("operation", ["copy", "move"])
@pytest.mark.parametrize(
    ("to", "path"), [("b", "b"), ("old", "old/a"), ("new/", "new/a"), ("far/x/b", "far/x/b")]
)
def test_where_a_file_goes(operation, to, path, hello, two_file_systems):
    Path("old").mkdir()
    hello.chmod(0o750)
    assert files(operation, "a", to=to).output == {"path": path, "sha256": HELLO, "text": "hello"}
    assert (Path(path).read_text(), Path(path).stat().st_mode & 0o777) == ("hello", 0o750)
    assert hello.exists() == (operation == "copy")


def test_links_and_folders_move_as_they_are(hello, two_file_systems):
    Path("link").symlink_to("nowhere")
    Path("folder").mkdir()
    assert files("move", "link", to="far/").output["sha256"] is None
    assert Path("far/link").readlink() == Path("nowhere")
    assert kind(files("move", "folder", to="renamed")) == "succeeded"
    assert kind(files("move", "renamed", to="far")) == "final, unsent"
    assert tree() == ["a", "far", "far/link", "renamed"]


def test_what_delete_removes(hello):
    Path("link").symlink_to("a")
    Path("empty").mkdir()
    for path in ("link", "empty", "absent", "a/below"):
        assert files("delete", path).output == {"path": path, "sha256": None, "text": None}
    assert tree() == ["a"]


@pytest.mark.parametrize(
    ("operation", "path", "more", "expected", "message"),
    [
        ("read", "no", {}, "retryable", "no does not exist"),
        ("move", "no", {"to": "x/y"}, "retryable", "no does not exist"),
        ("read", "pipe", {}, "final", "pipe is a pipe, not a regular file"),
        ("copy", "pipe", {"to": "b"}, "final", "pipe is a pipe"),
        ("copy", "a", {"to": "pipe"}, "final", "pipe is a pipe"),
        ("check", "pipe", {"contains": "x"}, "final", "pipe is a pipe"),
        ("write", "full", {"content": ""}, "final", "full is a folder"),
        ("write", "new/", {"content": ""}, "final", "names a folder"),
        ("write", "a/b/c", {"content": ""}, "retryable", "is not a folder"),
        ("copy", "full", {"to": "b"}, "final", "cp -R"),
        ("delete", "full", {}, "final", "not empty"),
        ("move", "full/link", {"to": "a"}, "final", "the same file"),
        ("copy", "a", {"to": "."}, "final", "the same file"),
        ("delete", "a\0", {}, "final", "NUL"),
        ("check", "n" * 300, {"absent": True}, "retryable", "too long"),
        ("check", "loop", {"absent": True}, "retryable", "symbolic links"),
        ("write", "loop", {"content": ""}, "retryable", "symbolic links"),
    ],
)
def test_a_refusal_changes_nothing(operation, path, more, expected, message, hello):
    os.mkfifo("pipe")
    Path("full").mkdir()
    Path("full/link").symlink_to("../a")
    Path("loop").symlink_to("loop")
    before = tree()
    outcome = files(operation, path, **more)
    assert kind(outcome) == f"{expected}, unsent" and message in outcome.message
    assert (tree(), hello.read_text()) == (before, "hello")


def test_a_huge_file_yields_to_the_deadline_and_the_stop(huge):
    assert kind(files("copy", "huge", to="x/b", ms=30)) == "timedOut, unsent"
    assert kind(files("check", "huge", contains="x", ms=30)) == "final, unsent"
    stop = Event()
    Timer(0.1, stop.set).start()
    assert kind(files("move", "huge", to="b", stop=stop, ms=None)) == "lost, unsent"
    assert tree() == ["huge"]


@pytest.mark.parametrize(
    ("path", "more", "holds", "message"),
    [
        ("a", {}, True, "a exists"),
        (".git", {}, True, ".git exists"),
        ("no", {}, False, "no does not exist"),
        ("a/b", {"absent": True}, True, "a/b does not exist"),
        ("a", {"absent": True}, False, "a exists"),
        ("broken", {}, False, "broken is a link that leads nowhere"),
        ("broken", {"absent": True}, False, "broken is a link that leads nowhere"),
        ("a", {"contains": "ell"}, True, 'a contains "ell"'),
        ("a", {"contains": 1, "sha256": HELLO}, False, 'a does not contain "1": it is "hello"'),
        (".git", {"contains": ""}, False, ".git is a folder, not a file"),
        ("a", {"sha256": f"sha256:{HELLO.upper()}"}, True, f"a has the sha256 {HELLO}"),
        ("a", {"contains": "h", "sha256": "0" * 64}, False, f"a has the sha256 {HELLO}"),
    ],
)
def test_a_check_says_what_it_saw(path, more, holds, message, hello):
    Path("broken").symlink_to("nowhere")
    outcome = files("check", path, **more)
    assert (kind(outcome), outcome.message) == (holds, message)


TEXTS = st.text("ab\né😀", max_size=12)


@given(TEXTS, TEXTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(1, 5))
def test_where_a_stream_is_split_never_matters(text, wanted, encoding, size):
    data = text.replace("\n", "\r\n").encode(encoding)
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    assert search(decoded(pieces), wanted[:3])[0] == (wanted[:3] in text)


def test_a_search_that_fails_on_another_encoding_says_so():
    Path("a").write_bytes("one café".encode("latin-1"))
    assert "not UTF-8" in files("check", "a", contains="café").message
    assert files("check", "a", contains="one").output == {"holds": True}


def test_utf16_is_searched_in_either_order_and_needs_its_mark():
    for encoding in ("utf-16-le", "utf-16-be"):
        Path("a").write_bytes("\ufeffone é\r\ntwo\r\n".encode(encoding))
        assert kind(files("check", "a", contains="one é\ntwo\n")) is True
        Path("a").write_bytes("one\r\n".encode(encoding))
        assert "without a byte order mark" in files("check", "a", contains="one").message
