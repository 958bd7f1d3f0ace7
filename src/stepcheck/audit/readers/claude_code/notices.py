"""Text that the harness writes among the user's records: task news and hooks' output."""

import re

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Status
from stepcheck.audit.readers.fields import Json, joined, mapping, text

_ENDINGS = {
    "completed": Status.OK,
    "failed": Status.FAILED,
    "killed": Status.INTERRUPTED,
    "stopped": Status.INTERRUPTED,
}
_CODE = lazy(r"exit code:? (-?\d{1,9})")


class News(Struct, frozen=True):
    """How a background task stands."""

    task: str
    status: Status | None
    exit_code: int | None
    output: str | None


def tagged(source: str, tag: str) -> str | None:
    """The text in a pair of tags. The harness does not escape it, so this is no XML."""
    start = source.find(f"<{tag}>")
    if start < 0:
        return None
    end = source.find(f"</{tag}>", start)
    return source[start + len(tag) + 2 : end if end >= 0 else None]


def notifications(source: str) -> list[News]:
    found = []
    for part in source.split("<task-notification>")[1:]:
        code = _CODE.search(tagged(part, "summary") or "")
        found.append(_news(tagged(part, "task-id") or "", part, code[1] if code else "", None))
    return found


def polled(task: str, result: str) -> News:
    """The answer to a call that asked after a task."""
    streams = [tagged(result, tag) for tag in ("output", "stdout", "stderr")]
    output = "\n".join(filter(None, streams)) or None
    return _news(task, result, (tagged(result, "exit_code") or "").strip(), output)


def _news(task: str, source: str, code: str, output: str | None) -> News:
    status = _ENDINGS.get((tagged(source, "status") or "").strip())
    exit_code = int(code) if re.fullmatch(r"-?\d{1,9}", code) else None
    if exit_code and status is Status.OK:
        status = Status.FAILED
    return News(task.strip(), status, exit_code, output)


def hook_output(attachment: Json) -> str:
    """What a hook printed, if the attachment is of one."""
    if not text(attachment, "type").startswith("hook_"):
        return ""
    printed = f"{text(attachment, 'stdout')}\n{text(attachment, 'stderr')}".strip()
    blocked = text(mapping(attachment.get("blockingError")), "blockingError")
    return printed or blocked or joined(attachment.get("content"))
