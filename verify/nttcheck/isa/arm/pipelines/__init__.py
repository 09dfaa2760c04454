"""The cycle models of the Arm cores."""
