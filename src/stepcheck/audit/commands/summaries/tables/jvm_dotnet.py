"""Build tools, test runners and linters for Java, Kotlin, Scala and .NET."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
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

_LEVEL = r"(?:\[(?:INFO|WARNING|ERROR)\] +)?"
_RUN = r"(?P<pairs>Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)"
_GOAL = r"\[ERROR\] Failed to execute goal \S*"
# Maven and Gradle call the build failed when a check fails, though the code compiled.
_MAVEN_CHECKS = (
    "There are test failures",
    "There was a timeout",
    "goal org.apache.maven.plugins:maven-surefire",
    "goal org.apache.maven.plugins:maven-failsafe",
    "goal org.apache.maven.plugins:maven-checkstyle",
    "goal org.apache.maven.plugins:maven-pmd",
    "goal com.diffplug.spotless",
    "goal com.github.spotbugs",
)
_TEST_TASK = r"\S*:(?:test|test\w+UnitTest|(?!compile)\w+Test)"
_LINT_TASK = r"\S*:(?:lint|ktlint|runKtlint|detekt|checkstyle|spotless|pmd|spotbugs)\w*"
_FAILED_TASK = r"(?:Execution failed for task '|> Task )"
_GRADLE_CHECKS = (
    "There were failing tests",
    "tests completed, ",
    "test completed, ",
    "No tests found for given",
    *(f":{task}" for task in ("lint", "ktlint", "detekt", "checkstyle", "spotless", "pmd")),
)
_SUCCESS = ("BUILD SUCCESSFUL",)

JVM = (
    tool(
        "mvn",
        TESTS,
        start("Scanning for projects", r"\[INFO\] Scanning for projects"),
        # Each module's total closes it; the lines for its classes also give a time.
        close("Tests run: ", rf"{_LEVEL}{_RUN}(?:, Flakes: \d+)?$"),
        close(
            "No tests to run|Tests are skipped",
            r"\[INFO\] (?:No tests to run|Tests are skipped)\.$",
            EMPTY,
        ),
        close(
            "Failed to execute",
            rf"{_GOAL}(?:surefire|failsafe).*: No tests (?:were|matching)",
            EMPTY,
        ),
        close(
            "Failed to execute", rf"{_GOAL}(?:surefire-plugin|failsafe-plugin|:testCompile)", FAILED
        ),
        item("Tests run: ", rf"{_LEVEL}{_RUN}, Time elapsed(?:.* in (?P<unit>\S+)$)?"),
        item("<<< FAILURE|<<< ERROR", rf"{_LEVEL}(?P<name>\S+) +(?:-- )?Time elapsed", FAILED),
        item("[ERROR]  ", r"\[ERROR\] {2,3}(?P<name>\w+\.\w+)(?::\d+| »)", FAILED, weak=True),
        folds=True,
    ),
    tool(
        "mvn",
        BUILD,
        close("BUILD SUCCESS", r"\[INFO\] BUILD SUCCESS$", PASSED),
        close("BUILD FAILURE", r"\[INFO\] BUILD FAILURE$", FAILED, unless=_MAVEN_CHECKS),
        error("COMPILATION ERROR", r"\[ERROR\] COMPILATION ERROR"),
        error(".java:[", r"\[ERROR\] (?P<unit>\S+\.java):\[\d+,\d+\] "),
        error("Failed to execute", rf"{_GOAL}(?:compiler|kotlin-maven)-plugin"),
    ),
    tool(
        "gradle",
        TESTS,
        close("completed, ", r"(?P<total>\d+) tests? completed, (?P<counts>\d+ failed.*)"),
        close("No tests found", r"> No tests found for given includes", EMPTY),
        close("NO-SOURCE|SKIPPED", rf"(?:> Task |(?=:)){_TEST_TASK} (?:NO-SOURCE|SKIPPED)$", EMPTY),
        close(
            "> Task |:test",
            rf"(?:> Task |(?=:)){_TEST_TASK}(?: UP-TO-DATE| FROM-CACHE)?$",
            PASSED,
            needs=_SUCCESS,
        ),
        error("failing tests", r"> There were failing tests"),
        error("FAILED|failed for task", rf"{_FAILED_TASK}\S*:compileTest\w+(?:'| FAILED)"),
        item(" FAILED", r"(?P<name>[\w.$]+ > .+) FAILED$", FAILED),
        folds=True,
    ),
    tool(
        "gradle",
        BUILD,
        close("BUILD SUCCESSFUL", r"BUILD SUCCESSFUL in \d", PASSED),
        close(
            "BUILD FAILED",
            r"BUILD FAILED in \d",
            FAILED,
            needs=("What went wrong", "Compilation "),
            unless=_GRADLE_CHECKS,
        ),
        error("FAILED|failed for task", rf"{_FAILED_TASK}\S*:compile\w+(?:'| FAILED)"),
    ),
    tool(
        "gradle",
        LINT,
        error("FAILED|failed for task", rf"{_FAILED_TASK}{_LINT_TASK}(?:'| FAILED)"),
    ),
    tool(
        "javac",
        BUILD,
        error(".java:", r"(?P<unit>[^\s:]+\.java):\d+: error: "),
        yields_to=("gradle", "mvn"),
    ),
    tool(
        "kotlinc",
        BUILD,
        error(".kt:", r"(?P<unit>[^\s:]+\.kt):\d+:\d+: error: "),
        error("e: ", r"e: (?:file://)?(?P<unit>[^\s:]+\.kts?):"),
        yields_to=("gradle", "mvn"),
    ),
    tool(
        "junit",
        TESTS,
        close("tests skipped", r"\[ +(?P<skipped>\d+) tests skipped +\]$", partial=True, weak=True),
        close(
            "tests successful", r"\[ +(?P<passed>\d+) tests successful +\]$", slot=1, partial=True
        ),
        close("tests failed", r"\[ +(?P<failed>\d+) tests failed +\]$", slot=2),
        close("OK (", r"OK \((?P<passed>\d+) tests?\)$"),
        close("Tests run: ", r"(?P<pairs>Tests run: \d+,  Failures: \d+)$"),
        item("JUnit ", r"JUnit (?:Jupiter|Vintage):(?P<name>.+)", FAILED, weak=True),
        item(") ", r"\d+\) (?P<name>\w+\([\w.]+\))$", FAILED, weak=True, needs=("FAILURES!!!",)),
    ),
    tool(
        "sbt",
        TESTS,
        close("Tests: succeeded", r"\[info\] Tests: (?P<pairs>succeeded \d+, .*)"),
        close(
            ": Total ", r"\[(?:info|error)\] (?:Passed|Failed|Error): (?P<pairs>Total .*)", slot=1
        ),
        folds=True,
    ),
    tool(
        "checkstyle",
        LINT,
        close("Checkstyle ends", r"Checkstyle ends with (?P<failed>\d+) errors?\.$", slot=1),
        close(
            "Checkstyle violations|Checkstyle violation",
            rf"(?:{_GOAL}.*|\[INFO\] )You have (?P<failed>\d+) Checkstyle",
            slot=1,
        ),
        close("Audit done", r"Audit done\.$", FAILED, needs=("[ERROR] ",)),
        close("Audit done", r"Audit done\.$", PASSED, after=r"Starting audit|\[WARN\] "),
    ),
    tool(
        "ktlint",
        LINT,
        error("(standard:", r"(?P<unit>[^\s:]+\.kts?):\d+:\d+: .* \(standard:[\w-]+\)$"),
        error("Summary error count", r"Summary error count \(descending\) by rule:"),
    ),
    tool(
        "detekt",
        LINT,
        close("weighted issues", r"(?:> )?(?:Analysis|Build) failed with (?P<failed>\d+) weighted"),
    ),
)


# The terminal logger counts failing tests as build errors.
_TEST_RUN = ("Test summary: ", "TESTERROR")
_ENDED_BADLY = r"Test run completed with non-success exit code: "
# The SDK translates its words, but not the order of the counts.
_TRANSLATED_TOTALS = (
    r"[^!！\d]{1,30}[!！]\s*[-–]"
    + "".join(
        rf"[^:：\d]{{1,30}}[:：]\s*(?P<{count}>\d+)[,，、]"
        for count in ("failed", "passed", "skipped", "total")
    )
    + r".*\.dll\b"
)
_ERRORS = "Fehler|Erro(s)|Erreur(s)|Errores|Errori|Ошибок|エラー|个错误|個錯誤|오류"
_WARNINGS = (
    r"Warnung\(en\)|(?:Aviso|Avertissement|Advertencia)\(s\)|Avvisi|Предупреждений"
    r"|個の警告|个警告|個警告|경고"
)
_TRANSLATED_ERRORS = r"\D{0,12}(?P<failed>\d+)\D{0,12}$"

DOTNET = (
    tool(
        "dotnet test",
        TESTS,
        close(
            "!  - Failed:|! - Failed:",
            r"(?:Passed|Failed|Skipped)! +- (?P<pairs>Failed: .*Total: +\d+)",
        ),
        close(".dll", _TRANSLATED_TOTALS),
        close("non-success exit code", rf"{_ENDED_BADLY}8\b", EMPTY),
        close("non-success exit code", rf"{_ENDED_BADLY}\d", FAILED),
        close("failed: ", r"failed: (?P<failed>\d+)$", slot=1, after=r"total: \d+$"),
        close("succeeded: ", r"succeeded: (?P<passed>\d+)$", slot=2, after=r"failed: \d+$"),
        close("Test summary: ", r"Test summary: (?P<pairs>total: \d+, failed: \d+, succeeded: .*)"),
        close("Test Run Successful", r"Test Run Successful\.$", PASSED),
        close("Test Run Failed|Test Run Aborted", r"Test Run (?:Failed|Aborted)\.$", FAILED),
        close("Test run summary", r"Test run summary: Passed!", PASSED),
        close("Test run summary", r"Test run summary: Failed!", FAILED),
        close("Test run summary", r"Test run summary: Zero tests ran", EMPTY),
        close(
            "No test is|No test matches", r"No test (?:is available in|matches the given) ", EMPTY
        ),
        item("Failed ", r"Failed (?P<name>\S.*) \[(?:< )?\d[\d ms]*\]$", FAILED),
        item("Passed ", r"Passed \S.* \[(?:< )?\d[\d ms]*\]$", PASSED),
        folds=True,
    ),
    tool(
        "dotnet build",
        BUILD,
        close(
            "Build succeeded",
            r"Build succeeded(?:\.$|(?: with \d+ warning\(s\))? in [\d.,]+s$)",
            PASSED,
        ),
        close("Build FAILED", r"Build FAILED\.$", FAILED),
        close(
            "Build failed with", r"Build failed with (?P<failed>\d+) error\(s\)", unless=_TEST_RUN
        ),
        close("Error(s)", r"(?P<failed>\d+) Error\(s\)$", slot=1),
        close(_ERRORS, _TRANSLATED_ERRORS, slot=1, after=rf"(?:\d+ )?(?:{_WARNINGS})[ :\d개]*$"),
        error(
            ": error ",
            r"(?P<unit>[^\s(]+)(?:\([\d,]+\)| ): error (?:CS|FS|BC|MSB|NU|NETSDK|RZ)\d+: ",
        ),
    ),
)
