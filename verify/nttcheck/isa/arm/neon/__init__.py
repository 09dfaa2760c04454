"""The prover's front end for Armv7-A: the Thumb front end, and the integer side of NEON."""
