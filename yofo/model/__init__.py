"""The YOFO network, and running it."""
