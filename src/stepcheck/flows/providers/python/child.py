"""The process in which a flow's Python functions run. It is started as a script.

To start fast it imports only what the interpreter has loaded anyway. A message is its length in
eight bytes and then marshalled data. Requests come on stdin, and replies have a pipe of their own.
"""

import _thread
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ != "__main__":
    from typing import Any

    from stepcheck.flows.providers.plain import NotJsonError, plain
else:
    sys.path.insert(0, __file__.rsplit(os.sep, 2)[0])
    from plain import NotJsonError, plain

    del sys.path[0], sys.modules["plain"]

SCRIPT = __file__
HEADER = 8
_FRAMES = 4


def framed(message: "Any") -> bytes:
    data = marshal.dumps(message)
    return len(data).to_bytes(HEADER) + data


class _UnusableError(Exception):
    """The function was not called, and another try would go the same way."""


def _serve(folder: str, reply_pipe: int, lifeline: int) -> None:
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(reply_pipe, "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    for pipe in (reply_pipe, lifeline):
        os.set_inheritable(pipe, False)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    _thread.start_new_thread(_die_with_driver, (lifeline,))
    sys.path.insert(0, folder)
    pid = os.getpid()
    with requests, replies:
        while size := int.from_bytes(requests.read(HEADER)):
            name, keywords, variables = marshal.loads(requests.read(size))
            for variable, value in variables.items():
                os.environ[variable] = value
            reply = _answer(folder, name, keywords)
            if os.getpid() != pid:  # the function forked, and both returned
                os._exit(0)
            replies.write(framed(reply))
            replies.flush()


def _die_with_driver(lifeline: int) -> None:
    os.read(lifeline, 1)  # nothing is ever written
    os._exit(1)


def _answer(folder: str, name: str, keywords: dict[str, object]) -> tuple[str, object]:
    try:
        os.chdir(folder)
        value = _call(name, _find(name), keywords)
        try:
            return "returned", plain(value)
        except NotJsonError as error:
            return "unfit", f"the value that `{name}` returned {error}"
    except _UnusableError as error:
        return "unusable", str(error)
    except BaseException as error:
        return "raised", _described(error)
    finally:
        _flush()


def _find(name: str) -> "Any":
    module, _, attributes = name.partition(":")
    if module not in sys.modules:
        _import(module)
    found = sys.modules[module]
    for attribute in attributes.split("."):
        try:
            found = getattr(found, attribute)
        except AttributeError:
            where = getattr(sys.modules[module], "__file__", None) or module
            raise _UnusableError(f"there is no `{attributes}` in {where}; mend `call`") from None
    if not callable(found):
        raise _UnusableError(f"`{name}` is a `{type(found).__name__}`, not a function")
    return found


def _import(module: str) -> None:
    for finder in sys.meta_path:  # an earlier step may have written it
        getattr(finder, "invalidate_caches", tuple)()
    try:
        __import__(module)
    except (ImportError, SyntaxError) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise _UnusableError(
                f"there is no module `{module}` in the run's folder or for {sys.executable}; "
                "name it as `import` would"
            ) from None
        raise _UnusableError(f"cannot import `{module}`: {_described(error)}") from None


def _call(name: str, function: "Any", keywords: dict[str, object]) -> object:
    try:
        value = function(**keywords)
    except TypeError as error:
        _blame_keywords(name, function, keywords, error)
        raise
    if hasattr(type(value), "__await__"):
        import asyncio

        return asyncio.run(_awaited(value))
    return value


async def _awaited(value: "Any") -> object:
    return await value


def _blame_keywords(
    name: str, function: "Any", keywords: dict[str, object], error: TypeError
) -> None:
    """Asking only after a failure is quicker, and lets a decorator supply arguments."""
    import inspect
    import traceback

    entered = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if getattr(inspect.unwrap(function), "__code__", None) in entered:
        return
    try:
        signature = inspect.signature(function)
    except (ValueError, TypeError):
        return
    if len(entered) > 1 and not hasattr(function, "__wrapped__"):
        return
    try:
        signature.bind(**keywords)
    except TypeError as misfit:
        raise _UnusableError(f"`with` does not fit `{name}{signature}`: {misfit}") from None


def _described(error: BaseException) -> str:
    import traceback

    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and not frame.filename.startswith("<frozen")
        if f"{os.sep}asyncio{os.sep}" not in frame.filename
    ]
    said = "".join(traceback.format_exception_only(error))
    return (said + "".join(traceback.format_list(frames[-_FRAMES:]))).rstrip()


def _flush() -> None:
    """A function may have put buffered streams in place of ours."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:  # or closed them
            continue


if __name__ == "__main__":
    _serve(sys.argv.pop(1), int(sys.argv.pop(1)), int(sys.argv.pop(1)))
