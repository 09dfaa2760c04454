"""Prove that no alarm goes off without a fault: each word that was taken to be 0 always is."""

from nttcheck.proof.algebra import Algebra, Effort
from nttcheck.proof.arithmetic import attempts
from nttcheck.proof.congruence import vanishes
from nttcheck.proof.floors import Tangled
from nttcheck.proof.graph import Term
from nttcheck.proof.refusal import Refusal
from nttcheck.proof.run import Run
from nttcheck.proof.solver import Obligations, Solver


def prove_zeros(run: Run, q: int | None, solver: Solver) -> int:
    """Gives the number of obligations. Each word was made before it was relied on."""
    obligations = 0
    for term, site in run.zeros.items():
        if term == 0:
            continue
        first = Algebra(Obligations(solver), q, Effort())
        if not any(_is_zero(run, term, q, algebra) for algebra in attempts(first, solver)):
            raise Refusal(
                "a status or an alarm can be other than 0 without any fault",
                why=["In a kernel with a status, data may be tested only if it is always 0."],
                fix="check the weights of the checksum, and that its difference is reduced fully.",
                site=site,
            )
        obligations += len(first.floors.obligations.sites)
    return obligations


def _is_zero(run: Run, term: Term, q: int | None, algebra: Algebra) -> bool:
    """The only multiple of q between -q and q is 0."""
    try:
        algebra.run(run.graph.needed_for([term]), run.graph.sources, [term])
    except Tangled:
        return False
    form = algebra.form(term)
    most = q - 1 if q else 0
    low, high = algebra.names.bounds(form)
    if low < -most or high > most or (q and not vanishes(q, form, algebra.leaves)):
        return False
    algebra.floors.obligations.add(form, low, high, None)
    algebra.floors.obligations.discharge()
    return True
