"""Training a network on one or more workers."""
