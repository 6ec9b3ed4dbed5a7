"""Learning from few labels or none: encode once, cross-validate small heads, and learn from every row."""
