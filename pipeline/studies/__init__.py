"""Studies: a grid of runs from a declarative file, and its table."""
