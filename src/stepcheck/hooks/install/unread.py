"""Why a client would not read a settings file, though our hook is in it."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.hooks.install.clients import CODEX, Client, Quirk, Scope
from stepcheck.hooks.install.files import File
from stepcheck.hooks.install.json_text import JsonText

_AS_UTF8 = "save it as UTF-8, without a byte-order mark"


def never_read(client: Client, scope: Scope, file: File, root: Path) -> Iterator[InputError]:
    for quirk, cause, help in _quirks(file) if client.refuses else ():
        if quirk in client.refuses:
            yield file.fault(f"{client.title} does not read a file {cause}", help)
    if client is CODEX and scope is Scope.PROJECT and _is_linked_work_tree(root):
        cause = "Codex does not read the hooks of a linked work tree"
        yield file.fault(cause, f"run `{client.call('install', Scope.USER)}`")


def unread_from(folder: Path, client: Client, scope: Scope, root: Path) -> InputError | None:
    """If the client would miss the file when it is started in that folder."""
    if not client.only_at_root or scope is not Scope.PROJECT or folder == root:
        return None
    return InputError(
        f"{client.title} runs the project's hooks only when it is started in {root}",
        f"start it there, or install with {client.own_scope_flags}",
    )


def _quirks(file: File) -> Iterator[tuple[Quirk, str, str]]:
    json = JsonText(file.text or "{}")
    if json.has_comments:
        yield Quirk.COMMENTS, "with comments", "remove them"
    if file.mark:
        yield Quirk.BYTE_ORDER_MARK, "with a byte-order mark", _AS_UTF8
    elif re.search("[\udc80-\udcff]", json.text):  # bytes that could not be decoded
        yield Quirk.OLD_ENCODING, "that is not UTF-8", _AS_UTF8
    if other := sorted(json.data.keys() - {"hooks", "description"}):
        yield Quirk.OTHER_KEYS, f"with the key `{other[0]}`", "remove that key"


def _is_linked_work_tree(root: Path) -> bool:
    """A submodule's `.git` is a file too, but names a folder under `modules`."""
    try:
        pointer = (root / ".git").read_text("utf-8", "replace")
    except OSError:
        return False
    return Path(pointer.strip()).parent.name == "worktrees"
