"""Checks on compiled code for what depends on secrets. Each gives a list of findings."""

import ctypes
import re
import struct
from contextlib import contextmanager

import unicorn
from protocols.runners import STEPS, C, Emulated, host_program, stream
from unicorn.arm_const import UC_ARM_REG_CPSR
from unicorn.unicorn_py3.unicorn import uclib

from firmware.images import sources_of
from nttcheck.binary.placement import entry_stack_pointer
from nttcheck.binary.tools import run_tool

DIVISION = r"\b[su]div\w*|<__\w*(?:div|mod)\w*>"
LONG_MULTIPLY = r"\b[su]m(?:ull|lal)\w*"
LIBRARY_ARITHMETIC = r"<__(?:aeabi_lmul|muldi3|popcount\w*)>"  # these branch, or index a table


class Trace(ctypes.Structure):
    _fields_ = (
        ("branches", ctypes.c_uint64),
        ("addresses", ctypes.c_uint64),
        ("read_register", ctypes.c_void_p),
        ("write_register", ctypes.c_void_p),
        ("status_register", ctypes.c_int),
    )


def load_hooks(folder):
    library = folder / "trace_hook.so"
    result = run_tool(["gcc", "-O2", "-shared", "-fPIC", C / "trace_hook.c", "-o", library])
    assert result.returncode == 0, result.stderr
    return ctypes.CDLL(str(library))


def with_public_values_replayed(exported, core, compiler, *flags):
    sources = [path for path in sources_of(exported) if path.name != "declassify.c"]
    return Emulated([*sources, C / "replay.c"], exported, core, flags, compiler)


@contextmanager
def tracing(runner, hooks):
    def address(function):
        return ctypes.cast(function, ctypes.c_void_p)

    uc = runner.emulator.uc
    trace = Trace(0, 0, address(uclib.uc_reg_read), address(uclib.uc_reg_write), UC_ARM_REG_CPSR)
    accesses = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
    handles = []
    for kind, hook in ((unicorn.UC_HOOK_BLOCK, hooks.on_block), (accesses, hooks.on_access)):
        handles.append(ctypes.c_size_t())
        everywhere = (ctypes.c_uint64(1), ctypes.c_uint64(0))
        arguments = (ctypes.byref(handles[-1]), kind, address(hook), ctypes.byref(trace))
        assert uclib.uc_hook_add(uc._uch, *arguments, *everywhere) == unicorn.UC_ERR_OK
    uc.ctl_flush_tb()
    try:
        yield trace
    finally:
        for handle in handles:
            uclib.uc_hook_del(uc._uch, handle)
        uc.ctl_flush_tb()


def what_remains(emulator):
    """The stack below the caller's, and the registers that an interrupt would push onto it."""
    top = entry_stack_pointer(emulator.memory)
    registers = [emulator.register(name) for name in ("r0", "r1", "r2", "r3", "r12", "lr", "cpsr")]
    return emulator.read(top - 16384, 16384), registers


def differences(runner, hooks, name, offset=0):
    """Run each call with two sets of secrets and the same public values, and compare.

    The second secret key does not belong to the ciphertext, so a CCA scheme rejects it.
    """
    replay = runner.image.symbol("public_values").address
    found = []

    def twice(step, *inputs):
        results, seen = [], []
        for secrets, replaying in enumerate((0, 0xFFFFFFFF)):
            runner.emulator.write(replay, struct.pack("<2I", replaying, 0))
            trace.branches = trace.addresses = 0
            random = stream(f"{name} {step} {secrets}")
            results.append(runner.call(name, step, random, offset, **inputs[secrets]))
            assert results[-1].status == 0 and trace.branches and trace.addresses
            seen.append((trace.branches, trace.addresses, *what_remains(runner.emulator)))
        kinds = ("branches", "addresses", "stack", "registers")
        found.extend(f"{step}: {kind}" for kind, a, b in zip(kinds, *seen, strict=True) if a != b)
        secret = STEPS[step][-1]
        assert getattr(results[0], secret) != getattr(results[1], secret)
        return results

    with tracing(runner, hooks) as trace:
        keys = twice("keypair", {}, {})
        sent = twice("enc", *[{"pk": keys[0].pk}] * 2)
        received = twice("dec", *({"ct": sent[0].ct, "sk": key.sk} for key in keys))
    assert received[0].ss == sent[0].ss  # the hooks did not disturb the computation
    return found


def leftovers_of_failed_draws(runner, name):
    """Let randombytes fail at a call's last request, when the call holds the most secrets."""
    replay = runner.image.symbol("public_values").address
    runner.emulator.write(replay, bytes(8))
    keys, sent = runner.exchange(name, stream(name))
    found = []
    for step, used in (("keypair", keys.used), ("enc", sent.used)):
        seen = []
        for secrets, replaying in enumerate((0, 0xFFFFFFFF)):
            runner.emulator.write(replay, struct.pack("<2I", replaying, 0))
            random = stream(f"{name} {step} {secrets}", used - 1)
            assert runner.call(name, step, random, pk=keys.pk).status == -1
            seen.append(what_remains(runner.emulator))
        kinds = ("stack", "registers")
        found.extend(f"{step}: {kind}" for kind, a, b in zip(kinds, *seen, strict=True) if a != b)
    return found


def variable_time_instructions(runner, folder):
    """Any at all, on secrets or not: the protocols need none."""
    (folder / "image.elf").write_bytes(runner.image.elf)
    listing = run_tool(["arm-none-eabi-objdump", "-d", folder / "image.elf"]).stdout
    assert "<nttforge_wipe>:" in listing
    patterns = [DIVISION, LIBRARY_ARITHMETIC]
    if "variable-time-long-multiply" in runner.emulator.target.core.features:
        patterns.append(LONG_MULTIPLY)
    return sorted(set(re.findall("|".join(patterns), listing)))


def valgrind_findings(exported, folder, compiler, level):
    sources = [path for path in sources_of(exported) if path.name != "declassify.c"]
    flags = (level, "-gdwarf-4")
    program = host_program(
        folder / "taint", [*sources, C / "taint.c"], exported, *flags, compiler=compiler
    )
    result = run_tool(["valgrind", "--quiet", program])
    assert result.returncode == 0, result.stderr
    return re.findall(r"== ((?:Conditional jump|Use of|Invalid).*)\n.* at \S+ (.*)", result.stderr)
