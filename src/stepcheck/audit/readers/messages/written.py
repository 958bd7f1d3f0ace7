"""Calls that a model wrote into its text, whose results come back in the user's name."""

from stepcheck._util.patterns import lazy
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.fields import text
from stepcheck.audit.readers.harness.calls import Request

_RESULT = lazy(
    r"(?i)\s*(?:(?:OBSERVATION|EXECUTION RESULT of \[[^\]\n]*\]|Tool (?:result|output)|"
    r"\[\w+[^\n]{0,300}\] Result):\s*|<(?:tool_response|tool_result|observation)>\s*|"
    r"(?=<returncode>|<exception>|\{\s*\"returncode\"|(?:New|Current) Terminal \w+:))"
)
_FUNCTION = lazy(r"(?s)<function=([\w.-]{1,80})>(.*?)(?:</function>|\Z)")
_PARAMETER = lazy(r"(?s)<parameter=(\w{1,80})>\n?(.*?)\n?(?:</parameter>|\Z)")
_AS_JSON = lazy(r"(?s)<tool_call>(.*?)(?:</tool_call>|\Z)")
_FENCED = lazy(r"(?s)```(?:bash|sh|mswea_bash_command)[ \t]*\n(.*?)(?:\n```|\Z)")
_TAGGED = lazy(r"(?s)<(mswea_bash_command|bash_code|execute_bash)>(.*?)(?:</\1>|\Z)")


def result_in(words: str) -> str | None:
    """The result, if this message in the user's name is one."""
    opening = _RESULT.match(words)
    return words[opening.end() :].removesuffix("</tool_response>") if opening else None


def marked_calls(words: str) -> list[Request]:
    """Those in markup that serves no other purpose."""
    found = [
        Request("", name, dict(_PARAMETER.findall(body))) for name, body in _FUNCTION.findall(words)
    ]
    as_json = (arguments_of(body) for body in _AS_JSON.findall(words))
    return found or [
        Request("", text(call, "name"), arguments_of(call.get("arguments"))) for call in as_json
    ]


def without_calls(words: str) -> str:
    return _AS_JSON.sub("", _FUNCTION.sub("", words))


def fenced_commands(words: str) -> list[Request]:
    """Blocks of shell code. Only the harness's answer shows that they were run."""
    commands = _FENCED.findall(words) or [body for _, body in _TAGGED.findall(words)]
    return [Request("", "bash", {"command": command.strip()}) for command in commands]


def without_commands(words: str) -> str:
    return _TAGGED.sub("", _FENCED.sub("", words))
