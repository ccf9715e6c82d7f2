"""Where samples come from: one driver per file."""
