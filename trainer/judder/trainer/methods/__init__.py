"""Training methods, one to a file."""
