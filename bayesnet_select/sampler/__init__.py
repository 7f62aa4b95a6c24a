"""One chain on the kernel, with its problem, its plan of moves, its warm-up and its ladder."""
