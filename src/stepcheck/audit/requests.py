"""Finds what a person asked for, among the commands and the harness's text in their prompts."""

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy

_MOST_KEPT = 300  # more than is shown, so that a secret in what is shown can be recognised
_MOST_BLOCKS = 20
# These work the client itself. Any other command, such as `/review`, sets the agent a job.
_CLIENT_COMMANDS = lazy(
    r"/(?:add-dir|agents|approvals|auth|(?:auto)?compact|chrome|clear|compress|config|context|"
    r"copy|cost|doctor|effort|exit|export|fast|help|hooks|ide|login|logout|mcp|memory|models?|new|"
    r"output-style|permissions|plugins?|quit|release-notes|reload-\w+|remote-control|rename|reset|"
    r"resume|rewind|sandbox|settings|skills|stats|status|statusline|tasks|terminal-setup|theme|"
    r"upgrade|usage|vim)(?!\S)"
)
_HARNESS = lazy(
    r"Caveat: The messages below|This session is being continued from|\[Request interrupted|"
    r"# AGENTS\.md instructions|Base directory for this skill:|Unknown (?:slash command|skill):"
)
_OPENING_TAG = lazy(r"<([A-Za-z]+(?:[-_][A-Za-z]+)+|INSTRUCTIONS)(?: [^<>\n]{0,200})?>")
_PERSONS_TAGS = frozenset({"user_query", "user_request", "user_message", "user_prompt"})
_NO_JOB = lazy(r"(?i)(?:hi|hello|hey|yo|test|warmup|continue|go on|ok|okay|yes)?\W*")


def first_request(known: str, prompt: str) -> str:
    """What was asked, given one more prompt. A mere greeting gives way to a later request."""
    if not _NO_JOB.fullmatch(known):
        return known
    words = _persons_words(prompt)
    if _CLIENT_COMMANDS.match(words) or _HARNESS.match(words):
        return known
    return shortened(words, _MOST_KEPT) or known


def _persons_words(prompt: str) -> str:
    """Without the tagged blocks that a harness puts first, such as `<system_instruction>`."""
    words = prompt.strip().lstrip("❯ ")  # a pasted line keeps the client's own mark
    for _ in range(_MOST_BLOCKS):
        if not (tag := _OPENING_TAG.match(words)):
            break
        inside, closed, after = words[tag.end() :].partition(f"</{tag[1]}>")
        if not closed:
            break
        words = (inside if tag[1].lower() in _PERSONS_TAGS else after).strip()
    return words.removeprefix("-\n")  # the argument that stands for standard input
