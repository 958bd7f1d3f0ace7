"""Drives the machine as the real driver does, and checks what must hold of any run."""

from random import Random
from typing import NamedTuple

import msgspec

from simulation.world import World, place_of
from stepcheck.flows.calls import Outcome
from stepcheck.flows.machine import commands as c
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine.consent import names_of
from stepcheck.flows.machine.machine import Machine
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner.performers import supposed
from stepcheck.ledger.model import Attachment

_STORED = Attachment("flow", "sha256:" + "0" * 64, 0)
_LOST = Outcome("lost", message="it was cut off")
_PLANNED = (e.RunAligned, e.StepReopened, e.StepMoved)
_MOST_TURNS, _MOST_RESUMES = 20_000, 300
_decode = msgspec.json.Decoder(e.Draft).decode


class Cut(NamedTuple):
    length: int
    """It comes once the ledger holds this many events."""
    acts: bool = False
    """Whether the actions that are under way have their effect first."""
    is_clean: bool = False
    """An interrupt, and not a crash."""


class _Crash(Exception):
    pass


class Run:
    def __init__(self, program, seed):
        self.program, self.world, self._random = program, World(seed), Random(seed)
        self._supervision = self._random.choice([None] * 6 + ["mutating", "all"])
        self._is_attended = self._random.random() < 0.5
        self.ledger, self.state, self.plan = [], RunState("r1"), None
        self.now_ms, self._questions = 1, 0
        self.lost = []
        """The actions whose outcome was never recorded: each one's key, and its fate if it ran."""
        self.open_intents = {}
        """The lengths of the ledger at which an action was under way."""

    def events(self, start=0):
        return map(_decode, self.ledger[start:])

    def fold(self):
        state = RunState("r1")
        for draft in self.events():
            state.apply(*draft)
        return state

    @property
    def is_finished(self):
        return isinstance(self.state.stop, e.RunFinished)

    @property
    def stop_key(self):
        """The step at which it last stopped, if any."""
        latest = map(_decode, reversed(self.ledger))
        stops = (key for _, key, it in latest if isinstance(it, e.RunSuspended | e.RunFinished))
        return next(stops, "")

    def finish(self, cuts=()):
        """Resumes until it ends, with a person who does what each stop asks for."""
        cuts = list(cuts)
        for _ in range(_MOST_RESUMES):
            self.drive(cuts[0] if cuts else None)
            assert not (self.plan and self.plan.needs), f"unedited, it needs {self.plan.needs}"
            if self.is_finished:
                return self
            cuts = cuts[self._was_cut :]
            self.attend()
        raise AssertionError("it never finishes")

    def attend(self):
        stop = self.state.stop
        if isinstance(stop, e.RunSuspended) and stop.reason == "drift":
            self.world.mended.add(place_of(self.stop_key))
        if stop and not self._answer() and stop.reason == "question":
            self._let_one_expire()

    def preview(self, consent=()):
        machine = Machine(self.program, self.fold(), self._opening(consent), is_preview=True)
        for _ in range(_MOST_TURNS):
            for ticket, command in machine.advance(self.now_ms).commands:
                assert isinstance(command, c.Look | c.Reconcile), f"a preview asks for {command}"
                machine.deliver(ticket, supposed(command))
            if machine.is_over:
                return machine.plan
        raise AssertionError("the preview never ends")

    def drive(self, cut=None, consent=()):
        """One process's life. Gives whether every probe of its planning passed."""
        self.world.consent = consent
        known = (name for key in self.state.instances for name in names_of(self.program, key))
        unknown = set(consent).difference(known)
        assert all(self.program.find(f"/{name}") for name in unknown), "`--repeat` would refuse it"
        machine = Machine(self.program, self.state, self._opening(consent))
        self._cut, self._was_cut, self._all_passed = cut, False, True
        self._out, self._unrecorded, self._intended = [], {}, set()
        length = len(self.ledger)
        try:
            self._turns(machine)
        except _Crash:
            self._crash()
        # The next process knows only what the ledger holds.
        self.plan, self.state = machine.plan, self.fold()
        if self.plan and self.plan.needs:
            assert len(self.ledger) == length, "a refused resume wrote something"
        elif machine.is_over and not self._was_cut:
            assert vars(self.state) == vars(machine.state), "the fold differs from the live state"
            self._check_questions()
        self.now_ms += self._random.randrange(50)
        return self._all_passed

    def _opening(self, consent):
        root = self.program.root
        if self.ledger:
            return e.RunResumed(root.ir_hash, _STORED, self._supervision, tuple(consent))
        names = root.flow_id, root.ir_hash, root.lockfile_digest
        return e.RunStarted(*names, _STORED, {"p": "given"}, "/", "linux", self._supervision)

    def _turns(self, machine):
        unwritten, cut = [], self._cut
        for _ in range(_MOST_TURNS):
            turn = machine.advance(self.now_ms)
            for ticket, command in turn.commands:
                self._begin(machine, ticket, command)
            unwritten += turn.events
            if not machine.is_planning:
                self._write(unwritten)
                unwritten = []
            if machine.is_over:
                return
            if cut and cut.is_clean and len(self.ledger) >= cut.length and not machine.is_planning:
                self._interrupt(machine)
            elif machine.is_idle:
                self._idle(machine)
            else:
                self._wait(machine)
        raise AssertionError("the machine goes round for ever")

    def _begin(self, machine, ticket, command):
        takes_ms = self._random.randrange(20)
        if isinstance(command, c.Dispatch):
            assert not machine.is_planning, "it acts before its plan is accepted"
            takes_ms += self.world.duration_ms(command.request)
            self._unrecorded[command.request.call_id] = command, None
        self._out.append((self.now_ms + takes_ms, ticket, command))

    def _write(self, drafts):
        for position, draft in enumerate(drafts, 1):
            self.ledger.append(msgspec.json.encode(draft))
            event = draft[2]
            if isinstance(event, e.ActionIntent):
                self._intended.add(event.call_id)
            elif isinstance(event, e.StepMoved):
                self.world.move(event.source, draft[1])
            elif isinstance(event, e.EffectSought) and event.by == "consent":
                self.world.take_consent(draft[1])
            elif isinstance(event, e.ActionSettled) and event.call_id in self._intended:
                self._intended.remove(event.call_id)
                command, fate = self._unrecorded.pop(event.call_id)
                if event.outcome.status == "lost":
                    self.lost.append((command.key, fate))
                else:
                    self.world.hear(command.request)
            self.open_intents[len(self.ledger)] = bool(self._intended)
            # A resume's plan is written in one transaction, with the event that opens it.
            is_whole = position == len(drafts) or not any(
                isinstance(later[2], _PLANNED) or getattr(later[2], "rearranged", False)
                for later in drafts[position:]
            )
            cut = self._cut
            if cut and not cut.is_clean and len(self.ledger) >= cut.length and is_whole:
                raise _Crash

    def _perform(self, machine, command):
        match command:
            case c.Dispatch(request=request):
                assert request.call_id in self._intended, "it acts before its intent is written"
                self._unrecorded[request.call_id] = command, self.world.fate(request)
                return self.world.act(request)
            case c.Look(request=request):
                outcome = self.world.look(request)
                self._all_passed &= not machine.is_planning or outcome.output == {"holds": True}
                return outcome
            case c.Reconcile():
                return _LOST
        self._questions += 1
        return f"q{self._questions}"

    def _wait(self, machine):
        times = [due_ms for due_ms, _, _ in self._out] + [machine.wake_at_ms]
        assert any(times), "it is not idle, and waits for nothing"
        self.now_ms = max(self.now_ms, min(filter(None, times)))
        for due in sorted(one for one in self._out if one[0] <= self.now_ms):
            self._out.remove(due)
            machine.deliver(due[1], self._perform(machine, due[2]))

    def _idle(self, machine):
        self._check_awaited(machine)
        if self._is_attended and self._answer():
            return
        machine.suspend()
        self._write(machine.advance(self.now_ms).events)
        assert self.state.status == "waiting", "it stalls, with no question and no hold"

    def _answer(self):
        """One question at a time, so that others stay open meanwhile."""
        for asked in self.state.open_questions.values():
            response = self.world.answer(asked, self.state.instances[asked.key])
            if response and not asked.is_late(self.now_ms):
                event = e.HumanResponded(asked.request.request_id, response, "someone")
                self.state.apply(self.now_ms, asked.key, event)
                self.ledger.append(msgspec.json.encode((self.now_ms, asked.key, event)))
                return True
        return False

    def _let_one_expire(self):
        deadlines = [asked.request.deadline_at_ms for asked in self.state.open_questions.values()]
        self.now_ms = max(self.now_ms, min(deadlines, default=0))

    def _interrupt(self, machine):
        self._was_cut = True
        machine.interrupt()
        for _, ticket, command in self._out:
            is_cut_off = isinstance(command, c.Dispatch | c.Look)
            result = self._perform(machine, command) if self._cut.acts or not is_cut_off else None
            is_lost = is_cut_off and (result is None or self._random.random() < 0.7)
            machine.deliver(ticket, _LOST if is_lost else result)
        self._out = []

    def _crash(self):
        self._was_cut = True
        for call_id in sorted(self._intended):
            command, fate = self._unrecorded[call_id]
            if fate is None and self._cut.acts:
                fate = self.world.fate(command.request)
                self.world.act(command.request)
            self.lost.append((command.key, fate))

    def _check_awaited(self, machine):
        """An open question is waited for, unless a resume has to stop at an earlier step first."""
        stops = [wait.asked.key for wait in machine._asking.values()]
        stops += [machine._held.key] if machine._held else []
        instances = self.state.instances
        for key in {asked.key for asked in self.state.open_questions.values()}.difference(stops):
            holders = {at.key for at in self.program.trail(key)}
            others = {at.key for stop in stops for at in self.program.trail(stop)} - holders
            is_behind = any(
                instances[one].order < instances[key].order for one in {*others, *stops}
            )
            assert is_behind, f"nothing waits for the answer about `{key}`"

    def _check_questions(self):
        for asked in self.state.open_questions.values():
            assert self.program.find(asked.key), f"a question is open for `{asked.key}`, now gone"
            for located in self.program.trail(asked.key):
                holder = self.state.instances[located.key]
                assert not holder.exit, f"a question is open inside `{holder.key}`, which has ended"
