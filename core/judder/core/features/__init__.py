"""What is read off the spectra for baselines and models."""
