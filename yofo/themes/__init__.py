"""What drives a class over many texts: the clauses that hold its evidence, grouped by their subject."""
