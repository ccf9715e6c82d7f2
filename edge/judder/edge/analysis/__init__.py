"""The parts of the pipeline: small state machines and pure functions, with no I/O."""
