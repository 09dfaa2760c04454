"""The Arm instruction sets: Thumb-1, Thumb-2 and NEON."""
