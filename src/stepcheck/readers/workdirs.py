"""The folder that a command runs in, for clients whose shell tool takes one."""

import posixpath


def working_folder(given: str, cwd: str) -> str:
    folder = given.replace("\\", "/")
    has_drive = folder[1:3] == ":/"
    return folder if has_drive else posixpath.join(cwd, folder).removesuffix("/")
