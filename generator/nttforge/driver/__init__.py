"""Compiles kernels, writes them as files, and has the checker confirm those files."""
