"""Thumb code, on Cortex-M and Cortex-A."""
