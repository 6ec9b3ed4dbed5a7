"""Data sets: reading them, preparing them and storing the result."""
