"""What each core and target option costs, and the kernels of the library back ends."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from nttcheck.cycles.measure import Measurement, measure
from nttforge import Ntt, Registers, Ring, Schedule, Target
from nttforge.driver.check import assembled
from nttforge.driver.pipeline import generate
from nttforge.driver.unit import Unit
from nttforge.exports.back_ends import BACK_ENDS, CORTEX_M, arithmetic_unit, keccak_units
from nttforge.exports.bundle import Options
from nttforge.exports.wiping import self_wiping
from tools.benchmarks import table

DISTINCT = ("cortex-m0", "cortex-m3", "cortex-m4", "cortex-m33-nodsp")  # in instructions
SMALL, LARGE = "cortex-m0plus", "cortex-m4"
PLAIN = Schedule(ring=Ring(3329, 256, psi=17), target=LARGE, kernels=[Ntt(merge=(2, 2, 3))])


class Kernel(NamedTuple):
    shipped: Measurement
    plain: Measurement  # before it was made to wipe


def _measured(unit: Unit) -> dict[str, Measurement]:
    with assembled(unit) as built:
        return measure(built.image, built.contract)


@cache
def _forward(target: Target, reserve: tuple[str, ...] = ()) -> tuple[int, int, int]:
    schedule = replace(PLAIN, target=target, registers=Registers(reserve=reserve))
    (found,) = _measured(generate(schedule, "x")).values()
    return found.cycles, _flash(found), found.stack_bytes


def cores() -> str:
    rows = ((f"`{core}`", *_forward(Target(core))) for core in CORTEX_M)
    return table(("Core", "Cycles", "Flash bytes", "Stack bytes"), rows)


def target_options() -> str:
    small, large = Target(SMALL), Target(LARGE)
    absent = (None, None, None)
    rows: list[Sequence[object]] = [
        ("none", *_forward(small), *_forward(large)),
        ("`multiplier_cycles=32`", *_forward(replace(small, multiplier_cycles=32)), *absent),
        ("`fpu=True`", *absent, *_forward(replace(large, fpu=True))),
    ]
    for label, targets in {
        "`wait_states=2`": [replace(t, wait_states=2) for t in (small, large)],
        "`align=2`": [replace(t, align=2) for t in (small, large)],
        "`execute_only=True`": [replace(t, execute_only=True) for t in (small, large)],
        "`position_independent=True`": [
            replace(t, position_independent=True) for t in (small, large)
        ],
    }.items():
        rows.append((label, *_forward(targets[0]), *_forward(targets[1])))
    for register in ("r7", "r9"):
        figures = (*_forward(small, (register,)), *_forward(large, (register,)))
        rows.append((f'`reserve=["{register}"]`', *figures))
    return table(("Option", "M0+ cycles", "Flash", "Stack", "M4 cycles", "Flash", "Stack"), rows)


def _flash(found: Measurement) -> int:
    return found.code_bytes + found.table_bytes


@cache
def _kernels(name: str, core: str) -> dict[str, Kernel]:
    """Those of a back end's arithmetic, or of "keccak"."""
    options = Options(core)
    if name == "keccak":
        units = list(keccak_units(options))
    else:
        units = [arithmetic_unit(file, options) for file in BACK_ENDS[name].kernels()]
    kernels = {}
    for unit in units:
        plain = _measured(unit)
        for symbol, shipped in _measured(self_wiping(unit)).items():
            kernels[symbol] = Kernel(shipped, plain[symbol])
    return kernels


def _core_name(core: str) -> str:
    return core.removeprefix("cortex-").capitalize()


def _kernel_table(names: Sequence[str], targets: Sequence[str], skipped: str = "-") -> str:
    rows = []
    for name in names:
        for symbol in _kernels(name, LARGE):
            if skipped not in symbol:
                found = [_kernels(name, core)[symbol].shipped for core in targets]
                rows.append([f"`{symbol}`", *(x for m in found for x in (m.cycles, _flash(m)))])
    return table(("Kernel", *(x for core in targets for x in (_core_name(core), "bytes"))), rows)


def back_ends_mlkem() -> str:
    return _kernel_table(("mlkem-native", "pqcrystals-kyber"), DISTINCT, skipped="align2")


def back_ends_mldsa() -> str:
    return _kernel_table(("mldsa-native",), DISTINCT)


def back_ends_falcon() -> str:
    return _kernel_table(("falcon",), ("cortex-m0", LARGE))


def back_ends_keccak() -> str:
    return _kernel_table(("keccak",), DISTINCT)


def back_ends_wiping() -> str:
    """What wiping adds to the kernel that it costs most."""
    rows = []
    for label, name in {
        "Keccak": "keccak",
        "mlkem-native's arithmetic": "mlkem-native",
        "mldsa-native's arithmetic": "mldsa-native",
    }.items():
        row: list[object] = [label]
        for core in DISTINCT:
            kernels = _kernels(name, core).values()
            row.append(max(k.shipped.cycles - k.plain.cycles for k in kernels))
            row.append(max(_flash(k.shipped) - _flash(k.plain) for k in kernels))
        rows.append(row)
    return table(("Kernels", *(x for core in DISTINCT for x in (_core_name(core), "bytes"))), rows)


SECTIONS = {
    make.__name__: make
    for make in (
        cores,
        target_options,
        back_ends_mlkem,
        back_ends_mldsa,
        back_ends_falcon,
        back_ends_keccak,
        back_ends_wiping,
    )
}
