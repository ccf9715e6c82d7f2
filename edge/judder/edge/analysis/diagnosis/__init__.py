"""From measurements and their changes to findings. Pure functions, but for the matchers."""
