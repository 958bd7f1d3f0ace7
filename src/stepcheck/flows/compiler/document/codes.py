"""What can be wrong with a file as YAML."""

from stepcheck.flows.diagnostics import Code

CODES: tuple[Code, ...] = (
    Code(
        "curly-quotes",
        "a value stands in typographic quotes",
        "Word processors and chat programs turn straight quotes into curly ones. To YAML those "
        "are letters like any other, so a path or a default would hold them.",
    ),
    Code(
        "not-a-flow",
        "the file does not hold a flow",
        "A flow is one YAML mapping, with its name under `flow` and a list under `steps`.",
    ),
    Code(
        "unquoted-expression",
        "an expression needs quotes",
        "Inside `{ }` and `[ ]`, YAML takes the braces of `${{ }}` for its own, and anywhere it "
        'takes `: ` for the end of a key. Quote the whole value: `{tag: "${{ vars.tag }}"}`.',
    ),
    Code(
        "yaml-alias",
        "an alias names nothing that it can stand for",
        "`*name` repeats the value that `&name` marks. That value must end before the alias. "
        "Text that starts with `*` needs quotes.",
    ),
    Code(
        "yaml-control-character",
        "the file holds an invisible character",
        "Control characters and Unicode's own line separators show differently in each editor. "
        "If you mean one, write it as an escape inside double quotes.",
    ),
    Code(
        "yaml-duplicate-key",
        "a key appears twice",
        "Many YAML readers keep the last value and drop the first without a word. In a flow that "
        "could be a check. A missing `- ` before a step is a common cause.",
    ),
    Code(
        "yaml-encoding",
        "the file is not Unicode text",
        "A flow may be saved as UTF-8, UTF-16 or UTF-32, with or without a byte order mark. "
        "Older code pages cannot be told apart, so they are refused.",
    ),
    Code(
        "yaml-key-type",
        "a key is not text",
        "A flow holds JSON values, whose keys are text. Quote a key such as `200` or `true`. "
        "YAML also reads an unquoted `{{ name }}` as a mapping whose key is a mapping.",
    ),
    Code(
        "yaml-merge-key",
        "a merge key is used",
        "`<<` belongs to YAML 1.1. An alias may stand for a whole value, as in `env: *shared`.",
    ),
    Code(
        "yaml-several-documents",
        "the file holds more than one document",
        "`---` starts a YAML document, and a file holds one flow. Join flows with `call`.",
    ),
    Code(
        "yaml-syntax",
        "the file is not YAML",
        "The usual causes are uneven indentation, and unquoted text that holds `: ` or starts "
        "with punctuation. A script needs no quotes on the lines below `run: |`.",
    ),
    Code("yaml-tab", "a line is indented with a tab", "YAML is indented with spaces alone."),
    Code(
        "yaml-tag",
        "a value has a tag",
        "In YAML a leading `!` names a type. A flow holds only JSON values. Quote a script that "
        "starts with `!`, and negate a condition inside its braces: `${{ !params.dry }}`.",
    ),
    Code(
        "yaml-too-deep",
        "values are nested too deeply",
        "Lists and mappings may be nested 64 deep, counting what aliases stand for.",
    ),
    Code(
        "yaml-too-large",
        "the file is too large",
        "A flow's file may hold 1 MiB, measured as UTF-8. Each flow that it calls has its own.",
    ),
    Code(
        "yaml-too-many-values",
        "the file holds too many values",
        "With every alias written out, a file may hold 65,536 values and 4 MiB of text. "
        "A few aliases of aliases could otherwise fill the memory.",
    ),
)
