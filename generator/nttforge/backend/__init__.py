"""The back end: from operations on virtual registers to instructions on real ones."""
