"""Until report.py takes ChainProof from nttcheck.spec.chains."""

from collections.abc import Sequence

from nttcheck.proof.report import ChainProof
from nttcheck.spec import chains
from nttcheck.spec.contract import Contract


def check_chain(contract: Contract, symbols: Sequence[str]) -> ChainProof:
    found = chains.check_chain(contract, symbols)
    return ChainProof(found.symbols, found.reason, found.where)
