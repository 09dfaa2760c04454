"""Call exported schemes on the host, under QEMU or in Unicorn, all in the same way."""

import hashlib
import struct
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from firmware.images import HERE as FIRMWARE
from firmware.images import STRICT, build_firmware, sources_of
from nttcheck.binary.toolchain import build_image
from nttcheck.binary.tools import run_tool
from nttcheck.emulation.emulator import emulator_for
from nttcheck.emulation.qemu import Link, run_firmware
from nttcheck.spec.cores import CORES, Target
from nttforge.exports.schemes import SCHEMES

C = Path(__file__).parent / "c"
STEPS = {"keypair": ("pk", "sk"), "enc": ("ct", "ss"), "dec": ("ss",)}  # and what each writes
FILL = b"\xee"
GAP = 32
ENOUGH_RANDOM = 7 * 4096


def stream(label, size=ENOUGH_RANDOM):
    return hashlib.shake_256(label.encode()).digest(size)


def size_of(name, buffer):
    return getattr(SCHEMES[name], f"{buffer}_bytes")


@dataclass(frozen=True)
class Result:
    status: int
    used: int  # random bytes
    requests: int
    pk: bytes
    sk: bytes
    ct: bytes
    ss: bytes


class Runner:
    def call(self, name, step, random=b"", offset=0, **inputs):
        """One call, with buffers `offset` past a word. Checks that only its outputs changed."""
        arena, places = bytearray(), {}
        for buffer in ("pk", "sk", "ct", "ss"):
            shift = 0 if (name, buffer) == ("newhope_usenix", "sk") else offset
            arena += FILL * (GAP - len(arena) % 4 + shift)
            places[buffer] = slice(len(arena), len(arena) + size_of(name, buffer))
            arena += inputs.get(buffer, FILL * size_of(name, buffer))
        arena += FILL * GAP
        starts = {buffer: place.start for buffer, place in places.items()}
        *reply, after = self.execute(name, step, bytes(arena), starts, random)
        for buffer in STEPS[step]:
            arena[places[buffer]] = after[places[buffer]]
        assert after == arena, f"{name} {step} wrote outside its outputs"
        return Result(*reply, **{buffer: after[place] for buffer, place in places.items()})

    def exchange(self, name, random, offset=0):
        """Gives the results of key generation and encapsulation, once both ends agree."""
        keys = self.call(name, "keypair", random, offset)
        sent = self.call(name, "enc", random[keys.used :], offset, pk=keys.pk)
        received = self.call(name, "dec", b"", offset, ct=sent.ct, sk=keys.sk)
        assert (keys.status, sent.status, received.status, received.requests) == (0, 0, 0, 0)
        assert received.ss == sent.ss
        return keys, sent


class Served(Runner):
    """c/server.c, at the other end of a pipe."""

    def __init__(self, link, exported):
        self.link = link
        self.names = [name for name in SCHEMES if (exported / f"{name}.h").exists()]

    def execute(self, name, step, arena, starts, random):
        fields = (self.names.index(name), list(STEPS).index(step), len(arena), len(random))
        self.link.send(struct.pack("<8I", *fields, *starts.values()) + arena + random)
        return *struct.unpack("<3i", self.link.receive(12)), self.link.receive(len(arena))


class Emulated(Runner):
    """The public functions, called one at a time in Unicorn."""

    def __init__(self, sources, exported, core, flags=(), compiler=None):
        target = Target(CORES[core])
        flags = [*STRICT, "-g0", "-fbuiltin", f"-I{exported}", *flags]
        files = [*sources, C / "scripted_random.c"]
        self.image = build_image(files, target, flags=flags, compiler=compiler)
        self.emulator = emulator_for(self.image, target)
        self.arena = self.emulator.allocate(bytes(16384))
        self.random = self.emulator.allocate(bytes(1 << 19))

    def execute(self, name, step, arena, starts, random):
        emulator, script = self.emulator, self.image.symbol("script").address
        emulator.write(self.arena, arena)
        emulator.write(self.random, random)
        emulator.write(script, struct.pack("<4I", self.random, len(random), 0, 0))
        function = SCHEMES[name].functions[list(STEPS).index(step)]
        order = SCHEMES[name].arguments[list(STEPS).index(step)]
        call = emulator.call(function, [self.arena + starts[buffer] for buffer in order])
        assert not call.clobbered
        status = (call.result + 2**31) % 2**32 - 2**31
        used, requests = struct.unpack("<2I", emulator.read(script + 8, 8))
        return status, used, requests, emulator.read(self.arena, len(arena))


def host_program(program, sources, exported, *flags, compiler="gcc"):
    includes = [f"-I{exported}", f"-I{FIRMWARE}"]
    files = [*sources, FIRMWARE / "schemes.c"]
    result = run_tool([compiler, *STRICT, *flags, *includes, *files, "-o", program])
    assert result.returncode == 0, result.stderr
    return program


@contextmanager
def on_host(exported, folder, *flags):
    sources = [C / "server.c", C / "scripted_random.c", *sources_of(exported)]
    program = host_program(folder / "server", sources, exported, "-O2", *flags)
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen([program], stdin=pipe, stdout=pipe, stderr=log) as process,
    ):
        yield Served(Link(process, log, 60), exported)


@contextmanager
def on_qemu(exported, folder, core):
    board, sources = CORES[core].board, [C / "server.c", C / "scripted_random.c"]
    elf = build_firmware(folder / "server.elf", sources, exported, core, board)
    with run_firmware(elf, board) as link:
        yield Served(link, exported)
