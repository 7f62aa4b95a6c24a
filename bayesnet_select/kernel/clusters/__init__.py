"""Random effects for clusters of rows, under any family: an intercept and up to three slopes, or a drift."""
