"""Ntt and InverseNtt: graph, plan, loops, registers."""

from dataclasses import dataclass, replace

from nttcheck.spec.contract import Condition, Kernel
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.compile import Compiled
from nttforge.backend.routine import Routine
from nttforge.idioms.interface import Unsuitable
from nttforge.idioms.scope import DATA
from nttforge.ir.nodes import CORE
from nttforge.kernels.contracts import OTHER_ORDER, Contracts
from nttforge.kernels.ring.job import Job, bounds, write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.reverse import reversal_loops
from nttforge.lower.loops import Loops, choose_loops
from nttforge.plan.choices import Choices, PassChoices
from nttforge.plan.graph import transform_graph
from nttforge.plan.passes import PlannedPass, Task
from nttforge.plan.search import Plan, Stage, best_plans

_HOPE = 0.99  # allocation seldom finds a pass much cheaper than it was guessed to be
_TRIAL_OPS = 200


@dataclass(frozen=True, kw_only=True)
class PlannedRoutine(Routine):
    """The routine of a transform, with the plan behind it."""

    task: Task
    passes: tuple[tuple[PlannedPass, Loops], ...]

    @property
    def chosen(self) -> Choices:
        """What the generator chose, in the terms in which a schedule would fix it."""
        passes = tuple(
            PassChoices(
                layers=planned.recipe.layers,
                multiply=planned.recipe.arithmetic.family,
                packed=planned.recipe.arithmetic.lanes > 1,
                unroll=loops.unroll,
                twiddles=loops.twiddles,
            )
            for planned, loops in self.passes
        )
        return Choices(passes=passes, butterfly=self.task.graph.butterfly)


Transform = PlannedRoutine


