"""Plots of a fit's results."""
