"""The prover's front end for Cortex-M: Thumb instructions, as operations on abstract words."""
