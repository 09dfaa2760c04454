"""Tests of what the opaque kernels compute, which their proofs leave out."""

OUR_FAULT = "this is a fault in nttforge: please report the command."
