"""The two methods that use dense networks: Lee's random search (BARS) and Neal's ARD."""
