"""clang and lld. They bring no library for the MSP430, so the runtime is our own."""

from nttcheck.binary.toolchain import Toolchain

CLANG = Toolchain(
    compiler="clang",
    link_command=("ld.lld", "--entry=0", "--nmagic"),
    linker_script="msp430_image.ld.j2",
    machine="EM_MSP430",
    bare_linker=True,
    runtime=("msp430/runtime.S",),
)
