import json

from writers import ROOT, Writer
from writers.claude_code import session_of

INIT = {"type": "system", "subtype": "init", "cwd": ROOT, "session_id": "s1", "tools": ["Bash"]}


def streamed(session, parent=None):
    """A session file's rows, as the stream has them."""
    names = {"toolUseResult": "tool_use_result", "isMeta": "isSynthetic"}
    names |= {name: name for name in ("type", "message", "uuid", "timestamp")}
    envelope = {"parent_tool_use_id": parent, "session_id": "s1"}
    return [{names[k]: v for k, v in row.items() if k in names} | envelope for row in session.rows]


def result(text="", **more):
    return {"type": "result", "subtype": "success", "result": text, "session_id": "s1", **more}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _write(scenario):
    last = getattr(scenario[-1], "text", "")
    return lines([INIT, *streamed(session_of(scenario)), result(last)])


WRITERS = {"claude-stream": Writer("claude-stream", _write)}
