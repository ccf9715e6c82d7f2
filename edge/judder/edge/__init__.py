"""The monitor that runs beside the machine."""
