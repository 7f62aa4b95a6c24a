"""Bayesian random search (BARS, Lee 2001), which scores sets of inputs and numbers of units by BIC."""
