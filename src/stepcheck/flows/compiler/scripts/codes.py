"""The codes of diagnostics about values in scripts."""

from stepcheck.flows.diagnostics import Code

CODES: tuple[Code, ...] = (
    Code(
        "value-not-expanded",
        "a value stands where bash expands nothing",
        "Each ${{ }} in a script becomes a reference to an environment variable. In single quotes, "
        "in a quoted here-document or after a backslash, the command would get the variable's "
        "name instead of the value.",
    ),
    Code(
        "value-as-code",
        "a value stands where bash would run it",
        "Quotes do not help in arithmetic, a subscript, the name of a variable, "
        "`eval` or `bash -c`: there a value such as a[$(reboot)] runs a command. If you trust the "
        "value, put it in the step's `env` and refer to that variable yourself.",
    ),
    Code(
        "script-not-understood",
        "the quoting around a value is unclear",
        "A reference must be quoted to suit its place, so the compiler parses the script, and "
        "refuses to guess. A script with no ${{ }} is not parsed: values in `env` always work.",
    ),
)
