"""What each tool prints. A new tool takes a row here and samples in `tests/samples/summaries`."""

from stepcheck.audit.commands.summaries.rows import Tool
from stepcheck.audit.commands.summaries.tables import (
    c,
    dart,
    dotnet,
    elixir,
    generic,
    git,
    go,
    jobs,
    js_checks,
    js_tests,
    jvm,
    php,
    python,
    ruby,
    rust,
    shell,
    swift,
)

ECOSYSTEMS: dict[str, tuple[Tool, ...]] = {
    "Python": python.TOOLS + jobs.TOOLS,
    "JavaScript": js_tests.TOOLS + js_checks.TOOLS,
    "Go": go.TOOLS,
    "Rust": rust.TOOLS,
    "JVM": jvm.TOOLS,
    "C and C++": c.TOOLS,
    ".NET": dotnet.TOOLS,
    "Ruby": ruby.TOOLS,
    "PHP": php.TOOLS,
    "Swift": swift.TOOLS,
    "Elixir": elixir.TOOLS,
    "Dart": dart.TOOLS,
    "Scripts": shell.TOOLS,
    "Git": git.TOOLS,
    "Any": generic.TOOLS,
}
