"""How a process starts, ends, fails and takes turns."""
