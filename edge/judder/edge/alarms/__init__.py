"""From findings to alarms. No I/O and no clock: the readings time it."""
