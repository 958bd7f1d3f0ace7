"""What a step passes on is the true value, or the step that needs it fails."""

import json
from pathlib import Path

import pytest
from running import FAILED, GATE, PASSED, RUN, WAITING, flow, ledger_files, lines

PASSWORD = 'hun"ter2\\é'
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
DECLARE = """{id: login, run: 'test -n "${{ secrets.PASSWORD }}"', effect: readonly}"""
READ = "{id: old, file: {read: app.env}}"
APPEND = '{id: new, file: {write: app.env, content: "${{ steps.old.output.text }}NEW=1\\n"}}'


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("PASSWORD", PASSWORD)


def everything(runner, *results):
    """All that was shown, stored and exported."""
    assert runner.text("ledger", "export", "export.jsonl").exit == 0
    shown = [*results, runner.show(), runner.text("show", RUN, "--events")]
    shown += [runner.text("show", RUN, step["path"]) for step in runner.show().steps]
    stored = b"".join(path.read_bytes() for path in (*ledger_files(), Path("export.jsonl")))
    assert not any("\ufdd0" in one.out + one.err for one in results)
    return "".join(one.out + one.err for one in shown) + stored.decode("latin-1")


@pytest.mark.parametrize("gate", [[], [GATE]], ids=["at once", "after a resume"])
def test_a_file_keeps_its_password_and_its_bytes(runner, gate):
    content = f"PASSWORD={PASSWORD}\n".encode() + b"NAME=caf\xe9\n" + "\ufdd0 \U0010fe99\n".encode()
    Path("app.env").write_bytes(content)
    result = runner.run(flow(DECLARE, READ, *gate, APPEND), "-v")
    result = runner.reply("yes") if gate else result
    assert (result.end, Path("app.env").read_bytes()) == (PASSED, content + b"NEW=1\n")
    assert "ter2" not in everything(runner, result)
    assert json.loads(runner.show("old").out)["step"]["output"]["text"].startswith(
        "PASSWORD=***\nNAME=caf\ufffd\n"
    )


def test_a_secret_that_is_an_everyday_word_changes_no_name_and_no_check(runner, monkeypatch):
    monkeypatch.setenv("PASSWORD", "postgres")
    name = "{id: name, run: printf post%s-backup.sql gres, effect: readonly}"
    sure = "{id: sure, assert: ['${{ len(steps.name.output.stdout) == 19 }}']}"
    dump = "{id: dump, run: 'echo data > ${{ steps.name.output.stdout }}'}"
    assert runner.run(flow(DECLARE, name, sure, dump)).end == PASSED
    assert lines("postgres-backup.sql") == ["data"]


def test_values_stay_true_through_variables_loops_json_and_keys(runner, serve):
    body = json.dumps({PASSWORD: 1, "list": [PASSWORD], "word": f"<{PASSWORD}>"}).encode()
    server = serve(lambda _: (200, body))
    text = flow(
        DECLARE,
        f"{{id: get, http: '{server.url}'}}",
        "{id: bind, let: {whole: '${{ str(steps.get.output.json) }}'}}",
        GATE,
        "{id: save, file: {write: whole.json, content: '${{ vars.whole }}'}}",
        "{id: each, foreach: '${{ steps.get.output.json.list }}', as: x, do: "
        "[{id: say, run: 'printf %s ${{ iter.x }} > said'}]}",
    )
    assert runner.run(text).end == WAITING
    result = runner.reply("yes")
    assert (result.end, lines("said")) == (PASSED, [PASSWORD])
    assert json.loads(Path("whole.json").read_bytes()) == json.loads(body)
    assert "ter2" not in everything(runner, result)


def test_a_secret_that_has_changed_since_fails_the_step_that_needs_the_old_one(runner, monkeypatch):
    Path("app.env").write_text(PASSWORD)
    runner.run(flow(DECLARE, READ, GATE, APPEND))
    monkeypatch.setenv("PASSWORD", "another")
    result = runner.reply("yes")
    assert (result.end, lines("app.env")) == (FAILED, [PASSWORD])
    assert "resume --from" in result.step("new")["summary"]
    monkeypatch.setenv("PASSWORD", PASSWORD)
    assert (runner.resume().end, lines("app.env")) == (PASSED, [f"{PASSWORD}NEW=1"])


def test_a_token_is_passed_on_but_never_stored_so_a_resume_must_fetch_it_again(runner):
    Path("token").write_text(TOKEN)
    get = "{id: get, run: cat token, idempotent: true}"

    def use(name):
        return f"{{id: {name}, run: 'echo ${{{{ steps.get.output.stdout }}}} | tee {name}'}}"

    waiting = runner.run(flow(get, use("a"), GATE, use("b")), "-v")
    assert (waiting.end, lines("a")) == (WAITING, [TOKEN])
    failed = runner.reply("yes")
    assert (failed.end, lines("b")) == (FAILED, [])
    assert TOKEN[4:] not in everything(runner, waiting, failed)
    again = runner.resume(flow(get, use("b")), "--from", "get", "--repeat", "b")
    assert (again.end, lines("b")) == (PASSED, [TOKEN])


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("contains(steps.get.output.stdout, 'start')", "pass"),
        ("steps.get.output.stdout != ''", "pass"),
        ("steps.get.output.exit_code == 0", "pass"),
        ("contains(steps.get.output.stdout, 'ghp_')", "unknown"),
        ("steps.get.output.stdout == 'x'", "unknown"),
        ("len(steps.get.output.stdout) < 30", "unknown"),
    ],
)
def test_a_check_that_rests_on_a_lost_token_is_unknown(runner, check, verdict):
    Path("token").write_text(f"start {TOKEN}")
    asserts = f'{{id: sure, assert: ["${{{{ {check} }}}}"], on_unknown: continue}}'
    runner.run(flow("{id: get, run: cat token, effect: readonly}", GATE, asserts))
    assert runner.reply("yes").verdicts["sure"] == verdict


