"""The intermediate form, and the description of a machine that it is compiled for."""
