"""Cargo and its subcommands."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    FAILED,
    LINT,
    PASSED,
    TESTS,
    close,
    error,
    item,
    start,
    tool,
)

_CLIPPY = ("clippy::", "rust-clippy")
_LINTS = (*_CLIPPY, "`-D warnings`")
_FINISHED = r"Finished (?:`[\w-]+` profile|\w+) \[[a-z +]+\] target\(s\) in "
_BROKEN = r"error: could not compile `[\w-]+`"
_CASE = r"\[ *[\d.]+s\] (?:\([ \d/]+\) )?(?P<name>.+)"

TOOLS = (
    tool(
        "cargo test",
        TESTS,
        start("Finished ", _FINISHED),
        close("test result: ", r"test result: ok\. (?P<counts>\d+ passed; .*)"),
        close("test result: ", r"test result: FAILED\. (?P<counts>\d+ passed; .*)", FAILED),
        close("to rerun pass", r"error: (?:doc)?test failed, to rerun pass ", FAILED),
        close(
            "could not compile",
            rf'{_BROKEN} \((?:lib test|bin "[\w-]+" test|test "[\w-]+")\)',
            FAILED,
            unless=(*_LINTS, " Checking "),
        ),
        item("... FAILED", r"test (?P<name>.+) \.\.\. FAILED$", FAILED),
        item("--- FAILED", r"(?P<name>[\w:]+) --- FAILED$", FAILED),
        item("stdout ----", r"---- (?P<name>.+) stdout ----$", FAILED, weak=True),
        item("... ok", r"test .+ \.\.\. ok$", PASSED),
        folds=True,
        yields_to=("cargo nextest",),
    ),
    tool(
        "cargo nextest",
        TESTS,
        close("Summary [", r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: (?P<counts>.+)"),
        close("test run failed", r"error: test run failed$", FAILED, slot=1),
        item("FAIL [|TIMEOUT [", rf"(?:FAIL|TIMEOUT) {_CASE}", FAILED),
        item("PASS [", rf"PASS {_CASE}", PASSED),
    ),
    tool(
        "cargo build",
        BUILD,
        close("Finished ", _FINISHED, PASSED),
        close("could not compile", _BROKEN, FAILED, unless=_LINTS),
        close("error[E", r"(?:\S+\.rs:\d+:\d+: )?error\[E\d{4}\]: ", FAILED),
        close("custom build command", r"error: failed to run custom build command for ", FAILED),
        close("failed to parse manifest", r"error: failed to parse manifest at ", FAILED),
        start("Compiling |Checking ", r"(?:Compiling|Checking) [\w-]+ v\d"),
        folds=True,
    ),
    tool(
        "cargo clippy",
        LINT,
        close("Finished ", _FINISHED, PASSED, needs=_CLIPPY, unless=("could not compile",)),
        close("could not compile", _BROKEN, FAILED, needs=_LINTS),
        folds=True,
    ),
    tool("cargo fmt", LINT, error("Diff in ", r"Diff in (?P<unit>\S+\.rs)(?::| at line )\d+:$")),
)
