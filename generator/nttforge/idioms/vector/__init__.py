"""Idioms on the lanes of a vector unit."""
