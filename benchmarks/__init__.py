"""judder timed beside its peers. Each module with a `run()` that yields `Figure`s is a benchmark."""
