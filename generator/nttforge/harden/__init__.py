"""Countermeasures against faults and power analysis, as passes over a function's sections."""
