"""The MSP430's instruction set."""
