"""Builds real git repositories, with fixed dates and with Entire's checkpoints."""

import json
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

START = 1_767_225_600  # 2026-01-01 00:00 UTC
BRANCH = "entire/checkpoints/v1"


class Repo:
    """A repository on `main`. Each commit is a minute after the last, unless `at` says when."""

    def __init__(self, root, *options, now=START):
        self.root, self.now, self._checkpoints = Path(root), now, 0
        if not (self.root / ".git/HEAD").exists():
            self.root.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "--template=", "-b", "main", *options)

    def git(self, *words, input=b"", check=True):
        """What git prints, without the last line break. No setting of the user's is read."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = "test", "test@example.com"
            env[f"GIT_{role}_DATE"] = f"@{int(self.now)} +0000"
        ran = subprocess.run(
            ["git", *words], cwd=self.root, env=env, input=input, capture_output=True
        )
        assert ran.returncode == 0 or not check, ran.stderr.decode()
        return os.fsdecode(ran.stdout).removesuffix("\n")

    def write(self, files):
        """Changes the work tree. A file is text, bytes, or None to delete it."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_bytes(content))

    def commit(self, files=None, message="Change", *, at=None, checkpoint=None):
        """Commits the whole work tree, with a trailer for `checkpoint`. Returns the hash."""
        self.write(files or {})
        self.now = self.now + 60 if at is None else at
        message += f"\n\nEntire-Checkpoint: {checkpoint}" if checkpoint else ""
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name, start="HEAD"):
        """Makes a branch, and switches to it."""
        self.git("switch", "-q", "-c", name, start)

    def switch(self, name):
        self.git("switch", "-q", name)

    def merge(self, name):
        self.now += 60
        self.git("merge", "-q", "--no-ff", "--no-edit", name)
        return self.git("rev-parse", "HEAD")

    def clone(self, to, *options, depth=None):
        """Clones it as from a server: `depth=1` is shallow, `--filter=blob:none` partial."""
        self.git("config", "uploadpack.allowFilter", "true")
        shallow = [f"--depth={depth}"] if depth else []
        self.git("clone", "-q", "--template=", *shallow, *options, self.root.as_uri(), str(to))
        return Repo(to, now=self.now)

    def checkpoint(self, sessions, *, layout="branch", touched=(), start=0, at=None, extra=None):
        """Stores a checkpoint on the `branch` or in a `ref`, and returns its id for `commit`.

        `sessions` maps each session's id to its transcript: text, bytes, a path, or None for
        an absent one. `start` is how many lines earlier checkpoints covered.
        """
        created = datetime.fromtimestamp(self.now + 60 if at is None else at, UTC)
        files = dict(extra or {})
        for index, (session, transcript) in enumerate(sessions.items()):
            facts = {"session_id": session, "created_at": f"{created:%Y-%m-%dT%H:%M:%SZ}"}
            facts |= {"files_touched": list(touched)}
            facts |= {"checkpoint_transcript_start": start} if start else {}
            files[f"{index}/metadata.json"] = json.dumps(facts)
            if transcript is not None:
                files[f"{index}/full.jsonl"] = transcript
        listed = [
            {"metadata": f"/{index}/metadata.json", "transcript": f"/{index}/full.jsonl"}
            for index in range(len(sessions))
        ]
        files["metadata.json"] = json.dumps({"files_touched": list(touched), "sessions": listed})
        return self.checkpoint_of(files, layout=layout)

    def checkpoint_of(self, files, *, layout="branch"):
        """Stores exactly these files as a checkpoint, and returns its id."""
        self._checkpoints += 1
        if layout == "branch":
            name = f"ab{self._checkpoints:010x}"
            ref, folder = f"refs/heads/{BRANCH}", f"{name[:2]}/{name[2:]}/"
        else:
            name = f"01K{self._checkpoints:023d}"
            ref, folder = f"refs/entire/checkpoints/{name[-2:]}/{name}", ""
        who = f"test <test@example.com> {int(self.now)} +0000"
        stream = [f"commit {ref}\ncommitter {who}\ndata 0\n".encode()]
        if parent := self.git("rev-parse", "-q", "--verify", ref, check=False):
            stream.append(f"from {parent}\n".encode())
        for path, content in files.items():
            data = _bytes(content)
            stream.append(f"M 100644 inline {folder}{path}\ndata {len(data)}\n".encode() + data)
        self.git("fast-import", "--quiet", input=b"".join(stream))
        return name


def _bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content
