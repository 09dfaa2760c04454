"""Keccak and ChaCha20."""
