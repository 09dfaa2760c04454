"""Runs an image on numbers."""
