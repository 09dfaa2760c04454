"""What differs between instruction sets: one folder for each."""
