"""Changes a transcript as a client's next release might: one name at a time."""

import json

# The fields whose values name a kind of record, a speaker or a tool.
_TAGS = {"type", "role", "kind", "source", "name", "tool", "toolName", "tool_name", "function_name"}
_DEEPEST = 7


def records(data):
    """The JSON values of a file: one document, or one a line."""
    try:
        return [json.loads(data)]
    except ValueError:
        return [json.loads(line) for line in data.splitlines() if line.strip()]


def written(values):
    return "".join(f"{json.dumps(value)}\n" for value in values).encode()


def names(value, depth=0):
    """Each key, and each value of a tag, as ("key", name) or ("tag", name)."""
    if isinstance(value, list):
        for item in value:
            yield from names(item, depth)
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            if key.isidentifier():
                yield "key", key
            if key in _TAGS and isinstance(inner, str) and len(inner) < 40 and " " not in inner:
                yield "tag", inner
            yield from names(inner, depth + 1)


def renamed(value, kind, old, new):
    if isinstance(value, list):
        return [renamed(item, kind, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        new if (kind, key) == ("key", old) else key: (
            new
            if kind == "tag" and key in _TAGS and inner == old
            else renamed(inner, kind, old, new)
        )
        for key, inner in value.items()
    }
