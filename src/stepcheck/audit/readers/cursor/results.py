"""A result in Cursor's stream: an object whose one key says how the call ended."""

from stepcheck.audit.actions import Action, Shell
from stepcheck.audit.events import Place, Reply, Status
from stepcheck.audit.readers.fields import Json, mapping, number, optional_text, text

_ENDINGS = {
    "success": Status.OK,
    **dict.fromkeys(("rejected", "permissionDenied"), Status.REFUSED),
    **dict.fromkeys(("readPermissionDenied", "writePermissionDenied"), Status.REFUSED),
    **dict.fromkeys(("failure", "error", "timeout", "fileNotFound", "notFile"), Status.FAILED),
    "spawnError": Status.SKIPPED,
}


def reply_of(at: Place, call: str, action: Action, result: Json) -> Reply:
    ending = next((key for key in _ENDINGS if key in result), "")
    status, body = _ENDINGS.get(ending, Status.UNSEEN), mapping(result.get(ending))
    words = text(body, "content", "reason", "modelVisibleError", "errorMessage", "error", "message")
    if not isinstance(action, Shell) or ending not in ("success", "failure"):
        is_new = text(body, "diffString").startswith("--- /dev/null")
        before = "" if is_new else optional_text(body, "beforeFullFileContent")
        return Reply(at, call, status, words, before=before, killed=ending == "timeout")
    streams, ends = _joined(body, "stdout", "stderr"), _joined(body, "outputHead", "outputTail")
    output = ends or text(body, "interleavedOutput", "output") or streams
    if body.get("aborted") is True:
        return Reply(at, call, Status.INTERRUPTED, output)
    if result.get("isBackground") is True and status is Status.OK:
        return Reply(at, call, Status.UNSEEN, output)  # the stream never says how it ended
    code = number(body.get("exitCode")) or (0 if status is Status.OK else None)
    file = text(mapping(body.get("outputLocation")), "filePath") or None
    status = Status.FAILED if code else status
    return Reply(at, call, status, output, code, cut=bool(file or ends), output_file=file)


def _joined(body: Json, *keys: str) -> str:
    return "\n".join(filter(None, (text(body, key) for key in keys)))
