"""Batches of word pieces, and the text of a cell."""