def test_tokens_and_the_password_in_a_declared_url_reach_nothing(runner, monkeypatch):
    monkeypatch.setenv("DB_URL", "postgres://app:s3cr%2Fet-word@db/x")
    monkeypatch.setenv("UNDECLARED", TOKEN)
    Path("say.sh").write_text(
        'echo "s3cr/et-word s3cr%2Fet-word"; printf "env ${UNDECLARED:0:9}"; sleep 0.1\n'
        'echo "${UNDECLARED:9}"; echo "$UNDECLARED" >&2; exit 1'
    )
    says = "{id: a, run: 'test -n \"${{ secrets.DB_URL }}\"; bash say.sh', on_fail: continue}"
    result = runner.run(flow(says, "{id: b, assert: [{run: bash say.sh}]}"), "-v")
    seen = everything(runner, result)
    assert result.end == FAILED and "env ***" in result.err
    assert "et-word" not in seen and TOKEN[4:9] not in seen and TOKEN[9:] not in seen


def test_a_text_that_was_cut_is_not_passed_on(runner):
    Path("app.env").write_bytes(content := b"line\n" * 300_000)
    result = runner.run(flow(READ, APPEND))
    assert (result.end, Path("app.env").read_bytes()) == (FAILED, content)
    assert "not kept whole" in result.step("new")["summary"]


def test_bytes_that_a_provider_cannot_take_fail_its_step(runner, serve):
    Path("app.env").write_bytes(b"caf\xe9")
    server = serve(lambda _: (200, b""))
    posts = [
        f"{{id: {key}, http: {{url: '{server.url}', {key}: '${{{{ steps.old.output.text }}}}'}}}}"
        for key in ("body", "json")
    ]
    result = runner.run(flow(READ, *posts))
    assert (result.end, [one.body for one in server.asked]) == (FAILED, [b"caf\xe9"])
    assert "not UTF-8" in result.step("json")["summary"]


def test_an_agents_answer_is_passed_on_as_it_was_given(runner):
    message = {"id": "m", "content": [{"type": "text", "text": "It is plain-word"}]}
    rows = [
        {"type": "system", "subtype": "init", "session_id": "s", "cwd": "/"},
        {"type": "assistant", "session_id": "s", "message": {"role": "assistant", **message}},
    ]
    Path("stream").write_text("".join(json.dumps(row) + "\n" for row in rows))
    text = flow(
        "{id: ask, agent: {command: [cat, stream], prompt: Go}}",
        "{id: save, run: 'echo ${{ steps.ask.output.text }} > said; : ${{ secrets.WORD }}'}",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORD", "plain-word")
        result = runner.run(text)
    assert (result.end, lines("said")) == (PASSED, ["It is plain-word"])
    assert "plain-word" not in everything(runner, result)


def test_workers_pass_the_true_value_from_one_to_another(cluster_runner):
    Path("app.env").write_bytes(content := f"{PASSWORD}\n".encode() + b"caf\xe9\n")
    write = (
        "{id: new, file: {write: 'copy-${{ iter.n }}', content: '${{ steps.old.output.text }}'}}"
    )
    each = f"{{id: each, foreach: [1, 2, 3], as: n, parallel: 3, do: [{READ}, {GATE}, {write}]}}"
    for question in cluster_runner.run(flow(DECLARE, each)).questions:
        cluster_runner.answer(question, "yes")
    assert cluster_runner.resume().end == PASSED
    assert [Path(f"copy-{n}").read_bytes() for n in (1, 2, 3)] == [content] * 3
    cluster_runner.text("ledger", "export", "export.jsonl")
    assert b"ter2" not in Path("export.jsonl").read_bytes()


def test_a_token_that_a_readonly_step_can_see_again_outlasts_a_question(runner):
    Path("app.env").write_text(content := f"URL=postgres://app:dev123@db/x\nKEY={TOKEN}\n")
    runner.run(flow(READ, GATE, APPEND))
    result = runner.reply("yes")
    assert (result.end, Path("app.env").read_text()) == (PASSED, f"{content}NEW=1\n")
    assert "dev123" not in everything(runner, result)


def test_binary_data_that_begins_like_utf_16_is_not_passed_on_as_text(runner):
    Path("app.env").write_bytes(content := b"\xff\xfe\x00\xd8\x80\x01abc")
    assert (runner.run(flow(READ, APPEND)).end, Path("app.env").read_bytes()) == (FAILED, content)


@pytest.mark.parametrize("url", ["host=db password='my w0rd' user=x", "jdbc:x;password={my w0rd};"])
def test_a_quoted_password_in_a_connection_string_is_masked(runner, monkeypatch, url):
    monkeypatch.setenv("PASSWORD", url)
    Path("said").write_text("my w0rd")
    result = runner.run(flow(DECLARE, "{id: say, run: cat said}"), "-v")
    assert "w0rd" not in everything(runner, result)


def test_a_param_cannot_pass_for_a_reference(runner):
    refused = runner.run(flow(DECLARE, head="params: {x: {type: string}}"), x="\ufdd0s1\ufdd1")
    assert refused.is_refusal("reserves")
