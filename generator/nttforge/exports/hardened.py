"""`export --harden`: puts the protocols' C behind checks, without changing what it computes."""

from collections.abc import Sequence
from dataclasses import replace

from nttcheck.spec.contract import Kernel
from nttcheck.spec.reader import parse_contract
from nttforge.dsl import BitReverse, Harden, Schedule, Transform
from nttforge.exports.bundle import Bundle, merge
from nttforge.exports.schemes import Scheme
from nttforge.harden.options import RANDOM_BYTES
from nttforge.resources import render_template

_INCLUDE = '#include "hardened.h"\n'
_OUTPUTS = (("pk", "sk"), ("ct", "ss"), ("ss",))  # of each of a scheme's three functions
_CHECKED_BY_CALLER = ("nttforge_chacha_noise", "nttforge_chacha_noise_add")  # with their nonces
_SAMPLER_COPY, _C_FRAMES = 2048, 896  # bytes of stack


def hardened_schedule(schedule: Schedule) -> Schedule:
    summed = Harden(counters=True, progress=True, checksum=True, shuffle=16, delay=16)
    unroll = 1 if schedule.optimize == "size" else 2  # so that there are turns to shuffle
    kernels = [
        replace(kernel, unroll=unroll, twiddles="full")
        if isinstance(kernel, Transform)
        else BitReverse(harden=replace(summed, checksum=False, twice=True))
        for kernel in schedule.kernels
    ]
    return replace(schedule, kernels=kernels, harden=summed)


def hardened_bundle(plain: Bundle, schemes: Sequence[Scheme]) -> Bundle:
    """Needs transforms from `hardened_schedule`."""
    contracts = [
        parse_contract(text) for name, text in plain.files.items() if name.endswith(".toml")
    ]
    kernels = [kernel for contract in contracts for kernel in contract.kernels.values()]
    kernels = [kernel for kernel in kernels if kernel.symbol not in _CHECKED_BY_CALLER]
    transforms = {k.symbol: k.buffers[0].length for k in kernels if k.returns}
    deepest = max(
        int(figures["stack_bytes"]) + (0 if symbol in transforms else _SAMPLER_COPY)
        for symbol, figures in plain.kernels.items()
    )
    values = {
        "schemes": schemes,
        "checked": [kernel.symbol for kernel in kernels],
        "transforms": transforms,
        "repeated": [_repeated(kernel) for kernel in kernels if not kernel.returns],
        "functions": [_public(scheme, step) for scheme in schemes for step in range(3)],
        "random_bytes": RANDOM_BYTES,
        "wipe_depth": deepest + _C_FRAMES,
    }
    added = {
        n: render_template(f"export/{n}.j2", **values)
        for n in ("hardened.c", "hardened.h", "shuffle_bytes.h")
    }
    files = {name: _prelude(name) + text for name, text in plain.files.items()}
    return merge(
        [
            replace(plain, files=files),
            Bundle(added, manual=(render_template("export/hardened.md.j2"),)),
        ]
    )


def _prelude(name: str) -> str:
    if name == "poly.c":
        return f"#define NTTFORGE_IN_POLY_C\n{_INCLUDE}"
    return _INCLUDE if name.endswith(".c") else ""


def _repeated(kernel: Kernel) -> dict[str, object]:
    """The first run writes to copies, so that the second finds the same inputs."""
    # kernels.h calls every spectrum and product int16_t, whichever way the kernel reads it.
    types = {
        b.name: "int16_t"
        if b.dtype.size == 2 and b.name in ("r", "s", "e", "v")
        else b.dtype.c_name
        for b in kernel.buffers
    }
    return {
        "symbol": kernel.symbol,
        "parameters": ", ".join(
            f"{'' if b.ensures else 'const '}{types[b.name]} {b.name}[{b.length}]"
            for b in kernel.buffers
        ),
        "arguments": ", ".join(buffer.name for buffer in kernel.buffers),
        "first_arguments": ", ".join(
            f"(void *)first_{b.name}" if b.ensures else b.name for b in kernel.buffers
        ),
        "outputs": {buffer.name: buffer.size for buffer in kernel.outputs},
        "updated": [buffer.name for buffer in kernel.outputs if buffer.requires],
    }


def _public(scheme: Scheme, step: int) -> dict[str, object]:
    names, outputs = scheme.arguments[step], _OUTPUTS[step]
    secret = "uint8_t" if scheme.header_template else "newhope_secret"
    return {
        "name": scheme.functions[step],
        "parameters": ", ".join(
            f"{'' if name in outputs else 'const '}{secret if name == 'sk' else 'uint8_t'} *{name}"
            for name in names
        ),
        "arguments": ", ".join(names),
        "outputs": {name: getattr(scheme, f"{name}_bytes") for name in outputs},
    }
