"""Linters, type checkers and bundlers for JavaScript and TypeScript."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    LINT,
    PASSED,
    TYPECHECK,
    close,
    error,
    item,
    start,
    tool,
)

_PROBLEMS = r"[✖⚠] \d+ problems? \((?P<failed>\d+) errors?, \d+ warnings?\)$"

TOOLS = (
    tool(
        "eslint",
        LINT,
        close("problem|problems", _PROBLEMS),
        close("too many warnings", r"ESLint found too many warnings", FAILED, slot=1),
        close("No ESLint warnings", r"✔ No ESLint warnings or errors", PASSED),
        close("Something went wrong", r"Oops! Something went wrong! :\($", FAILED),
        error("  error  |  Error: ", r"\d+:\d+ +(?:error |Error:) +\S"),
    ),
    tool(
        "biome",
        LINT,
        close("Checked 0", r"Checked 0 files in \d\S*s\.", EMPTY),
        close("Checked ", r"Checked \d+ files? in \d\S*s\. (?:No fixes \w+|Fixed \d+ files?)\.$"),
        close("Found ", r"Found (?P<failed>\d+) errors?\.$", slot=1, after=r"Checked \d+ file"),
        close("Found ", r"Found (?P<failed>\d+) errors?\.$", slot=1, needs=("━━━━",)),
        close("were emitted", r"[×✖] Some (?:errors|warnings) were emitted while", FAILED, slot=2),
        item("━━━", r"(?P<unit>[^\s:]+)(?::\d+:\d+)? (?:lint/|format |parse )", FAILED, weak=True),
    ),
    tool(
        "oxlint",
        LINT,
        close("Found ", r"Found \d+ warnings? and (?P<failed>\d+) errors?\.$"),
        close("Exceeded maximum", r"Exceeded maximum number of warnings", FAILED, slot=1),
    ),
    tool(
        "prettier",
        LINT,
        close("Prettier code style", r"All matched files use Prettier code style!", PASSED),
        close("Code style issues", r"\[warn\] Code style issues found in ", FAILED),
        close("checking code style", r"Error occurred when checking code style in ", FAILED),
        item("[warn] ", r"\[warn\] (?P<unit>\S+\.\w+)$", FAILED, weak=True),
    ),
    tool(
        "deno lint",
        LINT,
        close(
            "problem|problems", r"Found (?P<failed>\d+) problems?(?: \(.*\))?$", needs=("Checked ",)
        ),
    ),
    tool(
        "tsc",
        TYPECHECK,
        close(
            "Found ", r"Found (?P<failed>\d+) errors? in (?:\d+ files\.|the same file.*|\S+:\d+)$"
        ),
        close("Watching for", r"(?:.{,14} )?Found (?P<failed>\d+) errors?\. Watching for file"),
        close("Found ", r"Found (?P<failed>\d+) errors?\.$", needs=("error TS",), weak=True),
        error("error TS", r"(?P<unit>[^\s:]+?)(?:\(\d+,\d+\):|:\d+:\d+ -) error TS\d+: "),
        error("error TS", r"error TS\d+: "),
    ),
    tool(
        "svelte-check",
        TYPECHECK,
        close("svelte-check found", r"svelte-check found (?P<failed>\d+) errors?\b"),
        close(" COMPLETED ", r"\d+ COMPLETED \d+ FILES (?P<failed>\d+) ERRORS"),
    ),
    tool("deno check", TYPECHECK, error("[ERROR]: ", r"(?:error: )?TS\d+ \[ERROR\]: ")),
    tool(
        "vite",
        BUILD,
        close("built in", r"✓ built in \d", PASSED),
        close("Build failed in", r"[✗x] Build failed in \d", FAILED),
        close("error during build", r"error during build:$", FAILED, slot=1),
        folds=True,
    ),
    tool(
        "webpack",
        BUILD,
        close(
            "compiled ",
            r"(?:\S+ \()?(?:webpack|Rspack) (?:[\d.]+\)? )?compiled with \d+ error",
            FAILED,
        ),
        close(
            "compiled ",
            r"(?:\S+ \()?(?:webpack|Rspack) (?:[\d.]+\)? )?compiled (?:succ|with)",
            PASSED,
        ),
        error("ERROR in ", r"ERROR in (?P<unit>\./\S+)"),
    ),
    tool(
        "next",
        BUILD,
        # Type checks and prerendering come after "Compiled successfully" and can still fail.
        close("Compiled successfully", r"✓ Compiled successfully", PASSED, partial=True),
        close("(Static)", r"○ +\(Static\) +(?:prerendered|automatically)", PASSED, slot=1),
        close("(Dynamic)", r"[ƒλ] +\(Dynamic\) +server-rendered", PASSED, slot=2),
        close("Failed to compile", r"Failed to compile\.$", FAILED, slot=3),
        close("error occurred", r"> Build error occurred$", FAILED, slot=4),
        close("failed because", r"> Build failed because of ", FAILED, slot=4),
        close("Export encountered", r"(?:> )?Export encountered (?:an )?error", FAILED, slot=4),
        close(
            "worker exited", r"(?:⨯ )?Next\.js build worker exited with code: [1-9]", FAILED, slot=5
        ),
    ),
    tool(
        "esbuild",
        BUILD,
        close("Done in", r"⚡ Done in \d+m?s$", PASSED),
        error("[ERROR] ", r"[✘X] \[ERROR\] "),
        yields_to=("tsup", "vite", "vitest"),
    ),
    tool(
        "tsup",
        BUILD,
        start("CLI Building entry", r"CLI Building entry"),
        close("Build success", r"(?:ESM|CJS|IIFE|DTS) ⚡️? Build success in ", PASSED),
        close("Build failed|Build error", r"(?:ESM|CJS|IIFE|DTS) Build (?:failed|error)$", FAILED),
        folds=True,
    ),
    tool(
        "rollup",
        BUILD,
        close("created ", r"created \S+(?:, \S+)* in \d[\d.]*m?s$", PASSED),
        close("[!] ", r"\[!\] (?:\(plugin [^)]+\) )?\w*Error: ", FAILED),
        folds=True,
    ),
    tool(
        "bun build",
        BUILD,
        close("Bundled ", r"Bundled \d+ modules? in \d+m?s$", PASSED),
        close(" bundle ", r"\[[\d.]+m?s\] +bundle +\d+ modules?$", PASSED),
        error("Could not resolve", r'error: Could not resolve: "'),
    ),
)
