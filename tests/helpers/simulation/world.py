"""What the scripts act on, and the person who is asked. Neither trusts the machine's record."""

import re
from collections import Counter, defaultdict
from random import Random
from typing import NamedTuple
from zlib import crc32

from stepcheck.flows.calls import Outcome

_ACTING = ("ok", "acts-fails", "acts-hangs")
_FOR_EVER_MS = 2 * 3_600_000
_ANSWERS = {
    "confirm": ["yes"] * 4 + ["no", None],
    "judge": ["pass"] * 4 + ["fail", "unknown", None],
    "repairWorld": ["done"] * 4 + ["cannotRepair", None],
    "provideInput": ["a", "bc", "def", None],
}


class Repeated(AssertionError):
    """An effect was made again, and nobody had allowed it."""


class Made(NamedTuple):
    effect: str
    version: str
    way: str
    fate: str


def place_of(path):
    """Every attempt of a call acts on the same things."""
    return re.sub(r"#\d+", "", path).removeprefix("/")


class World:
    def __init__(self, seed):
        self._seed = seed
        self.made = defaultdict(list)
        self.consent = ()
        self.mended = set()
        self._may_repeat = set()
        self._heard, self._looks = Counter(), Counter()
        self._suspended = set()

    def fate(self, request):
        """A script's fates come in turn. One that was never recorded comes again."""
        _, _, way, *fates = request.args["script"].split()
        return fates[min(self._heard[place_of(request.path), way], len(fates) - 1)]

    def hear(self, request):
        self._heard[place_of(request.path), request.args["script"].split()[2]] += 1

    def duration_ms(self, request):
        return (request.timeout_ms or _FOR_EVER_MS) if "hangs" in self.fate(request) else 0

    def act(self, request):
        effect, version, way, *_ = request.args["script"].split()
        fate, place = self.fate(request), place_of(request.path)
        if fate in _ACTING and effect != "readonly":
            self._make(place, Made(effect, version, way, fate))
        if fate == "ok" and "/hook:" in place:
            self.mended.add(place.rpartition("/hook:")[0])
        if "hangs" in fate:
            return Outcome("timedOut", message="it timed out")
        given = crc32(repr(request.args.get("env")).encode())
        output = {"exit_code": int(fate != "ok"), "stdout": "x" * (given % 7), "stderr": way}
        if fate == "ok":
            return Outcome("succeeded", output)
        error = "action_failed_final" if fate == "refused" else "action_failed_retryable"
        return Outcome("failed", output, fate, error, sent=fate != "unsent")

    def look(self, request):
        sight, *version = request.args["script"].split()
        place = place_of(request.path)
        if sight == "blind":
            return Outcome("failed", message="cannot tell", error="action_failed_final")
        self._looks[place, sight] += 1
        holds = {
            "true": True,
            "false": False,
            "soon": self._looks[place, sight] > 2,
            "mended": place in self.mended,
            "made": bool(self.made.get(place)),
            "done": self._has(place, *version) if version else None,
        }[sight]
        if sight == "done" and not holds:
            self._may_repeat.add(place)
        return Outcome("succeeded", {"holds": holds})

    def answer(self, asked, it):
        """Truthful about effects, else arbitrary but consistent. Nothing, to let it expire."""
        request, place = asked.request, place_of(asked.key)
        if request.purpose in ("doubt", "drift") and "preflight" not in request.reason:
            is_there = self._has(place, it.inputs["script"].split()[1])
            if request.purpose == "drift":
                return "pass" if is_there else "fail"
            if is_there:
                return "adopt"
            endings = [one.outcome.status for one in it.tries]
            if endings.count("timedOut") > 2 and endings[-1] == "timedOut":
                return "abort"  # it would hang for ever
            self._may_repeat.add(place)
            return "redo"
        random = Random(f"{self._seed} {asked.key} {request.purpose} {it.attempt}")
        if request.purpose != "supervision":
            return random.choice(_ANSWERS[request.mode])
        response = random.choice(["proceed"] * 20 + ["suspend"] * 3 + ["abort"])
        if response == "suspend" and asked.key in self._suspended:
            return "proceed"
        self._suspended.add(asked.key)
        return response

    def take_consent(self, key):
        """It is good for one repeat, even if a crash puts that off until the next resume."""
        if self._is_named(place := place_of(key)):
            self._may_repeat.add(place)

    def move(self, source, target):
        """What a step made is the same thing under the step's new name."""
        old, new = place_of(source), place_of(target)
        for place in [one for one in self.made if re.match(rf"{re.escape(old)}($|[/\[])", one)]:
            self.made[moved := new + place.removeprefix(old)] = self.made.pop(place)
            if place in self._may_repeat:
                self._may_repeat = self._may_repeat - {place} | {moved}

    def counts(self):
        """Of the effects that must not be repeated."""
        made = ((place, one) for place, all_made in self.made.items() for one in all_made)
        return Counter((place, one.way) for place, one in made if one.effect == "once")

    def _is_named(self, place):
        return any(f"{place}/".startswith(f"{name}/") for name in self.consent)

    def _has(self, place, version):
        return any(one.version == version for one in self.made.get(place, ()))

    def _make(self, place, new):
        if new.effect == "once" and (earlier := self.made[place]) and earlier[-1].effect == "once":
            last = earlier[-1]
            is_fallback = last.fate == "acts-fails" and last.version == new.version
            is_fallback &= last.way != new.way
            if not (is_fallback or self._is_named(place) or place in self._may_repeat):
                raise Repeated(f"`{place}` made {new} after {last}")
        self._may_repeat.discard(place)
        self.made[place].append(new)
