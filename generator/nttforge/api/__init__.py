"""The Python API, which `nttforge` exports. docs/python.md is its reference."""
