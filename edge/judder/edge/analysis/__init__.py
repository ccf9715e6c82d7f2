"""From samples to findings, timed by sample count, with no I/O."""
