"""The field protocols: what a site would ask of a model, through the device's own pipeline."""
