"""The PyMC step methods, and the reading of a model's terms that they need."""
