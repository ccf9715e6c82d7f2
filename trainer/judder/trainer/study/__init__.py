"""Few-shot evaluation: the papers' protocols, a user's own data, and their report."""
