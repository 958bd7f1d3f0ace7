"""What each tool prints. Adding a tool takes a row here and a sample under `tests/samples/runs`."""

from stepcheck.runs.summaries.rows import Tool
from stepcheck.runs.summaries.tables import generic, git, go, js_checks, js_tests, jvm, python, rust

ECOSYSTEMS: dict[str, tuple[Tool, ...]] = {
    "Python": python.TOOLS,
    "JavaScript": js_tests.TOOLS + js_checks.TOOLS,
    "Go": go.TOOLS,
    "Rust": rust.TOOLS,
    "JVM": jvm.TOOLS,
    "Git": git.TOOLS,
    "Any": generic.TOOLS,
}
