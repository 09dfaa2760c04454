"""Idioms with two coefficients to a word."""
