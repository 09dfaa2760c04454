"""Writes results to disk: all of them or none, and never over a user's file."""
