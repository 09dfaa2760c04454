"""Arrays of residues mod q."""

from nttforge.numbers.bits import Numbers


def centred(values: Numbers, q: int) -> Numbers:
    return (values + q // 2) % q - q // 2
