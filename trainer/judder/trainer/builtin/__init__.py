"""The built-in model, trained on simulated machines alone."""
