"""Plots as data. The API serves them, reports embed them, and plots.js draws them with uPlot."""
