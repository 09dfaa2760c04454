"""A campaign of single faults. docs/hardening.md gives the model.

The *window* runs from the first access to a coefficient to the final check. No kernel can notice a
fault outside it, so those are counted apart.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import unicorn

from nttforge.numbers.bits import Numbers
from nttforge.simulate.reference import Fault, ReferenceRun
from nttforge.simulate.rig import BEQ, BNE, Rig

FAULT_KINDS = ("skip", "register", "memory", "loop")
OUTCOMES = ("harmless", "detected", "crashed", "silent")
_INPUTS = 4  # each with its own randomness, and so its own order
_LONGEST_RUN = 3  # a run that takes this many times too long has hung
_MOST_DRAWS = 20  # for each fault that is wanted inside the window


@dataclass
class Counts:
    """`caught` are the detected runs whose result was wrong; the others were false alarms."""

    outcomes: Counter[str] = field(default_factory=Counter)
    caught: int = 0
    uncleared: int = 0  # detected, but a wrong result was left in the buffer

    def __add__(self, other: "Counts") -> "Counts":
        outcomes = self.outcomes + other.outcomes
        return Counts(outcomes, self.caught + other.caught, self.uncleared + other.uncleared)

    @property
    def unnoticed(self) -> float | None:
        """The silent share of the runs that came to an end with a wrong result."""
        wrong = self.outcomes["silent"] + self.caught
        return self.outcomes["silent"] / wrong if wrong else None


@dataclass
class Campaign:
    inside: dict[str, Counts]  # by kind
    outside: Counts = field(default_factory=Counts)
    # By the address of the instruction that is blamed, and whether the fault was inside.
    silent: Counter[tuple[int, bool]] = field(default_factory=Counter)

    @property
    def total(self) -> Counts:
        return sum(self.inside.values(), Counts())


def run_campaign(
    rig: Rig, q: int, count: int, seed: int, on_kind: Callable[[str], None] = lambda kind: None
) -> Campaign:
    """At least `count` faults inside the window, and those that fall outside it on the way."""
    random = np.random.default_rng(seed)
    references = [ReferenceRun(rig, random) for _ in range(_INPUTS)]
    kinds = [kind for kind in FAULT_KINDS if kind != "loop" or len(references[0].loop_ends)]
    campaign = Campaign({kind: Counts() for kind in kinds})
    per_kind = -(-count // len(kinds))
    injector = _Injector(rig, q, references[0])
    for kind in kinds:
        on_kind(kind)
        for draw in range(_MOST_DRAWS * per_kind):
            if campaign.inside[kind].outcomes.total() == per_kind:
                break
            reference = references[draw % _INPUTS]
            fault = reference.draw(kind, random)
            inside = reference.is_inside(fault)
            counts = campaign.inside[kind] if inside else campaign.outside
            if injector.inject(reference, fault, counts) == "silent":
                campaign.silent[reference.blamed(fault), inside] += 1
    injector.close()
    return campaign


class _Injector:
    """Runs with a fault, and sees the result before a hardened kernel clears it."""

    def __init__(self, rig: Rig, q: int, reference: ReferenceRun) -> None:
        self.rig, self.q = rig, q
        self._before_clearing: Numbers | None = None
        self._hooks = []
        if reference.final_check is not None:
            clearing = rig.forward_target(reference.address_at(reference.final_check), BNE)
            hook = (unicorn.UC_HOOK_CODE, self._on_clearing, None, clearing, clearing)
            self._hooks.append(rig.uc.hook_add(*hook))
        rig.uc.ctl_flush_tb()

    def close(self) -> None:
        for hook in self._hooks:
            self.rig.uc.hook_del(hook)

    def inject(self, reference: ReferenceRun, fault: Fault, counts: Counts) -> str:
        rig = self.rig
        self._before_clearing = None
        ended = self._run(reference, fault)
        output = rig.output()
        wrong = self._is_wrong(output, reference)
        if not ended:
            outcome = "crashed"
        elif rig.kernel.returns and rig.emulator.register("r0"):
            outcome = "detected"
            result = output if self._before_clearing is None else self._before_clearing
            counts.caught += self._is_wrong(result, reference)
            counts.uncleared += wrong and bool(output.any())
        elif wrong:
            outcome = "silent"
        else:
            outcome = "harmless" if rig.caller_is_intact else "crashed"
        counts.outcomes[outcome] += 1
        return outcome

    def _run(self, reference: ReferenceRun, fault: Fault) -> bool:
        """Whether the kernel returns."""
        rig, resume_at = self.rig, reference.address_at(fault.time)
        reference.replay_until(fault.time)
        if fault.kind == "register":
            name = str(fault.place)
            rig.emulator.set_register(name, rig.emulator.register(name) ^ (1 << fault.bit))
        elif fault.kind == "memory":
            self._flip(fault)
        else:
            resume_at += rig.instruction_bytes(resume_at)
        if fault.kind == "loop":
            # A long loop is left by a branch over the one that goes back, and over literals.
            resume_at = rig.forward_target(reference.address_at(fault.time - 1), BEQ) or resume_at
        ended = rig.run(resume_at, _LONGEST_RUN * len(reference.path)) and rig.returned
        if fault.kind == "memory" and rig.image.segment_at(int(fault.place)):
            self._flip(fault)  # flash is not among what a snapshot restores
        return ended

    def _flip(self, fault: Fault) -> None:
        (byte,) = self.rig.uc.mem_read(fault.place, 1)
        self.rig.uc.mem_write(fault.place, bytes([byte ^ 1 << fault.bit]))

    def _on_clearing(self, *_: object) -> None:
        if self._before_clearing is None:
            self._before_clearing = self.rig.output()

    def _is_wrong(self, output: Numbers, reference: ReferenceRun) -> bool:
        """Another representative of the same residue, in range, still meets the contract."""
        kernel, difference = self.rig.kernel, output - reference.output
        if kernel.moves_words:
            return bool(difference.any())
        assert kernel.buffers[0].ensures
        low, high = kernel.buffers[0].ensures.range
        return bool((difference % self.q).any() or output.min() < low or output.max() > high)
