"""Tests of what the opaque kernels compute, which their proofs leave out."""
