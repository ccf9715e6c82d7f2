"""judder timed beside its peers. A benchmark is a module whose `run()` yields `Figure`s."""
