"""What is claimed: contracts, the maps that they name, and the cores."""
