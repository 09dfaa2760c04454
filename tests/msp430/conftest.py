import pytest

from nttcheck.binary.toolchain import build_image
from nttcheck.spec.cores import CORES, Target


@pytest.fixture(scope="session")
def target():
    return Target(CORES["msp430"])


@pytest.fixture(scope="session")
def assemble(tmp_path_factory, target):
    """Gives an image whose function f is `body`; semicolons separate instructions."""
    names = ["MPY", "MPYS", "MAC", "MACS", "OP2", "RESLO", "RESHI", "SUMEXT"]
    head = [f".set {name}, {0x130 + 2 * i}" for i, name in enumerate(names)]
    head += [".text", ".global f", ".type f, %function", "f:"]

    def build(body):
        source = tmp_path_factory.mktemp("msp430") / "f.S"
        source.write_text("\n".join([*head, *map(str.strip, body.split(";")), ""]))
        return build_image([source], target)

    return build
