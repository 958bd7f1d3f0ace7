"""Makes transcripts of any size from the real ones."""

import gzip
import re
from itertools import count
from pathlib import Path

from measuring import DATA

_SESSION = re.compile(rb'"sessionId":"[^"]*"')
_IDS = re.compile(rb'(toolu_|msg_|[uU]uid":")')


def real() -> list[Path]:
    return sorted((DATA / "transcripts" / "claude-code").glob("*.jsonl.gz"))


def unpack_all(folder: Path) -> Path:
    folder.mkdir()
    for path in real():
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return folder


def one_session(path: Path, megabytes: float) -> Path:
    """The real sessions, again and again with fresh ids, as one session."""
    left = megabytes * 1e6
    with path.open("wb") as file:
        for lap in count():
            for source in real():
                text = _SESSION.sub(b'"sessionId":"s"', gzip.decompress(source.read_bytes()))
                for line in _IDS.sub(rb"\g<1>%d" % lap, text).splitlines():
                    left -= file.write(line + b"\n")
                    if left <= 0:
                        return path
    return path
