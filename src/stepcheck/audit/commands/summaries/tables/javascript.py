"""Test runners, linters, type checkers and bundlers for JavaScript and TypeScript."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    LINT,
    PASSED,
    TESTS,
    TYPECHECK,
    close,
    error,
    heading,
    item,
    start,
    tool,
)

_FILE = r"(?P<unit>\S+\.[cm]?[jt]sx?)"
_LIST = r"(?P<counts>\d+ [a-z]+(?:(?:, | \| )\d+ [a-z]+(?: fail)?)*)"
_TIME = r"\(\d[\d.]*(?:ms|s|m|h)\)"
_FINAL = r" \((?!0 secs)"
_BROWSER = r"(?:\[[^\]]+\] › )?"
_PLAYWRIGHT = (" › ", " worker", "playwright")

TEST_RUNNERS = (
    tool(
        "jest",
        TESTS,
        close("Test Suites:", rf"Test Suites: +{_LIST}(?: \d+ total)?$", counted=False),
        close("Tests:", rf"Tests: +(?=.*\d total$){_LIST}$", slot=1),
        close("No tests found", r"No tests found(?:, exiting with code \d| related to)", EMPTY),
        item("FAIL ", rf"FAIL (?:\S+ )?{_FILE}(?: \([\d.]+ m?s\))?$", FAILED, heads=True),
        item("PASS ", rf"PASS +(?:\S+ +)?{_FILE}(?: \([\d.]+ m?s\))?$", PASSED),
        item("● ", r"● (?!Console$|Test suite failed|\w+ Warning)(?P<name>.+)", FAILED, weak=True),
    ),
    tool(
        "vitest",
        TESTS,
        close("Test Files ", rf"Test Files +{_LIST} \(\d+\)$", counted=False),
        close("Tests ", rf"Tests +{_LIST} \(\d+\)$", slot=1),
        close("no tests", r"Tests +no tests$", EMPTY, slot=1),
        close("Errors ", r"Errors +[1-9]\d* errors?$", FAILED, slot=2, weak=True),
        close("No test files found", r"No test files found, exiting with code", EMPTY),
        close("Startup Error", r"⎯+ Startup Error ⎯", FAILED),
        item("FAIL  ", rf"FAIL  (?:\S+ +)?{_FILE}(?: > (?P<name>.+)| \[ .+ \])$", FAILED),
        item("❯ ", rf"❯ (?:\S+ +)?{_FILE} +\(\d+ tests? \| \d+ failed", FAILED),
        item("✓ ", rf"✓ (?:\S+ +)?{_FILE} +\(\d+(?: tests?)?[ )]", PASSED),
        item("✓ ", r"✓ \S+\.(?:test|spec)\.[cm]?[jt]sx? > ", PASSED),
        item("× ", rf"× {_FILE} > (?P<name>.+?)(?: \d+ms)?$", FAILED),
    ),
    tool(
        "bun test",
        TESTS,
        start("bun test v", r"bun test v\d"),
        close(" pass", r"(?P<passed>\d+) pass$", partial=True),
        close(" skip", r"(?P<skipped>\d+) skip$", slot=1, partial=True, weak=True),
        close(" fail", r"(?P<failed>\d+) fail$", slot=2),
        close(" error| errors", r"[1-9]\d* errors?$", FAILED, slot=3, after=r"\d+ fail$"),
        close("did not match any", r"The following filters did not match any test files", EMPTY),
        close("No tests found", r"No tests found!$", EMPTY),
        close("test files matching", r"error: 0 test files matching ", EMPTY),
        close("matched 0 tests", r"error: regex .* matched 0 tests", EMPTY),
        heading(".test.|.spec.", rf"{_FILE}:$"),
        heading(" failed:", r"\d+ tests? failed:$"),
        item("(fail) ", r"\(fail\) (?P<name>.+?)(?: \[[\d.]+m?s\])?$", FAILED),
        item("✗ ", r"✗ (?P<name>.+) \[[\d.]+ms\]$", FAILED),
        item("(pass) ", r"\(pass\) ", PASSED),
    ),
    tool(
        "mocha",
        TESTS,
        close(" passing", rf"(?P<passed>\d+) passing {_TIME}$"),
        close(" pending", r"(?P<skipped>\d+) pending$", slot=1, after=r"\d+ passing "),
        close(" failing", r"(?P<failed>[1-9]\d*) failing$", slot=2),
        close("No test files found", r"Error: No test files found", EMPTY),
        close("Exception during run", r"Exception during run: ", FAILED),
        item(") ", r"\d+\) (?P<name>.*[^:]):?$", FAILED, weak=True, needs=(" failing",)),
        yields_to=("cypress",),
    ),
    tool(
        "node --test",
        TESTS,
        close("# tests|ℹ tests", r"[#ℹ] tests \d+$", weak=True, partial=True, counted=False),
        close("# pass|ℹ pass", r"[#ℹ] pass +(?P<passed>\d+)$", slot=1, partial=True),
        close("# fail|ℹ fail", r"[#ℹ] fail +(?P<failed>\d+)$", slot=2),
        close(" cancelled", r"[#ℹ] cancelled [1-9]\d*$", FAILED, slot=3),
        close(" skipped", r"[#ℹ] skipped (?P<skipped>\d+)$", slot=4, weak=True, partial=True),
        error("failing tests:", r"✖ failing tests:$", trails=True),
        item("not ok ", r"not ok \d+ - (?P<name>[^#]+)$", FAILED, weak=True),
        item("✖ ", r"✖ (?P<name>.+) \(\d+\.\d+ms\)$", FAILED),
        item("✔ ", r"✔ .+ \(\d+\.\d+ms\)$", PASSED),
    ),
    tool(
        "deno test",
        TESTS,
        close("ok ", r"ok \| (?P<counts>\d+ passed.*) \(\w+\)$"),
        close("FAILED ", r"FAILED \| (?P<counts>\d+ passed.*) \(\w+\)$", FAILED),
        close("No test modules", r"error: No test modules found", EMPTY),
        item("... FAILED", r"(?P<name>.+) \.\.\. FAILED \(\d+[mµ]?s\)$", FAILED),
        item("... ok", r".+ \.\.\. ok \(\d+[mµ]?s\)$", PASSED),
    ),
    tool(
        "ava",
        TESTS,
        # Home-made harnesses print the same words, so the rule above them has to be there.
        close("failed", r"(?P<failed>\d+) (?:test|hook)s? failed$", after=r"─$|\d+ tests? passed$"),
        close("passed", r"(?P<passed>\d+) tests? passed$", after="─$"),
        close("skipped", r"(?P<skipped>\d+) tests? skipped$", slot=1, weak=True),
        close("uncaught", r"\d+ uncaught exceptions?$", FAILED, slot=2),
        close("find any files", r"✘ Couldn.t find any files to test", EMPTY),
        item("[fail]: ", r"✘ \[fail\]: (?P<name>.+)", FAILED),
    ),
    tool(
        "jasmine",
        TESTS,
        close("spec, |specs, ", r"(?P<counts>\d+ specs?, \d+ failures?(?:, \d+ pending specs?)?)$"),
        close("No specs found", r"No specs found$", EMPTY),
    ),
    tool(
        "playwright",
        TESTS,
        start("Running ", r"Running \d+ tests? using \d+ workers?"),
        close(" failed", r"(?P<failed>[1-9]\d*) failed$", needs=_PLAYWRIGHT),
        close(" flaky", r"(?P<other>\d+) flaky$", slot=1),
        close(" skipped", r"(?P<counts>\d+ skipped)$", slot=2, needs=(" worker",)),
        close(" passed (", rf"(?P<passed>\d+) passed {_TIME}$", slot=3),
        close("No tests found", r"Error: No tests found\.?$", EMPTY),
        item(" › ", rf"\d+\) {_BROWSER}{_FILE}:\d+:\d+ › (?P<name>[^─]*[^─ ])", FAILED),
        item(" › ", rf"{_BROWSER}{_FILE}:\d+:\d+ › (?P<name>[^─]*[^─ ])", FAILED, weak=True),
        item("✓ ", rf"✓ +\d+ {_BROWSER}\S+:\d+:\d+ › ", PASSED),
    ),
    tool(
        "cypress",
        TESTS,
        close("All specs passed", r"[✔√] +All specs passed! +\S+ +\d+ +(?P<passed>\d+)?", PASSED),
        close(
            " failed (",
            r"[✖×] +\d+ of \d+ failed \(\d+%\) +\S+ +\S+ +(?:(?P<passed>\d+)|-) +(?P<failed>\d+)?",
            FAILED,
        ),
        close("no spec files", r"Can't run because no spec files were found", EMPTY),
        item("✖ ", r"✖ +(?P<unit>\S+\.cy\.[jt]sx?) ", FAILED),
    ),
    tool(
        "karma",
        TESTS,
        # Karma redraws its progress line, and gives the total time only in the last.
        close("Executed 0 of", r".*\): Executed 0 of 0 (?:SUCCESS|ERROR) \(0\.", EMPTY),
        close(
            "Executed ",
            rf".*\): Executed (?P<total>[1-9]\d*) of (?P=total) SUCCESS{_FINAL}",
            PASSED,
        ),
        close(
            "Executed ",
            rf".*\): Executed (?P<total>\d+) of (?P=total) \((?P<failed>\d+) FAILED\){_FINAL}",
        ),
        close("TOTAL: ", r"TOTAL: (?P<counts>(?:\d+ FAILED, )?\d+ SUCCESS)$", slot=1),
    ),
)


_PROBLEMS = r"[✖⚠] \d+ problems? \((?P<failed>\d+) errors?, \d+ warnings?\)$"

CHECKERS = (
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
        # Under an agent it prints one line for each finding, and no summary.
        error(": error ", r"(?P<unit>[^\s:]+):\d+:\d+: error [\w-]+\([\w/-]+\): "),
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
        # rtk's condensed form.
        close("TypeScript: ", r"(?:✓ )?TypeScript: No errors found$", PASSED),
        close("TypeScript: ", r"TypeScript: (?P<failed>\d+) errors in \d+ files$"),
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
