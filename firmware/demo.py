"""`make demo`: an emulated Cortex-M0 and Cortex-M4 agree on keys over their UARTs."""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from firmware.images import HERE, UARTS, board_with, build_firmware, export_each
from nttcheck.emulation.qemu import Link, run_firmware
from nttcheck.errors import CheckFailed, UserError
from nttforge.exports.bundle import Options
from nttforge.exports.schemes import SCHEMES, Scheme

READY, SERVER, CLIENT = b"R", b"S", b"C"
NAMES = ("newhope_usenix", "newhope1024cca", "hila5")
ROUNDS = {8 * 1024: NAMES[:1], 16 * 1024: NAMES}  # the boards' RAM, and what they run in it


@dataclass(frozen=True)
class Peer:
    core: str
    uart: Link
    keys: Path

    def await_ready(self) -> None:
        if (byte := self.uart.receive(1)) != READY:
            raise CheckFailed(f"the {self.core} sent {byte!r} when it should have been idle")

    def last_key(self, scheme: Scheme) -> bytes:
        self.await_ready()
        return self.keys.read_bytes()[-scheme.ss_bytes :]


def exchange(server: Peer, client: Peer, name: str) -> bytes:
    """Be the wire between two idle boards, and give the key on which they agree."""
    scheme = SCHEMES[name]
    server.uart.send(f"{name}\n".encode() + SERVER)
    client.uart.send(f"{name}\n".encode() + CLIENT)
    client.uart.send(server.uart.receive(scheme.pk_bytes))
    server.uart.send(client.uart.receive(scheme.ct_bytes))
    key = server.last_key(scheme)
    if key != client.last_key(scheme):
        raise CheckFailed(f"{name}: the {server.core} and the {client.core} have different keys")
    return key


def demonstrate(
    exports: Mapping[str, Path], rounds: Mapping[int, Sequence[str]], folder: Path
) -> Iterator[str]:
    """Run every round, and describe it. `exports` has a folder for each core."""
    for ram_bytes, names in rounds.items():
        yield f"With {ram_bytes // 1024} KB of RAM on each board:"
        with ExitStack() as boards:
            peers = []
            for core, exported in exports.items():
                board = board_with(core, ram_bytes)
                elf = folder / f"{core}-{ram_bytes}" / "demo.elf"
                build_firmware(elf, [HERE / "demo.c", HERE / UARTS[core]], exported, core, board)
                uart = boards.enter_context(run_firmware(elf, board, serial="stdio"))
                peers.append(Peer(core, uart, elf.with_name("keys")))
                peers[-1].await_ready()
            yield from _both_roles(peers, names)


def _both_roles(peers: Sequence[Peer], names: Sequence[str]) -> Iterator[str]:
    for name in names:
        for server, client in (peers, peers[::-1]):
            key = exchange(server, client, name)
            yield f"  {name:15} server {server.core}, client {client.core}: both have {key.hex()}"


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="nttforge-demo-") as name:
        folder = Path(name)
        print("Generating and proving the kernels of both boards: about a minute.", flush=True)
        folders = export_each([(NAMES, Options(core)) for core in UARTS], folder)
        exports = dict(zip(UARTS, folders, strict=True))
        for line in demonstrate(exports, ROUNDS, folder):
            print(line, flush=True)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
