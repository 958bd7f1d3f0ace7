"""The codes of the pipeline and of IR files, and the way to those of every phase."""

from stepcheck.flows.diagnostics import Code

_GENERATED = "IR is meant to be generated: mend the YAML and run `stepcheck flow compile` again."

CODES = (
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
    from stepcheck.flows.compiler.checks.codes import CODES as CHECKS
    from stepcheck.flows.compiler.document.codes import CODES as DOCUMENT
    from stepcheck.flows.compiler.lowering.codes import CODES as LOWERING
    from stepcheck.flows.compiler.scripts.codes import CODES as SCRIPTS
    from stepcheck.flows.expressions.codes import CODES as EXPRESSIONS

    return {
        code.name: code for code in (*DOCUMENT, *LOWERING, *EXPRESSIONS, *SCRIPTS, *CHECKS, *CODES)
    }
