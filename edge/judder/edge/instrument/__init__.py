"""Instrument health per NAMUR NE 107: can this frame of samples be believed?

A finding makes the verdict `unavailable`, so each check asks for something that a machine cannot
do to a sound sensor, however coarse, noisy or hard hit that sensor is.
"""

from judder.edge.instrument.health import Health, Status
from judder.edge.instrument.inspection import inspect

__all__ = ["Health", "Status", "inspect"]
