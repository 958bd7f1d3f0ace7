"""Says why a client would not start work in a folder, and what its user can do about it."""

from pathlib import Path

from stepcheck.settings import user_file


def obstacle(complaints: str, folder: Path) -> str | None:
    """By the client's standard error. Trusting a folder is the user's decision, never ours."""
    if "--skip-git-repo-check was not specified" in complaints:
        return (
            f"Codex works only in a git repository, and {folder} is not in one; run `git init` "
            f'there, or allow it with args = ["--skip-git-repo-check"] under [agents.codex] in '
            f"{user_file()}"
        )
    if "Gemini CLI is not running in a trusted directory" in complaints:
        return (
            f"Gemini CLI works only in a folder that you trust, and {folder} is not one; start "
            "`gemini` there once and trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true "
            "for this run"
        )
    return None
