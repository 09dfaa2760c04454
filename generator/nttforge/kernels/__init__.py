"""The kinds of kernel: each gives a contract, and turns a request into a routine."""
