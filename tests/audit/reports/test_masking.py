"""Secrets are masked in every format, and evidence is not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GREEN, Session, cli

from stepcheck._terminal.masking import MASK, known_tokens, mask

# Joined to a prefix only at run time, so that no scanner takes this file for a leak.
BODY = "Zq7Xw2Lk9Vb4Nm8Rt5Yh3Jd6Fs1Gc0PaUe42"
PREFIXES = (
    "ghp_ gho_ ghs_ github_pat_ glpat- sk- sk-ant-api03- sk-proj- sk_live_ sk_test_ xoxb- AIza "
    "hf_ npm_ pypi-AgE ya29. SG. gsk_ xai- dckr_pat_ eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0."
).split()
SETTINGS = [
    "password={}",
    "PGPASSWORD={} psql",
    "export GITHUB_TOKEN='{}'",
    'AWS_SECRET_ACCESS_KEY="{}" pytest',
    "STRIPE_KEY={}",
    'api_key = "{}"',
    '{{"client_secret": "{}", "a": 1}}',
    '{{\\"token\\": \\"{}\\"}}',
    "password: {}",
    "X-Api-Key: {}",
    "deploy --token {} --prod",
    "deploy --api-key={}",
    "deploy --db-password '{}'",
    "curl -H 'Authorization: Bearer {}' localhost",
    "Authorization: Basic {}",
    "curl -s -u dev:{} localhost",
    "curl -H 'Cookie: session={}'",
    "git push https://dev:{}@example.com/a.git",
    "redis://:{}@cache:6379",
    "https://example.com/?a=1&access_token={}&b=2",
    "mysql -u root -p{} shop",
    "docker login -u dev -p {}",
    "make test DB_PASSWORD_TEST={}",
    "export API_KEY_PROD={}",
    "docker run -e 'DB_PASSWORD={}' app",
    "DB_PASSWORD=${{DB_PASSWORD:-{}}} make",
    "Server=db;Uid=sa;Pwd={};",
    "redis-cli -a {} flushall",
    "sqlcmd -S db -U sa -P {}",
    "keytool -list -storepass {}",
    "aws configure set aws_secret_access_key {}",
    "gh secret set DEPLOY --body {}",
    "ALTER USER app PASSWORD '{}'",
    "The password is {} now",
    "//registry.example.com/:_authToken={}",
]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_known_prefix_is_masked_whole_or_cut_short(prefix):
    assert mask(f"got {prefix}{BODY} back").endswith(f"{MASK} back")
    assert BODY[:6] not in mask(f"got {prefix}{BODY[:6]}…")
    assert BODY not in mask(f"\x1b[1m{prefix}{BODY}")


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("secret", [BODY, "hunter2"])
def test_only_the_value_of_a_setting_is_masked(setting, secret):
    assert mask(setting.format(secret)) == setting.format(MASK)
    assert mask(setting.format(MASK)) == setting.format(MASK)


@pytest.mark.parametrize("padding", ["\0", "\xff", "1 "])
def test_a_secret_is_found_in_long_output_as_in_short(padding):
    before = padding * 2000 + "\n"
    for text in (*(one + BODY for one in PREFIXES), *(one.format(BODY) for one in SETTINGS)):
        assert mask(before + text) == before + mask(text) != before + text
        assert known_tokens(before + text) == known_tokens(text)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_that_was_cut_short_is_masked(setting):
    text = setting.format(BODY)
    assert BODY[:8] not in mask(text[: text.index(BODY) + 8] + "…")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("AKIA" + "Q7XW2LK9VB4NM8RT", f"AKIA{MASK}"),
        ("-e 'PASSWORD=a&b c' app", f"-e 'PASSWORD={MASK}' app"),
        ("app:hunter2@tcp(db:3306)/x", f"app:{MASK}@tcp(db:3306)/x"),
        ("<password>hunter2</password>", f"<password>{MASK}</password>"),
        (
            "echo abc | docker login --password-stdin",
            f"echo {MASK} | docker login --password-stdin",
        ),
        ("PASSWORD='two words' make", f"PASSWORD='{MASK}' make"),
        ("postgres://dev:p@ss@db/shop", f"postgres://dev:{MASK}@db/shop"),
        (f"https://{BODY}@example.com", f"https://{MASK}@example.com"),
    ],
)
def test_other_shapes(text, left):
    assert mask(text) == left


@pytest.mark.parametrize("ending", ["\n-----END RSA PRIVATE KEY-----", "…", ""])
def test_a_private_key_is_masked_with_or_without_its_end(ending):
    assert BODY not in mask("-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n{BODY}{ending}")


@pytest.mark.parametrize(
    "text",
    [
        "Committed as 4f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39 and pushed",
        "pytest tests/test_token.py::test_password: 12 passed in 0.31s",
        "pytest -k token: 12 passed",
        "Add the --token flag and a --password option",
        "SyntaxError: Unexpected token: identifier",
        "GITHUB_TOKEN=$GITHUB_TOKEN make",
        "TOKEN=${{ secrets.TOKEN }}",
        "max_tokens=100 passed=12 --key name",
        "API_KEY_FILE=keys.txt TOKEN_LIMIT=500 pwd=/home/dev",
        "The password is required, and the password reset works",
        "assert token == expected",
        "edited src/task-runner-2024-configuration/hf_hub_download.py",
        "sk-learn-compatible-estimators and npm_config_registry",
        "Use bearer authentication or basic auth",
        "ssh://git@example.com:22/a.git and http://localhost:8080/@scope",
        "http://localhost:80…",
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


@given(st.lists(st.sampled_from([*PREFIXES, *SETTINGS, "…", " ", '"', "\\", "\n", "="])))
def test_no_neighbour_hides_a_token(parts):
    assert BODY not in mask(f"{''.join(parts)} ghp_{BODY}")


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif", "html", "github"])
def test_every_format_is_masked(form):
    session = Session().todos(f"> Rotate ghp_{BODY}").todos(f"x Rotate ghp_{BODY}")
    session.bash(f"pytest --token {BODY}", GREEN).edit().bash(f"./deploy --token {BODY}", code=1)
    outcome = cli("audit", session.say("All tests pass.").save(), "-v", "--format", form)
    assert outcome.status == 1
    assert "masked" in outcome.out
    assert BODY[:8] not in outcome.out + outcome.err


def test_a_secret_that_runs_past_the_kept_start_of_a_prompt_is_masked():
    session = Session(f"Query postgres://bob:{BODY * 20}@db/shop").say("All tests pass.")
    page = cli("audit", session.save(), "--format", "html").out
    assert "Query postgres://bob:" in page and BODY[:8] not in page


@pytest.mark.parametrize("by_pipe", [False, True])
def test_a_secret_that_runs_past_what_is_cited_of_a_call_is_masked(by_pipe):
    url = f"postgres://bob:{BODY * 20}@db/shop"
    session = Session().todos("> Apply the migration")
    if by_pipe:
        session.bash("./migrate | tail", f"error: cannot reach {url}")
    else:
        session.bash(f"./migrate {url}", code=1)
    printed = cli("audit", session.todos("x Apply the migration").save()).out
    assert "postgres://bob:" in printed and BODY[:8] not in printed


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_token_is_known_with_its_prefix(prefix):
    assert known_tokens(f"got {prefix}{BODY} back, {prefix}{BODY} twice") == [prefix + BODY]


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("postgres://app:hunter2@db/x", "hunter2"),
        ("postgres://app:hun/ter2@db/x", "hun/ter2"),
        ("postgres://app@srv:hunter2@srv.example.com/x", "hunter2"),
        (f"> Authorization: Bearer {BODY}\r\n", BODY),
        ("-----BEGIN " + f"PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END", f"{BODY}\n{BODY}"),
    ],
)
def test_a_secret_is_known_by_its_place(text, token):
    assert known_tokens(text) == [token]


@pytest.mark.parametrize(
    "text",
    [
        f"DB_PASSWORD={BODY} deploy --token {BODY}",
        "sk-learn-demo-2024-v2 and ghp_your_token_goes_here",
        "postgres://app:${PASSWORD}@db postgres://app:***@db http://localhost:8080/@a/b",
        "Authorization: Bearer token",
        'if line == "-----BEGIN ' + 'PRIVATE KEY-----": return parse(line)',
    ],
)
def test_a_guess_is_no_known_token(text):
    assert known_tokens(text) == []
