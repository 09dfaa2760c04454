"""Intervals, index bits and residues: arithmetic that knows no machine."""
