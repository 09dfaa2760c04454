"""Runs one known exchange of each whole scheme, from the very files that will be written."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nttcheck.binary.tools import find_tool, run_tool
from nttcheck.errors import CheckFailed, MissingTool
from nttcheck.spec.cores import CORES, Target
from nttforge.exports.bundle import HOST, Options
from nttforge.exports.schemes import SCHEMES, Scheme
from nttforge.known_answers import OUR_FAULT
from nttforge.known_answers.emulated import emulate, write_sources
from nttforge.resources import render_template

# SHA-256 of `Exchange.hashed`, when the random bytes are SHAKE-256 of "NAME/0". The tests hold
# these to the designers' reference code, and rlwe256's to a model of its definition.
DIGESTS = {
    "newhope_usenix": "ef0cc77e22d0c94132d73d6e0b29e7dc56fabda9ebac5b7f98b8ebac0d3e57f7",
    "newhope512cpa": "1aafcf4291d7c7b29fec89aad3c5ed5cfb1d3d6c43180f9607c6d959b9930fc2",
    "newhope512cca": "79d03088494f22ff440f4a3e2ca450ebc2fa8ad49c2b4d082b63ecb48e694fb6",
    "newhope1024cpa": "9a26d019557754c4e7fe8d97517a3518c78ca1cf4f4f7593d8b2e57a7e272762",
    "newhope1024cca": "3e3c54978dd2760d61ff131d50a2fd5e8312264bc5fd1d93435085d9462b9577",
    "hila5": "9ce2467f5ef7e14ff4ab3b65523278df35e099e8a523025c634764543e95c3b1",
    "rlwe256": "1686a21af0d370978831b753f8f1f4ff8d2726445a1f0c43736aa5da008a4cf1",
}
_DRIVER = "known_exchange.c"
_HOST_COMPILERS = ("cc", "gcc", "clang")
_STAND_IN = Target(CORES["cortex-m4"])  # runs portable C where only the cross compiler is installed
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Exchange:
    name: str
    calls: tuple[str, ...]  # in C; each gives 0
    sizes: Mapping[str, int]  # of pk, sk, ct, the sender's ss, and what was `received`
    random_bytes: int
    hashed: tuple[str, ...] = ("pk", "sk", "ct", "ss")

    @property
    def places(self) -> dict[str, slice]:
        """The buffers follow the random bytes."""
        places, start = {}, self.random_bytes
        for name, size in self.sizes.items():
            places[name] = slice(start, start + size)
            start += size
        return places

    @property
    def size(self) -> int:
        return self.random_bytes + sum(self.sizes.values())


def _key_exchange(scheme: Scheme) -> Exchange:
    keypair, enc, dec = scheme.arguments
    arguments = keypair, enc, ["received" if name == "ss" else name for name in dec]
    calls = zip(scheme.functions, arguments, strict=True)
    sizes = {"pk": scheme.pk_bytes, "sk": scheme.sk_bytes, "ct": scheme.ct_bytes}
    return Exchange(
        scheme.name,
        tuple(f"{function}({', '.join(names)})" for function, names in calls),
        sizes | dict.fromkeys(("ss", "received"), scheme.ss_bytes),
        random_bytes=7 * 4096,
        # newhope_usenix's secret key has no byte format.
        hashed=("pk", "sk", "ct", "ss") if scheme.header_template else ("pk", "ct", "ss"),
    )


EXCHANGES = {name: _key_exchange(scheme) for name, scheme in SCHEMES.items()} | {
    "rlwe256": Exchange(
        "rlwe256",
        (
            "rlwe256_keypair(pk, sk)",
            "randombytes(ss, RLWE256_MESSAGEBYTES)",
            "rlwe256_encrypt(ct, ss, pk)",
            "rlwe256_decrypt(received, ct, sk)",
        ),
        {"pk": 432, "sk": 416, "ct": 832, "ss": 32, "received": 32},
        random_bytes=80,
    )
}

# From a scheme's name and its memory to that memory afterwards, or to None if a call failed.
Run = Callable[[str, bytes], bytes | None]


def run_exchanges(names: Sequence[str], files: Mapping[str, str], options: Options) -> None:
    """Raises CheckFailed unless both ends agree, on the very bytes that are known."""
    exchanges = [EXCHANGES[name] for name in names]
    with _runner(exchanges, files, options) as run:
        for exchange in exchanges:
            name = exchange.name
            random = hashlib.shake_256(f"{name}/0".encode()).digest(exchange.random_bytes)
            if problem := _judge(exchange, run(name, random.ljust(exchange.size, b"\0"))):
                raise CheckFailed(f"{name} fails its known exchange: {problem}", fix=OUR_FAULT)


def _judge(exchange: Exchange, memory: bytes | None) -> str | None:
    if memory is None:
        return "a call did not succeed"
    buffers = {name: memory[place] for name, place in exchange.places.items()}
    if buffers["received"] != buffers["ss"]:
        return "the two ends disagree"
    digest = hashlib.sha256(b"".join(buffers[name] for name in exchange.hashed))
    if digest.hexdigest() != DIGESTS[exchange.name]:
        return "the two ends agree, but not on the reference's bytes"
    return None


@contextmanager
def _runner(
    exchanges: Sequence[Exchange], files: Mapping[str, str], options: Options
) -> Iterator[Run]:
    host = options.target == HOST
    compiler = next(filter(shutil.which, _HOST_COMPILERS), None) if host else None
    if host and not compiler and not shutil.which(_STAND_IN.core.toolchain.compiler):
        compiler = find_tool("gcc")  # raises MissingTool, with the line that installs it
    driver = render_template(f"export/{_DRIVER}.j2", exchanges=exchanges, host=bool(compiler))
    files = {**files, _DRIVER: driver}
    if compiler:
        with tempfile.TemporaryDirectory(prefix="nttforge-") as scratch:
            yield _natively(files, compiler, options.level, Path(scratch))
    else:
        yield _emulated(files, _STAND_IN if host else options.chip, options.level)


def _emulated(files: Mapping[str, str], target: Target, level: str) -> Run:
    emulator = emulate(files, target, [level])

    def run(name: str, memory: bytes) -> bytes | None:
        address = emulator.allocate(memory)
        failed = emulator.call(f"exchange_{name}", [address]).result
        return None if failed else emulator.read(address, len(memory))

    return run


def _natively(files: Mapping[str, str], compiler: str, level: str, folder: Path) -> Run:
    program = folder / "exchange"
    built = run_tool([compiler, level, *write_sources(files, folder), "-o", program])
    if built.returncode:
        raise MissingTool(
            f"{compiler} cannot build the export, to test it",
            why=built.stderr.splitlines()[:4],
            fix="sudo apt-get install gcc libc6-dev   (macOS: xcode-select --install)",
        )

    def run(name: str, memory: bytes) -> bytes | None:
        try:
            return subprocess.run(
                [program, name],
                input=memory,
                capture_output=True,
                check=True,
                timeout=_TIMEOUT_SECONDS,
            ).stdout
        except subprocess.SubprocessError:  # it failed, crashed or hung
            return None

    return run
