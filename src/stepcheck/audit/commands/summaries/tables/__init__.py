"""What each tool prints. A new tool takes a row here and samples in `tests/samples/summaries`."""

from stepcheck.audit.commands.summaries.rows import Tool
from stepcheck.audit.commands.summaries.tables import (
    generic,
    javascript,
    jvm_dotnet,
    native,
    other_languages,
    python,
)

ECOSYSTEMS: dict[str, tuple[Tool, ...]] = {
    "Python": python.PYTHON + python.JOB_RUNNERS,
    "JavaScript": javascript.TEST_RUNNERS + javascript.CHECKERS,
    "Go": native.GO,
    "Rust": native.RUST,
    "JVM": jvm_dotnet.JVM,
    "C and C++": native.C,
    ".NET": jvm_dotnet.DOTNET,
    "Ruby": other_languages.RUBY,
    "PHP": other_languages.PHP,
    "Swift": native.SWIFT,
    "Elixir": other_languages.ELIXIR,
    "Dart": other_languages.DART,
    "R": other_languages.R,
    "Documents": other_languages.DOCUMENTS,
    "Scripts": other_languages.SHELL,
    "Git": generic.GIT,
    "Any": generic.GENERIC,
}
