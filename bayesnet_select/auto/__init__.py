"""What "auto" means for an estimator's likelihood, tau and cluster slopes. ``choices`` is the way in."""
