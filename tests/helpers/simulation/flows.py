"""Generates flows. Each script is a few words that tell the world how to behave."""

import json
from itertools import count

from stepcheck.flows.compiler.compiling import compile_flow
from stepcheck.flows.providers.plugins import all_contracts
from stepcheck.flows.runner.programs import program_of

ROOT = "root.yaml"
_KINDS = ["action"] * 8 + ["assert", "human", "let"]
_HOLDERS = ["foreach", "foreach", "if", "call", "call"]
_BAD_ENDINGS = ["fails", "refused", "hangs", "acts-fails", "acts-hangs"]
_BAD_SIGHTS = ["false", "blind", "mended"]


def compiled(files):
    """The program, or else the errors."""
    result = compile_flow(ROOT, lambda path: json.dumps(files[path]).encode(), all_contracts())
    errors = [one for one in result.diagnostics if one.severity == "error"]
    return (None, errors) if errors else (program_of(result), [])


class Author:
    def __init__(self, random):
        self.random, self.files, self._numbers = random, {}, count(1)
        self._is_strict = self.chance(0.2)
        # Each flow has its own odds, so that rare features often meet.
        self._trouble = random.choice([0.03, 0.1, 0.3])
        self._handling = random.choice([0.2, 0.5, 0.9])
        self._drift = random.choice([0.05, 0.1, 0.5])
        self._flow(ROOT, depth=0, is_repeated=False)

    def chance(self, odds):
        return self.random.random() < odds

    def name(self, letter):
        return f"{letter}{next(self._numbers)}"

    def step(self, values, depth, is_repeated):
        """Adds to `values` the expressions that later steps may read.

        `is_repeated`: a handler may send it round again, so the compiler wants that made safe.
        """
        kind = self.random.choice(_KINDS + _HOLDERS * (depth < 3) + _HOLDERS * (depth == 0))
        step = {"id": self.name("s")}
        if kind not in ("let", "if", "foreach") and self.chance(self._handling):
            is_repeated |= self.add_handlers(step, depth)
        if self.chance(self._drift):
            step["preflight"] = self.preflight()
        if self.chance(0.5 if "preflight" in step else self._drift / 2):
            step["on_drift"] = self.handler(depth)
        if kind in _HOLDERS and self.chance(0.1):
            step["timeout"] = "1h"
        getattr(self, f"_{kind}")(step, values, depth, is_repeated)
        return step

    def add_handlers(self, owner, depth):
        hooks = self.random.sample(["on_fail", "on_fail", "on_error", "on_unknown"], 2)
        owner |= {hook: self.handler(depth) for hook in hooks}
        return any("retry" in owner[hook] or "repair" in owner[hook] for hook in hooks)

    def handler(self, depth):
        kinds = ["continue", "continue", "abort", "retry", "ask", "ask"]
        kind = self.random.choice(kinds + ["repair", "repair"] * (depth < 2))
        most = {"max": self.random.randint(1, 2)}
        if kind == "retry":
            return {"retry": self.random.randint(1, 2)} | most
        if kind == "ask":
            return {"ask": f"Is {self.name('it')} well?"} | most
        if kind == "repair":
            return {"repair": self._flow(f"{self.name('fix')}.yaml", depth + 2, True)} | most
        return kind

    def script(self, effect, version):
        stumbles = self.random.choices(["fails", "hangs", "unsent"], k=self.random.randint(1, 2))
        fates = [*stumbles * self.chance(self._trouble), self._luck("ok", _BAD_ENDINGS)]
        return " ".join([effect, version, self.name("way"), *fates])

    def add_action(self, step, effect, has_done_if):
        version = self.name("v")
        step["run"] = self.script(effect, version)
        if self.chance(0.2):
            step["fallback"] = [{"run": self.script(effect, version)}]
        if has_done_if:
            step["done_if"] = [{"run": f"done {version}" if self.chance(0.9) else "blind"}]

    def checks(self, sight="true"):
        checks = [{"run": self._luck(sight, _BAD_SIGHTS)} for _ in range(self.random.randint(1, 2))]
        if self.chance(0.2):
            checks[0] = {"run": self._luck("soon", ["false"]), "within": "4s"}
        return checks

    def preflight(self):
        return [{"run": self.random.choice(["true", "mended"])}]

    def items(self):
        return self.random.sample("abcd", self.random.choice([0, 1, 2, 2, 2, 3, 3]))

    def _luck(self, good, bad):
        return self.random.choice(bad) if self.chance(self._trouble) else good

    def _flow(self, path, depth, is_repeated):
        flow = {"flow": path.removesuffix(".yaml"), "params": {"p": {"default": "p"}}}
        if self._is_strict and self.chance(0.7):
            flow["strict"] = True
        if self.chance(0.3):
            is_repeated |= self.add_handlers(flow, depth + 1)
        if self.chance(0.08):
            flow["on_drift"] = self.handler(depth + 1)
        values = ["params.p"]
        flow["steps"] = self._block(values, depth, is_repeated)
        flow["outputs"] = {"out": self._text(values), "last": self._text(values[-1:])}
        self.files[path] = flow
        return path

    def _block(self, values, depth, is_repeated):
        size = self.random.randint(1, 2) if depth else self.random.randint(2, 4)
        return [self.step(values, depth, is_repeated) for _ in range(size)]

    def _value(self, values):
        value = self.random.choice(values[-3:])
        return f"str({value})" if self.chance(0.1) else f"str(coalesce({value}, 'none'))"

    def _text(self, values):
        return "${{ " + self._value(values) + " }}"

    def _condition(self, values):
        return "${{ len(" + self._value(values) + ") % 3 != 0 }}"

    def _action(self, step, values, depth, is_repeated):
        effect = self.random.choice(["once", "once", "once", "idempotent", "readonly"])
        has_done_if = effect != "readonly" and self.chance(0.4)
        has_done_if |= effect == "once" and is_repeated
        self.add_action(step, effect, has_done_if)
        step["env"] = {"GIVEN": self._text(values)}
        step |= {"readonly": {"effect": effect}, "idempotent": {effect: True}}.get(effect, {})
        if self.chance(0.7):
            step["timeout"] = "30s"
        if (effect != "once" or has_done_if) and self.chance(0.5):
            step["retry"] = self.random.randint(2, 3)
        # With no `expect`, a step that `done_if` adopts passes, where it would have been
        # unverified. `strict` would turn that difference into another status.
        if self.chance(0.6) or (has_done_if and self._is_strict):
            step["expect"] = self.checks("true" if effect == "readonly" else "made")
            values.append(f"steps.{step['id']}.verdict")
        # An adopted step has no output, so nothing reads that of a step that can be adopted.
        if effect != "once" and not has_done_if:
            if self.chance(0.3):
                step["outputs"] = {"stdout": "${{ steps." + step["id"] + ".output.stdout }}"}
            values.append(f"steps.{step['id']}.output.stdout")

    def _assert(self, step, values, depth, is_repeated):
        step["assert"] = self.checks() + [self._condition(values)] * self.chance(0.3)
        values.append(f"steps.{step['id']}.verdict")

    def _human(self, step, values, depth, is_repeated):
        step["human"] = f"Is {self._text(values)} right?"
        modes = [{}, {"mode": "judge"}, {"mode": "repair"}, {"input": {"type": "string"}}]
        step |= self.random.choice(modes)
        values.append(f"steps.{step['id']}.output")

    def _let(self, step, values, depth, is_repeated):
        step["let"] = {(name := self.name("x")): f"<{self._text(values)}>"}
        values.append(f"vars.{name}")

    def _if(self, step, values, depth, is_repeated):
        step["if"] = self._condition(values)
        inner = list(values)
        step["then"] = self._block(inner, depth + 1, is_repeated)
        if self.chance(0.6):
            step["else"] = self._block(list(values), depth + 1, is_repeated)
        values += [value for value in inner[len(values) :] if value.startswith("steps.")]

    def _foreach(self, step, values, depth, is_repeated):
        step |= {"foreach": self.items(), "as": self.name("i")}
        if self.chance(0.5):
            step["parallel"] = self.random.randint(2, 3)
        step["do"] = self._block([*values, f"iter.{step['as']}"], depth + 1, is_repeated)
        values.append(f"len(steps.{step['id']}.output)")

    def _call(self, step, values, depth, is_repeated):
        step["with"] = {"p": self._text(values)}
        step["call"] = self._flow(f"{self.name('sub')}.yaml", depth + 1, is_repeated)
        values.append(f"steps.{step['id']}.output.out")
