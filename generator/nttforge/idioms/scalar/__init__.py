"""Idioms with one coefficient to a register."""
