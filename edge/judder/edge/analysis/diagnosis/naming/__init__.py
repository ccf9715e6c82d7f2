"""From the spectra of a machine's points to its textbook faults, each on its component."""
