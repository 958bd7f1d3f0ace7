"""What can be wrong with a flow's keys and values."""

from stepcheck.flows.diagnostics import Code

CODES: tuple[Code, ...] = (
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
