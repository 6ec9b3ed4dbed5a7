"""Words, sentences and word pieces."""
