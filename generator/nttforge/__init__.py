"""Write a ring and a schedule; get fast NTT assembly that is proved correct."""

from nttcheck.errors import BadInput, CheckFailed, MissingTool
from nttcheck.errors import UserError as Error
from nttforge.api.functions import build, explore, export, measure, prove
from nttforge.api.results import Measurement, Proof, Result
from nttforge.dsl import (
    Add,
    BitReverse,
    Harden,
    InverseNtt,
    Ntt,
    Pass,
    Pointwise,
    Poly,
    Reduce,
    Registers,
    Ring,
    Scale,
    Schedule,
    Sub,
    Target,
)

__all__ = [
    "Add",
    "BadInput",
    "BitReverse",
    "CheckFailed",
    "Error",
    "Harden",
    "InverseNtt",
    "Measurement",
    "MissingTool",
    "Ntt",
    "Pass",
    "Pointwise",
    "Poly",
    "Proof",
    "Reduce",
    "Registers",
    "Result",
    "Ring",
    "Scale",
    "Schedule",
    "Sub",
    "Target",
    "build",
    "explore",
    "export",
    "measure",
    "prove",
]
