"""Searches what a schedule leaves open, for the frontier of cycles against flash."""
