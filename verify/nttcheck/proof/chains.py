"""Superseded by nttcheck.spec.chains."""

from nttcheck.spec.chains import check_chain

__all__ = ["check_chain"]
