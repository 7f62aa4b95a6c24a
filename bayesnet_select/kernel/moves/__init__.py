"""The Markov chain moves, one in each file. Each leaves the tempered posterior invariant."""
