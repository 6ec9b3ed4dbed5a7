"""The transformer encoder, whose attention takes a token mask."""
