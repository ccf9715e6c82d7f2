"""Signals, physics and the model file: what the device and the trainer share."""
