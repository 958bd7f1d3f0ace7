"""Where Codex keeps its rollouts."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepcheck._util import sources
from stepcheck._util.patterns import lazy
from stepcheck.audit.readers.fields import Json, joined, mapping, text, texts_in
from stepcheck.audit.readers.lookahead import FILE_ID, first_records

_CWD = lazy(r"(?:<cwd>|Current working directory: )([^<\n]+)")
_ENDINGS = (".jsonl", ".jsonl.zst", ".jsonl.gz")


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()


def discover(project: Path | None) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        for path in (home() / folder).rglob("rollout-*"):
            # While a file is being packed, both forms exist.
            if not path.name.endswith(_ENDINGS) or path.with_suffix("").is_file():
                continue
            facts = _facts(path)
            if not facts or "subagent" in mapping(facts.get("source")):
                continue
            # Should a release rename the field, its sessions must still be found, and named.
            folders = [cwd] if (cwd := text(facts, "cwd")) else texts_in(facts, 3)
            if project is None or any(Path(one[:4_096]).is_relative_to(project) for one in folders):
                yield path


def rollout_of(thread: str, near: Path) -> Path | None:
    """Another thread's file: beside this one, or in the folder of another day."""
    if not FILE_ID.fullmatch(thread):
        return None
    name = f"rollout-*-{thread}.jsonl*"
    found = sources.matching(near.parent, name)
    store = near.absolute().parents[3:4]
    if not found and store and store[0].name == "sessions":
        found = sources.matching(store[0], f"*/*/*/{name}")
    return next(
        (p for p in found if p.name.endswith(_ENDINGS) and sources.is_file(p) and p != near), None
    )


def is_subagent_file(path: Path) -> bool:
    """Whether it is a subagent's, with the rollout of its parent at hand."""
    if not path.name.startswith("rollout-"):
        return False
    subagent = mapping(mapping(_facts(path).get("source")).get("subagent"))
    parent = text(mapping(subagent.get("thread_spawn")), "parent_thread_id")
    return rollout_of(parent, path) is not None


def cwd_in(words: str) -> str:
    """The earliest releases name the folder only in a message to the model."""
    found = _CWD.search(words) if words.startswith("<environment_context>") else None
    return found[1].strip() if found else ""


def _facts(path: Path) -> Json:
    """What a file's first lines say of its session."""
    facts: Json = {}
    for record in first_records(path, 8):
        payload = mapping(record.get("payload")) or record
        facts = facts or payload
        if cwd := text(payload, "cwd") or cwd_in(joined(payload.get("content"))):
            return facts | {"cwd": cwd}
    return facts
