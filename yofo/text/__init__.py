"""Words, word pieces and the batches made of them."""
