"""What a machine is made of, and what can go wrong with it."""
