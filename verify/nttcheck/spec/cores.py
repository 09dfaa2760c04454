"""What the checker knows about each core, as data.

`Core.family` selects the code that differs between kinds of machine; see families.py.
"""

from dataclasses import dataclass, replace

from nttcheck.errors import BadInput, Location, did_you_mean


@dataclass(frozen=True)
class MemoryMap:
    """Where images are linked, and where the emulator and the prover put everything else."""

    flash: int  # code and constant tables
    flash_bytes: int
    ram: int  # .data and .bss, which only other people's code has
    buffers: int  # the first buffer argument; see placement.py
    buffer_gap: int  # unused bytes before each buffer, a multiple of the largest alignment
    stack_top: int
    stack_bytes: int
    return_address: int  # a call is over when control arrives here
    word_bits: int = 32  # of a register and of an argument


# The first 64 KB of flash are left to the test harness, so that it runs the very image that was
# proved. Buffers and stack lie where no microcontroller's own linker script puts anything.
ARM_MEMORY = MemoryMap(
    flash=0x0001_0000,
    flash_bytes=0x003F_0000,
    ram=0x2000_0000,
    buffers=0x6000_0000,
    buffer_gap=0x1_0000,
    stack_top=0x7001_0000,
    stack_bytes=0x1_0000,
    return_address=0x7100_0000,
)

# Flash is where the MSP430F1611 has it, less a page for the test harness and the vectors.
MSP430_MEMORY = MemoryMap(
    flash=0x4000,
    flash_bytes=0xBF00,
    ram=0x0200,
    buffers=0x2000,
    buffer_gap=0x100,
    stack_top=0x2000,
    stack_bytes=0x1600,
    return_address=0xFF00,
    word_bits=16,
)


@dataclass(frozen=True)
class Board:
    """The simulated machine that tests run on."""

    machine: str
    vectors: int = 0  # where the core looks for its vector table
    ram: int = 0x2010_0000  # the harness's own RAM, clear of the image's
    ram_bytes: int = 0x10_0000
    options: tuple[str, ...] = ()
    process: bool = False  # no board, but a Linux process under qemu-arm; `machine` is its core


@dataclass(frozen=True)
class Core:
    name: str
    family: str
    architecture: str
    # of: thumb2, dsp, divide, unaligned, variable-time-long-multiply, variable-time-it, fpu, neon
    features: frozenset[str]
    gcc_flags: tuple[str, ...]
    clang_flags: tuple[str, ...]
    fpu: str | None  # the -mfpu name of its optional FPU
    emulator_model: str
    board: Board
    timing: str  # names its cost table
    memory: MemoryMap = ARM_MEMORY
    small_multiplier: bool = False  # may be built with the 32-cycle multiplier


def _cortex_m(
    name: str, cpu: str, architecture: str, features: str, model: str, board: Board
) -> Core:
    return Core(
        name=name,
        family="cortex-m",
        architecture=architecture,
        features=frozenset(features.split()),
        gcc_flags=(f"-mcpu={cpu}", "-mthumb"),
        clang_flags=("--target=arm-none-eabi", f"-mcpu={cpu}", "-mthumb"),
        fpu=None,
        emulator_model=f"CORTEX_{model}",
        board=board,
        timing=cpu.partition("+")[0],
        small_multiplier=architecture == "armv6-m",
    )


_MICROBIT = Board(
    "microbit",
    options=("-global", "nrf51-soc.sram-size=2097152", "-global", "nrf51-soc.flash-size=4194304"),
)
_AN385 = Board("mps2-an385")
_AN386 = Board("mps2-an386")
_AN505 = Board("mps2-an505", vectors=0x1000_0000, ram=0x3800_0000)
_MAIN = "thumb2 divide unaligned"
_M33 = f"{_MAIN} variable-time-it"  # an instruction that is skipped causes no stall
_NEON_FLAGS = ("-mcpu=cortex-a9", "-mthumb", "-mfpu=neon", "-mfloat-abi=softfp")
_CORTEX_A9 = Core(
    name="cortex-a9",
    family="cortex-a",
    architecture="armv7-a",
    features=frozenset({"thumb2", "dsp", "unaligned", "fpu", "neon"}),
    gcc_flags=_NEON_FLAGS,
    clang_flags=("--target=arm-none-eabi", *_NEON_FLAGS),
    fpu=None,  # it is no option: the vector registers are the FPU's
    emulator_model="CORTEX_A9",
    board=Board("cortex-a9", vectors=0x0800_0000, process=True),
    timing="cortex-a9",
)

_MSP430 = Core(
    name="msp430",
    family="msp430",
    architecture="msp430",
    features=frozenset(),
    gcc_flags=("--target=msp430",),
    clang_flags=("--target=msp430",),
    fpu=None,
    emulator_model="MSP430",
    board=Board("mspdebug"),
    timing="msp430",
    memory=MSP430_MEMORY,
)

CORES: dict[str, Core] = {
    core.name: core
    for core in (
        _cortex_m("cortex-m0", "cortex-m0", "armv6-m", "", "M0", _MICROBIT),
        _cortex_m("cortex-m0plus", "cortex-m0plus", "armv6-m", "", "M0", _MICROBIT),
        _cortex_m(
            "cortex-m3",
            "cortex-m3",
            "armv7-m",
            f"{_MAIN} variable-time-long-multiply",
            "M3",
            _AN385,
        ),
        replace(
            _cortex_m("cortex-m4", "cortex-m4", "armv7e-m", f"{_MAIN} dsp", "M4", _AN386),
            fpu="fpv4-sp-d16",
        ),
        replace(
            _cortex_m("cortex-m33", "cortex-m33", "armv8-m.main", f"{_M33} dsp", "M33", _AN505),
            fpu="fpv5-sp-d16",
        ),
        replace(
            _cortex_m("cortex-m33-nodsp", "cortex-m33+nodsp", "armv8-m.main", _M33, "M33", _AN505),
            fpu="fpv5-sp-d16",
        ),
        _CORTEX_A9,
        _MSP430,
    )
}


# Of the MSP430's memory-mapped multiplier: up to the 4xx family, and from the 5xx on.
MULTIPLIER_BASES = (0x130, 0x4C0)


@dataclass(frozen=True)
class Target:
    """A core together with the options of one chip."""

    core: Core
    multiplier_cycles: int = 1
    wait_states: int = 0
    execute_only: bool = False
    position_independent: bool = False
    fpu: bool = False
    multiplier_base: int = MULTIPLIER_BASES[0]

    @property
    def name(self) -> str:
        return self.core.name


def multiplier_base(core: Core, given: int | None, where: Location | None) -> int:
    """The base that a schedule or a contract gives, or else the usual one."""
    if given is None:
        return MULTIPLIER_BASES[0]
    if core.family != "msp430":
        message = f"{core.name} has no memory-mapped multiplier"
        raise BadInput(message, where=where, fix="leave multiplier_base out.")
    if given not in MULTIPLIER_BASES:
        raise BadInput(
            "no MSP430 has its multiplier at this multiplier_base",
            where=where,
            fix="use 0x130 for the 1xx to 4xx families, or 0x4C0 for the 5xx, 6xx and FRAM ones.",
        )
    return given


def find_core(name: str, where: Location | None = None) -> Core:
    if name not in CORES:
        raise BadInput(f'unknown target "{name}"', where=where, fix=did_you_mean(name, CORES))
    return CORES[name]
