"""Shaft speed: from a tacho, from the signal's harmonics, and relative to another recording."""
