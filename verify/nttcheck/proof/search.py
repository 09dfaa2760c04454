"""Look for an input that reaches a goal. Only a replay decides whether it really fails."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nttcheck.proof.blame import Goal
from nttcheck.proof.forms import Atom, Floor, Form, Symbol, cone, parts_of
from nttcheck.proof.graph import Source

CANDIDATES = 2048  # values tried at once for one input
MAX_RESTARTS = 400
MAX_WORK = 300_000  # symbols evaluated on such a vector; a count, so that every run agrees
REPLAY_WORK = 100  # what it counts for each input that it offers

Values = dict[Symbol, Any]  # each an int, or an int64 vector with one entry per candidate


def symbol_value(symbol: Symbol, values: Values) -> Any:
    """From the values of its parts. Logic on two variables, which has no parts, counts as 0."""
    if isinstance(symbol, Floor):
        return form_value(symbol.argument, values) >> symbol.shift
    if symbol.definition:
        return form_value(symbol.definition, values)
    return values[symbol.factors[0]] * values[symbol.factors[1]] if symbol.factors else 0


def form_value(form: Form, values: Values) -> Any:
    scalar, vector = form.constant, None
    for terms in (form.atoms, form.floors):
        for symbol, c in terms.items():
            value = values[symbol]
            if isinstance(value, int):
                scalar += c * value
            else:
                vector = _int64(c) * value if vector is None else vector + _int64(c) * value
    return scalar if vector is None else vector + _int64(scalar)


def _int64(value: int) -> int:
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def ascend(goal: Goal, random: np.random.Generator) -> Iterator[dict[Source, int]]:
    """Coordinate ascent with restarts: sweep one input, keep its best value, go on to the next."""
    symbols = cone([goal.form])
    inputs = [s for s in symbols if isinstance(s, Atom) and s in goal.leaves]
    users: dict[Symbol, list[Symbol]] = {symbol: [] for symbol in symbols}
    for symbol in symbols:
        for part in parts_of(symbol):
            users[part].append(symbol)
    dependants = {atom: _dependants(atom, users) for atom in inputs}
    work = 0
    for _ in range(MAX_RESTARTS):
        if not inputs or work >= MAX_WORK:
            return
        values: Values = {atom: int(random.integers(atom.low, atom.high + 1)) for atom in inputs}
        for symbol in symbols:
            if symbol not in values:
                values[symbol] = symbol_value(symbol, values)
        best, before = form_value(goal.form, values), None
        while best != before and best < goal.threshold and work < MAX_WORK:
            before = best
            # Inputs that feed much go first, since those that feed little can make up for them.
            for atom in sorted(inputs, key=lambda a: -len(dependants[a]) - random.random()):
                best = _sweep(goal.form, atom, dependants[atom], values, random)
                work += 2 + len(dependants[atom])
                if best >= goal.threshold or work > MAX_WORK:
                    break
        work += len(symbols)
        if best >= goal.threshold:
            work += REPLAY_WORK
            yield {goal.leaves[atom]: values[atom] for atom in inputs}


def _dependants(atom: Atom, users: dict[Symbol, list[Symbol]]) -> list[Symbol]:
    found: set[Symbol] = set()
    waiting: list[Symbol] = [atom]
    while waiting:
        fresh = set(users[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return sorted(found, key=lambda symbol: symbol.serial)


def _sweep(
    form: Form, atom: Atom, dependants: list[Symbol], values: Values, random: np.random.Generator
) -> int:
    """Move one input to the best of many candidates; gives the form's new value."""
    candidates = random.integers(atom.low, atom.high + 1, CANDIDATES)
    near = values[atom] + np.arange(-16, 17)
    candidates[: len(near) + 3] = values[atom], atom.low, atom.high, *near.clip(atom.low, atom.high)
    values[atom] = candidates
    for symbol in dependants:
        values[symbol] = symbol_value(symbol, values)
    values[atom] = int(candidates[np.argmax(form_value(form, values))])
    for symbol in dependants:
        values[symbol] = symbol_value(symbol, values)
    return int(form_value(form, values))
