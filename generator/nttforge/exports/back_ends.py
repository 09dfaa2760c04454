"""Kernels that drop into other people's libraries, with the C that connects them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nttcheck.errors import BadInput
from nttcheck.spec.cores import CORES
from nttcheck.spec.cores import Target as Chip
from nttforge.backend.allocate.state import Policy
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.driver.emit import render as render_unit
from nttforge.driver.pipeline import generate, symmetric_routines
from nttforge.driver.unit import Unit
from nttforge.dsl import Schedule, Target
from nttforge.exports import drop_in
from nttforge.exports.bundle import Bundle, Options, merge
from nttforge.exports.proved import proved_bundle
from nttforge.exports.text import render
from nttforge.exports.wiping import self_wiping


class BackEnd(NamedTuple):
    kernels: Callable[[], Iterator[drop_in.Kernels]]
    fits: str  # the version of the library that it was tried in
    templates: Mapping[str, str]  # by the name of the file
    scheme: str = ""  # of a *-native library, which also gets Keccak
    prefix: str = ""  # of that library's names
    ranks: tuple[int, ...] = ()


def _same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _native(
    kernels: Callable[[], Iterator[drop_in.Kernels]],
    fits: str,
    scheme: str,
    prefix: str,
    ranks: tuple[int, ...],
) -> BackEnd:
    templates = _same_names(f"nttforge_{scheme}_native.h")
    templates[f"nttforge_{scheme}_native_keccak.h"] = "native_keccak.h"
    return BackEnd(kernels, fits, templates, scheme, prefix, ranks)


_MLKEM_NATIVE = "mlkem-native v2.0.0 (commit `d1b2fe78`)"
_MLDSA_NATIVE = "mldsa-native v2.0.0 (commit `834a90d5`)"
_PQCLEAN = "PQClean at commit `3730b32a`"
BACK_ENDS = {
    "mlkem-native": _native(
        drop_in.mlkem_native, _MLKEM_NATIVE, "mlkem", "mlk", drop_in.MLKEM_RANKS
    ),
    "mldsa-native": _native(
        drop_in.mldsa_native, _MLDSA_NATIVE, "mldsa", "mld", drop_in.MLDSA_RANKS
    ),
    "pqcrystals-kyber": BackEnd(
        drop_in.pqcrystals_kyber, _PQCLEAN, _same_names("nttforge_kyber.h", "nttforge_kyber.c")
    ),
    "pqcrystals-dilithium": BackEnd(drop_in.pqcrystals_dilithium, _PQCLEAN, {}),
    "falcon": BackEnd(
        drop_in.falcon,
        f"{_PQCLEAN}, and c-fn-dsa at commit `8ccaee0`",
        _same_names("nttforge_falcon.h", "nttforge_falcon.c"),
    ),
}
CORTEX_M = tuple(name for name, core in CORES.items() if core.family == "cortex-m")
_TUNED, _RARE = 0.01, 4.0  # the cycles that a byte of flash is worth in such kernels


def bundle(names: Sequence[str], options: Options) -> Bundle:
    if options.target not in CORTEX_M:
        raise BadInput(
            f"{names[0]} has no back end for {options.target}",
            why=["The library's own C already runs there."],
            fix=f"use one of {', '.join(CORTEX_M)}.",
        )
    files = [file for name in names for file in BACK_ENDS[name].kernels()]
    units = [self_wiping(arithmetic_unit(file, options)) for file in files]
    if any(BACK_ENDS[name].scheme for name in names):
        units += map(self_wiping, keccak_units(options))
    wiping = Bundle({}, manual=(render("back_ends/wiping.md.j2"),))
    return merge([*(_proved(unit, options) for unit in units), *map(_glue, names), wiping])


def arithmetic_unit(file: drop_in.Kernels, options: Options) -> Unit:
    fast = options.optimize == "speed"
    tuned = file.for_dsp if fast and "dsp" in CORES[options.target].features else ()
    schedule = Schedule(
        ring=file.ring,
        target=Target(options.target, align=file.align),
        kernels=tuned or file.kernels,
        optimize=_TUNED if tuned else _RARE if fast and file.rare else options.optimize,
        chain=[],  # the library's own code lies between them
    )
    unit = generate(schedule, f"nttforge_{file.name}", lambda s: options.step(f"generating {s}"))
    return replace(unit, command=options.command)


def keccak_units(options: Options) -> Iterator[Unit]:
    """The first is the very file that the protocols use."""
    rate = SIZE if options.optimize == "size" else SPEED
    platform = Platform(Chip(CORES[options.target]), Policy(), cycles_per_byte=rate)
    for group in ("keccak", "keccak_lanes"):
        options.step(f"generating the {group} kernels")
        routines = symmetric_routines(group, platform)
        yield Unit(f"nttforge_{group}", platform, routines, options.command)


def _proved(unit: Unit, options: Options) -> Bundle:
    header = f"{unit.name}.h"
    return merge([proved_bundle(unit, options), Bundle({header: render_unit(unit)[header]})])


def _glue(name: str) -> Bundle:
    back_end = BACK_ENDS[name]
    files = {
        file: render(f"back_ends/{template}.j2", back_end=back_end)
        for file, template in back_end.templates.items()
    }
    manual = render(f"back_ends/{'native' if back_end.scheme else name}.md.j2", back_end=back_end)
    return Bundle(files, manual=(manual,))
