"""Measurements on the benchmark data. They are run by hand, from the top of the checkout."""
