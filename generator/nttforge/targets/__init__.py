"""The cores that kernels can be generated for."""

from collections.abc import Callable
from functools import cache, partial

from nttforge.ir.machine import Machine, Options
from nttforge.targets.arm.neon import neon
from nttforge.targets.arm.thumb1 import thumb1
from nttforge.targets.arm.thumb2 import thumb2
from nttforge.targets.msp430.machine import msp430

TARGETS: dict[str, Callable[[str, Options], Machine]] = {
    "cortex-m0": partial(thumb1, branch_cycles=3),
    "cortex-m0plus": partial(thumb1, branch_cycles=2),
    "cortex-m3": partial(thumb2, dsp=False, long_multiply=False, accumulate_cycles=2),
    "cortex-m4": partial(thumb2, dsp=True),
    "cortex-m33": partial(thumb2, dsp=True),
    "cortex-m33-nodsp": partial(thumb2, dsp=False),
    "cortex-a9": neon,
    "msp430": msp430,
}


@cache
def machine_for(name: str, options: Options) -> Machine:
    return TARGETS[name](name, options)
