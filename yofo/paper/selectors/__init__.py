"""The token selectors that `train.selector` can name."""
