"""Finds the posterior mode of the weights of one model."""
