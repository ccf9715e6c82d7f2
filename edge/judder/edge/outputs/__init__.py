"""The ways that judder tells a plant what it has found."""
