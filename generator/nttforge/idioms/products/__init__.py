"""Products of two variables, and sums of them."""
