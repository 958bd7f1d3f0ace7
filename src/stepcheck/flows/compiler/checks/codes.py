"""The codes that checking and binding give."""

from stepcheck.flows.diagnostics import Code

CODES = (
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