class Forward(RingKind[dsl.Ntt]):
    written, computes = dsl.Ntt, "ntt"

    def contract(self, written: dsl.Ntt, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        return defaults.in_place(declared, *defaults.forward(written))

    def routine(self, job: Job) -> Routine:
        return _routine(job, inverse=False)


class Inverse(RingKind[dsl.InverseNtt]):
    written, computes = dsl.InverseNtt, "invntt"

    def contract(self, written: dsl.InverseNtt, defaults: Contracts) -> Kernel:
        declared, spectrum = defaults.declare(written, self.computes), defaults.spectrum
        # It takes a product as well as a transform, so that the plain round trip is safe.
        low, high = defaults.below_q(spectrum.dtype)
        either = min(low, spectrum.range[0]), max(high, spectrum.range[1])
        before = defaults.condition(written, "input", replace(spectrum, range=either))
        undoes = before.order == spectrum.order
        order = defaults.coefficients.order if undoes else OTHER_ORDER[before.order]
        whole = Condition(before.dtype, before.dtype.range, order)
        return defaults.in_place(declared, before, defaults.condition(written, "output", whole))

    def routine(self, job: Job) -> Routine:
        return _routine(job, inverse=True)


def _routine(job: Job, inverse: bool) -> PlannedRoutine:
    """Raises Overflow, Unsuitable or OutOfRegisters if the choices cannot be obeyed."""
    choices, bank = job.choices, job.platform.machine.banks[CORE]
    places = len(bank.work) + len(bank.park) + bank.stack_reach // bank.slot_bytes + 1
    if (widest := 1 << max(wish.layers or 1 for wish in choices.passes)) > places:
        raise OutOfRegisters(
            f"a pass holds {widest} values, but the stack pointer reaches {places}"
        )
    task, plan = _best_plan(job, inverse)
    passes = [(stage.planned, _loops(job, stage, stage.wish.unroll)) for stage in plan.stages]
    sweeps = [(_heading(planned, loops), loops) for planned, loops in passes]
    (a,) = job.kernel.buffers
    assert a.requires
    assert a.ensures
    if a.requires.order == a.ensures.order:
        sweeps += [("bit reversal", loops) for loops in reversal_loops(job, None)]
    return PlannedRoutine(
        contract=job.kernel,
        compiled=write_function(job, (DATA,), sweeps),
        summary=f"{'inverse' if inverse else 'forward'} NTT mod {job.ring.q}, in place",
        method=_method(task, passes),
        task=task,
        passes=tuple(passes),
    )


def _tasks(job: Job, inverse: bool) -> list[Task]:
    kernel, ring, choices = job.kernel, job.ring, job.choices
    (a,) = kernel.buffers
    assert a.requires
    assert a.ensures
    scale = a.ensures.scale * pow(a.requires.scale, -1, ring.q)
    # A twist costs a product for each entry. Going without one is best unless it is the only way
    # to derive the twiddles, or "gs" sums need more reductions than that.
    tabled = all(wish.twiddles in (None, "full") for wish in choices.passes)
    fast_forward = not inverse and tabled and not job.platform.compact
    butterflies = ["gs", "ct"] if inverse else ["ct"] if fast_forward else ["ct", "gs"]
    if choices.barrett is not None:
        butterflies = butterflies[:1]  # the layers that were listed mean one graph
    return [
        Task(
            transform_graph(ring, inverse, butterfly, a.requires.order, scale),
            job.platform,
            a.dtype.size,
            bounds(a.requires),
            bounds(a.ensures),
            choices.barrett,
        )
        for butterfly in ([choices.butterfly] if choices.butterfly else butterflies)
    ]


def _best_plan(job: Job, inverse: bool) -> tuple[Task, Plan]:
    """Guesses pick the finalists; allocating their registers picks the winner."""
    candidates = best_plans(_tasks(job, inverse), job.choices.passes)
    if len(candidates) == 1:
        return candidates[0]
    costs: dict[Stage, float] = {}
    best: tuple[float, Task, Plan] | None = None
    failure: Exception | None = None
    for task, plan in candidates:
        hoped = sum(costs.get(stage, _HOPE * stage.cost) for stage in plan.stages)
        try:
            for stage in sorted(plan.stages, key=lambda stage: -stage.cost):
                if best and hoped >= best[0]:
                    break
                if stage not in costs:
                    costs[stage] = _allocated_cost(job, stage)
                    hoped += costs[stage] - _HOPE * stage.cost
        except (OutOfRegisters, Unsuitable) as obstacle:
            failure = failure or obstacle
            continue
        if best is None or hoped < best[0]:
            best = hoped, task, plan
    if best is None:
        assert failure
        raise failure
    return best[1:]


def _loops(job: Job, stage: Stage, unroll: int | None) -> Loops:
    platform = job.platform
    sweep = stage.planned.sweep
    return choose_loops(sweep, platform.machine, platform.cycles_per_byte, unroll, stage.twiddles)


def _allocated_cost(job: Job, stage: Stage) -> float:
    """Allocate it with little unrolling, which is quick, and estimate what more will change."""
    rate = job.platform.cycles_per_byte
    chosen = _loops(job, stage, stage.wish.unroll)
    groups = max(_TRIAL_OPS // len(stage.planned.sweep.templates[0].ops), 1)
    rolled = _loops(job, stage, groups) if chosen.unroll > groups else chosen
    allocated = compile_pass(job, rolled).cost.weighed(rate)
    return allocated + chosen.overhead.weighed(rate) - rolled.overhead.weighed(rate)


def compile_pass(job: Job, loops: Loops) -> Compiled:
    """One pass as a function of its own."""
    return write_function(replace(job, hardening=None), (DATA,), [("", loops)])


def _layers(planned: PlannedPass) -> str:
    first, last = planned.before.layer, planned.after.layer - 1
    return str(first) if first == last else f"{first}-{last}"


def _heading(planned: PlannedPass, loops: Loops) -> str:
    parts = [f"layers {_layers(planned)}", planned.recipe.arithmetic.description]
    parts += [f"{loops.twiddles} twiddles"] if loops.twiddles != "full" else []
    parts += ["applies the scale"] if planned.recipe.scales else []
    parts += ["stores in another layout"] if planned.before.layout != planned.after.layout else []
    return "; ".join([*parts, f"outputs in {planned.after.hull}"])


def _method(task: Task, passes: list[tuple[PlannedPass, Loops]]) -> str:
    butterfly = {"ct": "Cooley-Tukey", "gs": "Gentleman-Sande"}[task.graph.butterfly]
    twist = " with a twist" if task.graph.twist is not None else ""
    layers = ", ".join(_layers(planned) for planned, _ in passes)
    families = " and ".join(dict.fromkeys(p.recipe.arithmetic.family for p, _ in passes))
    reductions = sum(planned.reductions for planned, _ in passes)
    return (
        f"{butterfly}{twist}; layers {layers}; {families} products; "
        f"{reductions or 'no'} other reductions"
    )
