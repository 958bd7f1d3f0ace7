"""Terminus types commands into one terminal, and gets one screen back for all of them."""

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Status
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.fields import mappings, text
from stepcheck.audit.readers.harness.calls import Request
from stepcheck.audit.readers.harness.results import Result

_KEYSTROKES = lazy(r"(?s)<keystrokes[^>]{0,80}>(.*?)(?:</keystrokes>|\Z)")
_PROMPT = lazy(r"(?m)^\S[^\n]{0,300}[#$] ?\s*\Z")
_ECHOED = 40  # a longer command may be wrapped on the screen


def calls_in(message: str) -> tuple[str, list[Request]]:
    """The words and the calls in a reply that was recorded as the model wrote it."""
    reply = arguments_of(message[message.find("{") : message.rfind("}") + 1])
    if "commands" in reply:
        words, commands = text(reply, "analysis"), mappings(reply["commands"])
        is_done = reply.get("task_complete") is True
    else:
        commands = [{"keystrokes": keys} for keys in _KEYSTROKES.findall(message)]
        is_done = "<task_complete>true" in message
        words = message.partition("<analysis>")[2].partition("</analysis>")[0] or message
    requests = [Request("", "bash_command", command) for command in commands]
    return words, requests + [Request("", "mark_task_complete", {})] * is_done


def split_screen(screen: str, requests: list[Request]) -> list[Result]:
    """Each command's part begins where the terminal echoes it."""
    starts, start = [], 0
    for request in requests:
        typed = text(request.given, "keystrokes").strip().partition("\n")[0][:_ECHOED]
        found = screen.find(f" {typed}", start) if typed else -1
        start = max(start, screen.find("\n", found) + 1) if found >= 0 else start
        starts.append(start if found >= 0 else None)
    results = []
    for index, (request, begins) in enumerate(zip(requests, starts, strict=True)):
        ends = next((later for later in starts[index + 1 :] if later is not None), None)
        part = screen[begins or 0 : ends]
        if "keystrokes" not in request.given:
            results.append(Result("", status=Status.OK))
        elif begins is None:
            results.append(Result(part if len(requests) == 1 else "", status=Status.UNSEEN))
        elif ends is not None:
            results.append(Result(part.rstrip().rpartition("\n")[0]))
        elif prompt := _PROMPT.search(part):
            results.append(Result(part[: prompt.start()]))
        else:  # it may still be running
            results.append(Result(part, status=Status.UNSEEN))
    return results
