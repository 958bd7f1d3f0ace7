"""Every code that the compiler gives, with its text for `stepcheck explain`."""

from stepcheck.flows.diagnostics import Code

YAML_CODES: tuple[Code, ...] = (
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


LOWERING_CODES: tuple[Code, ...] = (
    Code(
        "ambiguous-number",
        "a number will not read as it was written",
        "Where any value is allowed, YAML reads `1.10` as the number 1.1, `010` as 10 and `1e3` "
        "as 1000.0. Quote a version, a mode or a digest. Where only text is allowed, as in `run` "
        "or `env`, it is kept as written.",
    ),
    Code(
        "bad-name",
        "a name has characters that it may not have",
        "Expressions refer to params, variables and steps by name, so a name has only ASCII "
        "letters, digits and `_`, and starts with no digit. The id of a step or a check may also "
        "hold `-`, and a flow's name `-` and `.`. Put prose in `description`.",
    ),
    Code(
        "conflicting-keys",
        "two keys contradict each other",
        "Some keys are alternatives, such as `json` and `body`, or `client` and `command`. "
        "The compiler does not choose between them.",
    ),
    Code(
        "misplaced-key",
        "a key is in a place where it means nothing",
        "The key exists, but goes with another head. For instance, only actions take `retry` and "
        "`expect`, and only probes take `within`.",
    ),
    Code(
        "missing-key",
        "a key that is needed is missing",
        "A flow needs `flow` and `steps`, a step its `id`, `if` its `then` and `foreach` its `do`. "
        "Some arguments need another, as `write` needs `content`.",
    ),
    Code(
        "no-head",
        "a step, a check or a handler does not say what it does",
        "Each has one key, its head, that says what it is: `run`, `http` or `if`, for instance. "
        "A stray `- ` before the head splits a step in two.",
    ),
    Code(
        "secret-not-allowed",
        "a secret is used where its value could be stored",
        "`${{ secrets.NAME }}` is read only when an action is dispatched, so that it never enters "
        "the compiled flow or the log. It may stand in `run`, or end a value of `env` or "
        "`headers`, after fixed text such as `Bearer `.",
    ),
    Code(
        "two-heads",
        "a step, a check or a handler does two things",
        "Each has exactly one head. `if` and `foreach` are steps of their own, which hold other "
        "steps under `then` and `do`.",
    ),
    Code(
        "unexpanded-variable",
        "a path or an address holds a shell variable",
        "Only `run` goes through a shell. In `file`, `http`, `cwd` and `to`, `$NAME` and `~` stay "
        "as they are written. Use a `${{ }}` value. If the dollar is meant, write `${{ '$' }}`.",
    ),
    Code(
        "unknown-key",
        "a key is not one that flows have",
        "An unknown key is never ignored: a misspelt `expect` would leave a step unchecked. "
        "`stepcheck flow schema` gives an editor the list of keys. Notes go in `description`.",
    ),
    Code(
        "unset-variable",
        "a script reads a variable that the flow does not give it",
        "Params and `let` values are not environment variables, and each step has a shell of its "
        "own, so the variable would be empty. If it does come from the environment of the run, "
        "say so with `${NAME:?}`, which also fails if it is missing.",
    ),
    Code(
        "wrong-value",
        "a value is not of the kind that its key takes",
        "A duration has a unit, as in `30s`. A flag is `true` or `false`: `yes` and `no` are text "
        "in YAML 1.2. A condition is one whole `${{ }}`. Counts, durations, names and the paths "
        "of flows are fixed when the flow is compiled, so they hold no expression.",
    ),
)


EXPRESSION_CODES: tuple[Code, ...] = (
    Code(
        "expression-syntax",
        "an expression cannot be read",
        "An expression has JSON literals, 'single-quoted' strings, references, function calls and "
        "C's operators: ! - * / % + - < <= > >= == != && ||.",
    ),
    Code(
        "unclosed-expression",
        "a `${{` has no `}}`",
        "Every `${{` starts an expression. For those three characters, write ${{ '${{' }}.",
    ),
    Code(
        "expression-too-large",
        "an expression is too long or too deep",
        "One expression may have 16,384 characters and 32 levels. Name its parts in a `let` step.",
    ),
    Code(
        "unknown-root",
        "a name does not say where it comes from",
        "A reference starts with params, vars, steps, iter or env. Text needs quotes.",
    ),
    Code(
        "bad-reference",
        "a reference is incomplete or misspelt",
        "The forms are params.NAME, vars.NAME, iter.NAME, env.NAME, steps.ID.output and "
        "steps.ID.verdict. An id may contain `-`, so subtraction needs spaces around it.",
    ),
    Code(
        "unknown-function",
        "there is no such function",
        "The named functions are concat, len, coalesce, contains, str, jsonPath and regexMatch. "
        "Values have no methods. For anything more, use a `run` or `python` step.",
    ),
    Code(
        "secret-in-expression",
        "a secret is part of a larger expression",
        "A secret is read only when its step acts, so that it never reaches the log. Expressions "
        "are computed and logged before that. Pass the secret whole, and work on it in the script.",
    ),
    Code(
        "wrong-arity",
        "a function has too few or too many arguments",
        "The message says how many it takes, and the help shows a call.",
    ),
    Code(
        "operand-type",
        "a value can never have the type that is needed",
        "Nothing is converted: `&&` takes booleans, `+` numbers and `concat` strings. `str` makes "
        "text of any value, and a comparison makes a boolean.",
    ),
    Code(
        "never-equal",
        "the two sides of a comparison have different types",
        "0 is neither '0' nor false, so this comparison gives the same answer on every run.",
    ),
    Code(
        "always-null",
        "a field or an item cannot exist",
        "Access that finds nothing gives null. By the value's type, this one never finds anything.",
    ),
    Code(
        "zero-divisor",
        "a division by zero",
        "`/` and `%` fail when the divisor is zero, and this one always is.",
    ),
    Code(
        "literal-needed",
        "a pattern or a query is computed",
        "Patterns, flags and queries are written out, so that they are checked before the flow "
        "runs and no value can change their meaning.",
    ),
    Code(
        "bad-pattern",
        "a regular expression is not valid",
        "Patterns have RE2's syntax, without backreferences or lookaround, so that matching takes "
        "linear time. The flags are i, m, s and x.",
    ),
    Code(
        "regex-unavailable",
        "a pattern needs an engine that is not installed",
        "Common patterns work as they are. Rarer syntax, such as [[:alpha:]] and (?s), needs "
        "google-re2, which also says why a pattern is not valid. It has no wheel for musl systems "
        "such as Alpine, so it is in the optional `regex` extra.",
    ),
    Code(
        "bad-query",
        "a JSONPath query is not valid",
        "Queries follow RFC 9535 and start with `$`, as in $.items[?@.ok == true].name.",
    ),
)


SCRIPT_CODES: tuple[Code, ...] = (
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


CHECK_CODES = (
    Code(
        "duplicate-id",
        "two things have the same name",
        "A step's id names it in references, in the log and on resuming, so it is unique in the "
        "whole flow, branches and loops included. A check's id is unique in its list.",
    ),
    Code(
        "unknown-name",
        "a reference names something that is not declared",
        "`params.x` needs an entry under `params`, `vars.x` an earlier `let`, `iter.x` a `foreach` "
        "around it with `as: x`, and `steps.x` an earlier step. `env` holds only `runId`, "
        "`deviceId` and `platform`: the process's environment is read by scripts and `secrets`.",
    ),
    Code(
        "not-visible",
        "a reference names something that does not exist at that point",
        "A step sees what came before it. It does not see later steps, the other branch of its "
        "`if`, the other bindings of its `let`, or the inside of a loop that has ended, whose "
        "rounds are in the loop's own output. An action sees its own output only in `expect` and "
        "`outputs`.",
    ),
    Code(
        "name-taken",
        "a variable or a loop's item is named twice",
        "A name means one value wherever it is visible, so a resumed run reads what the first "
        "one did. `then` and `else` may each bind the same name, and a name bound in a loop is "
        "free again after it.",
    ),
    Code(
        "no-verdict",
        "the verdict of a step that has none is read",
        "`if`, `foreach`, `let` and an action that nothing checks have no verdict when they "
        "succeed, so reading it would fail. `coalesce(steps.x.verdict, 'none')` allows for that. "
        "It is only a warning where a handler lets the flow go on after the step fails.",
    ),
    Code(
        "no-output",
        "the output of a step that has none is read",
        "Actions, calls, loops and questions to people have outputs. A `let` gives variables, an "
        "`assert` gives a verdict, and an `if` leaves the steps of its branches visible.",
    ),
    Code(
        "unknown-field",
        "a reference reads a field that the value cannot have",
        "Fields are known from a param's schema, an action's contract, a step's `outputs` and "
        "`output_schema`, and a called flow's `outputs`. A step's `outputs` replace what the "
        "action gave. An output with no schema at all can only be passed on whole.",
    ),
    Code(
        "impossible-value",
        "a value is compared with a word that it can never be",
        "A verdict is `pass`, `fail` or `unknown`, a decision is one of those offered, and a param "
        "with an `enum` is one of its values. A comparison with any other word always gives the "
        "same answer.",
    ),
    Code(
        "not-a-condition",
        "a condition or a check is not true or false",
        "Nothing counts as true but `true`: not a number, a string or a list. Text around a "
        "`${{ }}` makes the whole a string, so the comparison belongs inside the braces.",
    ),
    Code(
        "not-a-list",
        "a loop is given something other than a list",
        "`foreach` takes a YAML list, or one `${{ }}` whose value is a list. A string is never "
        "split, and a mapping is not walked.",
    ),
    Code(
        "not-an-action",
        "`from` names a step that is not an action",
        "`from` judges what an earlier action archived, and no other kind of step archives "
        "anything. Without `from`, an `assert` looks at the world as it is then.",
    ),
    Code(
        "unknown-input",
        "a call passes something that the called flow does not declare",
        "Each key of `with` must be one of the called flow's `params`.",
    ),
    Code(
        "missing-input",
        "a called flow needs a param that it is not given",
        "A param without a `default` must be in the call's `with`. A repair flow is run with no "
        "inputs, so each of its params needs a default.",
    ),
    Code(
        "wrong-input",
        "a call passes a value that the param's schema refuses",
        "A value that is written out is validated in full. A computed one is judged by its type "
        "now, and validated when the call is made. Nothing is converted on the way.",
    ),
    Code(
        "wrong-output",
        "an output can never fit its schema",
        "A step's `output_schema` describes its output after any `outputs`, and a flow's output "
        "is validated against its `schema`. This one would fail on every run.",
    ),
    Code(
        "invalid-schema",
        "a schema is not usable JSON Schema",
        "Schemas are JSON Schema 2020-12. A `$ref` may point only into the same schema, since "
        "nothing is fetched. Patterns are matched in linear time, which rules out lookaround and "
        "backreferences.",
    ),
    Code(
        "invalid-default",
        "a param's default does not fit its schema",
        "A default is validated like any value that is passed, so each run that relied on this "
        "one would be refused. A version such as 1.10 needs quotes to be a string.",
    ),
    Code(
        "wrong-decisions",
        "the decisions do not fit the kind of question",
        "A confirmation has two: the first passes and the second fails. A judgement may be "
        "narrowed to some of `pass`, `fail` and `unknown`. A repair is `done` or `cannotRepair`. "
        "A request for input has none.",
    ),
    Code(
        "password-input",
        "a person is asked for a password",
        "Answers are stored in the run's log. A field with `format: password`, or a text field "
        "whose name ends in password, passwd or passphrase, is therefore refused. Secrets come "
        "from the environment, and are masked.",
    ),
    Code(
        "blind-retry",
        "a retry could do the same thing twice",
        "A try that failed or timed out may still have had its effect. A mutating action is "
        "retried only if it is `idempotent`, or if its `done_if` can tell whether the effect is "
        "there. That holds for `retry`, for a handler's retry, and for the retry of a call, which "
        "starts the called flow again. A retry in one of the flow's own handlers serves every "
        "step without a handler for that event, so each of those must bear it.",
    ),
    Code(
        "useless-retry",
        "a retry would never happen",
        "`retry` repeats an action after `action_failed_retryable`, `target_stale` and, where "
        "that is safe, `action_timed_out`. Other errors are for `fallback` and `on_error`, and "
        "other kinds of step are retried by a handler.",
    ),
    Code(
        "unhandled-unknown",
        "the flow goes on after an unknown verdict",
        "Without an `onUnknown` handler, later steps build on one whose result nobody knows. A "
        "flow written in YAML asks a person unless it says otherwise, so only IR is warned.",
    ),
    Code(
        "unverified-step",
        "nothing checks a step that changes something",
        "An action that ends without an error has only said that it worked. With no `expect`, and "
        "no later `assert` that probes the world or reads what came of the step, it gets no "
        "verdict. `done_if` does not count: it runs only before a repeat.",
    ),
    Code(
        "unknown-action",
        "no provider offers the action",
        "The providers are shell, files, http, python, browser and agent, and any plug-in that is "
        "installed beside stepcheck. Each declares its actions, and none declares a feature. "
        "IR made for another provider can still be read with `flow check --schema-only`.",
    ),
    Code(
        "unsupported-channel",
        "the channel cannot be used",
        "The browser acts on `dom` or `uiTree`, in that order, and everything else on `api`. The "
        "`vision` and `coordinate` channels and `visual` checks are valid IR that no provider "
        "offers.",
    ),
    Code(
        "not-readonly",
        "something that must change nothing does",
        "A readonly step is repeated freely after a crash, and a probe may run any number of "
        "times. Writing, copying, moving or deleting a file is never readonly, and a probe may "
        "call only an action that its provider declares readonly.",
    ),
    Code(
        "unknown-argument",
        "an action is given an argument that it does not take",
        "Each action's arguments are fixed by its provider's contract, and no others are passed "
        "through.",
    ),
    Code(
        "missing-argument",
        "an action lacks an argument that it needs",
        "`write` needs `content`, `copy` and `move` need `to`, `fill` needs `value`, and an agent "
        "needs a `client` or a `command`.",
    ),
    Code(
        "wrong-argument",
        "an argument's value is not one that the action takes",
        "A value that is written out is validated in full against the action's contract. A "
        "computed one is judged by its type now, and validated before the action is sent.",
    ),
    Code(
        "unsafe-secret",
        "it is unclear which secret is read, or where it goes",
        "The secrets that an action reads are listed in the flow itself, never computed, and "
        "each fills a variable or a header that nothing else sets. Header names ignore case.",
    ),
)


_GENERATED = "IR is meant to be generated: mend the YAML and run `stepcheck flow compile` again."

_BUILD_CODES = (
    Code(
        "missing-callee",
        "a called flow cannot be read",
        "The path in `call` or `repair` starts from the folder of the file that it is written in, "
        "not from the current folder. It names a flow's YAML source.",
    ),
    Code(
        "call-cycle",
        "a flow calls itself, directly or through others",
        "A caller pins each callee by the hash of its content, so no flow can contain itself. "
        "Repeat steps with `foreach`, or wait for a check with `within`.",
    ),
    Code(
        "call-too-deep",
        "calls are nested too deeply",
        "A chain of calls holds at most 8 flows, the first included. A `repair` counts as a call.",
    ),
    Code(
        "flow-id-clash",
        "two different flows have one name",
        "Callees are pinned by name and hash, so within one compilation a name stands for one "
        "content. Two files may share a name only if they compile to the same hash.",
    ),
    Code(
        "hash-mismatch",
        "a stored hash does not match the content",
        "The IR was changed after it was sealed. Resuming a run relies on these hashes to tell "
        f"which steps changed, so such a file is refused. {_GENERATED}",
    ),
    Code(
        "lock-mismatch",
        "the providers differ from those that the flow was compiled against",
        "`lockfileDigest` covers the contracts of the actions that the flow uses, and one of them "
        "is different here. Compile the flow again, which checks it against the present ones.",
    ),
    Code(
        "ir-syntax",
        "an IR file is not valid JSON",
        f"It may have been cut short or merged badly. A key given twice counts too. {_GENERATED}",
    ),
    Code(
        "ir-too-deep",
        "the IR is nested too deeply",
        "Objects and arrays nest at most 256 levels deep, literals and schemas included.",
    ),
    Code(
        "ir-unknown-field",
        "an object in the IR has a field that it does not take",
        "Every object is closed, so that a misspelt or newer field is never silently ignored. "
        "`stepcheck flow schema ir` lists the fields.",
    ),
    Code(
        "ir-missing-field",
        "an object in the IR lacks a required field",
        f"The IR writes its defaults out, so that one flow has one spelling. {_GENERATED}",
    ),
    Code(
        "ir-bad-value",
        "a value in the IR has the wrong type, form or size",
        "`stepcheck flow schema ir` gives each field's type and limits. A field that is absent is "
        "left out, never null. Numbers are finite, and strings are whole Unicode characters.",
    ),
    Code(
        "ir-conflict",
        "the fields of an object in the IR do not go together",
        "Some fields depend on others: a predicate's type fixes its `verifyVia`, `errorClasses` "
        "needs the hook `onError`, and the mode `provideInput` needs an `outputSchema`.",
    ),
    Code(
        "ir-arity",
        "a function in the IR has the wrong number of arguments",
        "The number of arguments is part of the IR's shape: `not` takes one, `eq` two, and so on.",
    ),
)


def all_codes() -> dict[str, Code]:
    tables = YAML_CODES, LOWERING_CODES, EXPRESSION_CODES, SCRIPT_CODES, CHECK_CODES, _BUILD_CODES
    return {code.name: code for table in tables for code in table}
