"""The MSP430 with its 16-bit multiplier: decoder, semantics, cycles and test harness."""
