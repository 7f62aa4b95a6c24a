"""The compiled sampler, in Numba. Nothing here imports PyMC. Start at ``run.py``."""
