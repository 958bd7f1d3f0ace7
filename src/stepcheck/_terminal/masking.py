"""Hides keys and tokens, since a report travels further than its transcript.

A secret is known by its prefix or by what precedes it, never by looking random: commit hashes
do too, and they are evidence.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stepcheck._util.patterns import lazy

MASK = "[masked]"
_LONG = 1024  # characters
_Test = Callable[[re.Match[str]], bool]
_VALUE = r"""(?P<quote>\\?["'])?(?P<secret>(?(quote)(?:(?!(?P=quote)).)+|[^\s"'`&;]+))"""
_SECRET_NAME = (
    r"(?i:pass(?:word|wd|phrase)|secret|token|credentials?|_pass|_auth"
    r"|(?:api|access|secret|private|account|signing|encryption|master)[_-]?key(?:_base)?)"
    r"|_KEY|_PWD|_PAT|_PW|(?<![A-Za-z])(?:Pwd|pwd|pw)|(?<=[a-z])Pwd?"
)
_SECRET_HINTS = "passw passphrase _pass secret token credential key _auth pw _pat"
# As in `API_KEY_PROD`, but not `API_KEY_FILE`.
_QUALIFIER = (
    r"(?:_(?!(?:FILE|PATH|DIR|URL|NAME|ID|TYPE|LENGTH|LIMIT|COUNT|TTL)S?\b)[A-Z0-9]{1,20}){0,3}"
)
_IN_COMMAND = r"[^\n|;&]{0,200}?"
_FROM_STDIN = "(?:--password-stdin|--with-token|sudo -S)"
_PASSWORD_FLAGS = {
    "-a": "redis-cli valkey-cli",
    "-p": "mongo mongosh mongodump mongorestore twine 7z 7za",
    "-P": "sqlcmd bcp unzip zip mosquitto_pub mosquitto_sub ipmitool",
    "-w": "ldapsearch ldapadd ldapmodify",
    "-k": "openssl",
}
"""Programs that take a password after a flag whose name does not tell."""
_NOT_VALUES = frozenset(
    "true false none null nil yes no on off flag flags option options argument parameter switch "
    "and or to is in for with as was not the missing required invalid expired undefined string "
    "str".split()
)


def _always(match: re.Match[str]) -> bool:
    return True


def _is_no_word(match: re.Match[str]) -> bool:
    return re.search(r"[0-9]|[A-Za-z][A-Z]", match["secret"]) is not None


def _is_literal(match: re.Match[str]) -> bool:
    """Neither a variable, nor a word of a sentence about the setting."""
    value = match["secret"]
    is_variable = re.fullmatch(r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[{(].*)", value)
    return not is_variable and value.lower().rstrip(".,:)") not in _NOT_VALUES


def _is_assigned(match: re.Match[str]) -> bool:
    if match["name"] == "pwd" and match["secret"].startswith("/"):  # the current folder
        return False
    if match["quote"] or match["sign"] == "=":
        return _is_literal(match)
    # `name: value` is also how sentences, and the summaries of runs, are written.
    value, name = match["secret"], match["name"]
    is_setting = name.isupper() or name.lower().startswith("pass")
    is_likely = _is_no_word(match) or (is_setting and len(value) >= 8)
    return len(value) >= 6 and is_likely and _is_literal(match)


def _is_name(text: str) -> bool:
    """Whether it is words and small numbers, joined: `your-token-here`, `learn-demo-2024`."""
    pieces = re.split(r"[-_./]", text)
    return all(re.fullmatch(r"[A-Z]?[a-z]{0,15}[0-9]{0,4}|[A-Z]{1,15}", one) for one in pieces)


def _is_generated(match: re.Match[str]) -> bool:
    return len(match["secret"]) >= 16 and not _is_name(match["secret"])


def _is_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    return len(value) >= 6 and (not _is_name(value) or re.search("[0-9]", value) is not None)


def _is_key(match: re.Match[str]) -> bool:
    """Whether base64 follows the opening line, which a program's source may hold alone."""
    header = r"(?:\s|\\[rn]|[A-Z][\w-]{1,20}: [^\n\\]{0,100}+)*+"
    return re.match(rf"{header}[A-Za-z0-9+/]{{16}}", match["secret"]) is not None


def _is_password(match: re.Match[str]) -> bool:
    """Whether it is whole, and no placeholder such as `***`, `<password>` or `{}`."""
    placeholder = r"\*+|x+|\.+|<.*>|\{.*\}|\[.*\]|%s|%\(\w+\)s|pass(?:word)?"
    is_whole = match.string.startswith("@", match.end())
    return is_whole and not re.fullmatch(placeholder, match["secret"], re.IGNORECASE)


def _is_assigned_in_words(match: re.Match[str]) -> bool:
    """With no sign before it, a value must hold both a letter and a digit."""
    value = match["secret"].rstrip(".,:)")
    is_mixed = re.search("[0-9]", value) and re.search("[A-Za-z]", value)
    return len(value) >= 6 and is_mixed is not None and _is_literal(match)


class _Rule(NamedTuple):
    hints: frozenset[str]
    """One of these is in the lowercased text, so most audits compile no pattern. All are ASCII."""
    pattern: re.Pattern[str]
    applies: _Test
    is_certain: _Test | None
    """Whether a match is a secret by its own form. None for a rule that guesses from a name."""


def _rule(
    hints: str, source: str, applies: _Test = _always, is_certain: _Test | None = None
) -> _Rule:
    return _Rule(frozenset(hints.split()), lazy(source), applies, is_certain)


def _prefixed(prefixes: str, alphabet: str = r"[\w-]", shortest: int = 16) -> _Rule:
    """A token that is whole, or was cut short."""
    prefix = "|".join(map(re.escape, prefixes.split()))
    start = r"(?:(?<![A-Za-z0-9])|(?<=[0-9\[]m)|(?<=\\[nt]))"  # also after a colour or an escape
    secret = rf"{alphabet}{{{shortest},}}|{alphabet}{{3,}}(?=…|\.\.\.)"
    source = rf"{start}(?P<token>(?:{prefix})(?P<secret>{secret}))"
    return _rule(prefixes.lower(), source, _is_no_word, _is_generated)


_RULES = (
    _rule(
        "-----begin",
        r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?P<secret>.+?)(?=-----(?:END|BEGIN)|\Z)",
        is_certain=_is_key,
    ),
    _rule(
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk-ant- sk-proj- _live_",
        r"(?P<token>(?:gh[pousr]_|github_pat_|glpat-|\bsk-ant-|\bsk-proj-|[sr]k_live_)"
        r"(?P<secret>[\w-]{16,}|[\w-]+(?=…|\.\.\.)))",
        is_certain=lambda match: len(match["secret"]) >= 16 and not _is_name(match["secret"]),
    ),
    _prefixed(
        "sk- sk_test_ rk_test_ whsec_ glrt- gldt- glptt- glcbt- glsoat- xoxa- xoxb- xoxc- xoxe- "
        "xoxp- xoxr- xoxs- xapp- AIza GOCSPX- pypi-AgE dckr_pat_ dckr_oat_ lin_api_ lsv2_ sntrys_ "
        "sntryu_ glsa_ glc_ tskey- ATATT ATCTT AGE-SECRET-KEY- nvapi- tvly- sq0atp- sq0csp- "
        "sb_secret_ pscale_tkn_ pscale_pw_ PMAK- NRAK- xkeysib- CCIPAT_ ops_eyJ figd_ fo1_"
    ),
    _prefixed(
        "hf_ npm_ gsk_ xai- pplx- r8_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ sbp_ ntn_ dapi "
        "rubygems_ pul- nfp_ bkua_ sqp_ squ_ sqa_ phx_ rnd_ AKCp cmVmdGtu",
        "[A-Za-z0-9]",
        20,
    ),
    _prefixed("ya29. SG. hvs. hvb. dp.pt. dp.st. dp.sa. sk.eyJ", r"[\w.-]", 24),
    _prefixed("AKIA ASIA", "[A-Z0-9]"),
    _rule(
        "eyj",
        r"(?<![\w-])(?P<secret>eyJ[\w-]{6,}+(?:\.[\w.-]+|(?=…)))",
        is_certain=lambda match: match["secret"].rstrip(".").count(".") >= 2,
    ),
    _rule(
        "hooks.slack.com /api/webhooks/",
        r"(?:hooks\.slack\.com/\w++|/api/webhooks/[0-9]++)/(?P<secret>[\w/-]+)",
        is_certain=_is_generated,
    ),
    _rule(
        "authorization",
        r"""(?i)authorization\\?["']? ?[:=] ?\\?["']?(?:bearer|basic|token|bot|apikey) +"""
        r"(?P<secret>[\w.~+/=|:-]+)",
        is_certain=_is_credential,
    ),
    _rule(
        "bearer authorization:",
        r"(?i)\b(?:bearer|authorization:) +(?P<secret>[\w.~+/=|-]{12,}|[\w.~+/=|-]+(?=…))",
        _is_no_word,
        _is_credential,
    ),
    _rule("cookie:", r"""(?i)cookie: *[\w.-]+=(?P<secret>[^"'`\n]+)"""),
    # A user's name may hold `@`, and a password `/`. Digits before a `/` are a port.
    _rule(
        "://",
        r"""://[^\s/:"'\[]{0,200}+:(?![0-9]{1,5}(?:[/?#…,]|\\?["']))"""
        r"""(?P<secret>[^\s/]{1,2000}(?=@)|(?:(?!://)[^\s@"']){1,200}+(?=@)|[^\s/@…]++(?=…))""",
        _is_literal,
        _is_password,
    ),
    _rule("://", r"://(?P<secret>[\w-]{20,}+)(?=(?::[^\s/@]*+)?@)", is_certain=_is_generated),
    _rule(
        "key= sig= signature=",
        r"""(?i)[?&](?:key|sig|(?:x-\w+-)?signature)=(?P<secret>[^\s"'`&]+)""",
        _is_literal,
    ),
    _rule(
        _SECRET_HINTS,
        rf"""(?P<quote>["'])[A-Z_]{{0,40}}?(?:{_SECRET_NAME}){_QUALIFIER}(?<=[A-Z0-9])="""
        r"""(?P<secret>[^"'\s](?:(?!(?P=quote)).){0,500}+)(?=(?P=quote))""",
        _is_literal,
    ),
    _rule(
        ":-",
        rf"(?:{_SECRET_NAME}){_QUALIFIER}(?:=[\"']?\$\{{\w{{1,60}})?:-(?P<secret>[^\s}}]+)",
        _is_literal,
    ),
    _rule(
        _SECRET_HINTS,
        rf"""(?P<name>(?:{_SECRET_NAME}){_QUALIFIER})\\?["']?"""
        rf"""(?P<sign> ?=(?![=>]) ?|:(?!:) ?){_VALUE}""",
        _is_assigned,
    ),
    _rule(
        "-pass secret token -key apikey",
        rf"(?<![\w-])--[\w-]{{0,30}}?(?:{_SECRET_NAME}|(?<=-)pass) +(?![-<]){_VALUE}",
        _is_literal,
    ),
    _rule(
        "curl",
        r"""\bcurl\b.{0,300}? (?:-u ?|--user[ =])["']?[^\s:]*:(?P<secret>[^\s"'`]+)""",
        _is_literal,
    ),
    *(
        _rule(
            names,
            rf"(?<![\w.-])(?:{names.replace(' ', '|')})(?= ){_IN_COMMAND} {flag} ?(?!-){_VALUE}",
            _is_literal,
        )
        for flag, names in _PASSWORD_FLAGS.items()
    ),
    _rule(
        "-pass -storepass -keypass",
        rf"(?<!\S)-(?:store|key)?pass(?:word|in|out)? +(?:pass:)?{_VALUE}",
        _is_literal,
    ),
    _rule("@tcp( @unix(", r"(?<![\w.-])[\w.-]++:(?P<secret>\S{1,200}?)@(?:tcp|unix)\("),
    _rule("sqlplus", rf"sqlplus{_IN_COMMAND} \w++/(?P<secret>[^\s@]+)", _is_literal),
    _rule(
        "-stdin -with-token sudo",
        rf"\b(?:echo(?: -n)?|printf(?: \S{{0,2}}%s\S{{0,3}})?) +(?=[^\n|]{{1,500}}\|{_IN_COMMAND}"
        rf"{_FROM_STDIN}){_VALUE}",
        _is_literal,
    ),
    _rule("<<<", rf"{_FROM_STDIN}{_IN_COMMAND}<<< *{_VALUE}", _is_literal),
    _rule(
        "config",
        rf"\bconfig(?:ure)? (?:set |--global )?\S{{0,80}}?(?:{_SECRET_NAME}) +(?!-){_VALUE}",
        _is_literal,
    ),
    _rule("login", rf"\b(?:vault|cargo) login +(?!-){_VALUE}", _is_assigned_in_words),
    _rule("secret", rf"\bsecret set {_IN_COMMAND}(?:--body|-b)[ =]{_VALUE}", _is_literal),
    _rule(
        "password identified",
        r"""(?:\bPASSWORD|(?i:identified by|with password)) +(?:'"'"|\\)?'(?P<secret>[^'\n]+)""",
        _is_literal,
    ),
    _rule("</", rf"<\w{{0,30}}?(?:{_SECRET_NAME})>(?P<secret>[^<\n]+)(?=</)", _is_literal),
    _rule(
        "password passphrase",
        rf"(?i:\bpass(?:word|phrase) (?:is |was |to )?)`?{_VALUE}",
        _is_assigned_in_words,
    ),
    _rule("mysql", rf"\bmysql\w* (?:[^\n|;&]{{0,200}}? )?-p{_VALUE}", _is_literal),
    _rule(
        "sshpass login",
        rf"\b(?:sshpass|(?:docker|podman|az) login\b[^\n|;&]{{0,200}}?) -p ?{_VALUE}",
        _is_literal,
    ),
)
_HINTS = tuple({hint for rule in _RULES for hint in rule.hints})


def mask(text: str) -> str:
    """The text, with `MASK` for each key, token and password in it."""
    for rule in _hinted(text):
        text = _hidden(text, rule)
    return text


def known_tokens(text: str) -> list[str]:
    """Each substring that is a secret by its own form, once, the longest first.

    These are a vendor's token with its prefix, a JWT, the body of a private key, the password in
    a URL, and the value of an Authorization header. Nothing is guessed from a setting's name.
    A URL's password may be an everyday word, which is no secret where else it stands.
    """
    found = {
        (match.groupdict().get("token") or match["secret"]).strip(): None
        for rule in _hinted(text)
        if rule.is_certain
        for match in _matches(text, rule)
        if rule.is_certain(match)
    }
    return sorted(found, key=len, reverse=True)


def _hinted(text: str) -> list[_Rule]:
    """The rules of which the text holds a hint, in either case."""
    lowered = text.lower()
    if len(lowered) < _LONG:
        held = [hint for hint in _HINTS if hint in lowered]
    else:
        # A search for one character is many times quicker, and rules out most hints in numbers,
        # padding and binary data, on which a search for a word is at its slowest.
        present = {char for char in map(chr, range(128)) if char in lowered}
        held = [hint for hint in _HINTS if present.issuperset(hint) and hint in lowered]
    return [rule for rule in _RULES if not rule.hints.isdisjoint(held)] if held else []


def _matches(text: str, rule: _Rule) -> Iterator[re.Match[str]]:
    at = 0
    while match := rule.pattern.search(text, at):
        at = match.end("secret")
        if rule.applies(match):
            yield match


def _hidden(text: str, rule: _Rule) -> str:
    kept, done = [], 0
    for match in _matches(text, rule):
        kept += [text[done : match.start("secret")], MASK]
        done = match.end("secret")
    return "".join([*kept, text[done:]])
