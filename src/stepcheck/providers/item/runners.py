"""The files that set each test runner up. A new one of these takes the runner over."""

from stepcheck.patterns import lazy

_SETUP = {
    "python": r"conftest\.py|\.?pytest\.(?:ini|toml)|noxfile\.py|(?:site|user)customize\.py",
    "javascript": r"(?:jest|vitest|vite|playwright|cypress|karma|ava)\.(?:conf|setup|workspace)"
    r"[\w.]*|\.mocharc[\w.]*|\.taprc|bunfig\.toml",
    "go": r"go\.work|main_test\.go",
    "rust": r"build\.rs|nextest\.toml",
    "ruby": r"\.rspec|(?:spec|rails|test)_helper\.rb",
    "php": r"phpunit\.xml(?:\.dist)?",
    "elixir": r"test_helper\.exs",
    "dart": r"dart_test\.yaml",
    "dotnet": r".+\.runsettings",
    "c": r"CTestCustom\.cmake",
}
SETUP = {ecosystem: lazy(pattern) for ecosystem, pattern in _SETUP.items()}

PARTS = {
    "python": (
        "pyproject.toml#tool/pytest",
        "setup.cfg#tool:pytest",
        "tox.ini#pytest",
        "pytest.py",
        "unittest.py",
    ),
    "javascript": ("package.json#jest", "package.json#mocha", "package.json#ava"),
    "rust": ("Cargo.toml#test", "Cargo.toml#lib/test", ".cargo/config.toml", ".cargo/config"),
}
"""Beside the tests or above them. The rest of such a file, as its dependencies, is the work."""

TASK_FILES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
    "poe": ("pyproject.toml#tool/poe",),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml#tool/tox"),
    "mise": ("mise.toml", ".mise.toml"),
    "composer": ("composer.json#scripts",),
    **dict.fromkeys(("mvn", "mvnw"), ("pom.xml",)),
    **dict.fromkeys(("gradle", "gradlew"), ("build.gradle", "build.gradle.kts")),
}
"""Where other task runners keep their recipes."""
