"""Decides which models to fit, by a random search or by listing them all."""
