"""A run, whichever front end starts it: `resolve`, `prepare`, `train` and `evaluate`."""
