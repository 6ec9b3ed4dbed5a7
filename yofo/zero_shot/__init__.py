"""Large models that label a text with no training. They teach the small model, which then needs none of them."""
