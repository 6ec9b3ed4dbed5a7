"""The model that keeps or drops whole sentences, each encoded alone."""
